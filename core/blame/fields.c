/* From a write's two rows of bytes to the fields that differ. */
#include <inttypes.h>

#include "core/blame/blame.h"
#include "core/types/value.h"

typedef struct {
    const ms_write *write;
    ms_field_taker *take;
    void *context;
    ms_text suffix;
    bool has_given;
} walk;

static void free_walk(walk *w)
{
    ms_text_free(&w->suffix);
}

static void format_value(ms_text *out, const ms_scalar *value, uint64_t size)
{
    if (!value->type)
        ms_text_add_hex(out, value->bytes, size, 0);
    else if (ms_type_is_text(value->type))
        ms_text_add_bytes(out, value->bytes, strnlen((const char *)value->bytes, size));
    else
        ms_format_scalar(out, value);
}

/* `field` has its offset in the watched bytes. */
static ms_error *give(walk *w, ms_member field, uint64_t size)
{
    const ms_watched *watched = w->write->watched;
    const uint8_t *old = w->write->old + field.offset, *new = w->write->new + field.offset;
    if (memcmp(old, new, size) == 0)
        return NULL;
    MS_AUTO(ms_text_free) ms_text before = {0}, after = {0}, path = {0};
    ms_scalar value = {field.type, old, field.bit_offset, field.bit_size, watched->platform};
    format_value(&before, &value, size);
    value.bytes = new;
    format_value(&after, &value, size);
    if (strcmp(ms_text_string(&before), ms_text_string(&after)) == 0)
        /* Another bitfield in the same bytes; or two NaNs, or text past its end. */
        return field.bit_size || !field.type ? NULL
                                             : give(w, (ms_member){.offset = field.offset}, size);
    if (w->suffix.length && watched->object.name)
        ms_object_spell(&path, &watched->object, w->suffix.data);
    else
        ms_text_add(&path, watched->name);
    if (before.failed || after.failed || path.failed || w->suffix.failed)
        return &ms_no_memory;
    w->has_given = true;
    w->take(w->context,
            &(ms_written_field){path.data, watched->bits.size ? "" : ms_text_string(&w->suffix),
                                field.type, ms_text_string(&before), ms_text_string(&after)});
    return NULL;
}

static ms_error *visit(walk *w, ms_member field, uint64_t address);

static ms_error *visit_parts(walk *w, const ms_type *type, uint64_t address)
{
    const ms_object *object = &w->write->watched->object;
    size_t length = w->suffix.length;
    for (uint64_t i = 0; type->kind == MS_TYPE_ARRAY && i < type->count; i++) {
        ms_text_format(&w->suffix, "[%" PRIu64 "]", i + (length ? 0 : object->first_index));
        MS_TRY(visit(w, (ms_member){.type = type->element}, address + i * type->element->size));
        ms_text_truncate(&w->suffix, length);
    }
    for (uint32_t i = 0; type->kind == MS_TYPE_STRUCT && i < type->member_count; i++) {
        const ms_member *member = &type->members[i];
        ms_path_add_member(&w->suffix, type, member->offset, member, NULL);
        MS_TRY(visit(w, *member, address + member->offset));
        ms_text_truncate(&w->suffix, length);
    }
    return NULL;
}

static ms_error *visit(walk *w, ms_member field, uint64_t address)
{
    const ms_watched *watched = w->write->watched;
    const ms_type *type = field.type;
    ms_range range = {address, address + ms_member_size(&field)};
    if (!ms_range_overlaps(range, watched->range))
        return NULL;
    if (!ms_type_is_text(type) && (type->kind == MS_TYPE_ARRAY || type->kind == MS_TYPE_STRUCT))
        return visit_parts(w, type, address);
    if (watched->bits.size &&
        (address != watched->bits.address || field.bit_offset != watched->bits.offset))
        return NULL;
    ms_range held = ms_range_clip(range, watched->range);
    if (ms_range_size(held) < ms_range_size(range) ||
        (!ms_type_is_text(type) && !ms_type_is_scalar(type)))
        field = (ms_member){0};
    field.offset = held.start - watched->range.start;
    return give(w, field, ms_range_size(held));
}

ms_error *ms_write_each_field(const ms_write *write, ms_field_taker *take, void *context)
{
    const ms_watched *watched = write->watched;
    MS_AUTO(free_walk) walk w = {write, take, context};
    if (watched->object.type)
        MS_TRY(visit(&w, (ms_member){.type = watched->object.type}, watched->object.range.start));
    /* It has no type, or only its padding changed. */
    return w.has_given ? NULL : give(&w, (ms_member){0}, ms_range_size(watched->range));
}
