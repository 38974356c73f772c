#include "core/base/swallowed.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

/* Shared by all threads, since a command's workers may swallow errors too. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char latest_cause[256];
static bool latest_is_no_memory;
static _Atomic uint64_t count;

static _Thread_local unsigned watches;
static _Thread_local uint64_t count_before;

static void note(const ms_error *error)
{
    pthread_mutex_lock(&lock);
    snprintf(latest_cause, sizeof latest_cause, "%s", error->message);
    latest_is_no_memory = error == &ms_no_memory;
    count++;
    pthread_mutex_unlock(&lock);
}

void ms_swallowed_note_no_memory(void)
{
    note(&ms_no_memory);
}

void ms_swallowed_note_error(ms_error *error)
{
    if (error)
        note(error);
    ms_error_free(error);
}

void ms_swallowed_note_errno(const char *path)
{
    if (errno == EIO || errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        ms_swallowed_note_error(ms_fail_errno("cannot read '%s'", path));
}

uint64_t ms_swallowed_count(void)
{
    return count;
}

void ms_swallowed_watch(void)
{
    if (!watches++)
        count_before = count;
}

void ms_swallowed_unwatch(void)
{
    watches--;
}

ms_error *ms_swallowed_check(void)
{
    if (!watches || count == count_before)
        return NULL;
    pthread_mutex_lock(&lock);
    ms_error *error = latest_is_no_memory ? &ms_no_memory : ms_fail("%s", latest_cause);
    pthread_mutex_unlock(&lock);
    return error;
}
