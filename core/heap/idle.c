/*
 * Finds the entries of a large container from which nothing that changed can be reached.
 * They can name nothing in a diff, so they get no nodes. That saves looking up their blocks, which
 * is most of a walk's time. Whatever is hard to tell counts as changed.
 */
#include "core/heap/internal.h"
#include "core/types/scalar.h"
#include "core/value/provider.h"

enum {
    PAGE_BITS = 1 << 23, /* pages that are this far apart share a bit */
    OBJECT_LIMIT = 64,   /* that are looked at for one entry */
};

static void mark(uint64_t *pages, ms_range range)
{
    uint64_t count = ms_range_size(range) ? ms_min(ms_pages_touched(range), PAGE_BITS) : 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bit = (range.start / MS_PAGE_SIZE + i) % PAGE_BITS;
        pages[bit / 64] |= UINT64_C(1) << bit % 64;
    }
}

static bool are_alike(const ms_block *a, const ms_block *b)
{
    return a->range.start == b->range.start && a->range.end == b->range.end && a->state == b->state;
}

/* Whole blocks are marked, so that any one address in a block answers for all of it. */
static void mark_blocks(const ms_graph *graph, uint64_t *pages)
{
    const ms_blocks *other = graph->options.other;
    const ms_delta *delta = graph->options.delta;
    size_t twin = 0, page = 0;
    MS_EACH (block, &graph->blocks->all) {
        while (twin < other->all.count && other->all.items[twin].range.start < block->range.start)
            twin++;
        while (page < delta->pages.count &&
               delta->pages.items[page].range.end <= block->range.start)
            page++;
        if (twin == other->all.count || !are_alike(block, &other->all.items[twin]) ||
            (page < delta->pages.count && delta->pages.items[page].range.start < block->range.end))
            mark(pages, block->range);
    }
    MS_EACH (range, &graph->blocks->unknown)
        mark(pages, *range);
}

typedef struct {
    ms_graph *graph;
    unsigned objects;
} probe;

/* Each of these returns ms_stop for what may have changed. */
static ms_error *check_address(ms_graph *graph, uint64_t address, bool *is_on_heap)
{
    ms_target_room room;
    if (!ms_range_has(graph->idle.segment, address)) {
        const ms_segment *segment = MS_FIND(&graph->blocks->segments, address);
        if (!segment) {
            *is_on_heap = false;
            return ms_graph_room(graph, address, &room) ? &ms_stop : NULL;
        }
        graph->idle.segment = segment->range;
    }
    uint64_t bit = address / MS_PAGE_SIZE % PAGE_BITS;
    *is_on_heap = true;
    return graph->idle.pages[bit / 64] >> bit % 64 & 1 ? &ms_stop : NULL;
}

static ms_error *check_storage(ms_graph *graph, ms_range storage)
{
    bool unused;
    return ms_range_size(storage) ? check_address(graph, storage.start, &unused) : NULL;
}

/* A snapshot of a WHAT has no blocks, so there the buffer's own bytes must tell. */
static ms_error *check_buffer(ms_graph *graph, ms_range buffer)
{
    if (graph->blocks->all.count)
        return check_storage(graph, buffer);
    return ms_range_size(buffer) && ms_delta_next(graph->options.delta, buffer) < buffer.end
               ? &ms_stop
               : NULL;
}

static ms_error *check_object(probe *self, ms_layout *layout, uint64_t address);

static ms_error *check_reference(probe *self, uint64_t value)
{
    ms_graph *graph = self->graph;
    ms_runtime_object object;
    ms_layout *layout;
    if (!graph->runtime ||
        !graph->runtime->ops->object(graph->runtime, &graph->memory.space, value, &object) ||
        !object.part.type || object.nature == MS_OBJECT_SCALAR)
        return NULL;
    /* What has a name already needs no other. */
    const ms_block *block = ms_blocks_find(graph->blocks, value);
    if (block && graph->uses[block - graph->blocks->all.items].first)
        return NULL;
    MS_TRY(ms_layout_of(&graph->layouts, object.part.type, &layout));
    return check_object(self, layout, object.part.address);
}

/* A struct may say that its pointer leads to several objects. */
static bool may_be_several(ms_graph *graph, const ms_pointer_site *site, const ms_layout *target,
                           uint64_t value)
{
    ms_target_room room;
    return ms_described_has_count(site->layout->described) ||
           (site->owner && !target->is_single && ms_graph_room(graph, value, &room) &&
            room.size / 2 >= target->type->size);
}

static ms_error *check_pointer(ms_graph *graph, void *context, const ms_pointer_site *site,
                               uint64_t value)
{
    ms_layout *target;
    bool is_on_heap;
    MS_TRY(check_address(graph, value, &is_on_heap));
    if (!is_on_heap || site->layout->is_text)
        return NULL;
    if (ms_type_is_runtime_reference(site->layout->type))
        return check_reference(context, value);
    MS_TRY(ms_layout_target(&graph->layouts, site->layout, &target));
    if (!target)
        return NULL;
    if (target->is_dynamic || (target->leads_on && may_be_several(graph, site, target, value)))
        return &ms_stop;
    return check_object(context, target, value);
}

static ms_error *check_key(probe *self, const ms_type *type, uint64_t address)
{
    ms_graph *graph = self->graph;
    if (!graph->idle.key || graph->idle.key_type != type)
        MS_TRY(ms_layout_of(&graph->layouts, type, &graph->idle.key));
    graph->idle.key_type = type;
    return check_object(self, graph->idle.key, address);
}

/* Slots share their block, so only an element's own bytes say whether it changed. */
static ms_error *check_slot(probe *self, const ms_cursor *cursor, const ms_piece *piece,
                            ms_layout *element)
{
    ms_range own = {piece->address, piece->address + element->type->size};
    if (ms_delta_next(self->graph->options.delta, own) < own.end)
        return &ms_stop;
    const ms_type *key = cursor->value->key;
    if (key && !ms_type_is_scalar(key))
        MS_TRY(check_key(self, key, piece->key));
    return element->leads_on ? check_object(self, element, piece->address) : NULL;
}

static ms_error *check_entry(probe *self, const ms_cursor *cursor, const ms_piece *piece,
                             ms_layout *element)
{
    if (cursor->value->storage == MS_STORAGE_SLOTS)
        return check_slot(self, cursor, piece, element);
    ms_graph *graph = self->graph;
    const ms_value_type *container = cursor->value;
    ms_datum key = {MS_DATUM_NUMBER};
    MS_TRY(check_storage(graph, (ms_range){piece->start, piece->end}));
    if (container->has_unique_keys && !container->ops->read_entry(cursor, piece, true, &key))
        return &ms_stop;
    if (key.kind == MS_DATUM_TEXT)
        MS_TRY(check_storage(graph, (ms_range){key.value, key.value + 1}));
    if (key.kind == MS_DATUM_PART)
        MS_TRY(check_key(self, key.type, key.value));
    return container->has_computed_values ? NULL : check_object(self, element, piece->address);
}

static ms_error *check_container(ms_graph *graph, void *context, const ms_pointer_site *site)
{
    const ms_value_type *container = site->layout->value;
    ms_cursor cursor;
    ms_range storage;
    ms_layout *element;
    /* The scan has been through such a pointer already. */
    if (container->kind == MS_VALUE_POINTER && !container->count_method)
        return NULL;
    bool has_entries = container->is_described || (container->storage == MS_STORAGE_SLOTS &&
                                                   ms_type_is_of_runtime(site->layout->type));
    if ((!has_entries && container->storage != MS_STORAGE_CONTIGUOUS) ||
        !ms_cursor_start(&cursor, container, &graph->memory.space, site->address))
        return &ms_stop;
    for (unsigned i = 0; ms_cursor_storage(&cursor, i, &storage); i++)
        MS_TRY(check_buffer(graph, storage));
    MS_TRY(ms_layout_target(&graph->layouts, site->layout, &element));
    if (!element || !ms_graph_needs_pieces(&cursor))
        return NULL;
    if (container->count_method)
        MS_TRY(check_address(graph, ms_value_count_address(container, cursor.space, site->address),
                             &(bool){0}));
    if (!has_entries) {
        MS_TRY(check_buffer(graph, (ms_range){cursor.first, cursor.end}));
        for (uint64_t i = 0; element->leads_on && i < cursor.size; i++)
            MS_TRY(check_object(context, element, cursor.first + i * element->type->size));
        return NULL;
    }
    for (ms_piece piece; ms_cursor_next(&cursor, &piece);)
        MS_TRY(++((probe *)context)->objects > OBJECT_LIMIT
                   ? &ms_stop
                   : check_entry(context, &cursor, &piece, element));
    return cursor.is_broken ? &ms_stop : NULL;
}

static ms_error *refuse_pools(ms_graph *graph, void *context, const ms_pointer_site *site)
{
    (void)graph;
    (void)context;
    (void)site;
    return &ms_stop;
}

static ms_error *check_object(probe *self, ms_layout *layout, uint64_t address)
{
    ms_graph *graph = self->graph;
    if (layout->is_single)
        MS_TRY(ms_layout_of(&graph->layouts,
                            ms_described_downcast(layout->type, &graph->memory.space, address),
                            &layout));
    ms_layout *tail = NULL;
    if (layout->tail && !ms_described_is_never_followed(layout->tail->type))
        MS_TRY(ms_layout_of(&graph->layouts, layout->tail->type->element, &tail));
    if (++self->objects > OBJECT_LIMIT || (tail && tail->leads_on))
        return &ms_stop;
    const ms_scanner scanner = {check_pointer, check_container, self, refuse_pools,
                                .takes_text_as_pointer = true};
    return layout->leads_on
               ? ms_graph_scan_object(graph, &scanner,
                                      &(ms_pointer_site){0, address, layout, .is_new = true})
               : NULL;
}

ms_error *ms_graph_is_idle_entry(ms_graph *graph, const ms_cursor *cursor, const ms_piece *piece,
                                 ms_layout *element, bool *out)
{
    if (!graph->idle.pages) {
        if (!(graph->idle.pages = calloc(PAGE_BITS / 64, sizeof *graph->idle.pages)))
            return &ms_no_memory;
        mark_blocks(graph, graph->idle.pages);
    }
    ms_error *error = check_entry(&(probe){graph}, cursor, piece, element);
    *out = !error;
    graph->idle.has_any |= *out;
    return ms_error_except(error, MS_ERROR_STOP);
}
