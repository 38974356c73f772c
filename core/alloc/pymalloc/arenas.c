/*
 * Finds the array of arenas. Its variable is static, and has moved between versions, so it is known
 * by where it leads: to a record whose arena starts with a pool that has that record's index.
 */
#include "core/alloc/pymalloc/internal.h"

enum {
    FIRST_CAPACITY = 16,
    ARENA_LIMIT = 1 << 22,
    POOLS_TRIED = 3,         /* in case a header is damaged */
    SEARCH_LIMIT = 16 << 20, /* of a section */
};

static uint64_t record_size(const ms_pymalloc *self)
{
    return 5 * self->word + 8;
}

/* Records are taken in order at first, and one that is given back keeps its number of pools. */
static bool was_ever_used(const ms_pymalloc *self, uint64_t record)
{
    uint64_t pools = ms_number_at(self->memory, record + 2 * self->word + 4, 4);
    return self->sizes.arena / self->sizes.pool - pools <= 1;
}

/* An arena that is not aligned loses one pool. */
static bool read_arena(const ms_pymalloc *self, uint64_t array, uint64_t index,
                       ms_pymalloc_arena *out)
{
    const ms_memory *memory = self->memory;
    uint64_t record = array + index * record_size(self), pool = self->sizes.pool;
    uint64_t start = ms_word_at(memory, record), end = start + self->sizes.arena;
    uint64_t first = ms_align_down(start + pool - 1, pool);
    uint64_t cut = ms_word_at(memory, record + self->word);
    uint64_t total = ms_number_at(memory, record + 2 * self->word + 4, 4);
    *out = (ms_pymalloc_arena){{start, end},
                               {first, cut},
                               index,
                               record,
                               ms_number_at(memory, record + 2 * self->word, 4)};
    if (!start || end < start || cut <= first || cut > end || cut % pool ||
        total != (end - first) / pool || out->free_pools > total)
        return false;
    ms_pymalloc_pool unused;
    for (uint64_t i = 0; i < POOLS_TRIED && first + i * pool < cut; i++)
        if (ms_pymalloc_read_pool(self, first + i * pool, index, &unused))
            return true;
    return false;
}

/* Sets the sizes too. */
static bool is_array(ms_pymalloc *self, uint64_t array)
{
    static const ms_pymalloc_sizes known[] = {{1 << 20, 16 << 10, 16},
                                              {1 << 20, 4 << 10, 16},
                                              {256 << 10, 4 << 10, 16},
                                              {256 << 10, 4 << 10, 8}};
    if (array % self->word || ms_range_has(self->library->range, array))
        return false;
    for (size_t i = 0; i < MS_COUNT(known); i++) {
        self->sizes = known[i];
        ms_pymalloc_arena arena;
        for (uint64_t index = 0;
             index < FIRST_CAPACITY && was_ever_used(self, array + index * record_size(self));
             index++)
            if (read_arena(self, array, index, &arena))
                return true;
    }
    return false;
}

/* Up to version 3.11 it is in .bss, which is last. */
static uint64_t find_array(ms_pymalloc *self)
{
    const ms_module *module = self->library->module;
    for (size_t i = module->sections.count; i-- > 0 && module->sections.items[i].writable;) {
        ms_range rest = ms_range_shift(module->sections.items[i].range, self->library->bias);
        if (rest.end < rest.start || rest.end > UINT64_MAX - self->word)
            continue;
        rest.start =
            ms_align_down(rest.end - ms_min(ms_range_size(rest), SEARCH_LIMIT), self->word);
        self->data = rest;
        for (; (rest.start = ms_next_nonzero_word(self->memory, rest)) < rest.end;
             rest.start += self->word) {
            uint64_t array = ms_word_at(self->memory, rest.start);
            if (is_array(self, array))
                return array;
        }
    }
    return 0;
}

ms_error *ms_pymalloc_find_arenas(ms_pymalloc *self)
{
    uint64_t array = find_array(self), index = 0;
    if (!array)
        return NULL;
    self->has_all_arenas = true;
    for (; index < ARENA_LIMIT && was_ever_used(self, array + index * record_size(self)); index++) {
        ms_pymalloc_arena arena;
        if (read_arena(self, array, index, &arena))
            MS_TRY(MS_APPEND(&self->arenas, arena));
        else if (arena.range.start)
            self->has_all_arenas = false;
    }
    /* One more, since the first unused record is pointed at too. */
    self->records = (ms_range){array, array + (index + 1) * record_size(self)};
    size_t count = self->arenas.count;
    MS_SORT(&self->arenas, ms_range_compare);
    MS_DROP_OVERLAPS(&self->arenas);
    self->has_all_arenas &= self->arenas.count == count;
    return NULL;
}
