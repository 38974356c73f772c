/* From a node's chain of edges to its path. The cost is bounded, however deep the node lies. */
#include <inttypes.h>

#include "core/heap/internal.h"
#include "core/heap/origin.h"
#include "core/snapshot/names.h"
#include "core/value/keys.h"
#include "core/value/locate.h"

enum {
    CHAIN_LIMIT = 64, /* of the edges in a path; a repeated edge counts once */
    EXACT_HOPS = 64,  /* the most that an exact path writes out */
    SHORT_EDGES = 12, /* the most that a short one does */
    SHORT_REPEATS = 4,
    STAR_LIMIT = 8,
};

/* A path in the making. */
typedef struct {
    ms_graph *graph;
    ms_object root; /* without a name if the node has no path of that style */
    ms_path path;
    ms_arena names;    /* of a cast and of keys */
    ms_name_form form; /* how the path so far relates to the node that it has reached */
    bool is_general;   /* for MS_PATH_OWNER */
    bool is_implied;   /* the dereference that `form` stands for */
} builder;

static void free_builder(builder *b)
{
    ms_path_free(&b->path);
    ms_arena_free(&b->names);
}

static const ms_object *given_root(const ms_graph *graph, const ms_record *record)
{
    return record->edge == MS_EDGE_ROOT ? graph->roots.items[record->ordinal].given : NULL;
}

static ms_name_form form_of(const ms_graph *graph, const ms_record *record)
{
    if (given_root(graph, record))
        return given_root(graph, record)->form;
    if (record->edge == MS_EDGE_POINTER || record->edge == MS_EDGE_DANGLING)
        return MS_NAME_OF_POINTER;
    return ms_record_is_array(record) ? MS_NAME_OF_ELEMENTS : MS_NAME_OF_OBJECT;
}

/*
 * Adds the steps to the pointer or container that lies `offset` into a node, or to its flexible
 * member, and gives that part.
 */
static ms_part add_site(builder *b, ms_node_id id, uint64_t offset, bool to_tail)
{
    const ms_record *record = &b->graph->records.items[id];
    const ms_object *given = given_root(b->graph, record);
    ms_space *space = &b->graph->memory.space;
    ms_part part = {ms_record_layout(b->graph, record)->type, ms_record_base(record)};
    uint64_t address = part.address + offset;
    if (b->form == MS_NAME_OF_POINTER)
        ms_path_push(&b->path, (ms_step){MS_STEP_DEREFERENCE, .is_implied = b->is_implied});
    if (ms_record_is_array(record)) {
        uint64_t first = record->edge == MS_EDGE_ELEMENTS ? record->ordinal : 0;
        ms_path_push(&b->path, (ms_step){MS_STEP_INDEX, NULL, first + offset / part.type->size});
        part.address = address - offset % part.type->size;
    } else if (given && part.type->kind == MS_TYPE_ARRAY &&
               ms_part_child_at(&part, address, &part)) {
        part.step.number += given->first_index;
        ms_path_push(&b->path, part.step);
    }
    if (to_tail) {
        part = ms_part_child(&part, ms_part_count(&part) - 1);
        ms_path_push(&b->path, part.step);
        return part;
    }
    for (;;) {
        const ms_value_type *value = ms_value_type_of(part.type, space->platform);
        /* The scan enters a variant that is a base too, and its plain fields end at a union. */
        if (ms_value_is(value, MS_VALUE_VARIANT))
            part.step.kind = MS_STEP_NONE;
        if (ms_value_is_container(value) || ms_value_is(value, MS_VALUE_POINTER) ||
            !ms_value_part_at(&part, space, address, &part))
            return part;
        ms_path_push(&b->path, part.step);
    }
}

static const ms_type *site_type(ms_graph *graph, ms_node_id id)
{
    MS_AUTO(free_builder) builder unused = {graph};
    const ms_record *record = &graph->records.items[id];
    return add_site(&unused, record->parent, record->offset, false).type;
}

const ms_type *ms_graph_container(ms_graph *graph, ms_node_id id)
{
    const ms_type *type = site_type(graph, id);
    return ms_value_type_of(type, graph->snapshot->host.platform) ? type : NULL;
}

ms_noise ms_graph_source_noise(ms_graph *graph, ms_node_id id, uint64_t *from)
{
    const ms_record *record = &graph->records.items[id],
                    *parent = &graph->records.items[record->parent];
    ms_part whole = {ms_record_layout(graph, parent)->type, ms_record_base(parent)};
    uint64_t address = whole.address + record->offset;
    ms_space *space = &graph->memory.space;
    if (record->edge != MS_EDGE_TAIL) {
        whole.address = address - record->offset % whole.type->size;
        return ms_described_noise_at(&whole, space, address, from);
    }
    const ms_layout *layout = ms_record_layout(graph, parent);
    return (ms_noise)ms_max(ms_described_noise(layout->described, space, whole.address, NULL),
                            ms_described_noise(layout->tail->type, space, address, from));
}

static ms_node_id origin_of(const ms_record *record)
{
    return record->edge == MS_EDGE_POINTER ? record->ordinal : record->parent;
}

static uint64_t hops_of(const ms_record *record)
{
    return record->edge == MS_EDGE_POINTER ? record->count : 1;
}

static void add_subscript(builder *b, const ms_part *site, const ms_value_type *container,
                          const ms_record *entry)
{
    MS_AUTO(ms_text_free) ms_text key = {0};
    ms_cursor cursor = {
        .value = container, .space = &b->graph->memory.space, .address = site->address};
    ms_piece piece = {entry->address, .part = entry->length_kind};
    if (entry->edge == MS_EDGE_SLOT)
        piece.key = b->graph->slot_keys.items[entry->count];
    ms_step step = ms_cursor_subscript(&cursor, &piece, entry->ordinal, &key);
    if (key.failed || (step.name && !(step.name = ms_arena_string(&b->names, step.name))))
        b->path.failed = true;
    else
        ms_path_push(&b->path, step);
}

static void add_edge(builder *b, const ms_record *record, bool may_shorten)
{
    uint64_t hops = hops_of(record);
    bool shortens = may_shorten && hops >= SHORT_REPEATS;
    ms_part site = add_site(b, origin_of(record), record->offset, record->edge == MS_EDGE_TAIL);
    b->is_implied = ms_pointer_tenure(site.type);
    for (uint64_t i = 1; !shortens && i < hops; i++)
        add_site(b, origin_of(record), record->offset, false);
    if (shortens)
        ms_path_push(&b->path, (ms_step){MS_STEP_REPEAT, NULL, hops});
    const ms_value_type *value = ms_value_type_of(site.type, b->graph->snapshot->host.platform);
    if (value && (record->edge == MS_EDGE_ENTRY || record->edge == MS_EDGE_SLOT)) {
        ms_path_to_entries(&b->path, value);
        add_subscript(b, &site, value, record);
    }
    if (value && value->count_method && record->edge == MS_EDGE_USE_COUNT)
        ms_path_push(&b->path, (ms_step){MS_STEP_METHOD, value->count_method});
    /* The elements of a container go by the name of the pointer that leads to it. */
    if (record->edge >= MS_EDGE_ELEMENTS && ms_path_last(&b->path).is_implied)
        b->path.steps.count--;
    b->form = form_of(b->graph, record);
}

static const char *name_in_casts(const ms_type *type)
{
    return type->language == MS_LANGUAGE_RUST ? type->canonical->name : type->name;
}

/* Whether a cast can say this type: its name, less any stars, leads back to it. */
static ms_error *is_castable(ms_graph *graph, const ms_type *type, bool *out)
{
    const ms_type *named = NULL;
    ms_layout *layouts[2];
    *out = false;
    if (type->kind == MS_TYPE_POINTER && type->language == MS_LANGUAGE_RUST)
        return NULL;
    for (unsigned stars = 0; type && type == type->canonical && type->kind == MS_TYPE_POINTER;
         stars++)
        type = stars < STAR_LIMIT ? ms_type_pointee(type) : NULL;
    ms_error *error = type ? ms_find_type(graph->snapshot, name_in_casts(type), &named) : NULL;
    if (!type || (error && error->code != MS_ERROR_NO_MEMORY)) {
        ms_error_free(error);
        return NULL;
    }
    MS_TRY(error);
    MS_TRY(ms_layout_of(&graph->layouts, type, &layouts[0]));
    MS_TRY(ms_layout_of(&graph->layouts, named, &layouts[1]));
    *out = layouts[0] == layouts[1] || (!ms_type_is_record(type) && type->size == named->size);
    return NULL;
}

/* Starts a path at `((T *)address)`, if it can. */
static ms_error *start_at_address(builder *b, const ms_record *record)
{
    ms_layout *layout = ms_record_layout(b->graph, record);
    if (!record->address || ms_type_is_of_runtime(layout->type) ||
        (record->edge > MS_EDGE_ARRAY && record->edge != MS_EDGE_ENTRY &&
         record->edge != MS_EDGE_SLOT && record->edge != MS_EDGE_DANGLING))
        return NULL;
    if (!layout->knows_cast)
        MS_TRY(is_castable(b->graph, layout->type, &layout->is_castable));
    layout->knows_cast = true;
    if (!layout->is_castable)
        return NULL;
    const char *name = name_in_casts(layout->type);
    b->root.name =
        ms_arena_format(&b->names, "((%s%s*)0x%" PRIx64 ")", name,
                        *name && name[strlen(name) - 1] == '*' ? "" : " ", ms_record_base(record));
    b->root.is_parenthesized = true;
    b->form = record->edge == MS_EDGE_ARRAY ? MS_NAME_OF_ELEMENTS : MS_NAME_OF_POINTER;
    return b->root.name ? NULL : &ms_no_memory;
}

typedef struct {
    const ms_record *records[CHAIN_LIMIT]; /* from the node upwards */
    size_t count;
    ms_root *root; /* null if the chain is too long to reach it */
    uint64_t hops;
} chain;

static ms_error *climb(ms_graph *graph, ms_node_id id, chain *out)
{
    out->count = out->hops = 0;
    out->root = NULL;
    while (!out->root && out->count < CHAIN_LIMIT) {
        const ms_record *record = out->records[out->count++] = &graph->records.items[id];
        if (record->edge == MS_EDGE_ROOT)
            out->root = &graph->roots.items[record->ordinal];
        out->hops += hops_of(record);
        id = origin_of(record);
    }
    return out->root ? ms_graph_name_root(graph, out->root) : NULL;
}

/* Adds the edges below number `from`. */
static void add_edges(builder *b, const chain *up, size_t from, bool may_shorten)
{
    while (from-- > 0)
        add_edge(b, up->records[from], may_shorten);
}

static void start_at(builder *b, const char *name, const ms_record *record)
{
    const ms_object *given = given_root(b->graph, record);
    b->root = (ms_object){.name = name, .is_parenthesized = given && given->is_parenthesized};
    b->is_implied = given && given->is_implied;
    b->form = form_of(b->graph, record);
}

static ms_error *build_exact(builder *b, const chain *up)
{
    const char *root = up->root ? up->root->name : NULL;
    bool is_long = up->hops > EXACT_HOPS;
    for (size_t i = 0; (!root || is_long) && i < up->count; i++) {
        MS_TRY(start_at_address(b, up->records[i]));
        if (b->root.name) {
            add_edges(b, up, i, true);
            return NULL;
        }
    }
    if (root) {
        start_at(b, root, up->records[up->count - 1]);
        add_edges(b, up, up->count - 1, is_long);
    }
    return NULL;
}

static void build_short(builder *b, const chain *up)
{
    size_t from = up->count - 1;
    if (up->root && from <= SHORT_EDGES) {
        start_at(b, up->root->label, up->records[from]);
    } else {
        from = SHORT_EDGES / 3;
        start_at(b, "...", up->records[from]);
    }
    add_edges(b, up, from, true);
}

static ms_error *build(builder *b, ms_node_id id, ms_path_style style)
{
    chain up;
    MS_TRY(climb(b->graph, id, &up));
    b->is_general = style == MS_PATH_OWNER;
    if (style == MS_PATH_EXACT)
        MS_TRY(build_exact(b, &up));
    else
        build_short(b, &up);
    return up.root && b->root.name && b->root.name == up.root->name
               ? ms_graph_drop_scope(b->graph, up.root, &b->path, &b->root.name)
               : NULL;
}

/* Makes the path the object's name, in `name`. */
static ms_error *name_object(builder *b, ms_text *name, ms_object *object)
{
    ms_text_truncate(name, 0);
    b->path.root = &b->root;
    if (b->is_general)
        ms_path_generalise(&b->path);
    if (b->root.name)
        object->is_parenthesized = ms_path_format_operand(name, &b->path);
    object->name = name->length ? name->data : NULL;
    return ms_text_check(name);
}

ms_error *ms_graph_object(ms_graph *graph, ms_node_id id, ms_path_style style, ms_text *name,
                          ms_object *out)
{
    ms_node node;
    MS_AUTO(free_builder) builder b = {graph};
    MS_TRY(ms_graph_node(graph, id, &node));
    MS_TRY(build(&b, id, style));
    const ms_record *record = &graph->records.items[id];
    const ms_object *given = given_root(graph, record);
    *out = given ? *given : (ms_object){.range = node.range, .type = node.type, .form = b.form};
    out->is_implied = b.is_implied;
    out->is_slice |= record->edge == MS_EDGE_ELEMENTS || record->edge == MS_EDGE_TAIL;
    /* In a WHAT, `p@n` counts what the pointer was declared to point at. */
    if (record->edge == MS_EDGE_ARRAY && style == MS_PATH_EXACT && node.type->element->size > 1)
        out->is_slice |= ms_described_is_retyped(site_type(graph, id));
    if (record->edge == MS_EDGE_ELEMENTS) {
        const ms_type *container = ms_graph_container(graph, id);
        out->first_index = record->ordinal;
        if (container &&
            ms_value_is_vector(ms_value_type_of(container, graph->snapshot->host.platform)))
            out->form = MS_NAME_OF_OBJECT;
    }
    /* How many scalars a dangling pointer stood for is not known, but `p[3]` is true. */
    if (record->edge == MS_EDGE_DANGLING && node.type != ms_record_layout(graph, record)->type)
        out->form = MS_NAME_OF_ELEMENTS;
    return name_object(&b, name, out);
}

ms_error *ms_graph_frame(ms_graph *graph, ms_node_id id, const ms_frame **out)
{
    chain up;
    MS_TRY(climb(graph, id, &up));
    *out = up.root && up.root->name && up.hops <= EXACT_HOPS ? up.root->frame : NULL;
    return NULL;
}

bool ms_graph_is_in_described_entry(const ms_graph *graph, ms_node_id id)
{
    for (unsigned edges = 0; edges < CHAIN_LIMIT && graph->records.items[id].edge != MS_EDGE_ROOT;
         edges++) {
        const ms_record *record = &graph->records.items[id];
        if (record->edge == MS_EDGE_ENTRY && record->is_described)
            return true;
        id = origin_of(record);
    }
    return false;
}

ms_origin ms_graph_origin(const ms_graph *graph, ms_node_id id)
{
    for (unsigned edges = 0; edges < CHAIN_LIMIT; edges++) {
        const ms_record *record = &graph->records.items[id];
        if (record->edge == MS_EDGE_ROOT) {
            const ms_root *root = &graph->roots.items[record->ordinal];
            return root->frame
                       ? (ms_origin){ms_snapshot_module_at(graph->snapshot, root->frame->pc)}
                       : (ms_origin){root->module, root->symbol};
        }
        id = origin_of(record);
    }
    return (ms_origin){0};
}

ms_error *ms_graph_source(ms_graph *graph, ms_node_id id, ms_path_style style, ms_text *name,
                          ms_object *out)
{
    const ms_record *record = &graph->records.items[id];
    return ms_graph_site(graph, record->parent, record->offset, style, name, out);
}

ms_error *ms_graph_site(ms_graph *graph, ms_node_id id, uint64_t offset, ms_path_style style,
                        ms_text *name, ms_object *out)
{
    MS_AUTO(free_builder) builder b = {graph};
    MS_TRY(build(&b, id, style));
    const ms_type *type = add_site(&b, id, offset, false).type;
    uint64_t address = ms_record_base(&graph->records.items[id]) + offset;
    *out = (ms_object){.range = {address, address + type->size}, .type = type};
    const ms_value_type *value = ms_value_type_of(type, graph->snapshot->host.platform);
    if (ms_value_is_container(value) && ms_path_last(&b.path).is_implied)
        b.path.steps.count--;
    if (value && style != MS_PATH_EXACT)
        ms_path_to_entries(&b.path, value);
    return name_object(&b, name, out);
}
