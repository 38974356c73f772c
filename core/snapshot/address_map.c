#include "core/snapshot/address_map.h"

#include "core/base/hash.h"
#include "core/snapshot/fortran_names.h"
#include "core/snapshot/local_names.h"
#include "core/snapshot/names.h"
#include "core/snapshot/stacks.h"

typedef struct {
    ms_range range;
    size_t rank; /* among equals, the lowest wins */
    ms_area area;
    const ms_thread *thread;
    const ms_frame *frame;
    const ms_local *local;
    const char *local_name;
    const ms_tls_block *block;
    const ms_loaded_module *module;
} zone;

/* Each layer is sorted and disjoint, and covers those after it. */
enum {
    LAYER_RSEQ,
    LAYER_LOCALS,
    LAYER_TLS,
    LAYER_FRAMES,
    LAYER_LIVE_STACKS,
    LAYER_STACKS,
    LAYER_JIT,
    LAYER_MODULES,
    LAYER_COUNT,
};

typedef struct {
    const ms_symbol *symbol;
    const char *name;
    UT_hash_handle hh;
} cached_name;

struct ms_address_map {
    unsigned shares; /* holders besides the creator */
    const ms_snapshot *snapshot;
    MS_ARRAY(zone) layers[LAYER_COUNT];
    ms_arena arena;
    cached_name *names;
};

static ms_error *add(ms_address_map *address_map, int layer, zone added)
{
    added.rank = address_map->layers[layer].count;
    return added.range.start < added.range.end ? MS_APPEND(&address_map->layers[layer], added)
                                               : NULL;
}

static ms_error *add_frame(ms_address_map *address_map, const ms_thread *thread,
                           const ms_frame *frame)
{
    zone base = {frame->range, .area = MS_AREA_STACK, .thread = thread, .frame = frame};
    /* Inlined functions share their caller's range, which is attributed to the caller. */
    bool is_last = frame + 1 == thread->frames.items + thread->frames.count;
    if (is_last || ms_range_compare(frame, frame + 1) != 0)
        MS_TRY(add(address_map, LAYER_FRAMES, base));
    for (const ms_local *local = frame->locals; local < frame->locals + frame->local_count;
         local++) {
        if (local->place != MS_LOCAL_IN_MEMORY || local->is_static || !local->type ||
            ms_local_lies_elsewhere(frame, local))
            continue;
        base.range = (ms_range){local->where, local->where + local->type->size};
        base.local = local;
        if (!(base.local_name = ms_local_name(frame, local, &address_map->arena)))
            return &ms_no_memory;
        /* The optimiser may say that a local "is" some global or field that holds its value. */
        bool on_stack = ms_range_has(ms_thread_live_stack(thread), local->where) ||
                        ms_range_has(frame->range, local->where);
        if (on_stack || !ms_snapshot_module_at(address_map->snapshot, local->where))
            MS_TRY(add(address_map, LAYER_LOCALS, base));
    }
    return NULL;
}

static ms_error *add_thread(ms_address_map *address_map, const ms_thread *thread)
{
    MS_TRY(
        add(address_map, LAYER_RSEQ, (zone){thread->rseq, .area = MS_AREA_RSEQ, .thread = thread}));
    MS_TRY(add(address_map, LAYER_TLS,
               (zone){thread->control, .area = MS_AREA_THREAD_CONTROL, .thread = thread}));
    MS_EACH (block, &thread->tls)
        MS_TRY(add(address_map, LAYER_TLS,
                   (zone){block->range, .area = MS_AREA_TLS, .thread = thread, .block = block}));

    MS_EACH (frame, &thread->frames)
        MS_TRY(add_frame(address_map, thread, frame));
    ms_range live = ms_stack_maybe_live(address_map->snapshot, thread);
    MS_TRY(
        add(address_map, LAYER_LIVE_STACKS, (zone){live, .area = MS_AREA_STACK, .thread = thread}));
    return add(address_map, LAYER_STACKS,
               (zone){thread->stack, .area = MS_AREA_DEAD_STACK, .thread = thread});
}

static ms_error *add_module(ms_address_map *address_map, const ms_loaded_module *loaded)
{
    zone whole = {loaded->range, .area = MS_AREA_MODULE, .module = loaded};
    /* Firmware spans flash and RAM, and what lies between its sections is not its own. */
    if (!loaded->is_jit && address_map->snapshot->mappings.count)
        return add(address_map, LAYER_MODULES, whole);
    MS_EACH (section, &loaded->module->sections) {
        whole.range = ms_range_shift(section->range, loaded->bias);
        MS_TRY(add(address_map, loaded->is_jit ? LAYER_JIT : LAYER_MODULES, whole));
    }
    return NULL;
}

static int compare_zones(const void *a, const void *b)
{
    int order = ms_range_compare(a, b);
    return order ? order : MS_ORDER(((const zone *)a)->rank, ((const zone *)b)->rank);
}

ms_error *ms_address_map_create(const ms_snapshot *snapshot, ms_address_map **out)
{
    MS_AUTO(ms_address_map_drop) ms_address_map *address_map = calloc(1, sizeof *address_map);
    if (!address_map)
        return &ms_no_memory;
    address_map->snapshot = snapshot;
    MS_EACH (thread, &snapshot->threads)
        MS_TRY(add_thread(address_map, thread));
    MS_EACH (loaded, &snapshot->modules)
        MS_TRY(add_module(address_map, loaded));
    for (int i = 0; i < LAYER_COUNT; i++) {
        MS_SORT(&address_map->layers[i], compare_zones);
        MS_DROP_OVERLAPS(&address_map->layers[i]);
    }
    *out = MS_TAKE(address_map);
    return NULL;
}

ms_address_map *ms_address_map_retain(ms_address_map *address_map)
{
    address_map->shares++;
    return address_map;
}

void ms_address_map_release(ms_address_map *address_map)
{
    if (address_map->shares) {
        address_map->shares--;
        return;
    }
    for (int i = 0; i < LAYER_COUNT; i++)
        ms_array_free(&address_map->layers[i]);
    HASH_CLEAR(hh, address_map->names);
    ms_arena_free(&address_map->arena);
    free(address_map);
}

/* Narrows `holds` by a range in a module's own terms, which may reach the ends of the space. */
static void narrow_by_offsets(ms_place *place, uint64_t address, uint64_t offset, ms_range offsets)
{
    place->holds.start = address - ms_min(address - place->holds.start, offset - offsets.start);
    /* No range holds the very last offset, and walks rely on an answer that holds for its byte. */
    uint64_t ahead = ms_max(offsets.end - offset, 1);
    place->holds.end = address + ms_min(place->holds.end - address, ahead);
}

static const zone *find_zone(const ms_address_map *address_map, uint64_t address, ms_place *out)
{
    const ms_snapshot *snapshot = address_map->snapshot;
    *out = (ms_place){.holds = MS_ALL_ADDRESSES};
    ms_range in_mapping = MS_ALL_ADDRESSES;
    out->mapping = MS_FIND_NARROWING(&snapshot->mappings, address, &in_mapping);
    const zone *found = NULL;
    for (int i = 0; i < LAYER_COUNT && !found; i++)
        found = MS_FIND_NARROWING(&address_map->layers[i], address, &out->holds);
    if (!found) {
        out->holds = ms_range_clip(out->holds, in_mapping);
        if (MS_FIND_NARROWING(&snapshot->debugger_pages, address, &out->holds))
            out->area = MS_AREA_DEBUGGER;
        else if (out->mapping && !ms_starts_with(out->mapping->name, "[stack"))
            out->area = ms_mapping_is_anonymous(out->mapping) ? MS_AREA_HEAP : MS_AREA_MAPPED;
        else if (out->mapping)
            out->area = MS_AREA_STACK;
        return NULL;
    }
    out->area = found->area;
    out->thread = found->thread;
    out->frame = found->frame;
    out->module = found->module;
    if (found->module) {
        ms_range in_section = MS_ALL_ADDRESSES;
        uint64_t offset = address - found->module->bias;
        out->section = MS_FIND_NARROWING(&found->module->module->sections, offset, &in_section);
        narrow_by_offsets(out, address, offset, in_section);
    }
    if (found->block)
        MS_EACH (loaded, &snapshot->modules)
            if (loaded->module == found->block->module)
                out->module = loaded;
    return found;
}

void ms_address_map_find_area(const ms_address_map *address_map, uint64_t address, ms_place *out)
{
    find_zone(address_map, address, out);
}

static ms_error *name_symbol(ms_address_map *address_map, const ms_place *place, const char **out)
{
    cached_name *known;
    HASH_FIND_PTR(address_map->names, &place->symbol, known);
    if (!known) {
        MS_AUTO(ms_text_free) ms_text name = {0};
        MS_TRY(ms_format_global(address_map->snapshot, place->module, place->symbol, &name));
        known = ms_arena_alloc(&address_map->arena, sizeof *known);
        if (!known || !(known->name = ms_arena_string(&address_map->arena, ms_text_string(&name))))
            return &ms_no_memory;
        known->symbol = place->symbol;
        HASH_ADD_PTR(address_map->names, symbol, known);
        MS_TRY(ms_hash_check(&known->hh));
    }
    *out = known->name;
    return NULL;
}

static ms_error *find_symbol(ms_address_map *address_map, uint64_t address,
                             const ms_tls_block *block, ms_place *place)
{
    ms_module *module = place->module->module;
    uint64_t base = block ? block->range.start : place->module->bias;
    ms_range offsets;
    MS_TRY(ms_module_symbol_at(module, address - base, block != NULL, &place->symbol, &offsets));
    narrow_by_offsets(place, address, address - base, offsets);
    if (!place->symbol)
        return NULL;
    place->object.range = ms_range_shift(place->symbol->range, base);
    MS_TRY(name_symbol(address_map, place, &place->object.name));
    if (place->symbol->kind == MS_SYMBOL_FUNCTION)
        return NULL;
    return ms_module_symbol_type(module, place->symbol, &place->object.type);
}

ms_error *ms_address_map_find(ms_address_map *address_map, uint64_t address, ms_place *out)
{
    const zone *found = find_zone(address_map, address, out);
    if (found && found->local)
        out->object = (ms_object){
            .range = found->range, .name = found->local_name, .type = found->local->type};
    return found && out->module ? find_symbol(address_map, address, found->block, out) : NULL;
}
