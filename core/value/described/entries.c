/*
 * Lists and maps. Each part of one has slots: a single one, or an array of nodes or of pointers to
 * them. From each slot, `next` may lead on through a chain of nodes.
 */
#include "core/value/described/compiled.h"

enum {
    LEAST_STEP_LIMIT = 1 << 24, /* nodes, beyond what its counts and its size allow for */
    PREFETCH_FROM = 1 << 14,    /* buckets */
    PREFETCH_DISTANCE = 8,      /* likewise */
    PREFETCHED_WORDS = 4,       /* of a node */
};

/* In the cursor's `state`. */
enum {
    PART,
    BASE,
    SLOT, /* the next */
    SLOTS,
    HEAD,
    NODE, /* the next; 0 between chains */
    LANDMARK,
    CHAIN_LENGTH,
    STEPS_LEFT,
    STATE_SIZE,
};
_Static_assert(STATE_SIZE <= MS_COUNT(((ms_cursor *)0)->state), "a cursor has room for it");

static const ms_compiled_rule *part_of(const ms_value_type *value, uint64_t number)
{
    const ms_compiled_rule *part = value->details;
    while (part && number--)
        part = part->also;
    return part;
}

static uint64_t slot_size(const ms_compiled_rule *part, const ms_space *space)
{
    return part->has_buckets ? space->platform.pointer_size : part->node->size;
}

typedef struct {
    uint64_t base, count;
    ms_range storage;
} slots;

static bool find_slots(const ms_compiled_rule *part, ms_code_inputs *inputs, slots *out)
{
    uint64_t size, header, last;
    *out = (slots){0};
    if (!ms_code_number(part->options[MS_OPTION_MAIN], inputs, &out->base))
        return false;
    if (!out->base)
        return true;
    if (!ms_rule_amount(part, MS_OPTION_COUNT, inputs, 1, &out->count) ||
        __builtin_mul_overflow(part->options[MS_OPTION_COUNT] ? out->count : 0,
                               slot_size(part, inputs->space), &size) ||
        size > UINT64_MAX - out->base ||
        (size && !ms_space_read_unsigned(inputs->space, out->base + size - 1, 1, &last)) ||
        !ms_rule_amount(part, MS_OPTION_ROOM, inputs, size, &size) ||
        !ms_rule_amount(part, MS_OPTION_HEADER, inputs, 0, &header) || header > out->base ||
        size > UINT64_MAX - out->base)
        return false;
    out->storage = (ms_range){out->base - header, out->base + size};
    return true;
}

static bool begin_part(ms_cursor *cursor, const ms_compiled_rule *part, ms_code_inputs *inputs)
{
    slots found;
    bool is_sound = find_slots(part, inputs, &found);
    cursor->state[BASE] = found.base;
    cursor->state[SLOT] = 0;
    cursor->state[SLOTS] = found.count;
    cursor->state[STEPS_LEFT] += found.count;
    return is_sound;
}

static bool open_entries(ms_cursor *cursor, uint64_t address)
{
    const ms_compiled_rule *rule = cursor->value->details;
    ms_code_inputs inputs;
    ms_rule_begin(rule, cursor->space, address, &inputs);
    if (!ms_rule_amount(rule, MS_OPTION_SIZE, &inputs, MS_SIZE_UNKNOWN, &cursor->size) ||
        (cursor->size != MS_SIZE_UNKNOWN && cursor->size > UINT32_MAX))
        return false;
    cursor->state[STEPS_LEFT] =
        LEAST_STEP_LIMIT + (cursor->size == MS_SIZE_UNKNOWN ? 0 : cursor->size);
    return begin_part(cursor, rule, &inputs);
}

static void place_entry(const ms_value_type *value, ms_piece *piece)
{
    const ms_compiled_rule *part = part_of(value, piece->part);
    piece->address = piece->start + part->element_offset;
    piece->end = piece->start + part->node->size;
    piece->count = 1;
}

/* The nodes of a large hash table lie all over the heap, and so does what they point at. */
static void prefetch_chains(ms_cursor *cursor, const ms_compiled_rule *part)
{
    ms_space *space = cursor->space;
    const uint64_t *state = cursor->state;
    uint64_t word = space->platform.pointer_size, step = PREFETCH_DISTANCE * word, node, target;
    uint64_t bucket = state[BASE] + state[SLOT] * word;
    if (!space->ops->prefetch || state[SLOTS] - state[SLOT] <= 2 * (uint64_t)PREFETCH_DISTANCE)
        return;
    if (ms_space_read_pointer(space, bucket + 2 * step, &node) && node)
        space->ops->prefetch(space, node);
    if (!ms_space_read_pointer(space, bucket + step, &node) || !node)
        return;
    for (uint64_t at = 0; at < ms_min(part->node->size, PREFETCHED_WORDS * word); at += word)
        if (ms_space_read_pointer(space, node + at, &target) && target)
            space->ops->prefetch(space, target);
}

static bool begin_chain(ms_cursor *cursor, const ms_compiled_rule *part)
{
    uint64_t *state = cursor->state;
    if (part->has_buckets && state[SLOTS] >= PREFETCH_FROM)
        prefetch_chains(cursor, part);
    state[HEAD] = state[BASE] + state[SLOT]++ * slot_size(part, cursor->space);
    if (part->has_buckets && !ms_space_read_pointer(cursor->space, state[HEAD], &state[HEAD]))
        return false;
    state[NODE] = state[LANDMARK] = state[HEAD];
    state[CHAIN_LENGTH] = 0;
    return true;
}

/* A ring ends where it began. Any other cycle comes to a landmark, which moves ever more seldom. */
static bool leave_node(ms_cursor *cursor, const ms_compiled_rule *part, ms_code_inputs *inputs)
{
    uint64_t *state = cursor->state, next = 0;
    if (part->options[MS_OPTION_NEXT] &&
        !ms_code_number(part->options[MS_OPTION_NEXT], inputs, &next))
        return false;
    state[NODE] = next == state[HEAD] ? 0 : next;
    if (state[NODE] == state[LANDMARK])
        return false;
    uint64_t length = ++state[CHAIN_LENGTH];
    if (!(length & (length - 1)) && next)
        state[LANDMARK] = next;
    return true;
}

typedef enum {
    GO_ON,
    FOUND,
    ENDED,
    BROKEN,
} progress;

static progress visit_node(ms_cursor *cursor, const ms_compiled_rule *part, ms_code_inputs *inputs)
{
    uint64_t *state = cursor->state, is_end = 0, is_wanted = 1, first;
    const ms_code *const *options = part->options;
    inputs->slots[MS_SLOT_IT] = state[NODE];
    inputs->slots[MS_SLOT_INDEX] = state[SLOT] - 1;
    if (!state[STEPS_LEFT]-- ||
        (options[MS_OPTION_UNTIL] && !ms_code_number(options[MS_OPTION_UNTIL], inputs, &is_end)))
        return BROKEN;
    if (is_end) {
        state[NODE] = 0;
        return GO_ON;
    }
    if (part->node->size > UINT64_MAX - state[NODE] ||
        !ms_space_read_unsigned(cursor->space, state[NODE], 1, &first) ||
        (options[MS_OPTION_WHERE] &&
         !ms_code_number(options[MS_OPTION_WHERE], inputs, &is_wanted)) ||
        !leave_node(cursor, part, inputs))
        return BROKEN;
    return is_wanted ? FOUND : GO_ON;
}

static bool next_entry(ms_cursor *cursor, ms_piece *out)
{
    uint64_t *state = cursor->state;
    const ms_compiled_rule *part = part_of(cursor->value, state[PART]);
    ms_code_inputs inputs;
    ms_rule_begin(cursor->value->details, cursor->space, cursor->address, &inputs);
    progress step = part && !cursor->is_broken ? GO_ON : ENDED;
    while (step == GO_ON) {
        if (state[NODE]) {
            step = visit_node(cursor, part, &inputs);
        } else if (state[SLOT] < state[SLOTS]) {
            step = begin_chain(cursor, part) ? GO_ON : BROKEN;
        } else {
            state[PART]++;
            part = part->also;
            step = !part ? ENDED : begin_part(cursor, part, &inputs) ? GO_ON : BROKEN;
        }
    }
    if (step != FOUND) {
        cursor->is_broken |= step == BROKEN;
        return false;
    }
    out->start = inputs.slots[MS_SLOT_IT];
    out->part = (uint8_t)state[PART];
    place_entry(cursor->value, out);
    return true;
}

static bool find_storage(const ms_cursor *cursor, unsigned number, ms_range *out)
{
    const ms_compiled_rule *part = part_of(cursor->value, number);
    ms_code_inputs inputs;
    slots found = {0};
    ms_rule_begin(cursor->value->details, cursor->space, cursor->address, &inputs);
    if (part)
        find_slots(part, &inputs, &found);
    *out = found.storage;
    return part;
}

static bool read_entry(const ms_cursor *cursor, const ms_piece *piece, bool wants_key,
                       ms_datum *out)
{
    const ms_compiled_rule *part = part_of(cursor->value, piece->part);
    const ms_code *code = part->options[wants_key ? MS_OPTION_KEY : MS_OPTION_VALUE];
    ms_code_inputs inputs;
    uint64_t base = piece->start;
    ms_rule_begin(cursor->value->details, cursor->space, cursor->address, &inputs);
    if (part->options[MS_OPTION_COUNT] && !part->has_buckets)
        ms_code_number(part->options[MS_OPTION_MAIN], &inputs, &base);
    inputs.slots[MS_SLOT_IT] = piece->start;
    inputs.slots[MS_SLOT_INDEX] = (piece->start - base) / part->node->size;
    return code && ms_code_datum(code, &inputs, out);
}

const ms_value_ops ms_described_entries_ops = {.open = open_entries,
                                               .next = next_entry,
                                               .place = place_entry,
                                               .storage = find_storage,
                                               .read_entry = read_entry};
