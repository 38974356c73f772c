/*
 * libc++, LLVM's library: its fields, and the containers that only it builds as it does. Its bytes
 * have stayed the same from version 14 to 22, but not their names. Up to 19, a field that has an
 * allocator beside it is the `__value_` of a compressed pair, which goes by another name.
 */
#include "core/value/cxx/library.h"

/* A deque's further fields. */
enum {
    FIRST_SLOT = MS_CXX_OWN,
    END_SLOT,
    START, /* how many elements lie between the start of the first buffer and the first in use */
};

enum {
    BUFFER_SIZE = 4096, /* of a deque, unless that would hold fewer than MIN_BUFFER_COUNT */
    MIN_BUFFER_COUNT = 16,
};

/* Its size counts bits, and its capacity words. */
static bool open_bit_vector(ms_cursor *cursor, uint64_t address)
{
    uint64_t field[MS_CXX_FIELD_LIMIT], room;
    return ms_cxx_read_fields(cursor, address, field) &&
           !__builtin_mul_overflow(field[MS_CXX_CAPACITY], cursor->space->platform.pointer_size,
                                   &room) &&
           ms_cxx_set_bits(cursor, cursor->first, cursor->size, room);
}

/*
 * One bit of the capacity says that the characters are on the heap. Otherwise the rest of its byte
 * is the size. That byte is the object's first, or its last in the layout that starts with the
 * pointer, and the bit is the one at that end of the word.
 */
static bool open_string(ms_cursor *cursor, uint64_t address)
{
    const ms_cxx_details *details = ms_cxx_details_of(cursor->value);
    ms_platform platform = cursor->space->platform;
    uint64_t field[MS_CXX_FIELD_LIMIT], unit = cursor->value->element->size;
    if (!ms_cxx_read_fields(cursor, address, field))
        return false;
    bool starts_with_pointer = details->offsets[MS_CXX_FIRST] < details->offsets[MS_CXX_END];
    bool is_low = starts_with_pointer == platform.big_endian;
    unsigned bits = 8U * platform.pointer_size;
    uint64_t capacity = field[MS_CXX_CAPACITY], is_long = is_low ? 1 : 1ULL << (bits - 1), nul;
    if (capacity & is_long)
        return cursor->size < capacity - is_long &&
               ms_cxx_set_buffer(cursor, cursor->first, cursor->size, capacity - is_long);
    uint64_t size = is_low ? (uint8_t)capacity >> 1 : capacity >> (bits - 8);
    return size < details->local_count &&
           ms_cxx_set_buffer(cursor, address + details->local_offset, size, details->local_count) &&
           ms_space_read_unsigned(cursor->space, cursor->end, unit, &nul) && !nul;
}

/* From 15 on the capacity is a bitfield, so its word is found as the one that is left. */
static bool complete_string(ms_cxx_match *match)
{
    uint64_t *offsets = match->details.offsets, word = match->platform.pointer_size;
    uint64_t pointer = offsets[MS_CXX_FIRST], size = offsets[MS_CXX_END];
    offsets[MS_CXX_CAPACITY] = 2 * size - pointer;
    match->details.field_count++;
    return (pointer - size == word || size - pointer == word) &&
           offsets[MS_CXX_CAPACITY] < match->type->size && ms_cxx_complete_string(match);
}

static bool open_deque(ms_cursor *cursor, uint64_t address)
{
    uint64_t field[MS_CXX_FIELD_LIMIT];
    if (!ms_cxx_read_fields(cursor, address, field))
        return false;
    uint64_t word = cursor->space->platform.pointer_size, unit = cursor->value->element->size;
    uint64_t count = ms_max(BUFFER_SIZE / unit, MIN_BUFFER_COUNT); /* in a buffer */
    uint64_t slots = field[FIRST_SLOT], start = field[START], room;
    cursor->storage = (ms_range){field[MS_CXX_STORAGE], field[MS_CXX_CAPACITY]};
    if (cursor->storage.start > slots || slots > field[END_SLOT] ||
        field[END_SLOT] > cursor->storage.end || (!cursor->storage.start && cursor->storage.end) ||
        (slots | field[END_SLOT]) % word ||
        __builtin_mul_overflow((field[END_SLOT] - slots) / word, count, &room) || start > room ||
        cursor->size > room - start)
        return false;
    uint64_t end = start + cursor->size;
    cursor->state[MS_CXX_SLOT] = slots + start / count * word;
    cursor->state[MS_CXX_BUFFER_SIZE] = count * unit;
    cursor->first = cursor->state[MS_CXX_NEXT] =
        start < room ? ms_word_in(cursor->space, slots, start / count) + start % count * unit : 0;
    cursor->end =
        end < room ? ms_word_in(cursor->space, slots, end / count) + end % count * unit : 0;
    return true;
}

/* Its first field is a pointer into the map, and so to a pointer to elements. */
static bool complete_deque(ms_cxx_match *match)
{
    const ms_type **element = &match->value->element;
    return ms_cxx_complete_buffer(match) && (*element)->kind == MS_TYPE_POINTER &&
           (*element = ms_type_pointee(*element));
}

/* `contents` leads to the type of the nodes. Up to 20, a map's pair is wrapped once more. */
static bool complete_nodes(ms_cxx_match *match)
{
    uint64_t offset;
    const ms_type *lead = ms_field_find(match->type, match->layout->contents, &offset);
    const ms_type *node = ms_cxx_find_node(lead, "__value_");
    if (!node && lead)
        node = ms_cxx_find_node(ms_type_argument(lead, 1), "__value_");
    const char *path =
        match->value->kind == MS_VALUE_MAP ? "__value_.__cc_|__value_.__cc|__value_" : "__value_";
    const ms_type *entry = ms_field_find(node, path, &offset);
    return entry && ms_cxx_set_entry(match, entry, offset);
}

static ms_error *make_count_type(ms_types *types, ms_platform platform, const ms_type **out)
{
    const ms_type *plain;
    MS_TRY(ms_types_builtin(types, "long", platform, &plain));
    if ((*out = ms_types_recall(types, plain, MS_TYPE_INT, 1)))
        return NULL;
    ms_type count = {MS_TYPE_INT, .name = "long (less one)", .size = plain->size, .is_signed = true,
                     .is_one_less = true};
    return ms_types_remember(types, plain, 1, &count, out);
}

/* It counts the owners besides the first. */
static bool complete_shared_ptr(ms_cxx_match *match)
{
    ms_error *error =
        make_count_type(match->type->table, match->platform, &match->value->count_type);
    ms_swallowed_note_error(error);
    return !error && ms_cxx_complete_pointer(match);
}

/* clang-format off */
static const ms_cxx_layout layouts[MS_CXX_FAMILY_COUNT] = {
    [MS_CXX_VECTOR] = {
        ms_cxx_complete_buffer, {.open = ms_cxx_open_bounded},
        {"__begin_", "__end_", "__cap_|__end_cap_.#0.__value_"}},
    [MS_CXX_BIT_VECTOR] = {
        ms_cxx_complete_bit_vector, {.open = open_bit_vector},
        {"__begin_", "__size_", "__cap_|__cap_alloc_.#0.__value_"}},
    [MS_CXX_VALARRAY] = {
        ms_cxx_complete_buffer, {.open = ms_cxx_open_bounded}, {"__begin_", "__end_"}},
    [MS_CXX_SPAN] = {
        ms_cxx_complete_span, {.open = ms_cxx_open_counted}, {"__data_|__data"},
        .contents = "__size_|__size"},
    [MS_CXX_STRING] = {
        complete_string, {.open = open_string},
        {"__rep_.__l.__data_|__r_.#0.__value_.__l.__data_",
         "__rep_.__l.__size_|__r_.#0.__value_.__l.__size_"},
        .contents = "__rep_.__s.__data_|__r_.#0.__value_.__s.__data_"},
    [MS_CXX_STRING_VIEW] = {
        ms_cxx_complete_buffer, {.open = ms_cxx_open_counted},
        {"__data_|__data", "__size_|__size"}},
    [MS_CXX_DEQUE] = {
        complete_deque, {.open = open_deque, .next = ms_cxx_next_buffer},
        {"__map_.__begin_", "__size_.#0.__value_|__size_",
         "__map_.__back_cap_|__map_.__cap_|__map_.__end_cap_.#0.__value_|__map_.__end_cap_",
         "__map_.__front_cap_|__map_.__first_", "__map_.__begin_", "__map_.__end_", "__start_"}},
    [MS_CXX_LIST] = {
        complete_nodes,
        {.open = ms_cxx_open_list, .next = ms_cxx_next_node, .is_unlinked = ms_cxx_is_unlinked},
        {"__end_.__next_", "__size_|__size_alloc_.#0.__value_"},
        {.previous = 0, .next = 1}, .contents = "__node_alloc_|__size_alloc_"},
    [MS_CXX_FORWARD_LIST] = {
        complete_nodes, {.open = ms_cxx_open_forward_list, .next = ms_cxx_next_node},
        {"__before_begin_.__next_|__before_begin_.#0.__value_.__next_"},
        .contents = "__before_begin_.__next_|__before_begin_.#0.__value_.__next_"},
    [MS_CXX_TREE] = {
        complete_nodes, {.open = ms_cxx_open_tree, .next = ms_cxx_next_tree_node},
        {"__tree_.__begin_node_", "__tree_.__size_|__tree_.__pair3_.#0.__value_",
         "__tree_.__end_node_.__left_|__tree_.__pair1_.#0.__value_.__left_"},
        {.left = 0, .right = 1, .parent = 2, .root = 0},
        .contents = "__tree_.__node_alloc_|__tree_.__pair1_"},
    [MS_CXX_HASH] = {
        complete_nodes, {.open = ms_cxx_open_hash, .next = ms_cxx_next_node},
        {"__table_.__first_node_.__next_|__table_.__p1_.#0.__value_.__next_",
         "__table_.__size_|__table_.__p2_.#0.__value_",
         "__table_.__bucket_list_.__deleter_.__size_|"
         "__table_.__bucket_list_.__ptr_.#1.__value_.__data_.#0.__value_",
         "__table_.__bucket_list_.__ptr_.#0.__value_|__table_.__bucket_list_.__ptr_"},
        .contents = "__table_.__first_node_|__table_.__p1_.#0.__value_"},
    [MS_CXX_ARRAY] = {ms_cxx_complete_array, .contents = "__elems_"},
    [MS_CXX_BITSET] = {ms_cxx_complete_bitset, .contents = "__first_"},
    [MS_CXX_ATOMIC] = {ms_cxx_complete_atomic, .contents = "__a_.__a_value"},
    [MS_CXX_TUPLE] = {
        ms_cxx_complete_tuple, .contents = "__base_", .holder = "__tuple_leaf<", .held = "__value_"},
    [MS_CXX_OPTIONAL] = {
        ms_cxx_complete_optional, {.contents = ms_cxx_read_optional},
        .contents = "__val_", .tag = "__engaged_"},
    [MS_CXX_VARIANT] = {
        ms_cxx_complete_variant, {.contents = ms_cxx_read_variant},
        .contents = "__impl_.__data|__impl.__data", .tag = "__impl_.__index|__impl.__index",
        .first = "__head", .rest = "__tail", .held = "__value"},
    [MS_CXX_UNIQUE_PTR] = {ms_cxx_complete_pointer, .contents = "__ptr_.#0.__value_|__ptr_"},
    [MS_CXX_SHARED_PTR] = {
        complete_shared_ptr, {.count_address = ms_cxx_find_use_count}, {"__cntrl_"},
        .contents = "__ptr_"},
};
/* clang-format on */

/* Its inner namespace is `__1` as a rule, but Android's is `__ndk1`, and Chromium's `__Cr`. */
static bool recognise(const ms_type *type, ms_platform platform, ms_arena *arena,
                      ms_value_type *out)
{
    const char *name = type->canonical->name;
    if (!ms_starts_with(name, "std::__"))
        return false;
    name += strlen("std::");
    name += strcspn(name, ":<");
    return ms_starts_with(name, "::") &&
           ms_cxx_recognise(layouts, name + 2, type, platform, arena, out);
}

const ms_value_provider ms_libcxx_provider = {recognise};
