/* Vec, VecDeque, the strings, and slices behind any kind of pointer. */
#include "core/value/rust/internal.h"

/* The offsets of its words. */
typedef struct {
    uint64_t pointer, capacity, length;
    uint64_t head;   /* a deque's first element, by its place in the buffer */
    bool has_tail;   /* an old deque has the place past its last element, and no length */
    uint64_t header; /* the bytes from where it points to the first element */
} layout;

/* A cursor's state. */
enum {
    HEAD,
    CAPACITY,
};

/* Where nothing is allocated, the pointer is only a small number that is not null. */
static bool open_buffer(ms_cursor *cursor, uint64_t address)
{
    const layout *shape = cursor->value->details;
    uint64_t pointer, *capacity = &cursor->state[CAPACITY];
    if (!ms_space_read_pointer(cursor->space, address + shape->pointer, &pointer) ||
        !ms_space_read_pointer(cursor->space, address + shape->capacity, capacity) ||
        !ms_space_read_pointer(cursor->space, address + shape->length, &cursor->size))
        return false;
    cursor->first = *capacity ? pointer + shape->header : 0;
    return pointer &&
           ms_cursor_set_storage(cursor, cursor->first, *capacity, cursor->value->element->size) &&
           ms_rust_has_sound_storage(cursor);
}

static bool open_vector(ms_cursor *cursor, uint64_t address)
{
    if (!open_buffer(cursor, address))
        return false;
    cursor->end = cursor->first + cursor->size * cursor->value->element->size;
    return cursor->size <= cursor->state[CAPACITY];
}

static bool open_deque(ms_cursor *cursor, uint64_t address)
{
    const layout *shape = cursor->value->details;
    uint64_t *head = &cursor->state[HEAD], unit = cursor->value->element->size;
    if (!open_buffer(cursor, address) ||
        !ms_space_read_pointer(cursor->space, address + shape->head, head))
        return false;
    uint64_t capacity = cursor->state[CAPACITY];
    if (!capacity)
        return !cursor->size;
    if (*head >= capacity || cursor->size > capacity - shape->has_tail)
        return false;
    if (shape->has_tail)
        cursor->size = (cursor->size + capacity - *head) % capacity;
    cursor->first += *head * unit;
    cursor->end = cursor->storage.start + (*head + cursor->size) % capacity * unit;
    return true;
}

static bool next_half(ms_cursor *cursor, ms_piece *out)
{
    if (out->index)
        out->start = out->address = cursor->storage.start;
    else
        out->count = ms_min(out->count, cursor->state[CAPACITY] - cursor->state[HEAD]);
    return true;
}

/* The counts of an Rc come first. */
static uint64_t find_strong_count(const ms_value_type *value, ms_space *space, uint64_t address)
{
    return ms_word_in(space, address + ((const layout *)value->details)->pointer, 0);
}

static const ms_value_ops vector_ops = {.open = open_vector, .count_address = find_strong_count};
static const ms_value_ops deque_ops = {.open = open_deque, .next = next_half};

static bool find_buffer(const ms_type *type, ms_platform platform, layout *shape,
                        ms_value_type *out)
{
    out->element = ms_type_argument(type, 0);
    out->tenure = MS_TENURE_OWNS;
    return ms_rust_find_word(type, "buf.inner.ptr|buf.ptr", platform, &shape->pointer) &&
           ms_rust_find_word(type, "buf.inner.cap|buf.cap", platform, &shape->capacity);
}

static bool find_vector(const ms_type *type, ms_platform platform, layout *shape,
                        ms_value_type *out)
{
    return type && ms_rust_is_named(type, "alloc::vec::Vec<") &&
           find_buffer(type, platform, shape, out) &&
           ms_rust_find_word(type, "len", platform, &shape->length);
}

/* Up to Rust 1.66, `tail` is the front and `head` the back. */
static bool find_deque(const ms_type *type, ms_platform platform, layout *shape, ms_value_type *out)
{
    *out = (ms_value_type){MS_VALUE_SEQUENCE, MS_STORAGE_SEGMENTED, .is_ring = true,
                           .ops = &deque_ops};
    shape->has_tail = ms_rust_find_word(type, "tail", platform, &shape->head);
    return find_buffer(type, platform, shape, out) &&
           ms_rust_find_word(type, shape->has_tail ? "head" : "len", platform, &shape->length) &&
           (shape->has_tail || ms_rust_find_word(type, "head", platform, &shape->head));
}

static bool is_text_target(const char *target)
{
    static const char *const names[] = {"str", "std::path::Path", "std::ffi::os_str::OsStr"};
    for (size_t i = 0; i < MS_COUNT(names); i++)
        if (ms_starts_with(target, names[i]) && strchr(",>", target[strlen(names[i])]))
            return true;
    return false;
}

static bool find_slice(const ms_type *type, ms_platform platform, layout *shape, ms_value_type *out)
{
    const char *target;
    if ((out->tenure = ms_rust_tenure(type, &target)) == MS_TENURE_RAW)
        return false;
    bool is_shared = out->tenure == MS_TENURE_SHARES, is_text = is_text_target(target);
    const ms_type *pointer = ms_rust_find_word(
        type, is_shared ? "ptr.pointer.data_ptr" : "data_ptr", platform, &shape->pointer);
    if (!pointer || (!is_text && *target != '[') ||
        !ms_rust_find_word(type, is_shared ? "ptr.pointer.length" : "length", platform,
                           &shape->length))
        return false;
    shape->capacity = shape->length;
    out->kind = is_text ? MS_VALUE_TEXT : MS_VALUE_SEQUENCE;
    out->is_borrowed = out->tenure < MS_TENURE_SHARES;
    out->element = ms_type_pointee(pointer);
    if (is_shared) {
        uint64_t offset;
        out->count_type = ms_rust_find_word(out->element, "strong", platform, &offset);
        out->count_method = out->count_type && !offset ? "strong_count" : NULL;
        const ms_type *tail = ms_field_find(out->element, "value|data", &shape->header);
        out->element = !tail ? NULL : is_text ? tail : tail->count ? NULL : tail->element;
    }
    if (is_text && out->element)
        ms_swallowed_note_error(ms_types_builtin(type->table, "u8", platform, &out->element));
    return true;
}

bool ms_rust_recognise_sequence(const ms_type *type, ms_platform platform, ms_arena *arena,
                                ms_value_type *out)
{
    layout shape = {0};
    uint64_t offset = 0;
    bool is_found;
    *out = (ms_value_type){MS_VALUE_SEQUENCE, .ops = &vector_ops};
    if (ms_rust_is_named(type, "alloc::collections::vec_deque::VecDeque<")) {
        is_found = find_deque(type, platform, &shape, out);
    } else if (ms_rust_is_named(type, "alloc::string::String|std::path::PathBuf|"
                                      "std::ffi::os_str::OsString")) {
        out->kind = MS_VALUE_TEXT;
        is_found = find_vector(ms_rust_peel(type, &offset), platform, &shape, out) && !offset &&
                   out->element && out->element->size == 1;
    } else {
        is_found =
            find_vector(type, platform, &shape, out) || find_slice(type, platform, &shape, out);
    }
    out->is_counted = out->kind == MS_VALUE_TEXT;
    return is_found && out->element && out->element->size &&
           ms_value_keep_details(out, arena, &shape, sizeof shape);
}
