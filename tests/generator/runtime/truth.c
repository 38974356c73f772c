#define _GNU_SOURCE
#include "truth.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_OBJECTS = 512,
    MOST_THREADS = 4,
    MOST_LINE = 1 << 16,
    BUFFER = 2 * MOST_LINE
};

static struct {
    truth_object object;
    uintptr_t disguised; /* 0 unless it is alive */
    bool is_block;
} objects[MOST_OBJECTS];

static struct {
    void *(*function)(void *);
    pid_t id;
    sem_t turn;
} threads[MOST_THREADS];

static __thread int this_thread = 1;
static int file, depth;
static bool is_second_run;
static char *buffer; /* on the stack of whoever is writing, so that it is dead at the stop */
static size_t used;

void truth_start(char **argv)
{
    file = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0600);
    is_second_run = argv[2][0] == '2';
    sem_init(&threads[1].turn, 0, 0);
}

bool truth_is_second_run(void)
{
    return is_second_run;
}

/* Objects */

void truth_adopt(truth_object object, void *address)
{
    memset(address, 0, object.size);
    objects[object.id].object = object;
    objects[object.id].disguised = ~(uintptr_t)address;
    objects[object.id].is_block = false;
}

void truth_allocate(const truth_object *wanted, int count)
{
    void *holes[MOST_OBJECTS] = {0};
    for (int i = 0; i < count; i++) {
        const truth_object *object = &wanted[is_second_run ? count - 1 - i : i];
        if (is_second_run && object->id % 3 == 0)
            holes[i] = malloc(24 + 16 * (object->id % 7));
        truth_adopt(*object, malloc(object->size));
        objects[object->id].is_block = true;
    }
    for (int i = 0; i < count; i++)
        free(holes[i]);
}

void *truth_at(int id)
{
    if (!objects[id].disguised)
        abort();
    return (void *)~objects[id].disguised;
}

void truth_forget(int id)
{
    objects[id].disguised = 0;
}

void truth_free(int id)
{
    free(truth_at(id));
    truth_forget(id);
}

void *truth_reallocate(int id, long count)
{
    truth_object *object = &objects[id].object;
    size_t size = count * object->stride;
    char *moved = realloc(truth_at(id), size);
    if (size > object->size)
        memset(moved + object->size, 0, size - object->size);
    object->size = size;
    object->count = count;
    objects[id].disguised = ~(uintptr_t)moved;
    return moved;
}

/* Writing */

static void flush(void)
{
    if (write(file, buffer, used) != (ssize_t)used)
        abort();
    used = 0;
}

static void put(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    used += vsnprintf(buffer + used, BUFFER - used, format, arguments);
    va_end(arguments);
}

static void begin_part(const char *kind, const char *step, const void *address, size_t size,
                       const char *type)
{
    if (used > MOST_LINE)
        flush();
    put("part\t%d\t%s\t%s\t%zx\t%s\t", depth, kind, step, (size_t)address, type);
    for (const unsigned char *byte = address; size--; byte++) {
        buffer[used++] = "0123456789abcdef"[*byte >> 4];
        buffer[used++] = "0123456789abcdef"[*byte & 15];
    }
}

void truth_open(const char *kind, const char *step, const void *address, size_t size,
                const char *type)
{
    begin_part(kind, step, address, size, type);
    put("\n");
    depth++;
}

void truth_open_container(const char *kind, const char *step, const void *address, size_t size,
                          size_t length)
{
    begin_part(kind, step, address, size, "");
    put("\t%zu\n", length);
    depth++;
}

void truth_close(void)
{
    depth--;
}

void truth_scalar(const char *kind, const char *step, const void *address, size_t size,
                  const char *type)
{
    union {
        unsigned long long bits;
        float single;
        double twice;
    } value = {0};
    int unused = 64 - 8 * size;
    memcpy(&value, address, size);
    begin_part(kind, step, address, size, type);
    if (strcmp(kind, "float") == 0)
        put("\t%.17g\n", size == sizeof(float) ? value.single : value.twice);
    else if (strcmp(kind, "signed") == 0)
        put("\t%lld\n", (long long)(value.bits << unused) >> unused);
    else if (strcmp(kind, "bool") == 0)
        put("\t%s\n", value.bits ? "true" : "false");
    else if (strcmp(kind, "enum") == 0)
        put("\t%s_%llu\n", type, value.bits);
    else
        put("\t%llu\n", value.bits);
}

void truth_bits(const char *step, const void *record, size_t size, long long value)
{
    begin_part("bits", step, record, size, "");
    put("\t%lld\n", value);
}

void truth_pointer(const char *kind, const char *step, const void *address, size_t size,
                   const void *target, const char *target_type, long count)
{
    char type[128];
    snprintf(type, sizeof type, "%s*", target_type);
    begin_part(kind, step, address, size, type);
    put("\t%zu\t%s\t%ld\n", (size_t)target, target_type, count);
}

void truth_array(const char *kind, const char *step, const void *address, long count, size_t stride,
                 truth_teller *tell)
{
    truth_open(kind, step, address, count * stride, "");
    for (long i = 0; i < count; i++)
        tell("", (const char *)address + i * stride);
    truth_close();
}

void truth_keyed(long long key, truth_teller *tell, const void *address)
{
    char step[24];
    snprintf(step, sizeof step, "%lld", key);
    tell(step, address);
}

void truth_variable(const char *name, truth_teller *tell, const void *address, bool is_plain)
{
    char space[BUFFER];
    buffer = space;
    put("object\tvariable\t%d\t%s\t%d\n", this_thread, name, is_plain);
    tell("", address);
    flush();
    buffer = NULL;
}

void truth_end_stop(void)
{
    char space[BUFFER];
    buffer = space;
    for (int id = 0; id < MOST_OBJECTS; id++) {
        const truth_object *object = &objects[id].object;
        if (!objects[id].disguised)
            continue;
        put("object\t%s\t0\t\t%d\n", objects[id].is_block ? "block" : "carved", object->is_plain);
        if (object->count == TRUTH_SINGLE)
            object->tell("", truth_at(id));
        else
            truth_array("array", "", truth_at(id), object->count, object->stride, object->tell);
    }
    put("stop\n");
    flush();
    buffer = NULL;
}

/* Threads */

static void await_turn(void)
{
    while (sem_wait(&threads[this_thread].turn) != 0) {
    }
}

static bool is_asleep(pid_t id)
{
    char text[512] = "";
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", id);
    int stat = open(text, O_RDONLY);
    if (read(stat, text, sizeof text - 1) < 0)
        abort();
    close(stat);
    return strstr(text, ") S ");
}

static void *start_thread(void *number)
{
    this_thread = (intptr_t)number;
    threads[this_thread].id = gettid();
    await_turn();
    return threads[this_thread].function(NULL);
}

void truth_spawn(int thread, void *(*function)(void *))
{
    pthread_t handle;
    threads[thread].function = function;
    sem_init(&threads[thread].turn, 0, 0);
    if (pthread_create(&handle, NULL, start_thread, (void *)(intptr_t)thread) != 0)
        abort();
}

void truth_give_turn(int thread)
{
    sem_post(&threads[thread].turn);
    await_turn();
    while (!is_asleep(threads[thread].id))
        sched_yield();
}

void truth_end_turn(void)
{
    sem_post(&threads[1].turn);
    await_turn();
}
