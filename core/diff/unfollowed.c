/*
 * Finds the pointers in each WHAT that lead to memory which can change and was not compared. A
 * container that no provider knows is such a WHAT: its own bytes stay while its elements change.
 *
 * The heap's map of pointers will not do here. It keeps those that are safe to follow, and this
 * needs all that there may be: in unions, and in bytes whose layout is not known.
 */
#include <inttypes.h>

#include "core/diff/internal.h"
#include "core/select/runtime.h"
#include "core/value/keys.h"
#include "core/value/shaped.h"

enum {
    STEP_LIMIT = 1 << 16, /* for one WHAT */
    DEPTH_LIMIT = 256,
};

typedef struct {
    const ms_diff_space *host;
    const ms_snapshot *snapshot;
    ms_memory_space memory;
    ms_path path;
    uint64_t steps, count;
    unsigned depth;
    bool is_cut;
    uint64_t last; /* the pointer that was last counted, which a union may have twice */
    ms_text first, way_in;
} search;

static void free_search(search *s)
{
    ms_path_free(&s->path);
    ms_text_free(&s->first);
    ms_text_free(&s->way_in);
}

static bool may_change(const ms_snapshot *snapshot, uint64_t address)
{
    const ms_mapping *mapping = MS_FIND(&snapshot->mappings, address);
    if (snapshot->mappings.count)
        return mapping && mapping->flags & MS_WRITABLE;
    const ms_loaded_module *loaded = ms_snapshot_module_at(snapshot, address);
    const ms_section *section =
        loaded ? MS_FIND(&loaded->module->sections, address - loaded->bias) : NULL;
    return section ? section->writable : address >= MS_PAGE_SIZE;
}

/* `type` is null for a word that only looks like a pointer. */
static void describe(search *s, const ms_type *type, uint64_t target)
{
    const ms_type *pointee = type ? ms_type_pointee(type) : NULL;
    ms_path_format(&s->first, &s->path);
    if (!pointee || !pointee->size || type->is_reference || !ms_path_is_named(&s->path)) {
        ms_text_format(&s->way_in, "0x%" PRIx64 "+SIZE", target);
        return;
    }
    ms_text_format(&s->way_in, "*%s or ", ms_text_string(&s->first));
    ms_path_format_operand(&s->way_in, &s->path);
    ms_text_add(&s->way_in, "@N");
}

/* Counts the pointer at `address` if its target is left out. Returns whether it did. */
static bool check_target(search *s, const ms_type *type, uint64_t address, uint64_t target)
{
    if ((s->count && address == s->last) || !target || MS_FIND(&s->host->compared, target) ||
        MS_FIND(&s->host->ignored, target) || !may_change(s->snapshot, target))
        return false;
    s->last = address;
    if (!s->count++)
        describe(s, type, target);
    return true;
}

static void check_word(search *s, const ms_type *type, uint64_t address)
{
    uint64_t target;
    if (ms_memory_read_pointer(&s->snapshot->host, address, &target))
        check_target(s, type, address, target);
}

/* Without a memory map, nothing tells a pointer from a number. */
static void check_bytes(search *s, ms_range range)
{
    uint64_t size = s->snapshot->host.platform.pointer_size;
    for (uint64_t at = range.start + -range.start % size;
         s->snapshot->mappings.count && at < range.end && range.end - at >= size &&
         s->steps++ < STEP_LIMIT;
         at += size)
        check_word(s, NULL, at);
}

static bool may_hold_pointers(const ms_type *type)
{
    type = ms_type_innermost(type);
    for (uint32_t i = 0; i < type->member_count; i++)
        if (may_hold_pointers(type->members[i].type))
            return true;
    return type->kind == MS_TYPE_POINTER || (type->kind == MS_TYPE_BYTES && !type->bit) ||
           type->is_opaque;
}

static void check_part(search *s, const ms_part *part);

static void check_child(search *s, const ms_part *child)
{
    size_t length = s->path.steps.count;
    s->is_cut |= ++s->steps > STEP_LIMIT || s->depth == DEPTH_LIMIT;
    if (s->is_cut)
        return;
    s->depth++;
    ms_path_push(&s->path, child->step);
    check_part(s, child);
    ms_path_truncate(&s->path, length);
    s->depth--;
}

/* A known container was selected with its elements, but they may have moved since. */
static void check_container(search *s, uint64_t address, ms_cursor *cursor)
{
    const ms_value_type *value = cursor->value;
    bool leads_on =
        value->element && !value->has_computed_values && may_hold_pointers(value->element);
    MS_AUTO(ms_text_free) ms_text key = {0};
    ms_path_to_entries(&s->path, value);
    for (ms_piece piece; !s->is_cut && ms_cursor_next(cursor, &piece);) {
        if (piece.count && !MS_FIND(&s->host->in_rows, piece.address) &&
            check_target(s, NULL, address, piece.address))
            return;
        if (!leads_on && ++s->steps > STEP_LIMIT)
            return;
        for (uint64_t i = 0; leads_on && i < piece.count && !s->is_cut; i++)
            check_child(
                s, &(ms_part){value->element, piece.address + i * value->element->size,
                              .step = ms_cursor_subscript(cursor, &piece, piece.index + i, &key)});
    }
    if (cursor->is_broken && !value->is_described && !s->count++)
        describe(s, NULL, cursor->storage.start);
}

/* It may have moved or grown since it was selected. */
static void check_held_array(search *s, uint64_t address, const ms_part *array)
{
    if (array->type && array->type->size && !check_target(s, NULL, address, array->address) &&
        !check_target(s, NULL, address, ms_part_range(array).end - 1))
        check_child(s, array);
}

static void check_children(search *s, const ms_part *part)
{
    uint64_t count = ms_part_count(part);
    if (part->type->kind == MS_TYPE_ARRAY && !may_hold_pointers(part->type))
        return;
    for (uint64_t i = 0; i < count && !s->is_cut; i++) {
        ms_part child = ms_part_child(part, i);
        if (child.type->is_opaque)
            check_bytes(s,
                        (ms_range){child.address, i + 1 < count ? ms_part_child(part, i + 1).address
                                                                : ms_part_range(part).end});
        else if (!child.bit_size)
            check_child(s, &child);
    }
}

static void check_part(search *s, const ms_part *part)
{
    ms_platform platform = s->snapshot->host.platform;
    const ms_value_type *value = ms_value_type_of(part->type, platform);
    ms_cursor cursor;
    ms_contents contents;
    ms_held_array held;
    if (ms_value_held_array(value, &s->memory.space, part->address, &held)) {
        check_held_array(s, part->address, &held.part);
    } else if (ms_cursor_start(&cursor, value, &s->memory.space, part->address)) {
        check_container(s, part->address, &cursor);
        /* Its own fields may lead to what lies past a damaged link. */
        if (cursor.is_broken && !value->is_described)
            check_children(s, part);
    } else if (value && !ms_value_is_container(value) &&
               ms_value_contents(value, &s->memory.space, part->address, &contents)) {
        if (contents.part.type)
            check_child(s, &contents.part);
    } else if (part->type->kind == MS_TYPE_POINTER && part->type->size == platform.pointer_size) {
        check_word(s, part->type, part->address);
    } else if (part->type->kind == MS_TYPE_BYTES && !part->type->bit) {
        check_bytes(s, ms_part_range(part));
    } else {
        uint64_t count = s->count;
        check_children(s, part);
        /* A variant that makes no sense may keep its contents as plain bytes. */
        if (value && value->kind == MS_VALUE_VARIANT && !value->is_described && s->count == count)
            check_bytes(s, ms_part_range(part));
    }
}

static void format_finding(const search *s, const char *holder, ms_text *out)
{
    const char *first = ms_text_string(&s->first), *way_in = ms_text_string(&s->way_in);
    if (!s->count)
        ms_text_format(out, "%s is too large to search whole for pointers to other memory", holder);
    else if (s->count == 1 && !s->is_cut && strcmp(first, holder) == 0)
        ms_text_format(out, "what %s points at was not compared; select it with %s", holder,
                       way_in);
    else if (s->count == 1 && !s->is_cut)
        ms_text_format(out, "1 pointer in %s was not followed; select its target with %s", holder,
                       way_in);
    else
        ms_text_format(out,
                       "%s%s pointers in %s were not followed; select the first target with %s",
                       s->is_cut ? "at least " : "", ms_count(s->count).text, holder, way_in);
}

static ms_error *check_object(ms_diff *diff, const ms_object *object)
{
    const ms_diff_space *host = diff->spaces.items;
    if (object->space || !object->name || ms_object_is_of_runtime(object) ||
        !ms_ranges_overlap(&host->compared, object->range))
        return NULL;
    MS_AUTO(free_search)
    search s = {host, diff->new, ms_memory_as_space(&diff->new->host), {object}};
    ms_part whole = ms_object_part(object);
    if (object->type)
        check_part(&s, &whole);
    else
        check_bytes(&s, object->range);
    if (!s.count && !s.is_cut)
        return NULL;
    MS_AUTO(ms_text_free) ms_text holder = {0}, text = {0};
    ms_object_format(&holder, object);
    format_finding(&s, ms_text_string(&holder), &text);
    const ms_text *texts[] = {&s.first, &s.way_in, &holder, &text};
    for (size_t i = 0; i < MS_COUNT(texts); i++)
        MS_TRY(ms_text_check(texts[i]));
    return ms_gaps_add(&diff->gaps,
                       &(ms_gap){MS_GAP_NOT_FOLLOWED, .text = text.data, .holder = holder.data,
                                 .pointers = s.count, .may_have_more = s.is_cut});
}

ms_error *ms_diff_find_unfollowed(ms_diff *diff)
{
    const ms_selection *only = diff->options.only;
    /* A bitfield's object is the struct around it. */
    bool has_bits = only ? only->bitfields.count : diff->new->unselected_bits.count;
    const ms_ranges *asked = only ? &only->ranges : &diff->new->asked;
    MS_EACH (object, only ? &only->objects : &diff->new->objects)
        if (!has_bits ||
            ms_ranges_common_size(asked, object->range) == ms_range_size(object->range))
            MS_TRY(check_object(diff, object));
    return NULL;
}
