/* Finds the rules about a type and its members, and makes the copy of it to which they apply. */
#include <fnmatch.h>

#include "core/value/described/compiled.h"

/* A rule on its way down from its struct to the member that it is about. */
typedef struct {
    ms_binding *binding;
    const ms_rule *rule;
    const ms_type *owner;
    uint64_t offset; /* in `owner`, of the value that it has come to */
    unsigned depth;  /* how many of its subject's members lead there */
    ms_compiled_rule
        *compiled; /* set early, if it was written about the struct around its member */
} pending;
typedef MS_ARRAY(pending) pendings;

typedef struct {
    ms_binding *bindings;
    ms_type_maker maker;
    ms_error **misfit;
} applier;

static bool has_arrived(const pending *p)
{
    return p->compiled || p->depth == p->rule->members.count;
}

static ms_error *note_misfit(applier *a, const pending *p, ms_error *error)
{
    if (!error || error == &ms_no_memory)
        return error;
    if (a->misfit && !*a->misfit)
        *a->misfit = ms_rule_blame(p->rule, error);
    else
        ms_error_free(error);
    return NULL;
}

static ms_error *gather(applier *a, const ms_type *type, const char *variable, pendings *out)
{
    for (ms_binding *binding = a->bindings; binding; binding = binding->next)
        for (size_t i = 0; i < binding->description->rules.count; i++)
            if (variable ? ms_binding_is_about_variable(binding, i, variable)
                         : ms_binding_is_about(binding, i, type))
                MS_TRY(
                    MS_APPEND(out, (pending){binding, binding->description->rules.items[i], type}));
    return NULL;
}

static ms_error *begin_compiling(const pending *p, const ms_member *self, ms_compiler *out)
{
    *out = (ms_compiler){p->binding,
                         p->rule,
                         p->owner,
                         {MS_TERM_PLACE, NULL, self->type, self->bit_offset, self->bit_size}};
    return ms_code_keep(out, (ms_code){MS_CODE_SLOT, .slot = MS_SLOT_OWNER, .addend = p->offset},
                        &out->self.code);
}

/* Later rules were written for what this one leaves, so one that does not fit ends its list. */
static ms_error *compile(applier *a, const pending *p, ms_compiler *c, bool is_whole_record,
                         ms_compiled_rule **out)
{
    ms_error *error = ms_rule_compile(c, is_whole_record, out);
    if (error && error != &ms_no_memory)
        **out = (ms_compiled_rule){p->rule, MS_CLAUSE_PLAIN, .place = (*out)->place};
    return note_misfit(a, p, error);
}

static void append(ms_compiled_rule **list, ms_compiled_rule *rule)
{
    while (*list)
        list = &(*list)->next;
    *list = rule;
}

static void file_rule(ms_compiled_rule *rule, bool is_whole_record, ms_type_rules *rules)
{
    ms_clause written = rule->rule->clause;
    bool fits = rule->clause != MS_CLAUSE_PLAIN || written == MS_CLAUSE_PLAIN;
    if (written == MS_CLAUSE_COUNT || rule->clause == MS_CLAUSE_COUNT)
        append(&rules->counts, rule);
    else if (is_whole_record && written == MS_CLAUSE_AS)
        append(&rules->downcasts, rule);
    else if (written <= MS_CLAUSE_PLAIN)
        append(&rules->shapes, rule);
    else if (written == MS_CLAUSE_SHOWS)
        append(&rules->shows, rule);
    else if (written == MS_CLAUSE_POOL || written == MS_CLAUSE_FREE)
        append(&rules->pools, rule);
    else if (fits && written == MS_CLAUSE_NOISE)
        append(&rules->noise, rule);
    else if (fits)
        rules->is_last = true;
}

static ms_error *describe_record(applier *a, const ms_type *type, pendings *rules,
                                 const ms_type **out);

static ms_error *describe_value(applier *a, ms_member *value, const pendings *all, bool is_final,
                                bool is_bookkeeping)
{
    MS_AUTO(ms_array_free) pendings inner = {0};
    ms_type_rules rules = {.is_bookkeeping = is_bookkeeping};
    ms_member declared = *value;
    MS_EACH (p, all)
        if (!has_arrived(p))
            MS_TRY(ms_type_is_record(value->type)
                       ? MS_APPEND(&inner, *p)
                       : note_misfit(a, p,
                                     ms_fail("a subject goes only through structs and unions, and "
                                             "'%s' is neither",
                                             value->type->name)));
    if (inner.count) {
        MS_TRY(gather(a, value->type, NULL, &inner));
        MS_TRY(describe_record(a, value->type, &inner, &value->type));
        declared.type = value->type;
    }
    bool has_rules = is_bookkeeping;
    MS_EACH (p, all) {
        ms_compiled_rule *rule = p->compiled;
        ms_compiler c;
        if (!has_arrived(p))
            continue;
        if (!rule) {
            MS_TRY(begin_compiling(p, &declared, &c));
            MS_TRY(compile(a, p, &c, false, &rule));
        }
        file_rule(rule, false, &rules);
        has_rules = true;
    }
    return has_rules ? ms_type_with_rules(a->maker, value->type, &rules, is_final || inner.count,
                                          &value->type)
                     : NULL;
}

/* Whether it is the member itself that has such a name, or one within an anonymous member. */
static bool has_match(const ms_member *member, const char *pattern)
{
    if (member->name)
        return fnmatch(pattern, member->name, 0) == 0;
    for (uint32_t i = 0; i < member->type->member_count; i++)
        if (has_match(&member->type->members[i], pattern))
            return true;
    return false;
}

/* One record's rules, as they are handed out. */
typedef struct {
    const ms_type *type;
    ms_member *members;
    pendings *for_member;
    ms_type_rules own;
    ms_ranges tagged; /* the offsets of the members that its `is` rules name */
    ms_ranges bookkeeping;
} record_rules;

static void free_record_rules(record_rules *r)
{
    for (uint32_t i = 0; r->for_member && i < r->type->member_count; i++)
        ms_array_free(&r->for_member[i]);
    free(r->for_member);
    ms_array_free(&r->tagged);
    ms_array_free(&r->bookkeeping);
}

static ms_error *hand_to(record_rules *r, const ms_member *member, pending p)
{
    p.offset += member->offset;
    return MS_APPEND(&r->for_member[member - r->type->members], p);
}

/* `offset` is in the record. */
static const ms_member *member_at(const ms_type *record, uint64_t offset)
{
    for (uint32_t i = 0; i < record->member_count; i++)
        if (offset - record->members[i].offset < record->members[i].type->size &&
            !record->members[i].bit_size)
            return &record->members[i];
    return NULL;
}

/* A list or a map that is no member is kept in the first member that its rule names. */
static ms_error *add_entries(applier *a, record_rules *r, pending p, const char *alias)
{
    ms_compiler c;
    MS_TRY(begin_compiling(&p, &(ms_member){.type = r->type}, &c));
    MS_TRY(compile(a, &p, &c, true, &p.compiled));
    const ms_member *member = member_at(r->type, c.first_member - 1 - p.offset);
    if (p.compiled->clause == MS_CLAUSE_PLAIN && (!member || !member->name))
        return NULL;
    if (!member || !member->name)
        return note_misfit(a, &p,
                           ms_fail("'%s' must start from a member of '%s'",
                                   ms_clause_name(p.rule->clause), r->type->name));
    p.compiled->offset = p.offset + member->offset;
    p.compiled->alias = alias;
    r->own.has_entries |= !*alias;
    return hand_to(r, member, p);
}

static ms_error *hand_down(applier *a, record_rules *r, pending p)
{
    const char *pattern = p.rule->members.items[p.depth];
    bool has_any = false;
    for (const ms_member *member = r->type->members;
         member && member < r->type->members + r->type->member_count; member++) {
        pending inner = p;
        inner.depth += member->name != NULL;
        if (has_match(member, pattern)) {
            MS_TRY(hand_to(r, member, inner));
            has_any = true;
        }
    }
    if (has_any)
        return NULL;
    if ((p.rule->clause == MS_CLAUSE_LIST || p.rule->clause == MS_CLAUSE_MAP) &&
        p.depth + 1 == p.rule->members.count && !strchr(pattern, '*'))
        return add_entries(a, r, p, pattern);
    ms_nearest nearest = {pattern};
    ms_offer_members(&nearest, r->type);
    return note_misfit(
        a, &p,
        ms_nearest_suggest(&nearest, ms_fail("'%s' has no member '%s'", r->type->name, pattern)));
}

/* What is in an anonymous union is that union's business. Anything else is the whole struct's. */
static ms_error *add_variant(record_rules *r, pending p, ms_compiled_rule *rule)
{
    const ms_member *member = rule->part.type ? member_at(r->type, rule->part.address) : NULL;
    if (!member || member->name || member->type->kind != MS_TYPE_UNION) {
        if (!rule->part.address)
            rule->part.step.kind = MS_STEP_NONE;
        file_rule(rule, true, &r->own);
        return NULL;
    }
    rule->offset += member->offset;
    rule->part.address -= member->offset;
    p.compiled = rule;
    return hand_to(r, member, p);
}

static ms_error *note_bookkeeping(record_rules *r, const pending *p, const ms_code *code)
{
    if (!code || code->kind != MS_CODE_LOAD || !ms_code_is_offset(code->operands[0], MS_SLOT_OWNER))
        return NULL;
    uint64_t offset = code->operands[0]->addend - p->offset;
    return offset < r->type->size ? ms_ranges_add(&r->bookkeeping, (ms_range){offset, offset + 1})
                                  : NULL;
}

static ms_error *add_own_rule(applier *a, record_rules *r, pending p)
{
    ms_clause clause = p.rule->clause;
    if (clause == MS_CLAUSE_LIST || clause == MS_CLAUSE_MAP)
        return add_entries(a, r, p, "");
    ms_compiler c;
    ms_compiled_rule *rule;
    MS_TRY(begin_compiling(&p, &(ms_member){.type = r->type}, &c));
    c.named = clause == MS_CLAUSE_IS ? &r->tagged : NULL;
    MS_TRY(compile(a, &p, &c, true, &rule));
    if (rule->clause == MS_CLAUSE_IS)
        return add_variant(r, p, rule);
    MS_TRY(note_bookkeeping(
        r, &p, rule->options[clause == MS_CLAUSE_FREE ? MS_OPTION_MAIN : MS_OPTION_UNUSED]));
    file_rule(rule, true, &r->own);
    return NULL;
}

/* A struct that is one value has no rows for its members, so each must be a tag or a value. */
static ms_error *check_variant(applier *a, record_rules *r)
{
    for (const ms_compiled_rule *rule = r->own.shapes; rule; rule = rule->next)
        if (rule->part.type)
            MS_TRY(ms_ranges_add(&r->tagged, ms_part_range(&rule->part)));
    for (const ms_compiled_rule *rule = r->own.shapes; rule; rule = rule->next) {
        for (uint32_t i = 0; rule->clause == MS_CLAUSE_IS && i < r->type->member_count; i++) {
            const ms_member *member = &r->type->members[i];
            ms_range own = {member->offset, member->offset + ms_member_size(member)};
            if (r->type->kind == MS_TYPE_UNION || !member->name || !ms_range_size(own) ||
                ms_ranges_overlap(&r->tagged, own))
                continue;
            r->own.shapes = NULL;
            return note_misfit(
                a, &(pending){.rule = rule->rule},
                ms_fail("that would hide the member '%s'; give 'is' to the union, as "
                        "in %s.u: is ...",
                        member->name, rule->rule->subject));
        }
    }
    return NULL;
}

static ms_error *describe_record(applier *a, const ms_type *type, pendings *rules,
                                 const ms_type **out)
{
    ms_arena *arena = ms_types_arena(a->maker.types);
    size_t count = type->member_count;
    MS_AUTO(free_record_rules)
    record_rules r = {type, ms_arena_alloc(arena, (count + 1) * sizeof *r.members),
                      calloc(count + 1, sizeof *r.for_member)};
    if (!r.members || !r.for_member)
        return &ms_no_memory;
    MS_EACH (p, rules)
        MS_TRY(has_arrived(p) ? add_own_rule(a, &r, *p) : hand_down(a, &r, *p));
    MS_TRY(check_variant(a, &r));
    for (size_t i = 0; i < count; i++) {
        r.members[i] = type->members[i];
        bool is_bookkeeping =
            !ms_type_is_record(r.members[i].type) && MS_FIND(&r.bookkeeping, r.members[i].offset);
        MS_TRY(describe_value(a, &r.members[i], &r.for_member[i], false, is_bookkeeping));
    }
    ms_type described = *type;
    described.members = r.members;
    described.declared = ms_type_declared(type);
    return ms_type_with_rules(a->maker, &described, &r.own, true, out);
}

/* As in `spare: free self`. */
static bool starts_free_list(const ms_rule *rule)
{
    const ms_syntax *first = rule->options[MS_OPTION_MAIN];
    return rule->clause == MS_CLAUSE_FREE && first->kind == MS_SYNTAX_NAME &&
           (strcmp(first->text, "self") == 0 || strcmp(first->text, rule->subject) == 0);
}

ms_error *ms_apply_rules(ms_binding *bindings, const ms_type *type, const char *variable,
                         ms_error **misfit, const ms_type **out)
{
    applier a = {bindings, {bindings->types, bindings->platform}, misfit};
    MS_AUTO(ms_array_free) pendings rules = {0};
    *out = NULL;
    MS_TRY(gather(&a, type, variable, &rules));
    if (!rules.count)
        return NULL;
    if (ms_type_is_record(type)) {
        if (variable)
            MS_TRY(gather(&a, type, NULL, &rules));
        return describe_record(&a, type, &rules, out);
    }
    ms_member whole = {.type = type};
    bool is_bookkeeping = false;
    MS_EACH (p, &rules)
        is_bookkeeping |= starts_free_list(p->rule);
    MS_TRY(describe_value(&a, &whole, &rules, !variable, is_bookkeeping));
    *out = whole.type == type ? NULL : whole.type;
    return NULL;
}
