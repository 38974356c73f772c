/* Keep nothing else in this file: a test links a list of its own in its place. */
#include "core/alloc/allocator.h"

extern const ms_allocator ms_glibc_allocator;
extern const ms_allocator ms_musl_allocator;
extern const ms_allocator ms_asan_allocator;
extern const ms_allocator ms_jemalloc_allocator;
extern const ms_allocator ms_mimalloc_allocator;
extern const ms_allocator ms_pymalloc_allocator;
extern const ms_allocator ms_described_allocator;

const ms_allocator *const ms_allocators[] = {
    &ms_glibc_allocator,    &ms_musl_allocator,     &ms_asan_allocator,      &ms_jemalloc_allocator,
    &ms_mimalloc_allocator, &ms_pymalloc_allocator, &ms_described_allocator, NULL,
};
