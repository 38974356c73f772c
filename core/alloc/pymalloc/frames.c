/*
 * From version 3.11 on, each thread's frames lie in a list of chunks that come from where arenas
 * do. A chunk starts with the one before it and its own size. The thread's state has the newest,
 * how far that is used, and its end. The first thread's state is part of _PyRuntime.
 */
#include "core/alloc/pymalloc/internal.h"

enum {
    SMALLEST_CHUNK = 16 << 10,
    CHUNK_LIMIT = 1 << 20,
    STATE_WORDS = 64, /* of a thread's state before those three, at most */
};

/* Empty if there is none. */
static ms_range chunk_at(const ms_pymalloc *self, uint64_t start)
{
    uint64_t size = start ? ms_word_at(self->memory, start + self->word) : 0;
    bool is_chunk = size >= SMALLEST_CHUNK && !(size & (size - 1)) && start + size > start &&
                    MS_FIND(&self->memory->extents, start + size - 1);
    return is_chunk ? (ms_range){start, start + size} : (ms_range){0};
}

static bool has_chunks(const ms_pymalloc *self, uint64_t field)
{
    uint64_t start = ms_word_at(self->memory, field);
    uint64_t top = ms_word_at(self->memory, field + self->word);
    uint64_t end = ms_word_at(self->memory, field + 2 * self->word);
    return start < top && top <= end && end - start >= SMALLEST_CHUNK &&
           chunk_at(self, start).end == end;
}

/* A state starts with the next newer one, the next older one, and their interpreter. */
static uint64_t newer_state(const ms_pymalloc *self, uint64_t state)
{
    const ms_memory *memory = self->memory;
    uint64_t newer = ms_word_at(memory, state), interpreter = 2 * self->word;
    bool is_linked =
        newer && newer != state && ms_word_at(memory, newer + self->word) == state &&
        ms_word_at(memory, newer + interpreter) == ms_word_at(memory, state + interpreter);
    return is_linked ? newer : 0;
}

static ms_error *add_chunks(const ms_pymalloc *self, uint64_t field, ms_pymalloc_chunks *out)
{
    if (!has_chunks(self, field))
        return NULL;
    for (ms_range chunk = chunk_at(self, ms_word_at(self->memory, field));
         chunk.end && out->count < CHUNK_LIMIT;
         chunk = chunk_at(self, ms_word_at(self->memory, chunk.start)))
        MS_TRY(MS_APPEND(out, chunk));
    return NULL;
}

ms_error *ms_pymalloc_find_chunks(const ms_pymalloc *self, ms_pymalloc_chunks *out)
{
    ms_range runtime;
    if (!ms_module_linkage_symbol(self->library->module, "_PyRuntime", &runtime))
        return NULL;
    runtime = ms_range_clip(ms_range_shift(runtime, self->library->bias), self->library->range);
    /* The first thread's state is the last member. */
    uint64_t field = ms_align_down(runtime.end, self->word), offset = 3 * self->word;
    uint64_t lowest = runtime.end - ms_min(ms_range_size(runtime), MS_WINDOW_SIZE);
    while (field > lowest && !has_chunks(self, field))
        field -= ms_min(field, self->word);
    if (field <= lowest)
        return NULL;
    MS_TRY(add_chunks(self, field, out));
    while (offset < STATE_WORDS * self->word && !newer_state(self, field - offset))
        offset += self->word;
    uint64_t state = field - offset;
    for (unsigned i = 0; i < CHUNK_LIMIT && (state = newer_state(self, state)); i++)
        MS_TRY(add_chunks(self, state + offset, out));
    MS_SORT(out, ms_range_compare);
    MS_DROP_OVERLAPS(out);
    return NULL;
}
