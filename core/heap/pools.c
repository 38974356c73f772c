#include "core/heap/pools.h"

#include "core/alloc/described/pools.h"
#include "core/heap/graph.h"
#include "core/value/described/descriptions.h"

static ms_error *declares_pools(const ms_snapshot *snapshot, ms_description_kind last, bool *out)
{
    MS_AUTO(ms_array_free) ms_description_list all = {0};
    MS_TRY(ms_descriptions_for(snapshot, &all));
    *out = false;
    MS_EACH (description, &all)
        *out |= ms_description_origin(*description)->kind <= last &&
                ms_description_has_pools(*description);
    return NULL;
}

ms_error *ms_heap_may_have_static_pools(const ms_snapshot *snapshot, bool *out)
{
    return declares_pools(snapshot, MS_DESCRIPTION_CARRIED, out);
}

typedef struct {
    ms_declared_pools declared;
    ms_work *work;
} search;

static void free_search(search *self)
{
    ms_declared_pools_free(&self->declared);
}

static ms_error *take_pool(void *context, ms_pool pool)
{
    return MS_APPEND(&((search *)context)->declared.pools,
                     (ms_declared_pool){pool.range, pool.slot_size});
}

static ms_error *take_free(void *context, ms_range slots, ms_range link)
{
    search *self = context;
    MS_TRY(ms_work_poll(self->work));
    return MS_APPEND(&self->declared.free, (ms_free_slots){slots, link});
}

static int compare_owners(const void *left, const void *right)
{
    const ms_part *a = left, *b = right;
    return a->address != b->address ? MS_ORDER(a->address, b->address)
                                    : strcmp(a->type->name, b->type->name);
}

/* One struct's free list may be of another's pool, so after nonsense no pool is believed. */
static ms_error *find_pools(ms_blocks *blocks, ms_address_map *map, search *self)
{
    MS_AUTO(ms_graph_drop) ms_graph *graph = NULL;
    MS_AUTO(ms_array_free) ms_graph_pool_owners owners = {0};
    MS_TRY(ms_graph_create(blocks, map, NULL, NULL, self->work, &graph));
    MS_EACH (owner, ms_graph_pool_owners_of(graph))
        MS_TRY(MS_APPEND(&owners, *owner));
    MS_SORT(&owners, compare_owners);
    ms_memory_space memory = ms_memory_as_space(&blocks->snapshot->host);
    const ms_pool_taker taker = {take_pool, take_free, self};
    MS_EACH (owner, &owners)
        if (!blocks->unread_pool && (owner == owners.items || compare_owners(owner - 1, owner)))
            MS_TRY(ms_described_each_pool(owner->type, &memory.space, owner->address, &taker,
                                          &blocks->unread_pool));
    return NULL;
}

ms_error *ms_heap_read_blocks(ms_blocks *blocks, const ms_snapshot *snapshot, ms_address_map *map,
                              const ms_blocks *earlier, ms_work *work)
{
    bool has_pools;
    MS_TRY(ms_blocks_read(blocks, snapshot, earlier, work));
    MS_TRY(declares_pools(snapshot, MS_DESCRIPTION_SHIPPED, &has_pools));
    if (!has_pools)
        return NULL;
    MS_AUTO(free_search) search self = {.work = work};
    MS_TRY(find_pools(blocks, map, &self));
    return blocks->unread_pool ? NULL : ms_blocks_add_pools(blocks, &self.declared, work);
}
