/* From a write's two rows of bytes to the fields that differ. */
#include "core/blame/blame.h"
#include "core/types/bits.h"
#include "core/types/descriptor.h"
#include "core/types/scalar.h"
#include "core/value/preview.h"
#include "core/value/value.h"

enum {
    VARIANT_WIDTH = 200,
};

/* One side of a write, as a space that holds only the watched bytes. */
typedef struct {
    ms_space space;
    ms_range range;
    const uint8_t *bytes;
} row;

static ms_error *read_row(ms_space *space, uint64_t address, void *bytes, size_t size, size_t *got)
{
    const row *self = (const row *)space;
    *got = ms_range_has(self->range, address) ? ms_min(size, self->range.end - address) : 0;
    if (*got)
        memcpy(bytes, self->bytes + (address - self->range.start), *got);
    return NULL;
}

static row row_of(const ms_watched *watched, const uint8_t *bytes)
{
    static const ms_space_ops ops = {read_row};
    return (row){{&ops, watched->platform}, watched->range, bytes};
}

typedef struct {
    const ms_write *write;
    ms_field_taker *take;
    void *context;
    row old, new;
    ms_path path;
    bool has_given;
} walk;

static void free_walk(walk *w)
{
    ms_path_free(&w->path);
}

/* `field` is null for plain bytes. */
static void format_value(ms_text *out, row *side, const ms_part *field, ms_range range)
{
    const uint8_t *bytes = side->bytes + (range.start - side->range.start);
    uint64_t size = ms_range_size(range);
    if (!field)
        ms_text_add_hex(out, bytes, size, 0);
    else if (ms_type_is_text(field->type))
        ms_text_add_bytes(out, bytes, ms_text_length_in(field->type, (const char *)bytes, size));
    else if (field->type->kind == MS_TYPE_STRUCT)
        ms_preview_in(out, &side->space, field->type, field->address, VARIANT_WIDTH);
    else
        ms_format_scalar(out, &(ms_scalar){field->type, bytes, field->bit_offset, field->bit_size,
                                           side->space.platform});
}

static ms_error *give(walk *w, const ms_part *field, ms_range range)
{
    const ms_watched *watched = w->write->watched;
    uint64_t offset = range.start - watched->range.start, size = ms_range_size(range);
    const uint8_t *old = w->write->old + offset, *new = w->write->new + offset;
    if (memcmp(old, new, size) == 0)
        return NULL;
    MS_AUTO(ms_text_free) ms_text before = {0}, after = {0}, path = {0}, suffix = {0};
    format_value(&before, &w->old, field, range);
    format_value(&after, &w->new, field, range);
    if (strcmp(ms_text_string(&before), ms_text_string(&after)) == 0)
        /* Another bitfield in the same bytes; or two NaNs, text past its end, an empty variant. */
        return !field || field->bit_size ? NULL : give(w, NULL, range);
    if (w->path.steps.count && watched->object.name)
        ms_path_format(&path, &w->path);
    else
        ms_text_add(&path, watched->name);
    if (!watched->bits.size)
        ms_path_format_from(&suffix, NULL, &w->path);
    if (before.failed || after.failed || path.failed || suffix.failed || w->path.failed)
        return &ms_no_memory;
    w->has_given = true;
    w->take(w->context,
            &(ms_written_field){path.data, ms_text_string(&suffix), field ? field->type : NULL,
                                ms_text_string(&before), ms_text_string(&after)});
    return NULL;
}

static ms_error *visit_field(walk *w, const ms_part *field)
{
    const ms_watched *watched = w->write->watched;
    if (watched->bits.size &&
        (field->address != watched->bits.address || field->bit_offset != watched->bits.offset))
        return NULL;
    ms_range range = ms_part_range(field), held = ms_range_clip(range, watched->range);
    bool has_value = ms_range_size(held) == ms_range_size(range) &&
                     (ms_type_is_text(field->type) || ms_type_is_scalar(field->type) ||
                      field->type->kind == MS_TYPE_STRUCT);
    return give(w, has_value ? field : NULL, held);
}

static ms_error *visit(walk *w, ms_part part)
{
    const ms_type *type = part.type;
    if (!ms_range_overlaps(ms_part_range(&part), w->write->watched->range))
        return NULL;
    size_t depth = w->path.steps.count;
    ms_path_push(&w->path, part.step);
    ms_part contents;
    const ms_value_type *value = ms_value_type_of(type, w->new.space.platform);
    if (value && value->state_count)
        for (unsigned i = 0; i <= value->state_count; i++)
            MS_TRY(visit(w, ms_wrapper_part(value, part.address, i)));
    else if (ms_value_look_through(&part, &w->new.space, &w->old.space, &contents))
        MS_TRY(visit(w, contents));
    else if (type->bit)
        for (ms_range left = ms_bits_within(&part, w->write->watched->range); left.start < left.end;
             left.start++)
            MS_TRY(visit(w, ms_part_child(&part, left.start)));
    else if (ms_type_is_text(type) ||
             (type->kind != MS_TYPE_ARRAY && type->kind != MS_TYPE_STRUCT) ||
             ms_value_is_sound_variant(&part, &w->new.space))
        MS_TRY(visit_field(w, &part));
    else
        for (uint64_t i = 0; i < ms_part_count(&part); i++)
            MS_TRY(visit(w, ms_part_child(&part, i)));
    ms_path_truncate(&w->path, depth);
    return NULL;
}

ms_error *ms_write_each_field(const ms_write *write, ms_field_taker *take, void *context)
{
    const ms_watched *watched = write->watched;
    MS_AUTO(free_walk)
    walk w = {write,
              take,
              context,
              row_of(watched, write->old),
              row_of(watched, write->new),
              {&watched->object}};
    if (*write->old_shown && *write->new_shown) {
        take(context, &(ms_written_field){watched->name, "", watched->object.type, write->old_shown,
                                          write->new_shown});
        return NULL;
    }
    if (watched->object.type)
        MS_TRY(visit(&w, ms_object_part(&watched->object)));
    /* It has no type, or only its padding changed. */
    return w.has_given ? NULL : give(&w, NULL, watched->range);
}
