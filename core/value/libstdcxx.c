/* libstdc++, GCC's library: its fields, and the containers that only it builds as it does. */
#include "core/value/cxx/library.h"

/* A deque's further fields. */
enum {
    FIRST_SLOT = MS_CXX_OWN,
    FIRST_LIMIT,
    LAST_SLOT,
    LAST_BASE,
};

/* Its end is a pointer to a word, and after that the number of bits in use there. */
static bool open_bit_vector(ms_cursor *cursor, uint64_t address)
{
    uint64_t field[MS_CXX_FIELD_LIMIT], word = cursor->space->platform.pointer_size, bits;
    uint64_t end = address + ms_cxx_details_of(cursor->value)->offsets[MS_CXX_END];
    if (!ms_cxx_read_fields(cursor, address, field) ||
        !ms_space_read_unsigned(cursor->space, end + word, sizeof(uint32_t), &bits))
        return false;
    uint64_t used = field[MS_CXX_END] - cursor->first,
             room = field[MS_CXX_CAPACITY] - cursor->first;
    return bits < 8 * word && used % word == 0 && used <= room && room < UINT64_MAX / 16 &&
           ms_cxx_set_bits(cursor, cursor->first, 8 * used + bits, room);
}

static bool open_string(ms_cursor *cursor, uint64_t address)
{
    const ms_cxx_details *details = ms_cxx_details_of(cursor->value);
    uint64_t field[MS_CXX_FIELD_LIMIT];
    if (!ms_cxx_read_fields(cursor, address, field))
        return false;
    bool is_local = cursor->first == address + details->local_offset;
    uint64_t room = is_local ? details->local_count : field[MS_CXX_CAPACITY] + 1;
    return cursor->size < room && ms_cxx_set_buffer(cursor, cursor->first, cursor->size, room);
}

static bool open_deque(ms_cursor *cursor, uint64_t address)
{
    uint64_t field[MS_CXX_FIELD_LIMIT];
    if (!ms_cxx_read_fields(cursor, address, field))
        return false;
    uint64_t word = cursor->space->platform.pointer_size, unit = cursor->value->element->size;
    uint64_t first_slot = field[FIRST_SLOT], last_slot = field[LAST_SLOT];
    if (!ms_cursor_set_storage(cursor, field[MS_CXX_STORAGE], field[MS_CXX_CAPACITY], word) ||
        !ms_range_has(cursor->storage, first_slot) || !ms_range_has(cursor->storage, last_slot) ||
        first_slot > last_slot)
        return false;
    uint64_t base = ms_word_in(cursor->space, first_slot, 0), total;
    uint64_t buffer_size = field[FIRST_LIMIT] - base;
    uint64_t before = field[MS_CXX_FIRST] - base;
    uint64_t after = field[MS_CXX_END] - field[LAST_BASE];
    if (buffer_size > ms_max(unit, 1 << 20) || buffer_size % unit || before >= buffer_size ||
        after >= buffer_size || before % unit ||
        __builtin_mul_overflow((last_slot - first_slot) / word, buffer_size, &total) ||
        total + after < before)
        return false;
    cursor->end = field[MS_CXX_END];
    cursor->state[MS_CXX_SLOT] = first_slot;
    cursor->state[MS_CXX_BUFFER_SIZE] = buffer_size;
    cursor->size = (total + after - before) / unit;
    return true;
}

/* It has a bucket from the start. */
static bool open_hash(ms_cursor *cursor, uint64_t address)
{
    return ms_cxx_open_hash(cursor, address) && cursor->storage.start;
}

/*
 * A node has only bytes for its element, whose type is an argument of the member `table`. The
 * member `contents` derives from the allocator of nodes, and `links` words come before the element.
 */
static bool complete_nodes(ms_cxx_match *match, const char *table, uint64_t links)
{
    uint64_t offset;
    const ms_type *holder = ms_field_find(match->type, table, &offset);
    const ms_type *entry =
        holder ? ms_type_argument(holder, match->value->kind != MS_VALUE_SEQUENCE) : NULL;
    const ms_type *allocator = ms_field_find(holder, match->layout->contents, &offset);
    if (!entry || !entry->size)
        return false;
    if (!ms_field_find(ms_cxx_find_node(allocator, "_M_storage"), "_M_storage", &offset)) {
        /* It follows the links, unless its size leaves room for a stricter alignment. */
        offset = links * match->platform.pointer_size;
        if (offset % (entry->size & -entry->size))
            return false;
    }
    return ms_cxx_set_entry(match, entry, offset);
}

static bool complete_list(ms_cxx_match *match)
{
    return complete_nodes(match, "", 2);
}

static bool complete_forward_list(ms_cxx_match *match)
{
    return complete_nodes(match, "", 1);
}

static bool complete_tree(ms_cxx_match *match)
{
    return complete_nodes(match, "_M_t", 4);
}

static bool complete_hash(ms_cxx_match *match)
{
    return complete_nodes(match, "_M_h", 1);
}

/* It keeps its pointer as element 0 of a tuple. */
static bool complete_unique_ptr(ms_cxx_match *match)
{
    uint64_t offset;
    ms_member pointer;
    const ms_type *tuple = ms_field_find(match->type, match->layout->contents, &offset);
    if (!tuple || !ms_cxx_find_element(match->layout, tuple, 0, &pointer))
        return false;
    match->value->element = pointer.type;
    match->value->element_offset = offset + pointer.offset;
    return ms_cxx_check_pointer(match);
}

/* clang-format off */
static const ms_cxx_layout layouts[MS_CXX_FAMILY_COUNT] = {
    [MS_CXX_VECTOR] = {
        ms_cxx_complete_buffer, {.open = ms_cxx_open_bounded},
        {"_M_impl._M_start", "_M_impl._M_finish", "_M_impl._M_end_of_storage"}},
    [MS_CXX_BIT_VECTOR] = {
        ms_cxx_complete_bit_vector, {.open = open_bit_vector},
        {"_M_impl._M_start._M_p", "_M_impl._M_finish._M_p", "_M_impl._M_end_of_storage"}},
    [MS_CXX_VALARRAY] = {
        ms_cxx_complete_buffer, {.open = ms_cxx_open_counted}, {"_M_data", "_M_size"}},
    [MS_CXX_SPAN] = {
        ms_cxx_complete_span, {.open = ms_cxx_open_counted}, {"_M_ptr"},
        .contents = "_M_extent._M_extent_value"},
    [MS_CXX_STRING] = {
        ms_cxx_complete_string, {.open = open_string},
        {"_M_dataplus._M_p", "_M_string_length", "_M_allocated_capacity"},
        .contents = "_M_local_buf"},
    [MS_CXX_STRING_VIEW] = {
        ms_cxx_complete_buffer, {.open = ms_cxx_open_counted}, {"_M_str", "_M_len"}},
    [MS_CXX_DEQUE] = {
        ms_cxx_complete_buffer, {.open = open_deque, .next = ms_cxx_next_buffer},
        {"_M_impl._M_start._M_cur", "_M_impl._M_finish._M_cur", "_M_impl._M_map_size",
         "_M_impl._M_map", "_M_impl._M_start._M_node", "_M_impl._M_start._M_last",
         "_M_impl._M_finish._M_node", "_M_impl._M_finish._M_first"}},
    [MS_CXX_LIST] = {
        complete_list,
        {.open = ms_cxx_open_list, .next = ms_cxx_next_node, .is_unlinked = ms_cxx_is_unlinked},
        {"_M_impl._M_node._M_next", "_M_impl._M_node._M_size"},
        {.next = 0, .previous = 1}, .contents = "_M_impl"},
    [MS_CXX_FORWARD_LIST] = {
        complete_forward_list, {.open = ms_cxx_open_forward_list, .next = ms_cxx_next_node},
        {"_M_impl._M_head._M_next"}, .contents = "_M_impl"},
    [MS_CXX_TREE] = {
        complete_tree, {.open = ms_cxx_open_tree, .next = ms_cxx_next_tree_node},
        {"_M_t._M_impl._M_header._M_left", "_M_t._M_impl._M_node_count",
         "_M_t._M_impl._M_header._M_parent"},
        {.parent = 1, .left = 2, .right = 3, .root = 1}, .contents = "_M_impl"},
    [MS_CXX_HASH] = {
        complete_hash, {.open = open_hash, .next = ms_cxx_next_node},
        {"_M_h._M_before_begin._M_nxt", "_M_h._M_element_count", "_M_h._M_bucket_count",
         "_M_h._M_buckets"},
        .contents = ""},
    [MS_CXX_ARRAY] = {ms_cxx_complete_array, .contents = "_M_elems"},
    [MS_CXX_BITSET] = {ms_cxx_complete_bitset, .contents = "_M_w"},
    [MS_CXX_ATOMIC] = {ms_cxx_complete_atomic, .contents = "_M_i|_M_base._M_i|_M_b._M_p|_M_fp"},
    [MS_CXX_TUPLE] = {
        ms_cxx_complete_tuple, .contents = "", .holder = "_Head_base<", .held = "_M_head_impl"},
    [MS_CXX_OPTIONAL] = {
        ms_cxx_complete_optional, {.contents = ms_cxx_read_optional},
        .contents = "_M_payload._M_payload._M_value", .tag = "_M_payload._M_engaged"},
    [MS_CXX_VARIANT] = {
        ms_cxx_complete_variant, {.contents = ms_cxx_read_variant},
        .contents = "_M_u", .tag = "_M_index", .first = "_M_first", .rest = "_M_rest",
        .held = "_M_storage"},
    [MS_CXX_UNIQUE_PTR] = {
        complete_unique_ptr,
        .contents = "_M_t._M_t", .holder = "_Head_base<", .held = "_M_head_impl"},
    [MS_CXX_SHARED_PTR] = {
        ms_cxx_complete_pointer, {.count_address = ms_cxx_find_use_count}, {"_M_refcount._M_pi"},
        .contents = "_M_ptr"},
};
/* clang-format on */

static bool recognise(const ms_type *type, ms_platform platform, ms_arena *arena,
                      ms_value_type *out)
{
    const char *name = type->canonical->name;
    if (!ms_starts_with(name, "std::"))
        return false;
    name += strlen(ms_starts_with(name, "std::__cxx11::") ? "std::__cxx11::" : "std::");
    return ms_cxx_recognise(layouts, name, type, platform, arena, out);
}

const ms_value_provider ms_libstdcxx_provider = {recognise, ms_cxx_is_observer};
