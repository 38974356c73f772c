#include "core/diff/elements.h"

#include "core/diff/pair/pair.h"
#include "core/types/bits.h"
#include "core/types/scalar.h"
#include "core/value/described/rules.h"
#include "core/value/keys.h"
#include "core/value/text.h"

enum {
    NESTING_LIMIT = 16, /* of containers within the elements of others */
};

typedef struct {
    ms_diff *diff;
    ms_memory_space old, new;
    ms_element_taker *take;
    void *context;
    ms_path path;
    ms_text key;
    unsigned depth; /* how many containers it is within */
} comparison;

static ms_element_taker give_nested;

static comparison begin(ms_diff *diff, ms_element_taker *take, void *context)
{
    return (comparison){diff,
                        ms_memory_as_space(&diff->old->host),
                        ms_memory_as_space(&diff->new->host),
                        take,
                        context,
                        .depth = take == give_nested ? ((comparison *)context)->depth + 1 : 0};
}

static void end(comparison *self)
{
    ms_path_free(&self->path);
    ms_text_free(&self->key);
}

static ms_error *give(comparison *self, ms_element_change change)
{
    if (self->path.failed || self->key.failed)
        return &ms_no_memory;
    MS_TRY(ms_work_poll(self->diff->work));
    change.path = &self->path;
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

/* In these, a part is the new value, and `shift` what leads from its address to the old one's. */
static ms_error *compare(comparison *self, const ms_part *part, uint64_t shift);

static bool has_same_bits(comparison *self, const ms_part *part, uint64_t shift)
{
    uint8_t old[MS_SCALAR_LIMIT], new[MS_SCALAR_LIMIT];
    uint64_t size = ms_range_size(ms_part_range(part));
    ms_platform platform = self->new.space.platform;
    return !ms_memory_read(self->old.memory, part->address + shift, old, size) ||
           !ms_memory_read(self->new.memory, part->address, new, size) ||
           ms_decode_bits(platform, old, part->bit_offset, part->bit_size) ==
               ms_decode_bits(platform, new, part->bit_offset, part->bit_size);
}

static bool is_same(comparison *self, const ms_part *part, uint64_t shift)
{
    uint64_t size = ms_range_size(ms_part_range(part));
    return part->bit_size ? has_same_bits(self, part, shift)
                          : common_length(self, part->address + shift, part->address, size) == size;
}

static ms_error *give_modified(comparison *self, const ms_part *part, uint64_t shift)
{
    return give(self, (ms_element_change){MS_MODIFIED, NULL, part->type, part->address + shift,
                                          part->address, false, part->bit_offset, part->bit_size});
}

static ms_error *compare_child(comparison *self, const ms_part *child, uint64_t shift)
{
    size_t depth = self->path.steps.count;
    ms_path_push(&self->path, child->step);
    MS_TRY(compare(self, child, shift));
    ms_path_truncate(&self->path, depth);
    return NULL;
}

static ms_error *compare_elements(comparison *self, const ms_part *array, uint64_t shift)
{
    uint64_t size = array->type->element->size, count = ms_part_count(array);
    for (uint64_t i = 0; i < count && size; i++) {
        uint64_t new = array->address + i *size;
        if (!array->type->gap)
            i += common_length(self, new + shift, new, (count - i) * size) / size;
        if (i == count)
            break;
        MS_TRY(ms_work_poll(self->diff->work));
        ms_part element = ms_part_child(array, i);
        MS_TRY(compare_child(self, &element, shift));
    }
    return NULL;
}

/* Those with these indexes, of which the first starts a byte. */
static ms_error *compare_bits(comparison *self, const ms_part *bits, ms_range indexes,
                              uint64_t shift)
{
    for (uint64_t i = indexes.start; i < indexes.end; i++) {
        uint64_t new = bits->address + i / 8;
        if (i % 8 == 0)
            i += 8 * common_length(self, new + shift, new, (indexes.end - i - 1) / 8);
        ms_part bit = ms_part_child(bits, i);
        MS_TRY(compare_child(self, &bit, shift));
    }
    return NULL;
}

static ms_error *compare_members(comparison *self, const ms_part *record, uint64_t shift)
{
    for (uint64_t i = 0; i < ms_part_count(record); i++) {
        ms_part member = ms_part_child(record, i);
        ms_value_name_base(&member, self->new.space.platform);
        MS_TRY(compare_child(self, &member, shift));
    }
    return NULL;
}

/* A container that moves keeps what it holds, though it may point into itself. */
static bool is_same_container(comparison *self, const ms_value_type *container, uint64_t old,
                              uint64_t new)
{
    ms_cursor before, after;
    if (!ms_cursor_open(&before, container, &self->old.space, old) ||
        !ms_cursor_open(&after, container, &self->new.space, new) || before.size != after.size)
        return false;
    uint64_t size = after.size * ms_value_character_size(container);
    return container->kind != MS_VALUE_TEXT ||
           common_length(self, before.first, after.first, size) == size;
}

/* Gives a change within an inner container as one of the outer's. */
static ms_error *give_nested(void *context, const ms_element_change *inner)
{
    comparison *self = context;
    size_t depth = self->path.steps.count;
    ms_element_change change = *inner;
    change.is_key = false;
    change.key = NULL;
    ms_path_append(&self->path, inner->path);
    ms_error *error = give(self, change);
    ms_path_truncate(&self->path, depth);
    return error;
}

static ms_error *compare_replaced(comparison *self, const ms_value_type *container,
                                  const ms_part *part, uint64_t shift);

static ms_error *compare(comparison *self, const ms_part *part, uint64_t shift)
{
    const ms_type *type = part->type;
    const ms_value_type *value = ms_value_type_of(type, self->new.space.platform);
    ms_contents old, new;
    for (unsigned i = 0; value && i < value->state_count; i++) {
        ms_part state = value->states[i];
        state.address += part->address;
        MS_TRY(compare_child(self, &state, shift));
    }
    if ((ms_value_is(value, MS_VALUE_WRAPPER) || ms_value_is(value, MS_VALUE_VARIANT)) &&
        part->step.kind != MS_STEP_INLINE &&
        ms_value_contents(value, &self->old.space, part->address + shift, &old) &&
        ms_value_contents(value, &self->new.space, part->address, &new) && old.tag == new.tag)
        return new.part.type ? compare_child(self, &new.part, shift) : NULL;
    if (value && value->is_described &&
        (type->kind != MS_TYPE_STRUCT || ms_value_is_container(value)))
        return is_same(self, part, shift) ? NULL : give_modified(self, part, shift);
    if ((!value || value->kind == MS_VALUE_WRAPPER) && type->kind == MS_TYPE_STRUCT)
        return compare_members(self, part, shift);
    if (type->kind == MS_TYPE_ARRAY && !ms_type_is_text(type))
        return compare_elements(self, part, shift);
    if (type->bit)
        return compare_bits(self, part, (ms_range){0, type->count}, shift);
    bool is_equal = ms_value_is_container(value)
                        ? is_same_container(self, value, part->address + shift, part->address)
                        : is_same(self, part, shift);
    if (is_equal && ms_value_is_container(value))
        return compare_replaced(self, value, part, shift);
    return is_equal ? NULL : give_modified(self, part, shift);
}

static ms_error *stop_at_once(void *context, const ms_element_change *change)
{
    (void)context;
    (void)change;
    return &ms_stop;
}

static bool are_equal(const comparison *outer, const ms_type *type, uint64_t old_address,
                      uint64_t new_address)
{
    MS_AUTO(end) comparison self = begin(outer->diff, stop_at_once, NULL);
    self.depth = outer->depth;
    ms_error *error = compare(&self, &(ms_part){type, new_address}, old_address - new_address);
    bool is_equal = !error;
    ms_error_free(error);
    return is_equal;
}

bool ms_values_are_equal(ms_diff *diff, const ms_type *type, uint64_t old_address,
                         uint64_t new_address)
{
    return are_equal(&(comparison){diff}, type, old_address, new_address);
}

static void open_shaped(ms_container_change *change, comparison *sides)
{
    const ms_part *old = &change->old_array.part, *new = &change->new_array.part;
    ms_value_held_array(change->value, &sides->new.space, change->address, &change->new_array);
    if (change->had_value)
        ms_value_held_array(change->value, &sides->old.space, change->old_address,
                            &change->old_array);
    change->is_reallocated = old->type && new->type && !change->new_array.is_view &&
                             !ms_diff_is_paired(change->diff) && old->address != new->address;
}

bool ms_container_change_open(ms_container_change *out, ms_diff *diff, const ms_type *type,
                              uint64_t address, bool is_fresh)
{
    return ms_container_change_open_at(
        out, diff, type, is_fresh ? 0 : ms_old_address(diff->spaces.items, address), address);
}

bool ms_container_change_open_at(ms_container_change *out, ms_diff *diff, const ms_type *type,
                                 uint64_t old_address, uint64_t address)
{
    comparison sides = begin(diff, NULL, NULL);
    ms_cursor old, new;
    *out = (ms_container_change){ms_value_type_of(type, diff->new->host.platform), .diff = diff,
                                 .old_address = old_address, .address = address};
    if (!ms_cursor_open(&new, out->value, &sides.new.space, address))
        return false;
    out->new_size = new.size;
    out->had_value =
        old_address && ms_cursor_open(&old, out->value, &sides.old.space, out->old_address);
    if (out->had_value) {
        out->old_size = old.size;
        out->is_reallocated = ms_value_is_vector(out->value) && !ms_diff_is_paired(diff) &&
                              !out->value->is_borrowed && old.storage.start &&
                              (new.storage.start != 0) && old.storage.start != new.storage.start;
    }
    if (ms_value_is_shaped(out->value))
        open_shaped(out, &sides);
    return true;
}

static ms_error *give_element(comparison *self, ms_change_kind kind, const ms_cursor *cursor,
                              const ms_piece *piece, uint64_t index)
{
    const ms_value_type *container = cursor->value;
    uint64_t address = piece->address + (index - piece->index) * container->element->size;
    if (!MS_FIND(&(kind == MS_ADDED ? self->new : self->old).memory->extents, address))
        return &ms_stop;
    ms_path_truncate(&self->path, 0);
    ms_path_push(&self->path, ms_cursor_subscript(cursor, piece, index, &self->key));
    ms_element_change change = {kind,    NULL,    container->element,
                                address, address, container->kind == MS_VALUE_SET};
    ms_datum value, key;
    if (container->is_described && piece->start == address)
        change.type = ms_described_downcast(change.type, cursor->space, address);
    if (container->has_computed_values) {
        if (!ms_cursor_value(cursor, piece, &value))
            value = (ms_datum){MS_DATUM_LABEL, .label = "?"};
        change.old = change.new = &value;
    }
    if ((container->is_described || container->storage == MS_STORAGE_SLOTS) &&
        ms_path_last(&self->path).kind == MS_STEP_POSITION && ms_cursor_key(cursor, piece, &key))
        change.key = &key;
    return give(self, change);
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
    uint64_t size = cursor.value->element->size;
    for (ms_piece piece; !ms_work_poll(work) && ms_cursor_next(&cursor, &piece);)
        if (address - piece.address < piece.count * size)
            return piece.index + (address - piece.address) / size;
    return cursor.size;
}

/* Compares the `count` elements from an index on each side, unless they share it and an address. */
static ms_error *compare_moved(comparison *self, ms_cursor old, uint64_t old_index, ms_cursor new,
                               uint64_t index, uint64_t count)
{
    const ms_type *type = new.value->element;
    ms_piece before = {0}, after = {0};
    for (uint64_t end = index + count; index < end;) {
        if ((old_index >= before.index + before.count && !ms_cursor_next(&old, &before)) ||
            (index >= after.index + after.count && !ms_cursor_next(&new, &after)))
            return NULL;
        if (old_index >= before.index + before.count || index >= after.index + after.count)
            continue;
        uint64_t from = before.address + (old_index - before.index) * type->size;
        uint64_t to = after.address + (index - after.index) * type->size;
        uint64_t run = ms_min(end - index, ms_min(before.index + before.count - old_index,
                                                  after.index + after.count - index));
        uint64_t same = from == to && index == old_index
                            ? run
                            : common_length(self, from, to, run * type->size) / type->size;
        MS_TRY(ms_work_poll(self->diff->work));
        if (!same)
            MS_TRY(compare_child(self, &(ms_part){type, to, .step = {MS_STEP_INDEX, NULL, index}},
                                 from - to));
        index += ms_max(same, 1);
        old_index += ms_max(same, 1);
    }
    return NULL;
}

/* Each side's first place may be in use on the other, if the ring is nearly full. */
static void find_ring_ends(comparison *self, const ms_cursor *old, const ms_cursor *new,
                           uint64_t *pushed, uint64_t *popped)
{
    if (old->storage.start != new->storage.start || old->first == new->first)
        return;
    *pushed = index_of(*new, old->first, self->diff->work);
    *popped = index_of(*old, new->first, self->diff->work);
    if (*pushed < new->size && (*popped == old->size || *pushed < *popped))
        *popped = 0;
    else
        *pushed = 0;
}

/* A deque's elements stay where they are while its ends move. */
static ms_error *walk_sequence(comparison *self, const ms_cursor *old, const ms_cursor *new)
{
    uint64_t pushed = 0, popped = 0;
    /* Across processes, the elements that both have are paired, and so are ordinary changes. */
    bool is_paired = ms_diff_is_paired(self->diff);
    if (is_paired) {
        /* They go by their indexes. */
    } else if (new->value->is_ring) {
        find_ring_ends(self, old, new, &pushed, &popped);
    } else if (new->value->storage == MS_STORAGE_SEGMENTED) {
        pushed = index_of(*new, old->first, self->diff->work);
        popped = pushed < new->size ? 0 : index_of(*old, new->first, self->diff->work);
        pushed = popped < old->size && pushed == new->size ? 0 : pushed;
    }
    uint64_t kept = ms_min(old->size - popped, new->size - pushed);
    ms_type buffer = {.kind = MS_TYPE_ARRAY, .element = new->value->element, .count = kept};
    if (ms_value_is_vector(new->value) && old->first != new->first && !is_paired)
        MS_TRY(compare_elements(self, &(ms_part){&buffer, new->first}, old->first - new->first));
    if (new->value->is_ring && !is_paired)
        MS_TRY(compare_moved(self, *old, popped, *new, pushed, kept));
    MS_TRY(give_others(self, MS_ADDED, *new, (ms_range){pushed, pushed + kept}));
    return give_others(self, MS_REMOVED, *old, (ms_range){popped, popped + kept});
}

static ms_error *give_bits(comparison *self, ms_change_kind kind, const ms_cursor *cursor,
                           uint64_t from)
{
    ms_part bits;
    MS_TRY(ms_cursor_bits(cursor, &bits));
    for (uint64_t i = from; i < cursor->size; i++) {
        ms_part bit = ms_part_child(&bits, i);
        if (!MS_FIND(&(kind == MS_ADDED ? self->new : self->old).memory->extents, bit.address))
            return &ms_stop;
        ms_path_truncate(&self->path, 0);
        ms_path_push(&self->path, bit.step);
        MS_TRY(give(self, (ms_element_change){kind, NULL, bit.type, bit.address, bit.address, false,
                                              bit.bit_offset, bit.bit_size}));
    }
    return NULL;
}

/* Bits that stayed where they were are ordinary changes, but for those in the last byte. */
static ms_error *walk_bits(comparison *self, const ms_cursor *old, const ms_cursor *new)
{
    uint64_t kept = ms_min(old->size, new->size);
    ms_range compared = {old->first == new->first ? ms_align_down(kept, 8) : 0, kept};
    if (ms_diff_is_paired(self->diff))
        compared.start = ms_min(8 * ms_bytes_with_old_bits(old->size, new->size), kept);
    ms_part bits;
    MS_TRY(ms_cursor_bits(new, &bits));
    MS_TRY(compare_bits(self, &bits, compared, old->first - new->first));
    MS_TRY(give_bits(self, MS_ADDED, new, kept));
    return give_bits(self, MS_REMOVED, old, kept);
}

typedef struct {
    ms_range range; /* its first byte */
    uint64_t index : 63, is_kept : 1;
} old_node;

/* A node is the same element while it keeps its address and its key. */
static bool keeps_key(comparison *self, const ms_value_type *container, const ms_piece *piece)
{
    uint64_t key = container->key ? piece->start + container->key_offset : piece->address;
    return container->kind == MS_VALUE_SEQUENCE ||
           are_equal(self, container->key ? container->key : container->element, key, key);
}

static ms_error *stop_at_number(void *context, const ms_element_change *change)
{
    (void)context;
    return change->type->kind == MS_TYPE_POINTER ? NULL : &ms_stop;
}

/* A described node at another place in its list may be a new one, in a block that was reused. */
static bool keeps_value(comparison *self, const ms_value_type *container, const ms_piece *piece)
{
    ms_part before = {container->element, piece->address}, after = before;
    ms_datum was, is;
    if (piece->start == piece->address) {
        before.type = ms_described_downcast(before.type, &self->old.space, piece->address);
        after.type = ms_described_downcast(after.type, &self->new.space, piece->address);
    }
    if (before.type != after.type)
        return false;
    if (ms_described_show(&before, &self->old.space, &was) &&
        ms_described_show(&after, &self->new.space, &is))
        return ms_data_are_equal(&was, &self->old.space, &is, &self->new.space);
    MS_AUTO(end)
    comparison inner =
        begin(self->diff, ms_type_is_record(after.type) ? stop_at_number : stop_at_once, NULL);
    ms_error *error = compare(&inner, &after, 0);
    bool is_equal = !error;
    ms_error_free(error);
    return is_equal;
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
        if (!node || !keeps_key(self, new.value, &piece) ||
            (new.value->is_described && node->index != piece.index &&
             !keeps_value(self, new.value, &piece))) {
            MS_TRY(give_element(self, MS_ADDED, &new, &piece, piece.index));
            continue;
        }
        node->is_kept = true;
        *is_reordered |= node->index < last && new.value->kind == MS_VALUE_SEQUENCE;
        last = node->index;
    }
    while (ms_cursor_next(&old, &piece)) {
        const old_node *node = MS_FIND(&nodes, piece.start);
        if (node && !node->is_kept)
            MS_TRY(give_element(self, MS_REMOVED, &old, &piece, piece.index));
    }
    return NULL;
}

/* A value that stayed where it was, or was paired, is an ordinary change, unless it is computed. */
static ms_error *compare_entries(comparison *self, const ms_cursor *old, const ms_piece *before,
                                 const ms_cursor *new, const ms_piece *after)
{
    ms_datum was, is;
    bool is_computed = new->value->has_computed_values;
    if (is_computed ? !ms_cursor_value(old, before, &was) || !ms_cursor_value(new, after, &is) ||
                          ms_data_are_equal(&was, old->space, &is, new->space)
                    : before->address == after->address || ms_diff_is_paired(self->diff))
        return NULL;
    ms_path_truncate(&self->path, 0);
    ms_path_push(&self->path, ms_cursor_subscript(new, after, after->index, &self->key));
    if (is_computed)
        return give(self, (ms_element_change){MS_MODIFIED, .type = new->value->element, .old = &was,
                                              .new = &is});
    return compare(self, &(ms_part){new->value->element, after->address},
                   before->address - after->address);
}

/* Gives the entries of one side that the other lacks, and counts those that it has. */
static ms_error *match_entries(comparison *self, ms_change_kind kind, ms_cursor own,
                               const ms_cursor *other, uint64_t *matched)
{
    MS_AUTO(ms_matcher_free) ms_matcher matcher = {*other, *other};
    for (ms_piece piece, partner; ms_cursor_next(&own, &piece);) {
        ms_datum key;
        MS_TRY(ms_work_poll(self->diff->work));
        if (own.value->kind != MS_VALUE_MAP && own.value->storage != MS_STORAGE_SLOTS)
            partner.count = ms_cursor_next(&matcher.cursor, &partner);
        else if (ms_cursor_identity(&own, &piece, &key))
            MS_TRY(ms_matcher_find(&matcher, &key, own.space, self->diff->work, &partner));
        else
            continue;
        *matched += partner.count != 0;
        if (!partner.count)
            MS_TRY(give_element(self, kind, &own, &piece, piece.index));
        else if (kind == MS_ADDED && own.value->kind != MS_VALUE_SET)
            MS_TRY(compare_entries(self, other, &partner, &own, &piece));
    }
    return NULL;
}

/* Slots and a description's entries may move, so they go by their keys, or else by their places. */
static ms_error *walk_entries(comparison *self, const ms_cursor *old, const ms_cursor *new)
{
    uint64_t matched = 0;
    MS_TRY(match_entries(self, MS_ADDED, *new, old, &matched));
    return matched == old->size ? NULL : match_entries(self, MS_REMOVED, *old, new, &matched);
}

/* Gives the parts of the outermost level, from number `from` on. */
static ms_error *give_rest(comparison *self, ms_change_kind kind, const ms_part *array,
                           uint64_t from)
{
    for (uint64_t i = from; i < ms_part_count(array); i++) {
        ms_part part = ms_part_child(array, i);
        if (!MS_FIND(&(kind == MS_ADDED ? self->new : self->old).memory->extents, part.address))
            break;
        ms_path_truncate(&self->path, 0);
        ms_path_push(&self->path, part.step);
        MS_TRY(give(self, (ms_element_change){kind, NULL, part.type, part.address, part.address}));
    }
    return NULL;
}

/* Compares the elements whose subscripts are in both shapes. */
static ms_error *compare_reshaped(comparison *self, const ms_part *old, const ms_part *new,
                                  unsigned levels)
{
    if (!levels)
        return compare(self, new, old->address - new->address);
    size_t depth = self->path.steps.count;
    uint64_t kept = ms_min(old->type->count, new->type->count), size = new->type->element->size;
    for (uint64_t i = 0; i < kept && size; i++) {
        MS_TRY(ms_work_poll(self->diff->work));
        if (levels == 1 && !old->type->gap && !new->type->gap)
            i += common_length(self, old->address + i * size, new->address + i *size,
                               (kept - i) * size) /
                 size;
        if (i == kept)
            break;
        ms_part before = ms_part_child(old, i), after = ms_part_child(new, i);
        ms_path_push(&self->path, after.step);
        MS_TRY(compare_reshaped(self, &before, &after, levels - 1));
        ms_path_truncate(&self->path, depth);
    }
    return NULL;
}

/* Elements come and go only if nothing but the outermost length differs. */
static ms_error *walk_shaped(comparison *self, const ms_part *old, const ms_part *new)
{
    if (!old->type || !new->type || !ms_type_axes(new->type) || ms_type_is_text(new->type))
        return NULL;
    if (!ms_types_common_size(old->type, new->type))
        return ms_types_share_subscripts(old->type, new->type)
                   ? compare_reshaped(self, old, new, new->type->axes->levels)
                   : NULL;
    uint64_t kept = ms_min(old->type->count, new->type->count);
    const ms_type *shorter = kept == new->type->count ? new->type : old->type;
    if (old->address != new->address)
        MS_TRY(
            compare_elements(self, &(ms_part){shorter, new->address}, old->address - new->address));
    MS_TRY(give_rest(self, MS_ADDED, new, kept));
    return give_rest(self, MS_REMOVED, old, kept);
}

ms_error *ms_container_change_walk(ms_container_change *change, ms_element_taker *take,
                                   void *context)
{
    MS_AUTO(end) comparison self = begin(change->diff, take, context);
    ms_cursor old, new;
    if (ms_value_is_shaped(change->value))
        return walk_shaped(&self, &change->old_array.part, &change->new_array.part);
    if (change->value->kind == MS_VALUE_TEXT ||
        !ms_cursor_open(&new, change->value, &self.new.space, change->address))
        return NULL;
    if (!change->had_value ||
        !ms_cursor_open(&old, change->value, &self.old.space, change->old_address))
        return ms_value_is_packed(new.value) ? give_bits(&self, MS_ADDED, &new, 0)
                                             : give_others(&self, MS_ADDED, new, (ms_range){0});
    if (ms_value_is_packed(new.value))
        return walk_bits(&self, &old, &new);
    /* Across processes, a node's address says nothing, and nor does its place in a set. */
    bool has_other_nodes = ms_diff_is_paired(change->diff) &&
                           (new.value->is_described || new.value->storage == MS_STORAGE_NODES);
    if (has_other_nodes && new.value->kind == MS_VALUE_SET)
        return NULL;
    if (new.value->storage == MS_STORAGE_SLOTS || has_other_nodes ||
        (new.value->is_described &&
         (new.value->kind == MS_VALUE_MAP || new.value->has_computed_values)))
        return walk_entries(&self, &old, &new);
    return change->value->storage == MS_STORAGE_NODES
               ? walk_nodes(&self, old, new, &change->is_reordered)
               : walk_sequence(&self, &old, &new);
}

/* Whether both have equal keys and elements, in one order. */
static bool has_same_entries(comparison *self, ms_cursor old, ms_cursor new)
{
    const ms_value_type *container = new.value;
    for (ms_piece before, after; ms_cursor_next(&old, &before) && ms_cursor_next(&new, &after);)
        if (ms_work_poll(self->diff->work) ||
            !are_equal(self, container->element, before.address, after.address) ||
            (container->key &&
             !are_equal(self, container->key, ms_piece_key_address(container, &before),
                        ms_piece_key_address(container, &after))))
            return false;
    return true;
}

/* A copy has other nodes, so here they go by their keys, or else by their places. */
static ms_error *walk_copied(comparison *self, ms_cursor old, ms_cursor new)
{
    const ms_value_type *container = new.value;
    ms_cursor ahead = new;
    ms_piece first;
    ms_datum key;
    if (container->kind == MS_VALUE_SEQUENCE)
        return compare_moved(self, old, 0, new, 0, new.size);
    if (ms_cursor_next(&ahead, &first) && ms_cursor_key(&ahead, &first, &key))
        return walk_entries(self, &old, &new);
    return has_same_entries(self, old, new) ? NULL : walk_nodes(self, old, new, &(bool){0});
}

/* Another container of the same size may have come to this place, with none of its bytes changed.
 */
static ms_error *compare_replaced(comparison *self, const ms_value_type *container,
                                  const ms_part *part, uint64_t shift)
{
    ms_container_change change = {container, true, .diff = self->diff,
                                  .old_address = part->address + shift, .address = part->address};
    ms_cursor old, new;
    if (container->kind == MS_VALUE_TEXT || self->depth == NESTING_LIMIT ||
        !ms_cursor_open(&old, container, &self->old.space, change.old_address) ||
        !ms_cursor_open(&new, container, &self->new.space, change.address))
        return NULL;
    if (container->storage == MS_STORAGE_NODES ||
        (container->storage == MS_STORAGE_SEGMENTED && !container->is_ring)) {
        MS_AUTO(end) comparison inner = begin(self->diff, give_nested, self);
        return ms_diff_is_paired(self->diff) ? NULL : walk_copied(&inner, old, new);
    }
    if (ms_value_is_shaped(container)) {
        open_shaped(&change, self);
        if (change.old_array.part.type != change.new_array.part.type)
            return give_modified(self, part, shift);
    } else if (old.storage.start == new.storage.start && old.first == new.first) {
        return NULL;
    }
    return ms_container_change_walk(&change, give_nested, self);
}

bool ms_container_has_other_size(ms_diff *diff, const ms_type *type, uint64_t address)
{
    ms_container_change change;
    return ms_container_change_open(&change, diff, type, address, false) && change.had_value &&
           change.old_size != change.new_size;
}

ms_error *ms_containers_are_alike(ms_diff *diff, const ms_type *type, uint64_t address, bool *out)
{
    ms_container_change change;
    *out = false;
    if (!ms_container_change_open(&change, diff, type, address, false) || !change.had_value ||
        change.old_size != change.new_size)
        return NULL;
    /* Its elements are paired by their own paths. */
    if (ms_value_is_shaped(change.value)) {
        *out = change.old_array.part.type == change.new_array.part.type;
        return NULL;
    }
    if (change.value->kind == MS_VALUE_TEXT) {
        *out = ms_values_are_equal(diff, type, change.old_address, address);
        return NULL;
    }
    ms_error *error = ms_container_change_walk(&change, stop_at_once, NULL);
    *out = !error;
    return ms_error_except(error, MS_ERROR_STOP);
}
