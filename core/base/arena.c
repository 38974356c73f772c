#include "core/base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/swallowed.h"

enum {
    FIRST_BLOCK = 1024,
    LARGEST_BLOCK = 256 * 1024,
};

struct ms_arena_block {
    struct ms_arena_block *older;
    size_t used, size;
    uint64_t bytes[];
};

static void *out_of_memory(void)
{
    ms_swallowed_note_no_memory();
    return NULL;
}

void *ms_arena_alloc(ms_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = (size + 7) & ~(size_t)7;
    struct ms_arena_block *block = arena->newest;
    if (!block || block->size - block->used < size) {
        size_t room = block ? block->size * 2 : FIRST_BLOCK;
        if (room > LARGEST_BLOCK)
            room = LARGEST_BLOCK;
        if (room < size)
            room = size;
        block = calloc(1, sizeof *block + room);
        if (!block)
            return out_of_memory();
        block->older = arena->newest;
        block->size = room;
        arena->newest = block;
    }
    block->used += size;
    return (char *)block->bytes + block->used - size;
}

void *ms_arena_copy(ms_arena *arena, const void *bytes, size_t size)
{
    void *copy = ms_arena_alloc(arena, size);
    if (copy && size)
        memcpy(copy, bytes, size);
    return copy;
}

char *ms_arena_string(ms_arena *arena, const char *string)
{
    return ms_arena_copy(arena, string, strlen(string) + 1);
}

char *ms_arena_format(ms_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *formatted;
    int length = vasprintf(&formatted, format, args);
    va_end(args);
    if (length < 0)
        return out_of_memory();
    char *copy = ms_arena_string(arena, formatted);
    free(formatted);
    return copy;
}

void ms_arena_free(ms_arena *arena)
{
    while (arena->newest) {
        struct ms_arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
}
