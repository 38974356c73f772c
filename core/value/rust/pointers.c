/*
 * Rc, Arc and trait objects. Each becomes a plain pointer that has its name, and so its tenure.
 * That of a trait object points at the type that its vtable is for.
 */
#include <xxhash.h>

#include "core/snapshot/snapshot.h"
#include "core/types/scalar.h"
#include "core/value/rust/internal.h"

enum {
    MEMO_SHIFT = 8, /* keeps the keys of these pointers apart from those of plain ones */
    ALIGNMENT_LIMIT = 1 << 29,
};

typedef struct {
    const ms_type *type;
    const ms_type *target; /* as declared */
    uint64_t pointer, vtable;
} layout;

static uint64_t memo_key(const ms_type *holder)
{
    return ((uint64_t)holder->id + 1) << MEMO_SHIFT;
}

/* Null, and noted, if there is no memory. */
static const ms_type *remember(const ms_type *holder, const ms_type *target, const ms_type *record)
{
    uint64_t key = memo_key(holder);
    const ms_type *made = ms_types_recall(holder->table, target, record->kind, key);
    if (!made)
        ms_swallowed_note_error(ms_types_remember(holder->table, target, key, record, &made));
    return made;
}

static const ms_type *pointer_named_as(const ms_type *holder, const ms_type *target,
                                       ms_platform platform)
{
    ms_type pointer = {.kind = MS_TYPE_POINTER,
                       .name = holder->canonical->name,
                       .size = platform.pointer_size,
                       .language = MS_LANGUAGE_RUST,
                       .pointee.type = target};
    const ms_type *full = remember(holder, target, &pointer);
    if (!full || holder == holder->canonical)
        return full;
    pointer.name = holder->name;
    pointer.canonical = full;
    return remember(holder, full, &pointer);
}

/* Null unless the debug info names one type for it. */
static const ms_type *find_vtable(const ms_snapshot *snapshot, uint64_t address)
{
    const ms_loaded_module *loaded = snapshot ? ms_snapshot_module_at(snapshot, address) : NULL;
    const ms_symbol *symbol = NULL;
    const ms_type *type = NULL;
    if (loaded)
        ms_swallowed_note_error(
            ms_module_symbol_at(loaded->module, address - loaded->bias, false, &symbol, NULL));
    if (symbol && symbol->range.start == address - loaded->bias)
        ms_swallowed_note_error(ms_module_symbol_type(loaded->module, symbol, &type));
    return type && strstr(type->canonical->name, MS_RUST_VTABLE_SUFFIX) ? type : NULL;
}

static bool is_dyn(const ms_type *type)
{
    return !type->size && ms_rust_is_named(type, "dyn |(dyn ");
}

/* The member that is a `dyn`, or that ends in one. */
static const ms_member *find_tail(const ms_type *type)
{
    for (uint32_t i = type->kind == MS_TYPE_STRUCT ? type->member_count : 0; i-- > 0;) {
        const ms_member *member = &type->members[i];
        if (member->offset != type->members[type->member_count - 1].offset)
            break;
        if (is_dyn(member->type) || find_tail(member->type))
            return member;
    }
    return NULL;
}

/* Only a struct's is recorded. That of a 128-bit integer depends on the release. */
static uint64_t align_tail(const ms_type *vtable, uint64_t offset)
{
    const ms_type *scalar = ms_type_innermost(ms_type_argument(vtable, 0));
    uint64_t alignment = scalar->size;
    bool is_known = ms_type_constant(vtable, MS_RUST_ALIGNMENT, &alignment) ||
                    (ms_type_is_scalar(scalar) && (alignment <= 8 || offset % alignment == 0));
    return is_known && alignment && alignment <= ALIGNMENT_LIMIT
               ? (offset + alignment - 1) / alignment * alignment
               : UINT64_MAX;
}

/* `type` with the vtable's own in place of the `dyn` that it ends in, as in RcInner<RefCell<dyn
 * T>>. */
static const ms_type *fill_in(const ms_type *type, const ms_type *vtable)
{
    const ms_type *concrete = ms_type_argument(vtable, 0);
    if (is_dyn(type))
        return concrete;
    const ms_type *known = ms_types_recall(type->table, vtable, MS_TYPE_STRUCT, memo_key(type));
    const ms_member *tail = known ? NULL : find_tail(type);
    const ms_type *inner = tail ? fill_in(tail->type, vtable) : NULL;
    uint64_t offset = inner ? align_tail(vtable, tail->offset) : UINT64_MAX;
    if (offset == UINT64_MAX || inner->size > INT64_MAX - offset)
        return known;
    ms_arena *arena = ms_types_arena(type->table);
    ms_member *members = ms_arena_copy(arena, type->members, type->member_count * sizeof *members);
    if (!members) {
        ms_swallowed_note_no_memory();
        return NULL;
    }
    members[tail - type->members] = members[type->member_count - 1];
    members[type->member_count - 1] = (ms_member){tail->name, inner, offset};
    const char *name = type->canonical->name;
    ms_type whole = {
        .kind = MS_TYPE_STRUCT,
        .name = ms_arena_format(arena, "%.*s<%s>", (int)strcspn(name, "<"), name, inner->name),
        .size = ms_max(offset + inner->size, type->size),
        .language = MS_LANGUAGE_RUST,
        .members = members,
        .member_count = type->member_count};
    return remember(type, vtable, &whole);
}

static bool read_trait_object(const ms_value_type *value, ms_space *space, uint64_t address,
                              ms_contents *out)
{
    const layout *shape = value->details;
    const ms_type *vtable =
        find_vtable(space->layout, ms_word_in(space, address + shape->vtable, 0));
    const ms_type *concrete = vtable ? ms_type_argument(vtable, 0) : NULL;
    const ms_type *target =
        concrete && !concrete->is_opaque ? fill_in(shape->target, vtable) : NULL;
    if (!target)
        return false;
    out->tag = XXH3_64bits(concrete->canonical->name, strlen(concrete->canonical->name));
    out->part =
        (ms_part){pointer_named_as(shape->type, target, space->platform), address + shape->pointer};
    return out->part.type;
}

bool ms_rust_recognise_pointer(const ms_type *type, ms_platform platform, ms_arena *arena,
                               ms_value_type *out)
{
    static const ms_value_ops ops = {.contents = read_trait_object};
    ms_tenure tenure = ms_rust_tenure(type, NULL);
    bool is_shared = tenure == MS_TENURE_SHARES;
    layout shape = {type};
    if (tenure == MS_TENURE_RAW)
        return false;
    out->ops = &ops;
    const ms_type *pointer = ms_rust_find_word(type, "ptr", platform, &out->element_offset);
    if (pointer && is_shared) {
        const ms_type *header = ms_type_pointee(pointer);
        out->kind = MS_VALUE_WRAPPER;
        return header && type->size == pointer->size &&
               (out->element = pointer_named_as(type, header, platform));
    }
    pointer = ms_rust_find_word(type, is_shared ? "ptr.pointer.pointer" : "pointer", platform,
                                &shape.pointer);
    shape.target = pointer ? ms_type_pointee(pointer) : NULL;
    out->kind = MS_VALUE_VARIANT;
    return shape.target && (is_dyn(shape.target) || find_tail(shape.target)) &&
           ms_rust_find_word(type, is_shared ? "ptr.pointer.vtable" : "vtable", platform,
                             &shape.vtable) &&
           ms_value_keep_details(out, arena, &shape, sizeof shape);
}
