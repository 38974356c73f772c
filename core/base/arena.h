/*
 * An arena: many small allocations that are freed together. Start from `{0}`. A null result means
 * that memory ran out.
 */
#pragma once

#include "core/base/error.h"

typedef struct ms_arena {
    struct ms_arena_block *newest;
} ms_arena;

/* Zeroed, and aligned for any integer or pointer. */
void *ms_arena_alloc(ms_arena *arena, size_t size);
void *ms_arena_copy(ms_arena *arena, const void *bytes, size_t size);
char *ms_arena_string(ms_arena *arena, const char *string);
char *ms_arena_format(ms_arena *arena, const char *format, ...) MS_PRINTF(2, 3);
void ms_arena_free(ms_arena *arena);
