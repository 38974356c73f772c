/* Answers questions about a value from its type's rules. */
#include "core/value/described/compiled.h"

enum {
    AMOUNT_BITS = 40,
    HOP_LIMIT = 16, /* from one type or value to another */
};

bool ms_rule_amount(const ms_compiled_rule *rule, ms_rule_option option, ms_code_inputs *inputs,
                    uint64_t otherwise, uint64_t *out)
{
    *out = otherwise;
    return !rule->options[option] ||
           (ms_code_number(rule->options[option], inputs, out) && !(*out >> AMOUNT_BITS));
}

static const ms_type_rules *rules_of(const ms_type *type)
{
    static const ms_type_rules none;
    return type->rules ? type->rules : &none;
}

void ms_described_settle(ms_part *part, ms_space *space)
{
    for (ms_contents inner;;) {
        const ms_value_type *value = ms_value_type_of(part->type, space->platform);
        if (!value || !value->is_described || ms_value_is_container(value) ||
            !ms_value_contents(value, space, part->address, &inner) || !inner.part.type ||
            inner.part.step.kind != MS_STEP_NONE)
            return;
        part->type = inner.part.type;
    }
}

ms_rule_outcome ms_described_count_of(const ms_type *type, ms_space *space, uint64_t address,
                                      ms_described_count *out)
{
    ms_code_inputs inputs;
    const ms_compiled_rule *rule = ms_rule_choose(rules_of(type)->counts, space, address, &inputs);
    if (!rule || rule->clause != MS_CLAUSE_COUNT)
        return MS_RULE_SILENT;
    return ms_rule_amount(rule, MS_OPTION_MAIN, &inputs, 0, &out->used) &&
                   ms_rule_amount(rule, MS_OPTION_ROOM, &inputs, out->used, &out->room) &&
                   out->used <= out->room
               ? MS_RULE_HOLDS
               : MS_RULE_FAILS;
}

bool ms_described_has_count(const ms_type *type)
{
    return rules_of(type)->counts;
}

bool ms_described_read_pointer(const ms_type *type, ms_space *space, uint64_t address,
                               uint64_t *out)
{
    const ms_compiled_rule *rule = rules_of(type)->target;
    ms_code_inputs inputs;
    if (!ms_space_read_pointer(space, address, out))
        return false;
    if (!rule || !*out)
        return true;
    ms_rule_begin(rule, space, address, &inputs);
    return ms_code_number(rule->options[MS_OPTION_MAIN], &inputs, out);
}

const ms_type *ms_described_downcast(const ms_type *type, ms_space *space, uint64_t address)
{
    for (unsigned hops = 0; hops < HOP_LIMIT; hops++) {
        ms_code_inputs inputs;
        const ms_compiled_rule *rule = ms_rule_choose(
            rules_of(ms_described(type, space->platform))->downcasts, space, address, &inputs);
        if (!rule || !rule->part.type || rule->part.type == type)
            break;
        type = rule->part.type;
    }
    return type;
}

bool ms_described_is_single(const ms_type *type, ms_platform platform)
{
    const ms_type_rules *rules = rules_of(ms_described(type, platform));
    return rules->downcasts || rules->has_entries;
}

bool ms_described_is_text(const ms_type *type)
{
    const ms_compiled_rule *rule = rules_of(type)->shapes;
    const ms_type *pointee = rule && type->kind == MS_TYPE_POINTER ? ms_type_pointee(type) : NULL;
    while (rule && (rule->clause == MS_CLAUSE_TEXT || rule->clause == MS_CLAUSE_PLAIN))
        rule = rule->next;
    return !rule && pointee && pointee->is_char;
}

bool ms_described_is_never_followed(const ms_type *type)
{
    return rules_of(type)->is_never;
}

bool ms_described_is_followed_last(const ms_type *type)
{
    return rules_of(type)->is_last;
}

bool ms_described_is_retyped(const ms_type *type)
{
    return rules_of(type)->is_retyped;
}

bool ms_described_find_entries(const ms_part *record, ms_space *space, const char *name,
                               ms_part *out)
{
    ms_part whole = {ms_described(record->type, space->platform), record->address};
    for (uint64_t i = 0; whole.type->rules && i < whole.type->member_count; i++) {
        ms_part member = ms_part_child(&whole, i);
        if (!rules_of(member.type)->shapes)
            continue;
        ms_described_settle(&member, space);
        const ms_value_type *value = ms_value_type_of(member.type, space->platform);
        if (value && value->alias && strcmp(value->alias, name ? name : "") == 0) {
            *out = member;
            return true;
        }
    }
    return false;
}

ms_noise ms_described_noise(const ms_type *type, ms_space *space, uint64_t address, uint64_t *from)
{
    ms_code_inputs inputs;
    if (!type->rules || type->rules->is_bookkeeping)
        return type->rules ? MS_NOISE_BOOKKEEPING : MS_NOISE_NONE;
    const ms_compiled_rule *rule = ms_rule_choose(type->rules->noise, space, address, &inputs);
    if (!rule || (rule->options[MS_OPTION_FROM] &&
                  !(from && ms_rule_amount(rule, MS_OPTION_FROM, &inputs, 0, from))))
        return MS_NOISE_NONE;
    return rule->rule->description->source.kind == MS_DESCRIPTION_SHIPPED ? MS_NOISE_FOLDED
                                                                          : MS_NOISE_HIDDEN;
}

const char *ms_described_place(const ms_type *type, ms_space *space, uint64_t address)
{
    const ms_value_type *value = ms_value_type_of(type, space->platform);
    bool is_container = ms_value_is_container(value) && value->is_described;
    if (is_container && value->kind != MS_VALUE_TEXT)
        return ((const ms_compiled_rule *)value->details)->place;
    ms_code_inputs inputs;
    const ms_type_rules *rules = rules_of(type);
    const ms_compiled_rule *first = is_container    ? value->details
                                    : rules->shapes ? rules->shapes
                                    : rules->counts ? rules->counts
                                                    : rules->unmatched;
    const ms_compiled_rule *rule = ms_rule_choose(first, space, address, &inputs);
    return rule && rule->place ? rule->place : first ? first->place : NULL;
}

bool ms_described_has_no_case(const ms_type *type, ms_space *space, uint64_t address)
{
    ms_part part = {type, address};
    ms_code_inputs inputs;
    uint64_t value;
    ms_described_settle(&part, space);
    const ms_type_rules *rules = rules_of(part.type);
    if (rules->unmatched && part.type->kind == MS_TYPE_POINTER) {
        const ms_type *pointee = ms_type_pointee(part.type);
        return (!pointee || !pointee->size) && ms_space_read_pointer(space, address, &value) &&
               value;
    }
    const ms_compiled_rule *rule = ms_rule_choose(rules->shapes, space, address, &inputs);
    return rule && !rule->rule && rules->shapes->clause == MS_CLAUSE_IS;
}
