/* Enums with data. A present Option is seen through; any other variant is a step: `.Rect.0`. */
#include "core/value/rust/internal.h"

typedef struct {
    uint64_t tag;
    const ms_member *member;
} variant;

typedef struct {
    const ms_member *first;    /* of the union */
    const ms_member *tag;      /* null if there is only one variant */
    const ms_member *untagged; /* may be null */
    const variant *variants;   /* by tag */
    size_t count;
} layout;

static int compare_variants(const void *a, const void *b)
{
    return MS_ORDER(((const variant *)a)->tag, ((const variant *)b)->tag);
}

/* Null if the tag cannot be read, or is none of the enum's. */
static const ms_member *find_live(const layout *shape, ms_space *space, uint64_t address)
{
    if (!shape->tag)
        return shape->untagged;
    uint64_t size = shape->tag->type->size, high = 0;
    uint64_t low_at = size > 8 && space->platform.big_endian ? 8 : 0;
    variant wanted;
    address += shape->tag->offset;
    if (!ms_space_read_unsigned(space, address + low_at, ms_min(size, 8), &wanted.tag) ||
        (size > 8 && !ms_space_read_unsigned(space, address + 8 - low_at, 8, &high)))
        return NULL;
    const variant *found =
        high ? NULL
             : bsearch(&wanted, shape->variants, shape->count, sizeof wanted, compare_variants);
    return found ? found->member : shape->untagged;
}

static bool read_variant(const ms_value_type *value, ms_space *space, uint64_t address,
                         ms_contents *out)
{
    const ms_member *live = find_live(value->details, space, address);
    if (!live)
        return false;
    out->tag = (uint64_t)(live - ((const layout *)value->details)->first);
    out->label = live->name;
    if (value->element && live->type->member_count)
        out->part = (ms_part){value->element, address + value->element_offset};
    else if (live->type->member_count)
        out->part = (ms_part){live->type, address + live->offset,
                              .step = {MS_STEP_MEMBER, live->name, .language = MS_LANGUAGE_RUST}};
    return true;
}

/* Whether a value that is seen through could be taken for the Option around it. */
static bool reads_like_option(const ms_type *type, ms_platform platform)
{
    const ms_value_type *value = ms_value_type_of(type, platform);
    if (ms_value_is(value, MS_VALUE_WRAPPER))
        return reads_like_option(value->element, platform);
    uint64_t unused;
    for (uint32_t i = 0; i < type->enumerator_count; i++)
        if (strcmp(type->enumerators[i].name, "None") == 0)
            return true;
    return ms_rust_variants(type) && ms_field_find(type, "Some|None", &unused);
}

/* Variants come in the order of their enumerators. */
static bool list_variants(const ms_type *type, variant *variants, layout *out)
{
    const ms_type *all = ms_rust_variants(type);
    for (const ms_member *member = all->members; member < all->members + all->member_count;
         member++) {
        if (!member->name || member->bit_size)
            return false;
        if (strcmp(member->name, MS_RUST_TAG) == 0)
            out->tag = member;
        else if (out->count < type->enumerator_count &&
                 strcmp(type->enumerators[out->count].name, member->name) == 0) {
            variants[out->count] = (variant){type->enumerators[out->count].value, member};
            out->count++;
        } else if (out->untagged)
            return false;
        else
            out->untagged = member;
    }
    qsort(variants, out->count, sizeof *variants, compare_variants);
    uint64_t size = out->tag ? out->tag->type->size : 0;
    return out->tag ? size && (size <= 8 || size == 16) : out->untagged != NULL;
}

bool ms_rust_recognise_enum(const ms_type *type, ms_platform platform, ms_arena *arena,
                            ms_value_type *out)
{
    static const ms_value_ops ops = {.contents = read_variant};
    variant *variants = ms_arena_alloc(arena, (type->enumerator_count + 1) * sizeof *variants);
    layout shape = {ms_rust_variants(type)->members, .variants = variants};
    if (!variants)
        ms_swallowed_note_no_memory();
    if (!variants || !list_variants(type, variants, &shape))
        return false;
    *out = (ms_value_type){MS_VALUE_VARIANT, .is_plain_data = !ms_rust_holds_pointers(type),
                           .ops = &ops};
    const ms_type *payload = ms_rust_is_named(type, "core::option::Option<")
                                 ? ms_field_find(type, "Some.0", &out->element_offset)
                                 : NULL;
    if (payload && payload->size && !reads_like_option(payload, platform))
        out->element = payload;
    return ms_value_keep_details(out, arena, &shape, sizeof shape);
}
