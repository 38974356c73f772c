/* From a node's chain of steps to its path. The cost is bounded, however deep the node lies. */
#include <inttypes.h>

#include "core/heap/internal.h"
#include "core/snapshot/names.h"

enum {
    CHAIN_LIMIT = 64, /* of the steps that are spelled; a repeated step counts once */
    EXACT_HOPS = 64,  /* the most that an exact path spells out */
    SHORT_STEPS = 12, /* the most that a short one does */
    SHORT_REPEATS = 4,
    STAR_LIMIT = 8,
};

/* The last member that holds `offset`, since a class can reuse the tail padding of its base. */
static const ms_member *member_at(const ms_type *type, uint64_t offset, const ms_member *tail)
{
    const ms_member *found = NULL;
    for (const ms_member *member = type->members; member < type->members + type->member_count;
         member++)
        if (member == tail ||
            (offset - member->offset < member->type->size && !member->bit_size &&
             (member->type->kind != MS_TYPE_STRUCT || member->type->member_count)))
            found = member;
    return found;
}

/*
 * Appends the steps to the pointer or container that lies `offset` into `type`, or to its `tail`.
 * Returns that thing's type.
 */
static const ms_type *descend(const ms_graph *graph, ms_text *suffix, const ms_type *type,
                              uint64_t offset, const ms_member *tail)
{
    const ms_type *owner = type;
    const ms_member *base = NULL;
    for (uint64_t in_owner = offset;;) {
        ms_container container;
        const ms_member *member = NULL;
        if (ms_container_of(type, graph->snapshot->host.platform, &container)) {
            if (container.kind != MS_CONTAINER_ARRAY && container.kind != MS_CONTAINER_OPTIONAL)
                return type;
            ms_text_add(suffix, container.kind == MS_CONTAINER_OPTIONAL ? ".value()" : "");
            type = container.element;
            offset -= container.element_offset;
        } else if (type->kind == MS_TYPE_ARRAY && type->element->size) {
            type = type->element;
            ms_text_format(suffix, "[%" PRIu64 "]", offset / type->size);
            offset %= type->size;
        } else if (type->kind == MS_TYPE_STRUCT && (member = member_at(type, offset, tail))) {
            ms_path_add_member(suffix, owner, in_owner - (offset - member->offset), member, base);
            type = member->type;
            offset -= member->offset;
            if (member == tail)
                return type;
        } else {
            return type;
        }
        if (member && !member->name) {
            base = member->is_base ? member : base;
            continue;
        }
        owner = type;
        in_owner = offset;
        base = NULL;
    }
}

static const ms_type *descend_node(const ms_graph *graph, ms_text *suffix, ms_node_id id,
                                   uint64_t offset, bool to_tail)
{
    const ms_record *record = &graph->records.items[id];
    const ms_layout *layout = ms_record_layout(graph, record);
    const ms_type *type = layout->type;
    const ms_object *given =
        record->step == MS_STEP_ROOT ? graph->roots.items[record->ordinal].given : NULL;
    uint64_t first = record->step == MS_STEP_ELEMENTS ? record->ordinal : 0;
    bool is_given_array = given && type->kind == MS_TYPE_ARRAY && type->element->size;
    if (is_given_array) {
        first = given->first_index;
        type = type->element;
    }
    if (is_given_array || ms_record_is_array(record)) {
        ms_text_format(suffix, "[%" PRIu64 "]", first + offset / type->size);
        offset %= type->size;
    }
    return descend(graph, suffix, type, offset, to_tail ? layout->tail : NULL);
}

const ms_type *ms_graph_container(ms_graph *graph, ms_node_id id, ms_container *out)
{
    MS_AUTO(ms_text_free) ms_text unused = {0};
    const ms_record *part = &graph->records.items[id];
    const ms_type *type = descend_node(graph, &unused, part->parent, part->offset, false);
    return ms_container_of(type, graph->snapshot->host.platform, out) ? type : NULL;
}

/* A path in the making. */
typedef struct {
    ms_text *name;
    ms_name_form form;
} path;

static ms_name_form form_of(const ms_graph *graph, const ms_record *record)
{
    if (record->step == MS_STEP_ROOT) {
        const ms_object *given = graph->roots.items[record->ordinal].given;
        return given ? given->form : MS_NAME_OF_OBJECT;
    }
    if (record->step == MS_STEP_POINTER || record->step == MS_STEP_DANGLING)
        return MS_NAME_OF_POINTER;
    return ms_record_is_array(record) ? MS_NAME_OF_ELEMENTS : MS_NAME_OF_OBJECT;
}

static void extend(path *self, const char *suffix)
{
    if (self->form != MS_NAME_OF_POINTER) {
        ms_text_add(self->name, suffix);
    } else if (*suffix == '.') {
        ms_text_format(self->name, "->%s", suffix + 1);
    } else {
        ms_text whole = {.failed = self->name->failed};
        ms_text_format(&whole, "(*%s)%s", ms_text_string(self->name), suffix);
        ms_text_free(self->name);
        *self->name = whole;
    }
}

static ms_node_id step_origin(const ms_record *record)
{
    return record->step == MS_STEP_POINTER ? record->ordinal : record->parent;
}

static uint64_t hops_of(const ms_record *record)
{
    return record->step == MS_STEP_POINTER ? record->count : 1;
}

static void add_step(ms_graph *graph, path *self, const ms_record *record, bool may_shorten)
{
    MS_AUTO(ms_text_free) ms_text suffix = {0};
    const ms_type *type = descend_node(graph, &suffix, step_origin(record), record->offset,
                                       record->step == MS_STEP_TAIL);
    uint64_t hops = hops_of(record);
    bool shortens = may_shorten && hops >= SHORT_REPEATS;
    for (uint64_t i = 0; i < (shortens ? 1 : hops); i++)
        extend(self, ms_text_string(&suffix));
    if (shortens)
        ms_text_format(self->name, "{%" PRIu64 "}", hops);
    ms_container container;
    if (record->step == MS_STEP_ENTRY &&
        ms_container_of(type, graph->snapshot->host.platform, &container))
        ms_spell_subscript(self->name, &container, &graph->memory.space, record->address,
                           record->ordinal);
    if (record->step == MS_STEP_USE_COUNT)
        ms_text_add(self->name, ".use_count()");
    self->name->failed |= suffix.failed;
    self->form = form_of(graph, record);
}

/* Whether a cast can say this type: its name, less any stars, leads back to it. */
static ms_error *is_castable(ms_graph *graph, const ms_type *type, bool *out)
{
    const ms_type *named = NULL;
    ms_layout *layouts[2];
    *out = false;
    for (unsigned stars = 0; type && type == type->canonical && type->kind == MS_TYPE_POINTER;
         stars++)
        type = stars < STAR_LIMIT ? ms_type_pointee(type) : NULL;
    ms_error *error = type ? ms_find_type(graph->snapshot, type->name, &named) : NULL;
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
static ms_error *start_at_address(ms_graph *graph, path *self, const ms_record *record, bool *done)
{
    ms_layout *layout = ms_record_layout(graph, record);
    *done = false;
    if (!record->address || (record->step > MS_STEP_ARRAY && record->step != MS_STEP_ENTRY &&
                             record->step != MS_STEP_DANGLING))
        return NULL;
    if (!layout->knows_cast)
        MS_TRY(is_castable(graph, layout->type, &layout->is_castable));
    layout->knows_cast = true;
    if (!(*done = layout->is_castable))
        return NULL;
    const char *name = layout->type->name;
    ms_text_format(self->name, "((%s%s*)0x%" PRIx64 ")", name,
                   *name && name[strlen(name) - 1] == '*' ? "" : " ", ms_record_base(record));
    self->form = record->step == MS_STEP_ARRAY ? MS_NAME_OF_ELEMENTS : MS_NAME_OF_POINTER;
    return NULL;
}

typedef struct {
    const ms_record *steps[CHAIN_LIMIT]; /* from the node upwards */
    size_t count;
    ms_root *root; /* null if the chain is too long to reach it */
    uint64_t hops;
} chain;

static ms_error *climb(ms_graph *graph, ms_node_id id, chain *out)
{
    out->count = out->hops = 0;
    out->root = NULL;
    while (!out->root && out->count < CHAIN_LIMIT) {
        const ms_record *record = out->steps[out->count++] = &graph->records.items[id];
        if (record->step == MS_STEP_ROOT)
            out->root = &graph->roots.items[record->ordinal];
        out->hops += hops_of(record);
        id = step_origin(record);
    }
    return out->root ? ms_graph_spell_root(graph, out->root) : NULL;
}

/* Adds the steps below number `from`. */
static void finish(ms_graph *graph, path *self, const chain *steps, size_t from, bool may_shorten)
{
    while (from-- > 0)
        add_step(graph, self, steps->steps[from], may_shorten);
}

static void start_at(ms_graph *graph, path *self, const char *name, const ms_record *record)
{
    ms_text_add(self->name, name);
    self->form = form_of(graph, record);
}

static ms_error *spell_exactly(ms_graph *graph, const chain *steps, path *self)
{
    const char *root = steps->root ? steps->root->name : NULL;
    bool is_long = steps->hops > EXACT_HOPS, done = false;
    for (size_t i = 0; (!root || is_long) && i < steps->count; i++) {
        MS_TRY(start_at_address(graph, self, steps->steps[i], &done));
        if (done) {
            finish(graph, self, steps, i, true);
            return NULL;
        }
    }
    if (root) {
        start_at(graph, self, root, steps->steps[steps->count - 1]);
        finish(graph, self, steps, steps->count - 1, is_long);
    }
    return NULL;
}

static void spell_shortly(ms_graph *graph, const chain *steps, path *self)
{
    size_t from = steps->count - 1;
    if (steps->root)
        start_at(graph, self, steps->root->label, steps->steps[from]);
    if (from > SHORT_STEPS) {
        from = SHORT_STEPS / 3;
        start_at(graph, self, "...", steps->steps[from]);
    }
    finish(graph, self, steps, from, true);
}

static ms_error *spell(ms_graph *graph, ms_node_id id, ms_spelling spelling, path *self)
{
    chain steps;
    ms_text_truncate(self->name, 0);
    MS_TRY(climb(graph, id, &steps));
    if (spelling == MS_SPELL_SHORT)
        spell_shortly(graph, &steps, self);
    else
        MS_TRY(spell_exactly(graph, &steps, self));
    return ms_text_check(self->name);
}

ms_error *ms_graph_object(ms_graph *graph, ms_node_id id, ms_spelling spelling, ms_text *name,
                          ms_object *out)
{
    ms_node node;
    path self = {name};
    MS_TRY(ms_graph_node(graph, id, &node));
    MS_TRY(spell(graph, id, spelling, &self));
    const ms_record *record = &graph->records.items[id];
    const ms_object *given =
        record->step == MS_STEP_ROOT ? graph->roots.items[record->ordinal].given : NULL;
    *out = given ? *given : (ms_object){.range = node.range, .type = node.type, .form = self.form};
    out->name = name->length ? name->data : NULL;
    out->first_index = record->step == MS_STEP_ELEMENTS ? record->ordinal : out->first_index;
    out->is_slice |= record->step == MS_STEP_ELEMENTS || record->step == MS_STEP_TAIL;
    ms_container container;
    if (record->step == MS_STEP_ELEMENTS && ms_graph_container(graph, id, &container) &&
        container.kind == MS_CONTAINER_VECTOR)
        out->form = MS_NAME_OF_OBJECT;
    /* What a dangling pointer to a scalar stood for is anybody's guess, but `p[3]` is true. */
    if (record->step == MS_STEP_DANGLING && node.type != ms_record_layout(graph, record)->type)
        out->form = MS_NAME_OF_ELEMENTS;
    return NULL;
}

ms_error *ms_graph_frame(ms_graph *graph, ms_node_id id, const ms_frame **out)
{
    chain steps;
    MS_TRY(climb(graph, id, &steps));
    *out = steps.root && steps.root->name && steps.hops <= EXACT_HOPS ? steps.root->frame : NULL;
    return NULL;
}

ms_error *ms_graph_source(ms_graph *graph, ms_node_id id, ms_spelling spelling, ms_text *name,
                          ms_object *out)
{
    const ms_record *record = &graph->records.items[id];
    return ms_graph_spell_site(graph, record->parent, record->offset, spelling, name, out);
}

ms_error *ms_graph_spell_site(ms_graph *graph, ms_node_id id, uint64_t offset, ms_spelling spelling,
                              ms_text *name, ms_object *out)
{
    MS_AUTO(ms_text_free) ms_text suffix = {0};
    path self = {name};
    MS_TRY(spell(graph, id, spelling, &self));
    const ms_type *type = descend_node(graph, &suffix, id, offset, false);
    uint64_t address = ms_record_base(&graph->records.items[id]) + offset;
    if (name->length)
        extend(&self, ms_text_string(&suffix));
    *out = (ms_object){.range = {address, address + type->size},
                       .name = name->length ? name->data : NULL,
                       .type = type};
    MS_TRY(ms_text_check(&suffix));
    return ms_text_check(name);
}
