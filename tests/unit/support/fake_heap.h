/*
 * A process with a C library, a glibc heap and one global, `struct node *head`, laid out byte by
 * byte for any word size and byte order. Failures fail the test.
 */
#pragma once

#include "core/alloc/glibc/internal.h"
#include "core/heap/graph.h"
#include "tests/unit/support/fake_memory.h"

typedef struct fake_heap {
    ms_platform platform;
    uint64_t word, alignment;
    uint8_t *bytes;
    ms_range range; /* of `bytes`: the executable's data, the library's, and the heap */
    uint64_t head, arena, top_field, start, top, cache;
    ms_module_set *module_set;
    ms_store *store;
    ms_module *executable, *libc;
} fake_heap;

/* A node is two words: `val`, then `next`. */
void fake_heap_init(fake_heap *heap, ms_platform platform, uint64_t base, size_t heap_size);
void fake_heap_free(fake_heap *heap);

void fake_heap_put(fake_heap *heap, uint64_t address, uint64_t value);
uint64_t fake_heap_get(const fake_heap *heap, uint64_t address);

uint64_t fake_malloc(fake_heap *heap, uint64_t size);
/* Into the thread's cache, a fastbin or the unsorted bin, whose one member it becomes. */
void fake_free(fake_heap *heap, uint64_t block, ms_glibc_list list);

ms_snapshot *fake_heap_snapshot(fake_heap *heap);
