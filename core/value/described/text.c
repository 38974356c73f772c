/*
 * A pointer that a `text` rule makes a string. All such rules give one alternative, so the two
 * sides of a diff may read it by different ones.
 */
#include "core/value/described/compiled.h"

static bool open_text(ms_cursor *cursor, uint64_t address)
{
    ms_space *space = cursor->space;
    ms_code_inputs inputs;
    uint64_t first, room, header, last;
    const ms_compiled_rule *rule = ms_rule_choose(cursor->value->details, space, address, &inputs);
    if (!rule || rule->clause != MS_CLAUSE_TEXT)
        return false;
    bool is_measured = rule->options[MS_OPTION_MAIN];
    if (!ms_space_read_pointer(space, address, &first) || !first ||
        !(is_measured ? ms_rule_amount(rule, MS_OPTION_MAIN, &inputs, 0, &cursor->size)
                      : ms_code_strlen(space, first, &cursor->size)) ||
        !ms_rule_amount(rule, MS_OPTION_ROOM, &inputs, cursor->size + !is_measured, &room) ||
        !ms_rule_amount(rule, MS_OPTION_HEADER, &inputs, 0, &header) || cursor->size > room ||
        header > ms_min(first, UINT16_MAX) || room > UINT64_MAX - first)
        return false;
    cursor->first = first;
    cursor->end = first + cursor->size;
    cursor->storage = (ms_range){first - header, first + room};
    return !cursor->size || ms_space_read_unsigned(space, cursor->end - 1, 1, &last);
}

const ms_value_ops ms_described_text_ops = {.open = open_text};
