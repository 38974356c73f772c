/*
 * The evidence for a label, best first: a typed pointer on a path from a variable; a vtable; the
 * word that the scan found the block by, which may be a typed pointer in a leaked block.
 */
#include "core/diff/growth/labels.h"

#include <inttypes.h>

#include "core/value/locate.h"
#include "core/value/text.h"
#include "core/value/vtables.h"

#define FURTHER "..."

typedef struct ms_row_entry {
    size_t row;
    UT_hash_handle hh;
} row_entry;

typedef enum {
    MEMO_VTABLE,       /* of a snapshot, by address */
    MEMO_FURTHER,      /* of an owner */
    MEMO_UNOWNED_WORD, /* of a label, by offset */
    MEMO_ROOT_WORD,    /* of a variable or an area, by offset */
} memo_kind;

typedef struct {
    const void *of;
    uint64_t kind, number;
} memo_key;

/* What has been worked out once, and holds for many blocks. */
typedef struct ms_label_memo {
    memo_key key;
    bool is_known;
    const char *name;
    const ms_type *type;
    UT_hash_handle hh;
} memo;

ms_error *ms_labeller_begin(ms_labeller *self, ms_diff *diff, ms_growth *growth, bool may_scan)
{
    *self = (ms_labeller){
        diff, growth, may_scan, {true, &diff->heap->old.blocks}, {false, &diff->heap->new.blocks}};
    return ms_heap_load(diff);
}

static void end_side(ms_labelled_side *side)
{
    ms_owners_drop(&side->owners);
    ms_reach_free(&side->reach);
    free(side->labels);
}

void ms_labeller_end(ms_labeller *self)
{
    HASH_CLEAR(hh, self->labels);
    HASH_CLEAR(hh, self->rows);
    HASH_CLEAR(hh, self->memos);
    end_side(&self->old);
    end_side(&self->new);
    ms_array_free(&self->climbed);
    ms_arena_free(&self->arena);
}

static ms_error *recall(ms_labeller *self, memo_kind kind, const void *of, uint64_t number,
                        memo **out)
{
    memo_key key = {of, kind, number};
    HASH_FIND(hh, self->memos, &key, sizeof key, *out);
    if (*out)
        return NULL;
    memo *added = *out = ms_arena_alloc(&self->arena, sizeof *added);
    if (!added)
        return &ms_no_memory;
    added->key = key;
    HASH_ADD(hh, self->memos, key, sizeof key, added);
    return ms_hash_check(&added->hh);
}

static ms_error *remember_name(ms_labeller *self, memo *entry, const ms_text *name)
{
    MS_TRY(ms_text_check(name));
    entry->is_known = (entry->name = ms_arena_string(&self->arena, ms_text_string(name)));
    return entry->name ? NULL : &ms_no_memory;
}

static void format_type(ms_text *out, const ms_block_traits *traits)
{
    /* One type has one name, whichever typedef led to it. */
    if (traits->type)
        ms_text_format(out, "%s%s%s", traits->is_node ? "node of " : "",
                       ms_type_is_record(traits->type) &&
                               !strchr(traits->type->canonical->name, '(')
                           ? traits->type->canonical->name
                           : traits->type->name,
                       traits->is_array ? "[]" : "");
    else if (traits->class_name)
        ms_text_add(out, traits->class_name);
    else
        ms_text_format(out, "%" PRIu64 "-byte block", traits->size);
}

/* Labels that read alike share a row, also across the two sides. */
static ms_error *find_row(ms_labeller *self, ms_label *label)
{
    const ms_block_traits *traits = &label->traits;
    ms_growth *growth = self->growth;
    MS_AUTO(ms_text_free) ms_text key = {0};
    format_type(&key, traits);
    ms_text_add_bytes(&key, "", 1);
    ms_text_add(&key, traits->owner ? traits->owner : "");
    MS_TRY(ms_text_check(&key));
    row_entry *entry;
    HASH_FIND(hh, self->rows, key.data, key.length, entry);
    if (!entry) {
        const char *names = ms_arena_copy(&growth->arena, key.data, key.length + 1);
        if (!names || !(entry = ms_arena_alloc(&self->arena, sizeof *entry)))
            return &ms_no_memory;
        entry->row = growth->rows.count;
        MS_TRY(MS_APPEND(&growth->rows,
                         (ms_growth_row){names, traits->owner ? names + strlen(names) + 1 : NULL,
                                         .has_type = traits->type || traits->class_name}));
        HASH_ADD_KEYPTR(hh, self->rows, names, key.length, entry);
        MS_TRY(ms_hash_check(&entry->hh));
    }
    label->row = entry->row;
    return NULL;
}

static ms_error *find_label(ms_labeller *self, ms_block_traits traits, const ms_block *block,
                            const ms_label **out)
{
    traits.size = traits.type || traits.class_name ? 0 : ms_range_size(block->range);
    ms_label *label = self->last_label;
    if (!label || memcmp(&label->traits, &traits, sizeof traits) != 0)
        HASH_FIND(hh, self->labels, &traits, sizeof traits, label);
    if (!label) {
        if (!(label = ms_arena_alloc(&self->arena, sizeof *label)))
            return &ms_no_memory;
        label->traits = traits;
        MS_TRY(find_row(self, label));
        HASH_ADD(hh, self->labels, traits, sizeof traits, label);
        MS_TRY(ms_hash_check(&label->hh));
    }
    *out = self->last_label = label;
    return NULL;
}

/* Gives the traits the class whose vtable the block starts with, if there is one. */
static ms_error *take_class(ms_labeller *self, const ms_labelled_side *side, const ms_block *block,
                            ms_block_traits *traits)
{
    const ms_snapshot *snapshot = side->blocks->snapshot;
    uint64_t pointer;
    if (ms_range_size(block->range) < snapshot->host.platform.pointer_size ||
        !ms_memory_read_pointer(&snapshot->host, block->range.start, &pointer) ||
        !ms_snapshot_module_at(snapshot, pointer))
        return NULL;
    memo *known;
    MS_TRY(recall(self, MEMO_VTABLE, snapshot, pointer, &known));
    if (!known->is_known) {
        ms_vtable vtable;
        MS_TRY(ms_vtable_find(snapshot, pointer, &vtable));
        known->is_known = true;
        known->name = vtable.class_name;
        known->type = vtable.type;
    }
    if (known->name && (!known->type || known->type->size <= ms_range_size(block->range)))
        *traits = (ms_block_traits){traits->owner, known->type, known->name,
                                    .has_unowned_holder = traits->has_unowned_holder};
    return NULL;
}

ms_error *ms_labeller_class(ms_labeller *self, const ms_labelled_side *side, const ms_block *block,
                            const char **out)
{
    ms_block_traits traits = {0};
    MS_TRY(take_class(self, side, block, &traits));
    *out = traits.class_name;
    return NULL;
}

static ms_error *find_graph(const ms_labeller *self, const ms_labelled_side *side, ms_graph **out)
{
    return (side->has_dropped ? ms_heap_whole_graph : ms_heap_graph)(self->diff, side->is_old, out);
}

ms_error *ms_labeller_ownership(ms_labeller *self, ms_labelled_side *side, const ms_block *block,
                                ms_block_owner *out)
{
    if (!side->owners) {
        ms_graph *graph;
        MS_TRY(find_graph(self, side, &graph));
        MS_TRY(ms_owners_create(graph, &side->owners));
    }
    return ms_owners_find(side->owners, block, out);
}

/* A block with a class goes first, so that it is not taken for a part of what points back at it. */
static ms_error *trace_lost(ms_labeller *self, ms_labelled_side *side)
{
    for (size_t i = 0; i < side->blocks->all.count; i++) {
        const char *class_name = NULL;
        if (side->reach.states[i] == MS_REACH_UNSEEN)
            MS_TRY(ms_labeller_class(self, side, &side->blocks->all.items[i], &class_name));
        if (class_name)
            MS_TRY(ms_reach_trace_lost(&side->reach, i));
    }
    return ms_reach_trace_rest(&side->reach);
}

static ms_error *mark_new(void *context, ms_change_kind kind, const ms_block *block)
{
    ms_labelled_side *side = context;
    side->reach.is_new[ms_side_index(side, block)] = kind == MS_ADDED;
    return NULL;
}

static ms_error *mark_new_blocks(ms_diff *diff, ms_labelled_side *side)
{
    if (!(side->reach.is_new = calloc(side->blocks->all.count + 1, 1)))
        return &ms_no_memory;
    side->reach.earlier = &diff->heap->old.blocks;
    return ms_heap_each_lone_block(diff, MS_ADDED, mark_new, side);
}

ms_error *ms_labeller_scan(ms_labeller *self, ms_labelled_side *side)
{
    if (side->labels)
        return NULL;
    ms_diff *diff = self->diff;
    ms_graph *graph;
    MS_TRY(find_graph(self, side, &graph));
    MS_TRY(ms_reach_begin(&side->reach, side->blocks, side->is_old ? diff->old_map : diff->new_map,
                          diff->work));
    for (size_t i = 0; i < side->blocks->all.count; i++) {
        if (side->reach.states[i] != MS_REACH_UNSEEN)
            continue;
        ms_heap_owner owner = ms_graph_find(graph, side->blocks->all.items[i].range.start);
        if (owner.node || owner.via)
            side->reach.states[i] = MS_REACH_GIVEN;
    }
    if (!side->is_old && diff->processes == MS_ONE_PROCESS)
        MS_TRY(mark_new_blocks(diff, side));
    side->reach.graph = graph;
    MS_TRY(ms_reach_scan(&side->reach));
    MS_AUTO(ms_text_free) ms_text lack = {0};
    MS_TRY(ms_reach_find_lack(side->blocks->snapshot, &lack));
    side->is_proven = !lack.length;
    if (side->is_proven)
        MS_TRY(trace_lost(self, side));
    if (!side->is_old && lack.length &&
        !(self->growth->lack = ms_arena_string(&self->growth->arena, lack.data)))
        return &ms_no_memory;
    side->labels = calloc(side->blocks->all.count + 1, sizeof(ms_label *));
    return side->labels ? NULL : &ms_no_memory;
}

/* The owner of what lies some untyped pointers further on. */
static ms_error *name_further(ms_labeller *self, const char *owner, const char **out)
{
    size_t length = owner ? strlen(owner) : 0;
    *out = owner;
    if (!owner || (length >= strlen(FURTHER) && !strcmp(owner + length - strlen(FURTHER), FURTHER)))
        return NULL;
    memo *known;
    MS_TRY(recall(self, MEMO_FURTHER, owner, 0, &known));
    if (!known->name)
        known->name = ms_arena_format(&self->arena, "%s" FURTHER, owner);
    *out = known->name;
    return *out ? NULL : &ms_no_memory;
}

/* Adds the steps to the pointer, union or container that has the word at `offset`, and gives that.
 */
static const ms_type *add_steps(ms_path *path, const ms_type *type, uint64_t offset,
                                ms_platform platform)
{
    ms_part part = {type};
    for (ms_part inner; part.type->kind != MS_TYPE_UNION; part = inner) {
        const ms_value_type *value = ms_value_type_of(part.type, platform);
        if ((value && value->kind != MS_VALUE_WRAPPER) || !ms_part_child_at(&part, offset, &inner))
            break;
        ms_path_push(path, inner.step);
    }
    ms_path_generalise(path);
    return part.type;
}

static void format_root_word(ms_text *out, const ms_snapshot *snapshot, const ms_place *place,
                             uint64_t offset)
{
    if (place->object.name) {
        MS_AUTO(ms_path_free) ms_path path = {&place->object};
        if (place->frame && place->frame->function)
            ms_text_format(out, "%s::", place->frame->function);
        if (place->object.type)
            add_steps(&path, place->object.type, offset, snapshot->host.platform);
        ms_path_format(out, &path);
    } else if (place->module) {
        ms_text_format(out, "(%s of %s)", place->thread ? "thread-locals" : "data",
                       place->module->module->name);
    } else {
        ms_text_add(out, place->thread ? "(a thread's descriptor)" : "(mapped memory)");
    }
}

/* Null for a register or a stack slot without a name, which may well be a leftover. */
static ms_error *name_root_word(ms_labeller *self, ms_labelled_side *side, uint64_t address,
                                const char **out)
{
    ms_place *place = &side->last_place;
    *out = NULL;
    if (!ms_range_has(place->holds, address))
        MS_TRY(ms_address_map_find(side->reach.address_map, address, place));
    const ms_object *object = &place->object;
    if (!address || (place->area == MS_AREA_STACK && !object->name))
        return NULL;
    const ms_type *leaf;
    uint64_t offset =
        object->type ? ms_type_first_offset(object->type, address - object->range.start, &leaf) : 0;
    memo *known;
    MS_TRY(recall(self, MEMO_ROOT_WORD, side,
                  object->name ? object->range.start + offset : place->holds.start, &known));
    if (!known->is_known) {
        MS_AUTO(ms_text_free) ms_text name = {0};
        format_root_word(&name, side->blocks->snapshot, place, offset);
        MS_TRY(remember_name(self, known, &name));
    }
    *out = known->name;
    return NULL;
}

/* What a pointer or container of this type keeps in a block of its own; null if that is unclear. */
static ms_error *find_held_type(const ms_snapshot *snapshot, const ms_type *site,
                                const ms_type **out)
{
    const ms_value_type *value = ms_value_type_of(site, snapshot->host.platform);
    *out = NULL;
    if (ms_value_is(value, MS_VALUE_TEXT))
        return ms_types_character(value, ms_module_set_types(snapshot->module_set),
                                  snapshot->host.platform, out);
    if (ms_value_is_vector(value)) {
        *out = value->element;
        return NULL;
    }
    if (ms_value_is(value, MS_VALUE_POINTER) && value->element)
        site = value->element;
    const ms_type *pointee = site->kind == MS_TYPE_POINTER ? ms_type_pointee(site) : NULL;
    if (pointee)
        MS_TRY(ms_complete_type(snapshot, pointee, &pointee));
    /* A class with a vtable would have shown that. */
    *out = pointee && pointee->size && !ms_type_is_dynamic(pointee) ? pointee : NULL;
    return NULL;
}

static ms_error *explain_unowned_word(ms_labeller *self, const ms_snapshot *snapshot,
                                      const ms_label *holder, uint64_t offset, memo **out)
{
    const ms_type *type = holder->traits.type, *site;
    if (type && holder->traits.is_array)
        offset %= type->size;
    offset = type && offset < type->size ? ms_type_first_offset(type, offset, &site) : UINT64_MAX;
    MS_TRY(recall(self, MEMO_UNOWNED_WORD, holder, offset, out));
    if ((*out)->is_known)
        return NULL;
    MS_AUTO(ms_text_free) ms_text root = {0}, name = {0};
    ms_text_format(&root, "(unowned %s)", self->growth->rows.items[holder->row].type);
    MS_TRY(ms_text_check(&root));
    MS_AUTO(ms_path_free) ms_path path = {&(ms_object){.name = root.data}};
    if (type && offset != UINT64_MAX)
        MS_TRY(find_held_type(snapshot, add_steps(&path, type, offset, snapshot->host.platform),
                              &(*out)->type));
    ms_path_format(&name, &path);
    return remember_name(self, *out, &name);
}

/* A leaked block's pointers may be stale, so a struct must be what the block was made for. */
static void take_held_type(const ms_labelled_side *side, const ms_block *block, const ms_type *type,
                           ms_block_traits *traits)
{
    uint64_t value, size = ms_range_size(block->range);
    if (!type || !type->size || type->size > size ||
        !ms_memory_read_pointer(&side->blocks->snapshot->host,
                                side->reach.holders[ms_side_index(side, block)], &value) ||
        value != block->range.start)
        return;
    bool is_one = !type->is_char && ms_block_fits(side->blocks, block, type->size);
    const ms_member *last = type->member_count ? &type->members[type->member_count - 1] : NULL;
    is_one |= last && last->type->kind == MS_TYPE_ARRAY && last->type->count <= 1;
    if (!is_one && ms_type_is_record(type) &&
        !ms_block_fits(side->blocks, block, size - size % type->size))
        return;
    traits->type = type;
    traits->is_array = !is_one;
    traits->is_guess = !is_one && ms_type_is_record(type);
}

/* `holder` is the label of `above`, which no variable leads to, and in which a word holds this. */
static ms_error *label_unowned(ms_labeller *self, ms_labelled_side *side, const ms_block *block,
                               const ms_block *above, const ms_label *holder, const ms_label **out)
{
    ms_block_traits traits = {0};
    memo *word;
    MS_TRY(explain_unowned_word(
        self, side->blocks->snapshot, holder,
        side->reach.holders[ms_side_index(side, block)] - above->range.start, &word));
    traits.owner = word->name;
    traits.has_unowned_holder = true;
    take_held_type(side, block, word->type, &traits);
    MS_TRY(take_class(self, side, block, &traits));
    MS_TRY(find_label(self, traits, block, out));
    /* The rest of a list or a tree goes with its first node. */
    const ms_growth_row *rows = self->growth->rows.items;
    if (strcmp(rows[(*out)->row].type, rows[holder->row].type) == 0)
        *out = holder;
    return NULL;
}

static ms_error *label_by_path(ms_labeller *self, const ms_labelled_side *side,
                               const ms_block *block, const ms_block_owner *known,
                               const ms_label **out)
{
    ms_block_traits traits = {known->owner, known->type, .is_array = known->is_array,
                              .is_node = known->is_node, .is_guess = known->is_guess};
    if (!known->type)
        MS_TRY(take_class(self, side, block, &traits));
    return find_label(self, traits, block, out);
}

/* The block in which the word lies that the scan found this one by, or null. */
static const ms_block *block_above(const ms_labelled_side *side, size_t index)
{
    uint64_t holder = side->reach.holders[index];
    const ms_block *above = holder ? ms_blocks_find(side->blocks, holder) : NULL;
    return above && above->state == MS_BLOCK_USED ? above : NULL;
}

bool ms_side_guesses_owner(const ms_labelled_side *side, const ms_block *block)
{
    size_t index = ms_side_index(side, block);
    return side->labels && side->reach.states[index] != MS_REACH_GIVEN &&
           !ms_reach_is_lost(&side->reach, index) && block_above(side, index);
}

/* The block above it has its label by now. */
static ms_error *label_by_holder(ms_labeller *self, ms_labelled_side *side, size_t index)
{
    const ms_block *block = &side->blocks->all.items[index], *above = block_above(side, index);
    const ms_label *holder = above ? side->labels[ms_side_index(side, above)] : NULL;
    uint64_t word = side->reach.holders[index];
    ms_reach_state state = side->reach.states[index];
    bool is_held = state == MS_REACH_HELD || state == MS_REACH_DOUBTED;
    /* What only a register or a stack slot keeps is often the last of a series of leaks. */
    if (holder &&
        (state == MS_REACH_LOST_HELD || !holder->traits.owner || holder->traits.has_unowned_holder))
        return label_unowned(self, side, block, above, holder, &side->labels[index]);
    ms_block_owner known = {0};
    if (state == MS_REACH_GIVEN)
        MS_TRY(ms_owners_find(side->owners, block, &known));
    else if (is_held && word)
        MS_TRY(ms_owners_name_word(side->owners, word, &known.owner));
    if (is_held && !known.owner)
        MS_TRY(holder ? name_further(self, holder->traits.owner, &known.owner)
                      : name_root_word(self, side, word, &known.owner));
    return label_by_path(self, side, block, &known, &side->labels[index]);
}

ms_error *ms_labeller_label(ms_labeller *self, ms_labelled_side *side, const ms_block *block,
                            const ms_block_owner *known, const ms_label **out)
{
    if (known->owner || !self->may_scan)
        return label_by_path(self, side, block, known, out);
    MS_TRY(ms_labeller_scan(self, side));
    self->climbed.count = 0;
    /* On damaged memory a local may seem to lie in a block, and so holders may form a ring. */
    for (const ms_block *at = block; at && !side->labels[ms_side_index(side, at)] &&
                                     self->climbed.count < side->blocks->all.count;
         at = block_above(side, ms_side_index(side, at)))
        MS_TRY(MS_APPEND(&self->climbed, ms_side_index(side, at)));
    while (self->climbed.count) {
        MS_TRY(ms_work_poll(self->diff->work));
        MS_TRY(label_by_holder(self, side, self->climbed.items[--self->climbed.count]));
    }
    *out = side->labels[ms_side_index(side, block)];
    return NULL;
}
