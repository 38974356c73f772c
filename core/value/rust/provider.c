#include "core/snapshot/snapshot.h"
#include "core/value/rust/internal.h"

bool ms_rust_is_named(const ms_type *type, const char *prefixes)
{
    for (size_t length; *prefixes; prefixes += length + (prefixes[length] == '|')) {
        length = strcspn(prefixes, "|");
        if (strncmp(type->canonical->name, prefixes, length) == 0)
            return true;
    }
    return false;
}

const ms_type *ms_rust_peel(const ms_type *type, uint64_t *offset)
{
    while (type && type->kind == MS_TYPE_STRUCT && !ms_rust_variants(type)) {
        const ms_member *only = NULL;
        unsigned count = 0;
        for (uint32_t i = 0; i < type->member_count; i++) {
            only = type->members[i].type->size ? &type->members[i] : only;
            count += type->members[i].type->size != 0;
        }
        if (count != 1)
            break;
        *offset += only->offset;
        type = only->type;
    }
    return type;
}

const ms_type *ms_rust_find_word(const ms_type *type, const char *path, ms_platform platform,
                                 uint64_t *offset)
{
    const ms_type *field = ms_rust_peel(ms_field_find(type, path, offset), offset);
    bool is_word = field && field->size == platform.pointer_size &&
                   (field->kind == MS_TYPE_INT || field->kind == MS_TYPE_POINTER);
    return is_word ? field : NULL;
}

bool ms_rust_has_sound_storage(const ms_cursor *cursor)
{
    const ms_snapshot *layout = cursor->space->layout;
    ms_range storage = cursor->storage;
    if (!ms_range_size(storage) || !layout || !layout->mappings.count || layout->omits_anonymous)
        return ms_range_size(storage) <= INT64_MAX;
    const ms_mapping *first = MS_FIND(&layout->mappings, storage.start);
    if (!first)
        return false;
    const ms_mapping *last = first, *end = layout->mappings.items + layout->mappings.count;
    while (last->range.end < storage.end && last + 1 < end &&
           last[1].range.start == last->range.end)
        last++;
    return storage.end <= last->range.end;
}

bool ms_rust_set_entry_types(ms_value_type *out, const ms_type *key, const ms_type *value)
{
    if (!key || !value || !key->size)
        return false;
    out->kind = value->size ? MS_VALUE_MAP : MS_VALUE_SET;
    out->storage = MS_STORAGE_SLOTS;
    out->element = value->size ? value : key;
    out->key = value->size ? key : NULL;
    out->has_unique_keys = true;
    out->tenure = MS_TENURE_OWNS;
    return true;
}

static bool recognise(const ms_type *type, ms_platform platform, ms_arena *arena,
                      ms_value_type *out)
{
    static ms_rust_recogniser *const families[] = {
        ms_rust_recognise_sequence, ms_rust_recognise_pointer,    ms_rust_recognise_wrapper,
        ms_rust_recognise_lazy,     ms_rust_recognise_hash_table, ms_rust_recognise_btree};
    if (type->language != MS_LANGUAGE_RUST || type->kind != MS_TYPE_STRUCT || !type->size)
        return false;
    if (ms_rust_variants(type))
        return ms_rust_recognise_enum(type, platform, arena, out);
    for (size_t i = 0; i < MS_COUNT(families); i++) {
        *out = (ms_value_type){0};
        if (families[i](type, platform, arena, out))
            return true;
    }
    return false;
}

/* The length beside such a pointer is not that of an array of what it points at. */
static bool points_at_unsized_struct(const ms_type *type)
{
    uint64_t unused;
    return type->member_count == 2 && ms_field_find(type, "data_ptr", &unused) &&
           ms_rust_is_named(type, "&|*|alloc::boxed::Box<") &&
           !ms_rust_is_named(type, "*const [|*mut [");
}

/* Iterators, guards and weak pointers. What a slice's iterator has passed may have been moved. */
static bool is_observer(const ms_type *type)
{
    if (type->language != MS_LANGUAGE_RUST)
        return false;
    return points_at_unsized_struct(type) ||
           ms_rust_is_named(
               type, "alloc::rc::Weak<|alloc::sync::Weak<|core::cell::Ref<|core::cell::RefMut<|"
                     "std::sync::mutex::MutexGuard<|std::sync::poison::mutex::MutexGuard<|"
                     "std::sync::rwlock::RwLockReadGuard<|std::sync::rwlock::RwLockWriteGuard<|"
                     "std::sync::poison::rwlock::RwLockReadGuard<|"
                     "std::sync::poison::rwlock::RwLockWriteGuard<|core::slice::iter::|"
                     "core::str::iter::|alloc::vec::drain::|alloc::vec::into_iter::|"
                     "hashbrown::raw::RawIter|hashbrown::raw::Bucket<|"
                     "alloc::collections::btree::node::Handle<|"
                     "alloc::collections::btree::navigate::");
}

const ms_value_provider ms_rust_provider = {recognise, is_observer};
