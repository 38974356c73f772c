/* Waiting for a word in the page that the debugger and the agent share. Both sides include this. */
#pragma once

#include <linux/futex.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Waking a thread takes about as long as a small launch, so each side first waits awake. */
    MS_FUTEX_YIELDS = 400,
    MS_FUTEX_PATIENCE_NS = 250000000,
};

static inline void ms_futex_wake(uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
}

static inline void ms_futex_set(uint32_t *word, uint32_t value)
{
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    ms_futex_wake(word);
}

static inline bool ms_futex_swap(uint32_t *word, uint32_t expected, uint32_t value)
{
    return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

/* Returns the word once it is no longer `value`, or after a wake-up or a quarter of a second. */
static inline uint32_t ms_futex_wait(uint32_t *word, uint32_t value)
{
    for (int i = 0; i < MS_FUTEX_YIELDS && __atomic_load_n(word, __ATOMIC_ACQUIRE) == value; i++)
        sched_yield();
    if (__atomic_load_n(word, __ATOMIC_ACQUIRE) == value)
        syscall(SYS_futex, word, FUTEX_WAIT, value, &(struct timespec){0, MS_FUTEX_PATIENCE_NS},
                NULL, 0);
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}
