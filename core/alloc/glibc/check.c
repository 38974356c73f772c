/* The checks that only `memsnap verify` pays for: bins, the keys in caches, and the top chunk. */
#include "core/alloc/glibc/internal.h"

enum {
    BIN_COUNT = 127,
    KEYS_TRIED = 4,
    SURELY_LARGE = 1024,    /* on every platform, such a chunk has links by size too */
    SEARCH_LIMIT = 4 << 20, /* of a statically linked program's .bss */
};

typedef struct {
    const ms_glibc *glibc;
    const ms_blocks *all;
    uint64_t word;
} checker;

static ms_error *add(const checker *self, ms_damage_kind kind, uint64_t at, uint64_t block)
{
    return MS_APPEND(&self->glibc->blocks->damage, (ms_damage){{at, at + self->word}, block, kind});
}

static const ms_block *block_of(const checker *self, uint64_t chunk)
{
    const ms_block *block = ms_blocks_find(self->all, chunk + 2 * self->word);
    return block && block->range.start == chunk + 2 * self->word &&
                   block->allocator == self->glibc->blocks->reader
               ? block
               : NULL;
}

static bool is_in_bin(const checker *self, uint64_t chunk)
{
    const ms_block *block = block_of(self, chunk);
    return block && block->list == MS_GLIBC_BIN;
}

static bool may_be_unread(const checker *self, uint64_t chunk)
{
    uint64_t start = chunk + 2 * self->word;
    return MS_FIND(&self->all->unknown, start) ||
           (!ms_blocks_are_complete(self->all, self->glibc->blocks->reader) &&
            !MS_FIND(&self->all->segments, start));
}

typedef enum {
    FORWARD = 2, /* each is a word's index in the chunk */
    BACKWARD,
    FORWARD_BY_SIZE,
    BACKWARD_BY_SIZE,
} link_kind;

static uint64_t link_of(const checker *self, uint64_t chunk, link_kind link)
{
    return ms_glibc_word(self->glibc, chunk + link * self->word);
}

static ms_error *add_link(const checker *self, uint64_t bin, uint64_t chunk, link_kind link)
{
    uint64_t at = chunk + link * self->word;
    return chunk == bin
               ? add(self, MS_DAMAGE_BAD_FREE, at, link_of(self, chunk, link) + 2 * self->word)
               : add(self, MS_DAMAGE_LINK, at, chunk + 2 * self->word);
}

static ms_error *check_size_links(const checker *self, uint64_t bin, uint64_t chunk)
{
    if (ms_glibc_chunk_size(self->glibc, chunk) < SURELY_LARGE ||
        !link_of(self, chunk, FORWARD_BY_SIZE))
        return NULL;
    for (link_kind link = FORWARD_BY_SIZE; link <= BACKWARD_BY_SIZE; link++) {
        uint64_t other = link_of(self, chunk, link);
        if (!block_of(self, other) && !may_be_unread(self, other))
            return add_link(self, bin, chunk, link);
    }
    return NULL;
}

/* `chunk` leads to `next`, which does not lead back. Finds which of the two links is wrong. */
static ms_error *add_mismatch(const checker *self, uint64_t bin, uint64_t chunk, uint64_t next)
{
    bool is_member = next == bin || is_in_bin(self, next);
    if (is_member && link_of(self, link_of(self, next, BACKWARD), FORWARD) != next)
        return add_link(self, bin, next, BACKWARD);
    return is_member || !may_be_unread(self, next) ? add_link(self, bin, chunk, FORWARD) : NULL;
}

/* Each chunk must lead back to the one before it, so the only cycle is through the bin itself. */
static ms_error *check_bin(const checker *self, uint64_t bin)
{
    for (uint64_t chunk = bin, next;; chunk = next) {
        MS_TRY(ms_work_poll(self->glibc->work));
        next = link_of(self, chunk, FORWARD);
        if (link_of(self, next, BACKWARD) != chunk)
            return add_mismatch(self, bin, chunk, next);
        if (next == bin)
            return NULL;
        const ms_block *block = block_of(self, next);
        /* The header after it says that it is in use. */
        if (block && !ms_block_is_free(block))
            MS_TRY(add(self, MS_DAMAGE_HEADER, block->range.end, block->range.end + self->word));
        else if (block)
            MS_TRY(check_size_links(self, bin, next));
    }
}

static ms_error *check_arena(const checker *self, const ms_malloc_arena *arena)
{
    /* The fastbins are followed by the top chunk, the last remainder and the bins. A bin is
     * addressed as the chunk whose links it would be. */
    for (uint64_t i = 0; i < BIN_COUNT; i++)
        MS_TRY(check_bin(self, arena->fastbins.end + 2 * i * self->word));
    const ms_block *top = block_of(self, arena->top);
    uint64_t field = arena->top + self->word, flags = ms_glibc_word(self->glibc, field);
    if (top && (flags & (MS_CHUNK_PREVIOUS_IN_USE | MS_CHUNK_MMAPPED)) != MS_CHUNK_PREVIOUS_IN_USE)
        return add(self, MS_DAMAGE_HEADER, field, top->range.start);
    return NULL;
}

static bool is_in_bss(const checker *self, uint64_t value)
{
    MS_EACH (loaded, &self->all->snapshot->modules) {
        if (loaded->module != self->glibc->library)
            continue;
        MS_EACH (section, &loaded->module->sections) {
            uint64_t size = section->has_contents ? 0 : ms_range_size(section->range);
            uint64_t end = ms_align_down(section->range.end + loaded->bias, self->word);
            for (uint64_t back = self->word; back <= ms_min(size, SEARCH_LIMIT); back += self->word)
                if (ms_glibc_word(self->glibc, end - back) == value)
                    return true;
        }
    }
    return false;
}

/*
 * Since 2.34 each block in a cache has one random word after its link, which the library keeps too.
 * Before 2.29 that word was left as it was, so it must be none that a program is likely to store.
 */
static bool is_key(const checker *self, uint64_t value)
{
    uint64_t half = 4 * self->word, top = value >> half, ones = (UINT64_C(1) << half) - 1;
    return top && top != ones && !MS_FIND(&self->all->snapshot->mappings, value) &&
           is_in_bss(self, value);
}

/* Links have been masked since 2.32, when the key was still the address of the cache. */
static bool cannot_be_key(const checker *self, uint64_t value)
{
    const ms_block *cache = ms_blocks_find(self->all, value);
    return !(cache && cache->state == MS_BLOCK_INTERNAL) && !may_be_unread(self, value) &&
           (!value || !is_in_bss(self, value));
}

static ms_error *check_keys(const checker *self)
{
    MS_AUTO(ms_array_free) MS_ARRAY(uint64_t) cached = {0};
    bool is_masked = false;
    MS_EACH (block, &self->all->all) {
        uint64_t start = block->range.start;
        if (block->allocator != self->glibc->blocks->reader || block->list != MS_GLIBC_TCACHE)
            continue;
        is_masked |= !ms_glibc_unmask_link(start, ms_glibc_word(self->glibc, start));
        MS_TRY(MS_APPEND(&cached, start));
    }
    uint64_t key = 0;
    for (size_t i = 0; i < cached.count && i < KEYS_TRIED && !key; i++) {
        uint64_t value = ms_glibc_word(self->glibc, cached.items[i] + self->word);
        key = is_key(self, value) ? value : 0;
    }
    for (size_t i = 0; i < cached.count; i++) {
        uint64_t start = cached.items[i], value = ms_glibc_word(self->glibc, start + self->word);
        if (key ? value != key : is_masked && i < KEYS_TRIED && cannot_be_key(self, value))
            MS_TRY(add(self, MS_DAMAGE_LINK, start + self->word, start));
    }
    return NULL;
}

ms_error *ms_glibc_check(const ms_glibc *glibc, const ms_blocks *all)
{
    checker self = {glibc, all, glibc->sizes.word};
    MS_EACH (arena, &glibc->arenas)
        MS_TRY(check_arena(&self, arena));
    return check_keys(&self);
}
