#include "core/diff/elements.h"

#include <inttypes.h>

typedef struct {
    ms_diff *diff;
    ms_memory_space old, new;
    ms_element_taker *take;
    void *context;
    ms_text suffix;
} comparison;

static comparison begin(ms_diff *diff, ms_element_taker *take, void *context)
{
    return (comparison){diff, ms_memory_as_space(&diff->old->host),
                        ms_memory_as_space(&diff->new->host), take, context};
}

static void end(comparison *self)
{
    ms_text_free(&self->suffix);
}

static ms_error *give(comparison *self, ms_element_change change)
{
    MS_TRY(ms_text_check(&self->suffix));
    MS_TRY(ms_work_poll(self->diff->work));
    change.suffix = ms_text_string(&self->suffix);
    return self->take(self->context, &change);
}

/* How many leading bytes are equal. Those that cannot be read count as equal. */
static uint64_t common_length(comparison *self, uint64_t old, uint64_t new, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        size_t old_size, new_size;
        const uint8_t *a = ms_memory_peek(self->old.memory, old + done, &old_size);
        const uint8_t *b = ms_memory_peek(self->new.memory, new + done, &new_size);
        if (!a || !b)
            break;
        uint64_t length = ms_min(ms_min(old_size, new_size), size - done);
        if (memcmp(a, b, length) != 0) {
            while (*a++ == *b++)
                done++;
            return done;
        }
        done += length;
    }
    return size;
}

static ms_error *compare(comparison *self, const ms_type *type, uint64_t old, uint64_t new);

static ms_error *compare_elements(comparison *self, const ms_type *element, uint64_t old,
                                  uint64_t new, uint64_t count)
{
    size_t length = self->suffix.length;
    uint64_t size = element->size;
    for (uint64_t i = 0; i < count && size; i++) {
        i += common_length(self, old + i * size, new + i *size, (count - i) * size) / size;
        if (i == count)
            break;
        MS_TRY(ms_work_poll(self->diff->work));
        ms_text_format(&self->suffix, "[%" PRIu64 "]", i);
        MS_TRY(compare(self, element, old + i * size, new + i *size));
        ms_text_truncate(&self->suffix, length);
    }
    return NULL;
}

static ms_error *compare_members(comparison *self, const ms_type *type, uint64_t old, uint64_t new)
{
    size_t length = self->suffix.length;
    bool bits_differ = false;
    for (uint32_t i = 0; i < type->member_count; i++) {
        const ms_member *member = &type->members[i];
        uint64_t size = ms_member_size(member);
        if (member->bit_size) {
            bits_differ |=
                common_length(self, old + member->offset, new + member->offset, size) < size;
            continue;
        }
        ms_path_add_member(&self->suffix, type, member->offset, member, NULL);
        MS_TRY(compare(self, member->type, old + member->offset, new + member->offset));
        ms_text_truncate(&self->suffix, length);
    }
    return bits_differ ? give(self, (ms_element_change){MS_MODIFIED, NULL, type, old, new}) : NULL;
}

/* A container that moves keeps what it holds, though it may point into itself. */
static bool is_same_container(comparison *self, const ms_container *layout, uint64_t old,
                              uint64_t new)
{
    ms_cursor before, after;
    if (!ms_cursor_open(&before, layout, &self->old.space, old) ||
        !ms_cursor_open(&after, layout, &self->new.space, new) || before.size != after.size)
        return false;
    return layout->kind != MS_CONTAINER_STRING ||
           common_length(self, before.storage.start, after.storage.start, after.size) == after.size;
}

static ms_error *compare(comparison *self, const ms_type *type, uint64_t old, uint64_t new)
{
    ms_container layout;
    bool is_container = ms_container_of(type, self->new.space.platform, &layout), is_same;
    if (is_container && layout.kind == MS_CONTAINER_ARRAY)
        return compare(self, layout.element, old + layout.element_offset,
                       new + layout.element_offset);
    if (is_container && ms_container_has_size(&layout))
        is_same = is_same_container(self, &layout, old, new);
    else if (!is_container && type->kind == MS_TYPE_STRUCT)
        return compare_members(self, type, old, new);
    else if (type->kind == MS_TYPE_ARRAY && !ms_type_is_text(type))
        return compare_elements(self, type->element, old, new, type->count);
    else
        is_same = common_length(self, old, new, type->size) == type->size;
    return is_same ? NULL : give(self, (ms_element_change){MS_MODIFIED, NULL, type, old, new});
}

static ms_error *stop_at_once(void *context, const ms_element_change *change)
{
    (void)context;
    (void)change;
    return &ms_stop;
}

bool ms_values_are_equal(ms_diff *diff, const ms_type *type, uint64_t old_address,
                         uint64_t new_address)
{
    MS_AUTO(end) comparison self = begin(diff, stop_at_once, NULL);
    ms_error *error = compare(&self, type, old_address, new_address);
    bool is_equal = !error;
    ms_error_free(error);
    return is_equal;
}

bool ms_container_change_open(ms_container_change *out, ms_diff *diff, const ms_type *type,
                              uint64_t address)
{
    comparison sides = begin(diff, NULL, NULL);
    ms_cursor old, new;
    *out = (ms_container_change){.diff = diff, .address = address};
    if (!ms_container_of(type, diff->new->host.platform, &out->layout) ||
        !ms_cursor_open(&new, &out->layout, &sides.new.space, address))
        return false;
    out->new_size = new.size;
    out->had_value = ms_cursor_open(&old, &out->layout, &sides.old.space, address);
    if (out->had_value) {
        out->old_size = old.size;
        out->is_reallocated = out->layout.kind == MS_CONTAINER_VECTOR && old.storage.start &&
                              (new.storage.start != 0) && old.storage.start != new.storage.start;
    }
    return true;
}

static ms_error *give_element(comparison *self, ms_change_kind kind, const ms_cursor *cursor,
                              const ms_piece *piece, uint64_t index)
{
    const ms_container *layout = cursor->container;
    uint64_t address = piece->address + (index - piece->index) * layout->element->size;
    if (!MS_FIND(&(kind == MS_ADDED ? self->new : self->old).memory->extents, address))
        return &ms_stop;
    ms_text_truncate(&self->suffix, 0);
    ms_spell_subscript(&self->suffix, layout, cursor->space, piece->start, index);
    bool is_key =
        ms_container_has_nodes(layout) && layout->kind != MS_CONTAINER_LIST && !layout->key;
    return give(self, (ms_element_change){kind, NULL, layout->element, address, address, is_key});
}

/* Gives the elements whose indexes are not in `kept`. */
static ms_error *give_others(comparison *self, ms_change_kind kind, ms_cursor cursor, ms_range kept)
{
    for (ms_piece piece; ms_cursor_next(&cursor, &piece);) {
        for (uint64_t i = piece.index; i < piece.index + piece.count; i++) {
            if (ms_range_has(kept, i))
                i = kept.end - 1;
            else
                MS_TRY(give_element(self, kind, &cursor, &piece, i));
        }
        MS_TRY(ms_work_poll(self->diff->work));
    }
    return NULL;
}

/* The index of the element at `address`, or the size. */
static uint64_t index_of(ms_cursor cursor, uint64_t address, ms_work *work)
{
    uint64_t size = cursor.container->element->size;
    for (ms_piece piece; !ms_work_poll(work) && ms_cursor_next(&cursor, &piece);)
        if (address - piece.address < piece.count * size)
            return piece.index + (address - piece.address) / size;
    return cursor.size;
}

/* A deque's elements stay where they are while its ends move. */
static ms_error *walk_sequence(comparison *self, const ms_cursor *old, const ms_cursor *new)
{
    uint64_t pushed = 0, popped = 0;
    if (new->container->kind == MS_CONTAINER_DEQUE) {
        pushed = index_of(*new, old->next, self->diff->work);
        popped = pushed < new->size ? 0 : index_of(*old, new->next, self->diff->work);
        pushed = popped < old->size && pushed == new->size ? 0 : pushed;
    }
    uint64_t kept = ms_min(old->size - popped, new->size - pushed);
    if (new->container->kind == MS_CONTAINER_VECTOR && old->next != new->next)
        MS_TRY(compare_elements(self, new->container->element, old->next, new->next, kept));
    MS_TRY(give_others(self, MS_ADDED, *new, (ms_range){pushed, pushed + kept}));
    return give_others(self, MS_REMOVED, *old, (ms_range){popped, popped + kept});
}

typedef struct {
    ms_range range; /* its first byte */
    uint64_t index : 63, is_kept : 1;
} old_node;

/* A node is the same element while it keeps its address and its key. */
static bool keeps_key(comparison *self, const ms_container *layout, const ms_piece *piece)
{
    uint64_t key = layout->key ? piece->start + layout->key_offset : piece->address;
    return layout->kind == MS_CONTAINER_LIST ||
           ms_values_are_equal(self->diff, layout->key ? layout->key : layout->element, key, key);
}

static ms_error *walk_nodes(comparison *self, ms_cursor old, ms_cursor new, bool *is_reordered)
{
    MS_AUTO(ms_array_free) MS_ARRAY(old_node) nodes = {0};
    ms_piece piece;
    for (ms_cursor cursor = old; ms_cursor_next(&cursor, &piece);) {
        MS_TRY(ms_work_poll(self->diff->work));
        MS_TRY(MS_APPEND(&nodes, (old_node){{piece.start, piece.start + 1}, piece.index}));
    }
    MS_SORT(&nodes, ms_range_compare);
    for (uint64_t last = 0; ms_cursor_next(&new, &piece);) {
        old_node *node = MS_FIND(&nodes, piece.start);
        MS_TRY(ms_work_poll(self->diff->work));
        if (!node || !keeps_key(self, new.container, &piece)) {
            MS_TRY(give_element(self, MS_ADDED, &new, &piece, piece.index));
            continue;
        }
        node->is_kept = true;
        *is_reordered |= node->index < last && new.container->kind == MS_CONTAINER_LIST;
        last = node->index;
    }
    while (ms_cursor_next(&old, &piece)) {
        const old_node *node = MS_FIND(&nodes, piece.start);
        if (node && !node->is_kept)
            MS_TRY(give_element(self, MS_REMOVED, &old, &piece, piece.index));
    }
    return NULL;
}

ms_error *ms_container_change_walk(ms_container_change *change, ms_element_taker *take,
                                   void *context)
{
    MS_AUTO(end) comparison self = begin(change->diff, take, context);
    ms_cursor old, new;
    if (change->layout.kind == MS_CONTAINER_STRING ||
        !ms_cursor_open(&new, &change->layout, &self.new.space, change->address))
        return NULL;
    if (!ms_cursor_open(&old, &change->layout, &self.old.space, change->address))
        return give_others(&self, MS_ADDED, new, (ms_range){0});
    return ms_container_has_nodes(&change->layout)
               ? walk_nodes(&self, old, new, &change->is_reordered)
               : walk_sequence(&self, &old, &new);
}
