/* Finds which of a pool's blocks are free, and checks that against its count. */
#include "core/alloc/pymalloc/internal.h"

enum {
    BLOCK_LIMIT = MS_PYMALLOC_LARGEST_POOL / 8,
    FORBIDDEN_BYTE = 0xfd,
    SAMPLED_POOLS = 8,
};

static uint64_t header_size(const ms_pymalloc *self)
{
    return 4 * self->word + 16;
}

bool ms_pymalloc_read_pool(const ms_pymalloc *self, uint64_t address, uint64_t arena,
                           ms_pymalloc_pool *out)
{
    ms_platform platform = self->memory->platform;
    uint64_t word = self->word, first = header_size(self);
    uint8_t bytes[4 * sizeof(uint64_t) + 16];
    if (!ms_memory_read(self->memory, address, bytes, first))
        return false;
    const uint8_t *numbers = bytes + 4 * word;
    uint64_t size = (ms_decode_unsigned(platform, numbers + 4, 4) + 1) * self->sizes.alignment;
    uint64_t cut = ms_decode_unsigned(platform, numbers + 8, 4);
    *out = (ms_pymalloc_pool){address,
                              ms_decode_unsigned(platform, bytes, 4),
                              ms_decode_unsigned(platform, bytes + word, word),
                              ms_decode_unsigned(platform, bytes + 3 * word, word),
                              size,
                              {address + first, address + cut}};
    return ms_decode_unsigned(platform, numbers, 4) == arena && size <= MS_PYMALLOC_LARGEST_BLOCK &&
           ms_decode_unsigned(platform, numbers + 12, 4) == self->sizes.pool - size &&
           cut > first && cut <= self->sizes.pool && (cut - first) % size == 0 &&
           out->used <= (cut - first) / size;
}

typedef struct {
    bool is_free[BLOCK_LIMIT];
    uint64_t count;
    uint64_t last_link; /* the address of the last one that was read */
    bool is_broken;     /* that one is not null, and leads to no further block */
    uint64_t missing;   /* blocks that should be on it, and are not; negative if it has too many */
} free_list;

static void follow_list(const ms_pymalloc *self, const ms_pymalloc_pool *pool, free_list *out)
{
    uint64_t blocks = ms_range_size(pool->blocks) / pool->block_size, link = pool->first_free;
    memset(out->is_free, 0, blocks);
    out->count = 0;
    out->last_link = pool->address + self->word;
    while (ms_range_has(pool->blocks, link)) {
        uint64_t offset = link - pool->blocks.start;
        if (offset % pool->block_size || out->is_free[offset / pool->block_size])
            break;
        out->is_free[offset / pool->block_size] = true;
        out->count++;
        out->last_link = link;
        link = ms_word_at(self->memory, link);
    }
    out->is_broken = link;
    out->missing = blocks - pool->used - out->count;
}

/* The hooks' header is the size, most significant byte first, a letter, and forbidden bytes. */
static bool read_hooks_header(const ms_pymalloc *self, ms_range slot, ms_range *block)
{
    uint64_t word = self->word;
    uint8_t bytes[2 * sizeof(uint64_t)];
    if (ms_range_size(slot) < 3 * word ||
        !ms_memory_read(self->memory, slot.start, bytes, 2 * word))
        return false;
    uint64_t size = ms_decode_unsigned((ms_platform){.big_endian = true}, bytes, word);
    *block = ms_range_shift((ms_range){0, size}, slot.start + 2 * word);
    for (uint64_t i = word + 1; i < 2 * word; i++)
        if (bytes[i] != FORBIDDEN_BYTE)
            return false;
    return size <= ms_range_size(slot) - 3 * word && (bytes[word] == 'o' || bytes[word] == 'm');
}

static ms_range slot_at(const ms_pymalloc_pool *pool, uint64_t index)
{
    return ms_range_shift((ms_range){0, pool->block_size},
                          pool->blocks.start + index * pool->block_size);
}

/* PYTHONMALLOC turns them on or off in any build, so most blocks must show them. */
bool ms_pymalloc_has_hooks(const ms_pymalloc *self)
{
    uint64_t with = 0, used = 0;
    unsigned sampled = 0;
    MS_EACH (arena, &self->arenas) {
        for (uint64_t at = arena->pools.start; at < arena->pools.end && sampled < SAMPLED_POOLS;
             at += self->sizes.pool) {
            ms_pymalloc_pool pool;
            ms_range block;
            if (!ms_pymalloc_read_pool(self, at, arena->index, &pool) || !pool.used)
                continue;
            sampled++;
            used += pool.used;
            for (uint64_t i = 0; slot_at(&pool, i).start < pool.blocks.end; i++)
                with += read_hooks_header(self, slot_at(&pool, i), &block);
        }
    }
    return with > used / 2;
}

static ms_error *add_damage(ms_pymalloc *self, ms_range range, uint64_t block, ms_damage_kind kind)
{
    return MS_APPEND(&self->own->damage, (ms_damage){range, block, kind});
}

static ms_error *add_hooked(ms_pymalloc *self, ms_range slot)
{
    ms_range block;
    uint64_t start = slot.start + 2 * self->word, guard;
    if (!ms_memory_read_pointer(self->memory, slot.start, &guard))
        return ms_ranges_add(&self->own->unknown, slot);
    if (!read_hooks_header(self, slot, &block)) {
        self->hooks_may_be_changing = true;
        MS_TRY(add_damage(self, (ms_range){slot.start, start}, start, MS_DAMAGE_HEADER));
        return ms_ranges_add(&self->own->unknown, (ms_range){ms_min(start, slot.end), slot.end});
    }
    if (ms_memory_read_pointer(self->memory, block.end, &guard) &&
        guard != UINT64_MAX / UINT8_MAX * FORBIDDEN_BYTE >> (64 - 8 * self->word)) {
        self->hooks_may_be_changing = true;
        MS_TRY(add_damage(self, (ms_range){block.end, block.end + self->word}, start,
                          MS_DAMAGE_HEADER));
    }
    return MS_APPEND(&self->own->all, (ms_block){block, .traits = MS_PYMALLOC_EXACT});
}

/*
 * A block is counted a moment before it leaves the list, and the newest is put on the list a moment
 * before its link is set. Any other fault of the list is the program's.
 */
static ms_error *judge_list(ms_pymalloc *self, const ms_pymalloc_pool *pool, const free_list *list)
{
    if (!list->is_broken && !list->missing)
        return NULL;
    uint64_t link = list->last_link;
    bool is_head = link < pool->blocks.start;
    self->pools_may_be_changing |= list->is_broken
                                       ? is_head || link == pool->blocks.end - pool->block_size
                                       : list->missing + 1 <= 2;
    if (!list->is_broken && list->missing > BLOCK_LIMIT)
        return add_damage(self, (ms_range){pool->address, pool->address + 4}, pool->blocks.start,
                          MS_DAMAGE_HEADER);
    return add_damage(self, (ms_range){link, link + self->word},
                      is_head ? pool->blocks.start : link,
                      is_head ? MS_DAMAGE_HEADER : MS_DAMAGE_LINK);
}

static ms_error *add_uncut(ms_pymalloc *self, ms_range range)
{
    return range.start < range.end
               ? MS_APPEND(&self->own->all, (ms_block){range, MS_BLOCK_FREE, MS_PYMALLOC_UNCUT})
               : NULL;
}

static ms_error *add_pool(ms_pymalloc *self, const ms_pymalloc_pool *pool)
{
    ms_blocks *own = self->own;
    free_list list;
    follow_list(self, pool, &list);
    MS_TRY(judge_list(self, pool, &list));
    uint64_t count = ms_range_size(pool->blocks) / pool->block_size;
    MS_TRY(MS_RESERVE(&own->all, own->all.count + count));
    for (uint64_t i = 0; i < count; i++) {
        ms_range slot = slot_at(pool, i), block;
        if (list.is_free[i])
            own->all.items[own->all.count++] =
                (ms_block){slot, MS_BLOCK_FREE, MS_PYMALLOC_FREE_LIST};
        else if (list.missing && !(self->has_hooks && read_hooks_header(self, slot, &block)))
            MS_TRY(ms_ranges_add(&own->unknown, slot));
        else if (self->has_hooks)
            MS_TRY(add_hooked(self, slot));
        else
            own->all.items[own->all.count++] = (ms_block){slot};
    }
    return add_uncut(self, (ms_range){pool->blocks.end, pool->address + self->sizes.pool});
}

ms_error *ms_pymalloc_walk(ms_pymalloc *self, const ms_pymalloc_arena *arena)
{
    for (uint64_t at = arena->pools.start; at < arena->pools.end; at += self->sizes.pool) {
        ms_range blocks = {at + header_size(self), at + self->sizes.pool};
        ms_pymalloc_pool pool;
        uint64_t unused;
        bool is_held = ms_memory_read_pointer(self->memory, at, &unused) &&
                       ms_memory_read_pointer(self->memory, blocks.end - self->word, &unused);
        if (is_held && ms_pymalloc_read_pool(self, at, arena->index, &pool)) {
            MS_TRY(add_pool(self, &pool));
            continue;
        }
        MS_TRY(ms_ranges_add(&self->own->unknown, blocks));
        self->pools_may_be_changing |= is_held;
        if (is_held)
            MS_TRY(add_damage(self, (ms_range){at, blocks.start}, blocks.start, MS_DAMAGE_HEADER));
    }
    return add_uncut(self, (ms_range){arena->pools.end, arena->range.end});
}
