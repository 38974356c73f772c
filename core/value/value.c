#include "core/types/bits.h"
#include "core/value/described/rules.h"
#include "core/value/provider.h"

const ms_value_type *ms_value_type_find(const ms_type *type, ms_platform platform)
{
    ms_arena *arena = ms_types_arena(type->table);
    uint64_t swallowed_errors = ms_swallowed_count();
    const ms_value_type *kept = NULL;
    for (const ms_value_provider *const *provider = ms_value_providers; *provider; provider++) {
        ms_value_type value = {0};
        if (!(*provider)->recognise(type, platform, arena, &value))
            continue;
        if (!(kept = ms_arena_copy(arena, &value, sizeof value)))
            ms_swallowed_note_error(&ms_no_memory);
        break;
    }
    /* An answer that may be wrong is not kept. */
    if (ms_swallowed_count() == swallowed_errors)
        ms_type_keep_value_type(type, kept);
    return kept;
}

bool ms_type_is_observer(const ms_type *type)
{
    for (const ms_value_provider *const *provider = ms_value_providers; *provider; provider++)
        if ((*provider)->is_observer && (*provider)->is_observer(type))
            return true;
    return false;
}

bool ms_value_contents(const ms_value_type *value, ms_space *space, uint64_t address,
                       ms_contents *out)
{
    *out = (ms_contents){0};
    if (value->kind == MS_VALUE_VARIANT)
        return value->ops->contents(value, space, address, out);
    out->part = (ms_part){value->element, address + value->element_offset};
    return !ms_value_is_container(value);
}

ms_part ms_wrapper_part(const ms_value_type *wrapper, uint64_t address, unsigned index)
{
    unsigned before = 0;
    while (before < wrapper->state_count &&
           wrapper->states[before].address < wrapper->element_offset)
        before++;
    ms_part part = index == before ? (ms_part){wrapper->element, wrapper->element_offset}
                                   : wrapper->states[index - (index > before)];
    part.address += address;
    return part;
}

uint64_t ms_value_count_address(const ms_value_type *value, ms_space *space, uint64_t address)
{
    return value->count_method ? value->ops->count_address(value, space, address) : 0;
}

ms_error *ms_value_count_type(const ms_value_type *value, ms_platform platform, const ms_type **out)
{
    *out = value->count_type;
    return *out ? NULL : ms_types_builtin(value->element->table, "int", platform, out);
}

bool ms_value_look_through(const ms_part *part, ms_space *space, ms_space *other, ms_part *out)
{
    const ms_value_type *value = ms_value_type_of(part->type, space->platform);
    ms_contents contents, then;
    if (!value || (part->step.kind == MS_STEP_INLINE && !value->is_described) ||
        !ms_value_contents(value, space, part->address, &contents) || !contents.part.type ||
        (value->kind == MS_VALUE_POINTER && value->element->size != part->type->size) ||
        (other &&
         !(ms_value_contents(value, other, part->address, &then) && then.tag == contents.tag)))
        return false;
    /* A base or an anonymous member is still one with its rules applied. */
    if (part->step.kind == MS_STEP_INLINE && contents.part.step.kind == MS_STEP_NONE)
        contents.part.step = part->step;
    *out = contents.part;
    return true;
}

void ms_value_see_through(ms_part *part, ms_space *space)
{
    for (unsigned i = 0; i < MS_TYPE_DEPTH_LIMIT && part->type->language == MS_LANGUAGE_RUST; i++) {
        ms_part inner = {ms_pointer_tenure(part->type) ? ms_type_pointee(part->type) : NULL};
        if (inner.type ? !ms_space_read_pointer(space, part->address, &inner.address)
                       : !ms_value_look_through(part, space, NULL, &inner) || inner.step.kind)
            return;
        *part = inner;
    }
}

static unsigned count_bases(const ms_part *part, ms_platform platform, ms_part *out)
{
    unsigned count = 0;
    for (uint32_t i = 0; i < part->type->member_count; i++) {
        if (!part->type->members[i].is_base)
            continue;
        ms_part base = ms_part_child(part, i);
        const ms_value_type *value = ms_value_type_of(base.type, platform);
        if (value && !value->is_described) {
            *out = base;
            count++;
        } else {
            count += count_bases(&base, platform, out);
        }
    }
    return count;
}

bool ms_value_find_base(const ms_part *part, ms_platform platform, ms_part *out)
{
    ms_part base;
    if (count_bases(part, platform, &base) != 1)
        return false;
    *out = base;
    return true;
}

void ms_value_name_base(ms_part *part, ms_platform platform)
{
    ms_part unused;
    ms_step *step = &part->step;
    if (step->kind != MS_STEP_INLINE || step->base != part->type ||
        !ms_value_type_of(part->type, platform) ||
        count_bases(&(ms_part){step->owner}, platform, &unused) < 2)
        return;
    *step = (ms_step){MS_STEP_MEMBER, part->type->canonical->name, step->number, step->owner};
}

bool ms_value_is_sound_variant(const ms_part *part, ms_space *space)
{
    const ms_value_type *value = ms_value_type_of(part->type, space->platform);
    ms_contents contents;
    return ms_value_is(value, MS_VALUE_VARIANT) &&
           (part->step.kind != MS_STEP_INLINE || value->is_described) &&
           ms_value_contents(value, space, part->address, &contents);
}

bool ms_cursor_start(ms_cursor *cursor, const ms_value_type *value, ms_space *space,
                     uint64_t address)
{
    *cursor = (ms_cursor){.value = value, .space = space, .address = address};
    if (!ms_value_is_shaped(value))
        return ms_value_is_container(value) && value->ops->open(cursor, address);
    ms_held_array held;
    if (!ms_value_held_array(value, space, address, &held))
        return false;
    cursor->size = ms_held_array_size(&held);
    return true;
}

bool ms_cursor_open(ms_cursor *cursor, const ms_value_type *value, ms_space *space,
                    uint64_t address)
{
    if (!ms_cursor_start(cursor, value, space, address))
        return false;
    /* Slots are matched by key, so one that was not reached would seem to have been removed. */
    if ((cursor->size != MS_SIZE_UNKNOWN || !value->is_described) &&
        value->storage != MS_STORAGE_SLOTS)
        return true;
    ms_cursor pass = *cursor;
    for (ms_piece piece; ms_cursor_next(&pass, &piece);)
        continue;
    cursor->size = pass.index;
    return !pass.is_broken;
}

bool ms_cursor_next(ms_cursor *cursor, ms_piece *out)
{
    if (cursor->index >= cursor->size || cursor->value->storage == MS_STORAGE_SHAPED)
        return false;
    *out = (ms_piece){cursor->first, cursor->first, cursor->index, cursor->size - cursor->index};
    if (cursor->value->storage != MS_STORAGE_CONTIGUOUS && !cursor->value->ops->next(cursor, out)) {
        cursor->is_broken |= cursor->size != MS_SIZE_UNKNOWN;
        return false;
    }
    cursor->index += out->count;
    if (ms_value_is_packed(cursor->value))
        out->count = ms_bytes_for_bits(out->count);
    return true;
}

ms_error *ms_cursor_bits(const ms_cursor *cursor, ms_part *out)
{
    *out = (ms_part){.address = cursor->first};
    return ms_types_bits(cursor->value->element->table, cursor->size,
                         ms_bytes_for_bits(cursor->size), cursor->space->platform, &out->type);
}

bool ms_cursor_storage(const ms_cursor *cursor, unsigned number, ms_range *out)
{
    *out = cursor->storage;
    return cursor->value->ops->storage ? cursor->value->ops->storage(cursor, number, out) : !number;
}

void ms_value_place_node(const ms_value_type *value, ms_piece *piece)
{
    piece->address = piece->start + value->element_offset;
    piece->count = 1;
    if (value->ops->place)
        value->ops->place(value, piece);
}

bool ms_cursor_value(const ms_cursor *cursor, const ms_piece *piece, ms_datum *out)
{
    return cursor->value->ops->read_entry(cursor, piece, false, out) &&
           ms_datum_settle(out, cursor->space);
}

bool ms_value_is_unlinked(const ms_value_type *value, ms_space *space, uint64_t node)
{
    return value->ops->is_unlinked && value->ops->is_unlinked(space, node);
}

void ms_path_to_entries(ms_path *path, const ms_value_type *container)
{
    if (!container->alias || ms_path_last(path).kind != MS_STEP_MEMBER)
        return;
    path->steps.count--;
    ms_path_push(path,
                 (ms_step){*container->alias ? MS_STEP_MEMBER : MS_STEP_ENTRIES, container->alias});
}
