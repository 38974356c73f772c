#include "core/where/matches.h"

#include "core/base/file.h"
#include "core/heap/origin.h"
#include "core/heap/pools.h"
#include "core/snapshot/stacks.h"
#include "core/types/scalar.h"
#include "core/value/locate.h"
#include "core/value/runtime.h"
#include "core/value/text.h"

enum {
    FEW = 3, /* matches in one object that get a row each */
};

static ms_error *search_registers(ms_search *search)
{
    ms_platform platform = search->snapshot->host.platform;
    const ms_needles *needles = &search->hits.needles;
    MS_EACH (thread, &search->snapshot->threads) {
        for (unsigned number = 0; number < MS_GENERAL_REGISTER_LIMIT; number++) {
            ms_match match = {MS_MATCH_REGISTER, .count = 1, .place.thread = thread};
            if (!(thread->registers.known >> number & 1) ||
                !ms_arch_register(platform, number, &match.reg))
                continue;
            bool holds = false;
            for (size_t n = 0; n < needles->count; n++)
                holds |= ms_needle_is_in_word(&needles->items[n], platform,
                                              thread->registers.values[number]);
            if (holds)
                MS_TRY(MS_APPEND(&search->registers, match));
        }
    }
    return NULL;
}

ms_error *ms_search_run(ms_search *search, const ms_snapshot *snapshot, const ms_needles *needles,
                        ms_work *work)
{
    search->snapshot = snapshot;
    search->work = work;
    MS_TRY(ms_address_map_create(snapshot, &search->address_map));
    MS_TRY(ms_allocators_find_pools(snapshot, &search->pools));
    MS_TRY(ms_hits_find(&search->hits, &snapshot->host, needles, work));
    return needles->kind != MS_TYPE_ARRAY ? search_registers(search) : NULL;
}

void ms_search_free(ms_search *search)
{
    ms_graph_drop(&search->own_graph);
    ms_blocks_free(&search->own_blocks);
    ms_address_map_drop(&search->address_map);
    ms_array_free(&search->pools);
    ms_array_free(&search->left_out);
    ms_array_free(&search->registers);
    ms_hits_free(&search->hits);
}

static ms_error *read_blocks(ms_search *search)
{
    if (search->blocks)
        return NULL;
    MS_TRY(ms_heap_read_blocks(&search->own_blocks, search->snapshot, search->address_map, NULL,
                               search->work));
    search->blocks = &search->own_blocks;
    return NULL;
}

static ms_error *find_owner(ms_search *search, ms_match *match)
{
    if (!search->graph) {
        MS_TRY(ms_graph_create(search->blocks, search->address_map, &search->snapshot->objects,
                               NULL, search->work, &search->own_graph));
        search->graph = search->own_graph;
    }
    ms_heap_owner owner = ms_graph_find(search->graph, match->range.start);
    match->place.holds = ms_range_clip(match->place.holds, owner.holds);
    match->node = owner.node;
    match->via = owner.via;
    match->kind = owner.node ? MS_MATCH_NAMED : MS_MATCH_UNNAMED;
    return NULL;
}

static bool may_be_allocators(const ms_search *search, const ms_match *match)
{
    const ms_place *place = &match->place;
    if (place->area == MS_AREA_HEAP || place->area == MS_AREA_MAPPED)
        return true;
    return place->module && (MS_FIND(&search->pools, match->range.start) ||
                             ms_allocators_live_in(search->snapshot, place->module->module));
}

static ms_error *place_by_allocators(ms_search *search, ms_match *match)
{
    ms_place *place = &match->place;
    uint64_t address = match->range.start, end;
    MS_TRY(read_blocks(search));
    ms_blocks_refine_place(search->blocks, address, place);
    ms_byte_use use = ms_blocks_use(search->blocks, address, &end);
    place->holds.end = ms_min(place->holds.end, end);
    match->block = ms_blocks_find(search->blocks, address);
    if (use == MS_BYTES_FREE || use == MS_BYTES_BOOKKEEPING) {
        bool is_free = use == MS_BYTES_FREE || (match->block && ms_block_is_free(match->block));
        match->kind = is_free ? MS_MATCH_FREE : MS_MATCH_ALLOCATOR;
        return NULL;
    }
    if (place->area != MS_AREA_HEAP && place->area != MS_AREA_MAPPED)
        return NULL;
    if (use == MS_BYTES_UNKNOWN &&
        ms_range_size(ms_stack_find_retired(search->snapshot, address, NULL))) {
        match->kind = MS_MATCH_DEAD_STACK;
        return NULL;
    }
    return find_owner(search, match);
}

static ms_part find_field(const ms_object *object, ms_space *memory, uint64_t address)
{
    ms_part part = ms_object_part(object);
    for (bool goes_on = part.type; goes_on;)
        goes_on = !ms_type_is_text(part.type) && ms_value_part_at(&part, memory, address, &part);
    ms_part number;
    if (ms_runtime_number(memory, &part, &number) && ms_range_has(ms_part_range(&number), address))
        return number;
    /* A match is of whole bytes, so one bit's value says nothing of it. */
    return part.bit_size ? (ms_part){.address = part.address} : part;
}

static bool holds_number(const ms_search *search, const ms_match *match, const ms_part *field)
{
    const ms_memory *memory = &search->snapshot->host;
    uint64_t size = ms_range_size(match->range), number, whole;
    bool is_float = field->type->kind == MS_TYPE_FLOAT;
    if (is_float != (search->hits.needles.kind == MS_TYPE_FLOAT))
        return false;
    if (field->type->size <= size || field->type->size > sizeof whole || is_float)
        return field->type->size == size && field->address == match->range.start;
    /* A wider integer holds it too, if the rest is only zeros or its sign. */
    uint64_t low = field->address + (memory->platform.big_endian ? field->type->size - size : 0);
    return low == match->range.start && ms_memory_read_unsigned(memory, low, size, &number) &&
           ms_memory_read_unsigned(memory, field->address, field->type->size, &whole) &&
           (whole == number || ms_sign_extend(whole, 8 * (unsigned)field->type->size) ==
                                   ms_sign_extend(number, 8 * (unsigned)size));
}

static ms_error *check_fit(ms_search *search, ms_match *match)
{
    ms_object object = match->place.object;
    if (match->node) {
        ms_node node;
        MS_TRY(ms_graph_node(search->graph, match->node, &node));
        object = (ms_object){node.range, .type = node.type};
    }
    /* A runtime's objects are full of -1, which is a NaN, and each of its floats has a type. */
    bool needs_float = search->hits.needles.kind == MS_TYPE_FLOAT && match->node &&
                       ms_graph_is_of_runtime(search->graph, match->node);
    match->is_misfit = needs_float;
    if (search->hits.needles.kind == MS_TYPE_ARRAY ||
        !ms_range_has(object.range, match->range.start))
        return NULL;
    ms_memory_space memory = ms_memory_as_space(&search->snapshot->host);
    ms_part field = find_field(&object, &memory.space, match->range.start);
    if (needs_float && !(field.type && ms_type_is_scalar(field.type)))
        return NULL;
    /* An array of bytes may hold anything. */
    match->is_misfit = field.type && ms_type_is_scalar(field.type) && field.type->size > 1 &&
                       !holds_number(search, match, &field);
    return NULL;
}

/* An interpreter is to its scripts what a system's library is to a program. */
static bool is_in_library(const ms_search *search, const ms_loaded_module *loaded)
{
    if (!loaded)
        return false;
    ms_memory_space memory = ms_memory_as_space(&search->snapshot->host);
    const ms_runtime *runtime = ms_runtime_of(&memory.space);
    return (loaded->order && ms_is_system_path(loaded->module->path)) ||
           (runtime && runtime->is_whole_module && runtime->module == loaded);
}

/* The match's `place.holds` ends where its kind or its object may change. */
static ms_error *place_hit(ms_search *search, ms_scan_hit hit, ms_match *out)
{
    if (!ms_range_has(search->last_place.holds, hit.address))
        MS_TRY(ms_address_map_find(search->address_map, hit.address, &search->last_place));
    const ms_place *place = &search->last_place;
    bool is_library = is_in_library(search, place->module);
    *out = (ms_match){place->area == MS_AREA_DEAD_STACK ? MS_MATCH_DEAD_STACK
                      : !place->object.name             ? MS_MATCH_UNNAMED
                      : is_library                      ? MS_MATCH_LIBRARY
                                                        : MS_MATCH_NAMED,
                      {hit.address, hit.address + search->hits.needles.items[hit.needle].size},
                      1,
                      *place};
    if (may_be_allocators(search, out))
        MS_TRY(place_by_allocators(search, out));
    out->place.holds.end = ms_max(out->place.holds.end, hit.address + 1);
    return check_fit(search, out);
}

/* The first match at `from` or above. Its count is 0 if there is none. */
static ms_error *next_match(ms_search *search, uint64_t from, ms_match *out)
{
    ms_scan_hit hit;
    bool found;
    out->count = 0;
    MS_TRY(ms_work_poll(search->work));
    MS_TRY(ms_hits_next(&search->hits, from, &hit, &found));
    return found ? place_hit(search, hit, out) : NULL;
}

ms_error *ms_search_each(ms_search *search, ms_match_taker *take, void *context)
{
    unsigned present = 1U << MS_MATCH_NAMED;
    for (ms_match_kind kind = 0; kind < MS_MATCH_KINDS; kind++) {
        if (kind == MS_MATCH_REGISTER)
            MS_EACH (match, &search->registers)
                MS_TRY(take(context, match));
        ms_match match;
        for (uint64_t from = 0; present >> kind & 1;) {
            MS_TRY(next_match(search, from, &match));
            if (!match.count)
                break;
            present |= 1U << match.kind;
            if (match.kind == kind)
                MS_TRY(take(context, &match));
            from = match.kind == kind ? match.range.start + 1 : match.place.holds.end;
        }
    }
    return NULL;
}

typedef struct {
    ms_matches of_kind[MS_MATCH_KINDS];
} candidates;

static void free_candidates(candidates *all)
{
    for (size_t kind = 0; kind < MS_MATCH_KINDS; kind++)
        ms_array_free(&all->of_kind[kind]);
}

/* Variables come first, and then the heap's objects with the shortest paths; misfits last. */
static uint64_t distance_of(const ms_match *match)
{
    uint64_t path = match->kind == MS_MATCH_NAMED ? match->node
                    : match->via                  ? match->via
                                                  : UINT32_MAX;
    return (uint64_t)match->is_misfit << 32 | path;
}

/* Keeps the nearest `rows`, in order. */
static ms_error *offer(ms_matches *kept, const ms_match *match, size_t rows)
{
    size_t index = kept->count;
    while (index && distance_of(&kept->items[index - 1]) > distance_of(match))
        index--;
    if (index == rows)
        return NULL;
    if (kept->count < rows)
        MS_TRY(MS_APPEND(kept, *match));
    memmove(kept->items + index + 1, kept->items + index,
            (kept->count - 1 - index) * sizeof *match);
    kept->items[index] = *match;
    return NULL;
}

static ms_error *gather(ms_search *search, size_t rows, candidates *all, uint64_t *counts)
{
    MS_EACH (match, &search->registers)
        MS_TRY(offer(&all->of_kind[MS_MATCH_REGISTER], match, rows));
    counts[MS_MATCH_REGISTER] = search->registers.count;
    ms_match match;
    for (uint64_t from = 0;;) {
        MS_TRY(next_match(search, from, &match));
        if (!match.count)
            return NULL;
        ms_range rest = {match.range.start, match.place.holds.end};
        if (MS_FIND_NARROWING(&search->left_out, rest.start, &rest)) {
            from = rest.end;
            continue;
        }
        uint64_t count;
        MS_TRY(ms_hits_count(&search->hits, rest, &count));
        bool is_folded = count > FEW && search->hits.total > rows;
        match.count = is_folded ? count : 1;
        from = is_folded ? rest.end : rest.start + 1;
        counts[match.kind] += match.count;
        MS_TRY(offer(&all->of_kind[match.kind], &match, rows));
    }
}

ms_error *ms_search_summarise(ms_search *search, size_t rows, ms_match_summary *out)
{
    MS_AUTO(free_candidates) candidates all = {0};
    MS_TRY(gather(search, rows, &all, out->counts));
    size_t spare = rows;
    for (size_t kind = 0; kind < MS_MATCH_KINDS; kind++)
        spare -= spare && all.of_kind[kind].count;
    for (size_t kind = 0; kind < MS_MATCH_KINDS; kind++) {
        const ms_matches *kept = &all.of_kind[kind];
        for (size_t i = 0; i < kept->count && (!i || spare); i++) {
            MS_TRY(MS_APPEND(&out->first, kept->items[i]));
            spare -= i > 0;
        }
    }
    return NULL;
}

static void format_path(ms_text *out, const ms_object *object, ms_space *memory, uint64_t address)
{
    MS_AUTO(ms_path_free) ms_path path = {object};
    ms_part field = find_field(object, memory, address);
    /* The name of a runtime's float stands for its number, wherever in the object that lies. */
    if (ms_type_is_of_runtime(object->type) && field.type && field.type->kind == MS_TYPE_FLOAT &&
        field.address == address)
        ms_path_to_field(&path, memory, address);
    else
        ms_path_to_byte(&path, memory, address);
    ms_path_format(out, &path);
}

/* A string's characters have no type of their own. */
static ms_error *type_characters(const ms_search *search, ms_node_id id, ms_object *object)
{
    ms_platform platform = search->snapshot->host.platform;
    const ms_type *container = ms_graph_container(search->graph, id), *character;
    if (!container || !ms_value_is(ms_value_type_of(container, platform), MS_VALUE_TEXT))
        return NULL;
    ms_types *types = ms_module_set_types(search->snapshot->module_set);
    MS_TRY(ms_types_character(ms_value_type_of(container, platform), types, platform, &character));
    object->form = MS_NAME_OF_ELEMENTS;
    object->is_slice = true;
    return ms_types_array_of(types, character, ms_range_size(object->range) / character->size,
                             &object->type);
}

static ms_error *name_on_heap(ms_search *search, const ms_match *match, ms_space *memory,
                              ms_match_name *out)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    uint64_t address = match->range.start;
    ms_object object;
    ms_node node;
    MS_TRY(ms_graph_node(search->graph, match->node, &node));
    for (ms_path_style style = MS_PATH_EXACT; style <= MS_PATH_SHORT; style++) {
        MS_TRY(ms_graph_object(search->graph, match->node, style, &name, &object));
        if (node.kind == MS_NODE_STORAGE)
            MS_TRY(type_characters(search, match->node, &object));
        if (!object.type || !ms_range_has(object.range, address))
            return ms_graph_source(search->graph, match->node, MS_PATH_SHORT, &out->via, &object);
        format_path(style == MS_PATH_EXACT ? &out->path : &out->label, &object, memory, address);
    }
    out->field = find_field(&object, memory, address);
    out->is_guess = address >= node.known_end;
    return ms_graph_frame(search->graph, match->node, &out->frame);
}

ms_error *ms_search_name(ms_search *search, const ms_match *match, ms_match_name *out)
{
    ms_memory_space memory = ms_memory_as_space(&search->snapshot->host);
    const ms_object *object = &match->place.object;
    ms_text *texts[] = {&out->path, &out->label, &out->via};
    for (size_t i = 0; i < MS_COUNT(texts); i++)
        ms_text_truncate(texts[i], 0);
    *out = (ms_match_name){out->path, out->label, out->via};
    if (match->node) {
        MS_TRY(name_on_heap(search, match, &memory.space, out));
    } else if (match->via) {
        ms_object pointer;
        MS_TRY(ms_graph_source(search->graph, match->via, MS_PATH_SHORT, &out->via, &pointer));
    } else if (object->name) {
        format_path(&out->path, object, &memory.space, match->range.start);
        ms_text_add(&out->label, ms_text_string(&out->path));
        out->field = find_field(object, &memory.space, match->range.start);
        out->frame = match->place.frame;
    }
    for (size_t i = 0; i < MS_COUNT(texts); i++)
        MS_TRY(ms_text_check(texts[i]));
    return NULL;
}

void ms_match_name_free(ms_match_name *name)
{
    ms_text_free(&name->path);
    ms_text_free(&name->label);
    ms_text_free(&name->via);
}
