#include "core/value/pointer_map.h"

#include <xxhash.h>

#include "core/base/hash.h"
#include "core/snapshot/names.h"
#include "core/types/namesakes.h"
#include "core/value/vtables.h"

enum {
    LENGTH_FIELD_LIMIT = 256, /* in one struct */
};

typedef struct ms_layout_entry {
    uint64_t key;
    ms_layout *layout;
    UT_hash_handle hh;
} entry;

void ms_layouts_free(ms_layouts *layouts)
{
    HASH_CLEAR(hh, layouts->by_type);
    HASH_CLEAR(hh, layouts->by_signature);
    ms_array_free(&layouts->all);
    ms_arena_free(&layouts->arena);
}

static ms_layout *recall(entry *table, uint64_t key)
{
    entry *found;
    HASH_FIND(hh, table, &key, sizeof key, found);
    return found ? found->layout : NULL;
}

static ms_error *remember(ms_layouts *layouts, entry **table, uint64_t key, ms_layout *layout)
{
    entry *added = ms_arena_alloc(&layouts->arena, sizeof *added);
    if (!added)
        return &ms_no_memory;
    *added = (entry){.key = key, .layout = layout};
    HASH_ADD(hh, *table, key, sizeof key, added);
    return ms_hash_check(&added->hh);
}

static uint64_t add_name(uint64_t hash, const char *name)
{
    return name ? XXH3_64bits_withSeed(name, strlen(name), hash) : hash;
}

static uint64_t signature(const ms_type *type)
{
    uint64_t hash = add_name(type->size, type->canonical->name);
    /* Its typedef is all the name that an anonymous struct has. */
    if (!ms_type_is_record(type) || strpbrk(type->canonical->name, "{("))
        hash = add_name(hash, type->name);
    for (uint32_t i = 0; i < type->member_count; i++) {
        const ms_member *member = &type->members[i];
        hash = add_name(add_name(hash + member->offset, member->name), member->type->name);
    }
    return hash;
}

static bool mentions(const char *name, const char *const *words)
{
    for (; name && *words; words++)
        if (strcasestr(name, *words))
            return true;
    return false;
}

/* Of several pointers to one thing, the owner names it better than a cursor or a back link. */
static int rank_of(const char *name)
{
    static const char *const owners[] = {"buf_base", "buffer", NULL};
    static const char *const visitors[] = {"prev", "parent", "cur", "last",  "tail", "end",
                                           "pos",  "free",   "top", "cache", NULL};
    return mentions(name, visitors) ? 1 : mentions(name, owners) ? -1 : 0;
}

static int compare_slots(const void *left, const void *right)
{
    const ms_slot *a = left, *b = right;
    return a->rank != b->rank ? MS_ORDER(a->rank, b->rank) : MS_ORDER(a->offset, b->offset);
}

static bool is_described(const ms_layouts *layouts, const ms_type *type)
{
    return type->rules || ms_described(type, layouts->snapshot->host.platform) != type;
}

/* Leaves `out->layout` null if there is nothing to follow in it. */
static ms_error *make_slot(ms_layouts *layouts, const ms_member *member, ms_slot *out)
{
    ms_platform platform = layouts->snapshot->host.platform;
    const ms_type *element = member->type;
    while (element->kind == MS_TYPE_ARRAY && !ms_value_type_of(element, platform))
        element = element->element;
    *out = (ms_slot){0};
    if (member->bit_size || !element->size || !member->type->size || member->type->has_gaps ||
        ms_described_is_never_followed(member->type) ||
        (element->kind != MS_TYPE_POINTER && element->kind != MS_TYPE_STRUCT &&
         !is_described(layouts, element)))
        return NULL;
    bool is_counted = element != member->type && ms_described_has_count(member->type);
    /* The slots of a free list keep their pointers after the objects have been handed out again. */
    bool is_stale = element != member->type && member->name && strcasestr(member->name, "free") &&
                    !ms_conventions_of(element->language)->has_exact_arrays;
    if ((is_stale && !is_counted) || (member->name && ms_starts_with(member->name, "_vptr")))
        return NULL;
    ms_layout *layout;
    MS_TRY(ms_layout_of(layouts, element, &layout));
    if (layout->leads_on)
        *out = (ms_slot){member->offset,
                         member->type->size / element->size,
                         layout,
                         rank_of(member->name),
                         ms_sounds_like_end(member->name),
                         ms_described_is_followed_last(member->type),
                         is_counted ? member->type : NULL};
    return NULL;
}

static ms_count_kind count_kind_of(const ms_member *member)
{
    bool is_integer =
        member->type->kind == MS_TYPE_INT && member->type->size <= 8 && !member->bit_size;
    return is_integer ? ms_count_kind_of(member->name) : MS_COUNTS_NOTHING;
}

static ms_error *list_lengths(ms_layouts *layouts, const ms_layout *layout, const ms_member *array,
                              const ms_length_field **out)
{
    if (!layout->length_count)
        return NULL;
    ms_length_field *next = ms_arena_alloc(&layouts->arena, layout->length_count * sizeof *next);
    if (!(*out = next))
        return &ms_no_memory;
    for (uint32_t i = 0; i < layout->type->member_count && next < *out + layout->length_count;
         i++) {
        const ms_member *member = &layout->type->members[i];
        ms_count_kind kind = count_kind_of(member);
        if (kind)
            *next++ =
                (ms_length_field){member, kind, ms_count_relation_to(member->name, array->name)};
    }
    return NULL;
}

static ms_error *add_members(ms_layouts *layouts, ms_layout *layout, const ms_member *members,
                             uint32_t count)
{
    ms_slot *slots = ms_arena_alloc(&layouts->arena, (count + 1) * sizeof *slots);
    if (!slots)
        return &ms_no_memory;
    for (const ms_member *member = members; member < members + count; member++) {
        ms_slot *slot = &slots[layout->slot_count];
        MS_TRY(make_slot(layouts, member, slot));
        if (!slot->layout)
            continue;
        layout->slot_count++;
        layout->has_containers |= slot->layout->has_containers;
        if (slot->layout->type->kind == MS_TYPE_POINTER && !slot->layout->tenure)
            MS_TRY(list_lengths(layouts, layout, member, &slot->lengths));
    }
    qsort(slots, layout->slot_count, sizeof *slots, compare_slots);
    layout->slots = slots;
    layout->leads_on = layout->slot_count > 0 || layout->has_pools;
    return NULL;
}

static ms_error *map_value(ms_layouts *layouts, ms_layout *layout, const ms_value_type *value)
{
    if (value->kind == MS_VALUE_WRAPPER) {
        ms_member contents = {.type = value->element, .offset = value->element_offset};
        return add_members(layouts, layout, &contents, 1);
    }
    if (value->is_plain_data)
        return NULL;
    layout->tenure = value->tenure;
    layout->leads_on = layout->has_containers = true;
    layout->is_last |= value->is_borrowed;
    layout->value = value;
    return NULL;
}

static ms_error *map_struct(ms_layouts *layouts, ms_layout *layout)
{
    const ms_type *type = layout->described;
    /* An observer may outlive what it points at, and would give it an ugly name. */
    if (!type->member_count || ms_type_is_observer(type))
        return NULL;
    const ms_member *last = &type->members[type->member_count - 1];
    if (last->name && last->type->kind == MS_TYPE_ARRAY && last->type->count <= 1 &&
        !last->type->axes && last->type->element->size &&
        !ms_conventions_of(type->language)->has_exact_arrays)
        layout->tail = last;
    for (uint32_t i = 0; i < type->member_count && layout->length_count < LENGTH_FIELD_LIMIT; i++)
        layout->length_count += count_kind_of(&type->members[i]) != MS_COUNTS_NOTHING;
    if (layout->tail)
        MS_TRY(list_lengths(layouts, layout, last, &layout->tail_lengths));
    layout->is_dynamic = ms_type_is_dynamic(type);
    return add_members(layouts, layout, type->members, type->member_count);
}

static ms_error *create(ms_layouts *layouts, const ms_type *type, ms_layout **out)
{
    ms_layout *layout = ms_arena_alloc(&layouts->arena, sizeof *layout);
    if (!layout || layouts->all.count >> MS_LAYOUT_BITS)
        return &ms_no_memory;
    ms_platform platform = layouts->snapshot->host.platform;
    const ms_type *described = ms_described(type, platform);
    *layout = (ms_layout){type,
                          described,
                          (uint32_t)layouts->all.count,
                          .is_last = ms_described_is_followed_last(type) ||
                                     ms_described_is_followed_last(described),
                          .is_single = ms_described_is_single(type, platform),
                          .is_text = ms_described_is_text(ms_described(type, platform)),
                          .has_pools = ms_described_has_pools(described)};
    MS_TRY(MS_APPEND(&layouts->all, layout));
    *out = layout;
    if (ms_described_is_never_followed(type) || ms_described_is_never_followed(described))
        return NULL;
    const ms_value_type *value = ms_value_type_of(described, platform);
    if (value)
        return map_value(layouts, layout, value);
    layout->tenure = ms_pointer_tenure(described);
    layout->has_containers = layout->tenure > MS_TENURE_BORROWS;
    layout->leads_on = layout->has_pools ||
                       (described->kind == MS_TYPE_POINTER && type->size == platform.pointer_size);
    if (type->kind == MS_TYPE_ARRAY)
        return add_members(layouts, layout, &(ms_member){.type = described}, 1);
    return type->kind == MS_TYPE_STRUCT ? map_struct(layouts, layout) : NULL;
}

ms_error *ms_layout_of(ms_layouts *layouts, const ms_type *type, ms_layout **out)
{
    if ((*out = recall(layouts->by_type, (uintptr_t)type)))
        return NULL;
    bool is_derived = type->kind == MS_TYPE_POINTER || type->kind == MS_TYPE_ARRAY;
    uint64_t key = is_derived || type->rules || type->descriptor ? 0 : signature(type);
    while (key && (*out = recall(layouts->by_signature, key)) &&
           ms_namesakes_differ((*out)->type, type))
        key++;
    if (!key || !*out) {
        MS_TRY(create(layouts, type, out));
        if (key && !recall(layouts->by_signature, key))
            MS_TRY(remember(layouts, &layouts->by_signature, key, *out));
    }
    return remember(layouts, &layouts->by_type, (uintptr_t)type, *out);
}

ms_error *ms_layout_find_target(ms_layouts *layouts, ms_layout *layout)
{
    const ms_type *type =
        layout->value ? layout->value->element : ms_type_pointee(layout->described);
    ms_memory_space memory = ms_memory_as_space(&layouts->snapshot->host);
    /* A description may say what a handle is. */
    if (type && type->is_opaque)
        type = ms_described_downcast(type, &memory.space, 0);
    if (type && type->is_opaque)
        MS_TRY(ms_complete_type(layouts->snapshot, type, &type));
    if ((!type || !type->size) && ms_described_has_count(layout->described))
        MS_TRY(ms_types_builtin(layout->type->table, "u8", memory.space.platform, &type));
    if (type && type->size && type->kind != MS_TYPE_VOID && type->kind != MS_TYPE_FUNCTION)
        MS_TRY(ms_layout_of(layouts, type, &layout->target));
    layout->has_target = true;
    return NULL;
}
