/* The copies of types that carry rules, and the variants and containers that those make of them. */
#include "core/value/described/compiled.h"

static bool find_contents(const ms_value_type *value, ms_space *space, uint64_t address,
                          ms_contents *out)
{
    ms_code_inputs inputs;
    const ms_compiled_rule *rule = ms_rule_choose(value->details, space, address, &inputs);
    if (!rule || (!rule->part.type && !rule->label))
        return false;
    *out = (ms_contents){rule->part, rule->tag, rule->label};
    out->part.address += address;
    return true;
}

static const ms_value_ops variant_ops = {.contents = find_contents};

/* `value` may be null. Without it, and unless `is_final`, providers are asked about the copy. */
static ms_error *copy_type(ms_type_maker maker, const ms_type *type, const ms_type_rules *rules,
                           const ms_value_type *value, bool is_final, const ms_type **out)
{
    ms_arena *arena = ms_types_arena(maker.types);
    ms_type copy = *type;
    copy.declared = ms_type_declared(type);
    copy.rules = ms_arena_copy(arena, rules, sizeof *rules);
    const ms_value_type *kept = value ? ms_arena_copy(arena, value, sizeof *value) : NULL;
    if (!copy.rules || (value && !kept))
        return &ms_no_memory;
    MS_TRY(ms_types_add(maker.types, &copy, out));
    if (value || is_final)
        ms_type_fix_value_type(*out, kept);
    return NULL;
}

static bool has_mixed_keys(const ms_compiled_rule *map)
{
    const ms_code *first = map->options[MS_OPTION_KEY];
    for (const ms_compiled_rule *part = map; first && part; part = part->also) {
        const ms_code *key = part->options[MS_OPTION_KEY];
        if (!key || key->kind == MS_CODE_CHOICE || key->kind == MS_CODE_BIND ||
            key->kind != first->kind)
            return true;
    }
    return false;
}

static ms_error *make_container(ms_type_maker maker, const ms_type *type, const ms_type_rules *all,
                                ms_compiled_rule *rule)
{
    ms_value_type value = {MS_VALUE_TEXT, MS_STORAGE_CONTIGUOUS, .is_described = true,
                           .ops = &ms_described_text_ops, .details = all->shapes};
    if (rule->clause == MS_CLAUSE_TEXT) {
        MS_TRY(ms_types_builtin(maker.types, "char", maker.platform, &value.element));
    } else {
        value.kind = rule->clause == MS_CLAUSE_MAP ? MS_VALUE_MAP : MS_VALUE_SEQUENCE;
        value.storage = MS_STORAGE_NODES;
        value.element = rule->element ? rule->element : rule->node;
        value.has_unique_keys = rule->clause == MS_CLAUSE_MAP;
        value.has_mixed_keys = has_mixed_keys(rule);
        value.has_computed_values = !rule->element;
        value.alias = rule->alias;
        value.ops = &ms_described_entries_ops;
        value.details = rule;
    }
    return copy_type(maker, type, &(ms_type_rules){0}, &value, true, &rule->part.type);
}

/* What an `is` names may have rules of its own, which were applied after it was compiled. */
static ms_error *find_member_again(const ms_type *record, ms_compiled_rule *rule)
{
    MS_AUTO_FREE char *copy = strdup(rule->part.step.name);
    ms_member member = {.type = record};
    if (!copy)
        return &ms_no_memory;
    for (char *rest = copy; rest;)
        if (!ms_type_find_member(member.type, strsep(&rest, "."), &member))
            return NULL;
    rule->part.type = member.type;
    return NULL;
}

/* Gives the rule the type that its subject has while it holds. */
static ms_error *make_alternative(ms_type_maker maker, const ms_type *type,
                                  const ms_type_rules *all, bool is_final, ms_compiled_rule *rule)
{
    ms_type_rules rules = {.counts = all->counts, .unmatched = rule->rule ? NULL : all->shapes};
    switch (rule->clause) {
    case MS_CLAUSE_TEXT:
    case MS_CLAUSE_LIST:
    case MS_CLAUSE_MAP:
        return make_container(maker, type, all, rule);
    case MS_CLAUSE_IS:
        return rule->part.type ? find_member_again(type, rule) : NULL;
    case MS_CLAUSE_TO:
        rules.target = rule;
        __attribute__((fallthrough));
    case MS_CLAUSE_AS:
        rules.is_retyped = true;
        return copy_type(maker, rule->part.type, &rules, NULL, is_final, &rule->part.type);
    default:
        /* A union that is plain has no contents, and neither has a struct that would be its own. */
        rules.is_never = rule->clause == MS_CLAUSE_NEVER;
        return type->kind == MS_TYPE_UNION || (is_final && type->kind == MS_TYPE_STRUCT)
                   ? NULL
                   : copy_type(maker, type, &rules, NULL, is_final, &rule->part.type);
    }
}

static bool is_same_name(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static bool say_the_same(const ms_compiled_rule *a, const ms_compiled_rule *b)
{
    return a->clause == b->clause && a->clause != MS_CLAUSE_LIST && a->clause != MS_CLAUSE_MAP &&
           a->clause != MS_CLAUSE_TO && a->part.address == b->part.address &&
           is_same_name(a->label, b->label) && is_same_name(a->part.step.name, b->part.step.name) &&
           is_same_name(a->part.type ? a->part.type->name : NULL,
                        b->part.type ? b->part.type->name : NULL);
}

static ms_error *make_alternatives(ms_type_maker maker, const ms_type *type, bool is_final,
                                   const ms_type_rules *rules)
{
    ms_compiled_rule *last = NULL;
    for (ms_compiled_rule *rule = rules->shapes; rule; rule = rule->next) {
        MS_TRY(make_alternative(maker, type, rules, is_final, rule));
        const ms_compiled_rule *first = rules->shapes;
        for (; !say_the_same(first, rule) && first != rule; first = first->next)
            rule->tag++;
        last = rule;
    }
    if (!last || !last->options[MS_OPTION_IF])
        return NULL;
    ms_compiled_rule otherwise = {.clause = MS_CLAUSE_PLAIN, .tag = UINT32_MAX};
    if (!(last->next = ms_arena_copy(ms_types_arena(maker.types), &otherwise, sizeof otherwise)))
        return &ms_no_memory;
    return make_alternative(maker, type, rules, is_final, last->next);
}

ms_error *ms_type_with_rules(ms_type_maker maker, const ms_type *type, const ms_type_rules *rules,
                             bool is_final, const ms_type **out)
{
    const ms_compiled_rule *first = rules->shapes;
    ms_type_rules own = *rules;
    if (first && !first->options[MS_OPTION_IF] &&
        (first->clause == MS_CLAUSE_NEVER || first->clause == MS_CLAUSE_PLAIN)) {
        own.is_never = first->clause == MS_CLAUSE_NEVER;
        own.shapes = NULL;
    }
    if (!own.shapes)
        return copy_type(maker, type, &own, NULL, is_final, out);
    MS_TRY(make_alternatives(maker, type, is_final, &own));
    own.counts = NULL;
    ms_value_type variant = {MS_VALUE_VARIANT, .is_described = true, .ops = &variant_ops,
                             .details = own.shapes};
    return copy_type(maker, type, &own, &variant, true, out);
}
