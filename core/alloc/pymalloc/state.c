/* The allocator's variables and tables, found without symbols. Its plain counters cannot be. */
#include "core/alloc/pymalloc/internal.h"

enum {
    POOLS_TRIED = 64,
    LINKS_FOLLOWED = 4096,
    /* A radix tree says which addresses are in arenas. Its root is a variable. */
    LEAF_SHIFT = 20,
    LEAF_ENTRIES = 1 << 14,
    MIDDLE_SHIFT = 34,
    MIDDLE_ENTRIES = 1 << 15,
};

/* Pools with room are on a ring for each size. Its head poses as a pool, but has only the links. */
static ms_range find_rings(const ms_pymalloc *self, ms_pymalloc_pool pool)
{
    uint64_t word = self->word, at = pool.previous;
    for (unsigned i = 0; i < LINKS_FOLLOWED && MS_FIND(&self->arenas, at); i++)
        at = ms_word_at(self->memory, at + 3 * word);
    uint64_t start = at + 2 * word - 2 * word * (pool.block_size / self->sizes.alignment - 1);
    ms_range table = {start,
                      start + 2 * word * (MS_PYMALLOC_LARGEST_BLOCK / self->sizes.alignment)};
    if (!ms_range_has(self->library->range, start) || table.end > self->library->range.end)
        return (ms_range){0};
    for (at = start; at < table.end; at += 2 * word)
        if (ms_word_at(self->memory, ms_word_at(self->memory, at) + 3 * word) != at - 2 * word)
            return (ms_range){0};
    return table;
}

static ms_error *add_rings(const ms_pymalloc *self)
{
    unsigned tried = 0;
    MS_EACH (arena, &self->arenas) {
        for (uint64_t at = arena->pools.start; at < arena->pools.end && tried < POOLS_TRIED;
             at += self->sizes.pool) {
            ms_pymalloc_pool pool;
            if (!ms_pymalloc_read_pool(self, at, arena->index, &pool) || !pool.used ||
                !pool.first_free)
                continue;
            tried++;
            ms_range table = find_rings(self, pool);
            if (table.end)
                return ms_ranges_add(&self->own->state, table);
        }
    }
    return NULL;
}

static uint64_t free_pools_of(const ms_pymalloc *self, uint64_t record)
{
    return ms_number_at(self->memory, record + 2 * self->word, 4);
}

/* One table has an arena for each number of free pools, if there is such an arena. */
static ms_range try_table_of_arenas(const ms_pymalloc *self, uint64_t entry, uint64_t record)
{
    uint64_t word = self->word, entries = self->sizes.arena / self->sizes.pool + 1;
    uint64_t start = entry - free_pools_of(self, record) * word;
    if (start >= entry || entry - start >= entries * word)
        return (ms_range){0};
    for (uint64_t i = 0; i < entries; i++) {
        uint64_t other = ms_word_at(self->memory, start + i * word);
        if (other && (!ms_range_has(self->records, other) || free_pools_of(self, other) != i))
            return (ms_range){0};
    }
    return (ms_range){start, start + entries * word};
}

/* A leaf has, for each aligned stretch, where in it an arena starts; -1 for at its start. */
static bool is_middle_node(const ms_pymalloc *self, uint64_t node)
{
    uint64_t arena = self->arenas.items[0].range.start, offset = arena % (1 << LEAF_SHIFT);
    uint64_t leaf = ms_word_at(self->memory, node + 8 * ((arena >> MIDDLE_SHIFT) % MIDDLE_ENTRIES));
    return leaf && ms_number_at(self->memory, leaf + 8 * ((arena >> LEAF_SHIFT) % LEAF_ENTRIES),
                                4) == (offset ? offset : UINT32_MAX);
}

static ms_error *add_tree(const ms_pymalloc *self, uint64_t node)
{
    MS_TRY(MS_APPEND(&self->own->borrowed, node));
    for (ms_range rest = {node, node + UINT64_C(8) * MIDDLE_ENTRIES};
         (rest.start = ms_next_nonzero_word(self->memory, rest)) < rest.end; rest.start += 8)
        MS_TRY(MS_APPEND(&self->own->borrowed, ms_word_at(self->memory, rest.start)));
    return NULL;
}

ms_error *ms_pymalloc_add_state(const ms_pymalloc *self)
{
    ms_range table = {0};
    bool is_ambiguous = false, has_tree = self->word != 8;
    MS_TRY(MS_APPEND(&self->own->borrowed, self->records.start));
    for (ms_range rest = self->data;
         (rest.start = ms_next_nonzero_word(self->memory, rest)) < rest.end;
         rest.start += self->word) {
        uint64_t at = rest.start, value = ms_word_at(self->memory, at);
        if (ms_range_has(self->records, value)) {
            MS_TRY(ms_ranges_add(&self->own->state, (ms_range){at, at + self->word}));
            ms_range found = try_table_of_arenas(self, at, value);
            is_ambiguous |= found.end && table.end && found.end != table.end;
            table = found.end ? found : table;
        } else if (!has_tree && value % 16 == 0 && !ms_range_has(self->library->range, value) &&
                   (has_tree = is_middle_node(self, value))) {
            MS_TRY(add_tree(self, value));
        }
    }
    if (table.end && !is_ambiguous)
        MS_TRY(ms_ranges_add(&self->own->state, table));
    return add_rings(self);
}
