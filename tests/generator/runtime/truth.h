/*
 * What a generated program calls to allocate objects and to write down its truth, in the lines that
 * truth.py describes. It is compiled without debug info, never uses the heap for itself, and keeps
 * addresses disguised, so memsnap learns nothing from it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writes down a value of one type, as the part of its parent that `step` leads to. */
typedef void truth_teller(const char *step, const void *address);

enum {
    TRUTH_SINGLE = -1, /* as an object's count: it is no array */
    TRUTH_REST = -1,   /* as a pointer's count: as far as the array that it points into goes */
};

typedef struct {
    int id;
    size_t size;
    long count;
    size_t stride;
    truth_teller *tell;
    bool is_plain; /* memsnap has all the evidence that it needs to name it */
} truth_object;

/* The arguments are the file to write and the run's number. */
void truth_start(char **argv);
bool truth_is_second_run(void);

/* Zeroed blocks from malloc. A second run takes them in another order, and leaves holes. */
void truth_allocate(const truth_object *objects, int count);
/* An object that the program has carved from other memory. */
void truth_adopt(truth_object object, void *address);
void truth_forget(int id);
void truth_free(int id);
void *truth_reallocate(int id, long count);
void *truth_at(int id);

/* One that another variable hides is named NAME#1. */
void truth_variable(const char *name, truth_teller *tell, const void *address, bool is_plain);
/* Writes down the allocated objects, and ends the record of this stop. */
void truth_end_stop(void);

void truth_open(const char *kind, const char *step, const void *address, size_t size,
                const char *type);
void truth_open_container(const char *kind, const char *step, const void *address, size_t size,
                          size_t length);
void truth_close(void);
void truth_scalar(const char *kind, const char *step, const void *address, size_t size,
                  const char *type);
void truth_bits(const char *step, const void *record, size_t size, long long value);
void truth_pointer(const char *kind, const char *step, const void *address, size_t size,
                   const void *target, const char *target_type, long count);
void truth_array(const char *kind, const char *step, const void *address, long count, size_t stride,
                 truth_teller *tell);
void truth_keyed(long long key, truth_teller *tell, const void *address);

/* Threads take turns: only one runs at a time, and the others are asleep at each stop. */
void truth_spawn(int thread, void *(*function)(void *));
void truth_give_turn(int thread);
void truth_end_turn(void);

#ifdef __cplusplus
}
#endif
