/* Reads the containers that the libraries build in the same way, but for the order of fields. */
#include "core/types/bits.h"
#include "core/value/cxx/library.h"

enum {
    TREE_HEIGHT_LIMIT = 128,
    BUFFER_BITS = 44, /* A larger size is a leftover address, as in what is not yet constructed. */
};

static uint64_t field_address(const ms_value_type *value, uint64_t address, unsigned field)
{
    return address + ms_cxx_details_of(value)->offsets[field];
}

static const ms_cxx_links *links_of(const ms_cursor *cursor)
{
    return &ms_cxx_details_of(cursor->value)->links;
}

bool ms_cxx_read_fields(ms_cursor *cursor, uint64_t address, uint64_t field[MS_CXX_FIELD_LIMIT])
{
    const ms_cxx_details *details = ms_cxx_details_of(cursor->value);
    memset(field, 0, MS_CXX_FIELD_LIMIT * sizeof *field);
    field[MS_CXX_END] = details->size;
    for (unsigned i = 0; i < details->field_count; i++)
        if (!ms_space_read_pointer(cursor->space, address + details->offsets[i], &field[i]))
            return false;
    cursor->first = cursor->state[MS_CXX_NEXT] = field[MS_CXX_FIRST];
    cursor->size = field[MS_CXX_END];
    return true;
}

bool ms_cxx_set_buffer(ms_cursor *cursor, uint64_t first, uint64_t size, uint64_t room)
{
    uint64_t unit = cursor->value->element->size;
    cursor->first = first;
    cursor->size = size;
    cursor->end = first + size * unit;
    return size <= room && (first || !room) && ms_cursor_set_storage(cursor, first, room, unit) &&
           !(ms_range_size(cursor->storage) >> BUFFER_BITS);
}

bool ms_cxx_set_bits(ms_cursor *cursor, uint64_t first, uint64_t size, uint64_t room)
{
    bool is_sound = (first | room) % cursor->space->platform.pointer_size == 0 &&
                    ms_cxx_set_buffer(cursor, first, ms_bytes_for_bits(size), room);
    cursor->size = size;
    return is_sound;
}

bool ms_cxx_open_bounded(ms_cursor *cursor, uint64_t address)
{
    uint64_t field[MS_CXX_FIELD_LIMIT], unit = cursor->value->element->size;
    if (!ms_cxx_read_fields(cursor, address, field))
        return false;
    bool has_capacity = ms_cxx_details_of(cursor->value)->field_count > MS_CXX_CAPACITY;
    uint64_t first = field[MS_CXX_FIRST], end = field[MS_CXX_END];
    uint64_t limit = has_capacity ? field[MS_CXX_CAPACITY] : end;
    /* A vector without room has no buffer, so the same address thrice is a leftover. */
    if (has_capacity && first && first == limit)
        return false;
    return first <= end && end <= limit && (end - first) % unit == 0 &&
           (limit - first) % unit == 0 &&
           ms_cxx_set_buffer(cursor, first, (end - first) / unit, (limit - first) / unit);
}

bool ms_cxx_open_counted(ms_cursor *cursor, uint64_t address)
{
    uint64_t field[MS_CXX_FIELD_LIMIT];
    return ms_cxx_read_fields(cursor, address, field) &&
           ms_cxx_set_buffer(cursor, cursor->first, cursor->size, cursor->size);
}

bool ms_cxx_next_buffer(ms_cursor *cursor, ms_piece *out)
{
    uint64_t *state = cursor->state;
    uint64_t used = state[MS_CXX_NEXT] - ms_word_in(cursor->space, state[MS_CXX_SLOT], 0);
    uint64_t room = (state[MS_CXX_BUFFER_SIZE] - used) / cursor->value->element->size;
    out->start = out->address = state[MS_CXX_NEXT];
    out->count = ms_min(out->count, room);
    state[MS_CXX_SLOT] += cursor->space->platform.pointer_size;
    state[MS_CXX_NEXT] = ms_word_in(cursor->space, state[MS_CXX_SLOT], 0);
    return out->start && used < state[MS_CXX_BUFFER_SIZE] && room;
}

bool ms_cxx_open_list(ms_cursor *cursor, uint64_t address)
{
    const ms_cxx_links *links = links_of(cursor);
    uint64_t field[MS_CXX_FIELD_LIMIT], word = cursor->space->platform.pointer_size;
    uint64_t head = field_address(cursor->value, address, MS_CXX_FIRST) - links->next * word;
    return ms_cxx_read_fields(cursor, address, field) &&
           ms_word_in(cursor->space, cursor->first, links->previous) == head &&
           !cursor->size == (cursor->first == head);
}

bool ms_cxx_is_unlinked(ms_space *space, uint64_t node)
{
    uint64_t neighbour;
    return ms_space_read_pointer(space, node, &neighbour) &&
           ms_word_in(space, neighbour, 1) != node;
}

/* It keeps no size and no link back, so only a chain that ends shows it to be a list. */
bool ms_cxx_open_forward_list(ms_cursor *cursor, uint64_t address)
{
    uint64_t field[MS_CXX_FIELD_LIMIT], landmark = 0;
    if (!ms_cxx_read_fields(cursor, address, field))
        return false;
    for (uint64_t node = cursor->first; node; cursor->size++)
        if (node % cursor->space->platform.pointer_size ||
            ms_is_cycle(&landmark, cursor->size, node) ||
            !ms_space_read_pointer(cursor->space, node, &node))
            return false;
    return true;
}

bool ms_cxx_open_tree(ms_cursor *cursor, uint64_t address)
{
    const ms_cxx_links *links = links_of(cursor);
    uint64_t field[MS_CXX_FIELD_LIMIT], word = cursor->space->platform.pointer_size;
    uint64_t head = field_address(cursor->value, address, MS_CXX_ROOT) - links->root * word;
    return ms_cxx_read_fields(cursor, address, field) &&
           (cursor->size ? ms_word_in(cursor->space, field[MS_CXX_ROOT], links->parent) == head
                         : cursor->first == head);
}

bool ms_cxx_open_hash(ms_cursor *cursor, uint64_t address)
{
    uint64_t field[MS_CXX_FIELD_LIMIT];
    if (!ms_cxx_read_fields(cursor, address, field))
        return false;
    uint64_t buckets = field[MS_CXX_STORAGE], count = field[MS_CXX_CAPACITY];
    return !((count | cursor->size) >> BUFFER_BITS) && !buckets == !count &&
           (count || !cursor->size) && !cursor->size == !cursor->first &&
           ms_cursor_set_storage(cursor, buckets, count, cursor->space->platform.pointer_size);
}

static bool take_node(ms_cursor *cursor, ms_piece *out)
{
    uint64_t node = cursor->state[MS_CXX_NEXT];
    *out = (ms_piece){node, node + cursor->value->element_offset, out->index, 1};
    return node && !ms_is_cycle(&cursor->state[MS_CXX_LANDMARK], cursor->index, node);
}

bool ms_cxx_next_node(ms_cursor *cursor, ms_piece *out)
{
    uint64_t link = (uint64_t)links_of(cursor)->next * cursor->space->platform.pointer_size;
    return take_node(cursor, out) &&
           ms_space_read_pointer(cursor->space, out->start + link, &cursor->state[MS_CXX_NEXT]);
}

/* `next` is the node's right child. 0 if the tree is too high to be one. */
static uint64_t tree_successor(ms_space *space, const ms_cxx_links *links, uint64_t node,
                               uint64_t next)
{
    for (unsigned height = 0; next && height < TREE_HEIGHT_LIMIT; height++) {
        uint64_t left = ms_word_in(space, next, links->left);
        if (!left)
            return next;
        next = left;
    }
    for (unsigned height = 0; !next && height < TREE_HEIGHT_LIMIT; height++) {
        uint64_t parent = ms_word_in(space, node, links->parent);
        if (ms_word_in(space, parent, links->right) != node)
            return parent;
        node = parent;
    }
    return 0;
}

bool ms_cxx_next_tree_node(ms_cursor *cursor, ms_piece *out)
{
    const ms_cxx_links *links = links_of(cursor);
    uint64_t link = (uint64_t)links->right * cursor->space->platform.pointer_size, right;
    if (!take_node(cursor, out) || !ms_space_read_pointer(cursor->space, out->start + link, &right))
        return false;
    cursor->state[MS_CXX_NEXT] = tree_successor(cursor->space, links, out->start, right);
    return true;
}

bool ms_cxx_read_optional(const ms_value_type *value, ms_space *space, uint64_t address,
                          ms_contents *out)
{
    if (!ms_space_read_unsigned(space, address + ms_cxx_details_of(value)->tag_offset, 1,
                                &out->tag))
        return false;
    if (out->tag)
        out->part = (ms_part){value->element, address + value->element_offset,
                              .step = {MS_STEP_METHOD, value->method}};
    else
        out->label = "nullopt";
    return out->tag <= 1;
}

uint64_t ms_cxx_find_use_count(const ms_value_type *value, ms_space *space, uint64_t address)
{
    uint64_t block = ms_word_in(space, field_address(value, address, MS_CXX_FIRST), 0);
    return block ? block + space->platform.pointer_size : 0;
}
