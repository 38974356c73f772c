/* Compiles each kind of clause, and checks it against its subject. */
#include "core/value/described/compiled.h"

static ms_error *refuse(const ms_compiler *c, const char *needs)
{
    return ms_fail("'%s' needs %s, and %s is of type '%s'", ms_clause_name(c->rule->clause), needs,
                   c->rule->name, c->self.type->name);
}

static bool is_word(const ms_compiler *c)
{
    const ms_type *type = c->self.type;
    return type->size == c->binding->platform.pointer_size && !c->self.bit_size &&
           (type->kind == MS_TYPE_POINTER || type->kind == MS_TYPE_INT ||
            type->kind == MS_TYPE_UNION);
}

static ms_error *compile_downcast(ms_compiler *c, ms_compiled_rule *out)
{
    const ms_type *type = out->part.type;
    if (!ms_type_is_record(type) || type->size < c->self.type->size)
        return ms_fail("%s can be the start only of a struct that is at least as large, which '%s' "
                       "is not",
                       c->rule->name, type->name);
    return NULL;
}

static ms_error *compile_as(ms_compiler *c, bool is_whole_record, ms_compiled_rule *out)
{
    const ms_type *own = c->self.type, **type = &out->part.type;
    MS_TRY(ms_compile_type(c, c->rule->type, type));
    if (is_whole_record)
        return compile_downcast(c, out);
    /* It is said of each element of an array of pointers, or of one that runs on. */
    if (own->kind == MS_TYPE_ARRAY && (*type)->kind != MS_TYPE_ARRAY && (*type)->size &&
        (own->count <= 1 || own->element->kind == MS_TYPE_POINTER))
        return ms_types_array_of(c->binding->types, *type, own->size / (*type)->size, type);
    if (own->kind == MS_TYPE_POINTER && ms_type_is_record(*type))
        return ms_fail("%s is a pointer, so it needs a pointer type: as %s *", c->rule->name,
                       (*type)->name);
    if (c->self.bit_size || !(*type)->size || (*type)->size > own->size)
        return ms_fail("'%s' (%s) does not fit in %s (%s)", (*type)->name,
                       ms_size((*type)->size).text, c->rule->name,
                       c->self.bit_size ? "a bitfield" : ms_size(own->size).text);
    return NULL;
}

/* No walk would end in a struct that has been made to hold itself. */
static ms_error *check_nesting(const ms_compiler *c, const ms_type *type)
{
    const ms_type *inner = ms_type_innermost(type);
    if (ms_type_is_record(inner) && inner->size >= c->owner->size &&
        strcmp(ms_type_declared(inner)->canonical->name,
               ms_type_declared(c->self.type)->canonical->name) != 0)
        return ms_fail("'%s' is as large as '%s' itself; give the rule to the whole struct, as in "
                       "%s: as %s",
                       inner->name, c->owner->name, c->rule->subject, inner->name);
    return NULL;
}

/* The members from the subject to what `is` names, as in "value.number". Null for other
 * expressions.
 */
static const char *spell_members(ms_arena *arena, const ms_syntax *syntax)
{
    if (syntax->kind == MS_SYNTAX_NAME)
        return syntax->text;
    const char *outer =
        syntax->kind == MS_SYNTAX_MEMBER ? spell_members(arena, syntax->operands[0]) : NULL;
    return outer ? ms_arena_format(arena, "%s.%s", outer, syntax->text) : NULL;
}

static ms_error *compile_is(ms_compiler *c, bool is_whole_record, ms_compiled_rule *out)
{
    const ms_syntax *syntax = c->rule->options[MS_OPTION_MAIN], *first = syntax;
    ms_term term;
    ms_member member;
    if (!ms_type_is_record(c->self.type))
        return refuse(c, "a union or a struct");
    if (syntax->kind == MS_SYNTAX_STRING) {
        out->label = syntax->text;
        return NULL;
    }
    while (first->kind == MS_SYNTAX_MEMBER)
        first = first->operands[0];
    if (first->kind != MS_SYNTAX_NAME)
        return ms_fail("'is' takes a member of %s, or a label in quotes", c->rule->name);
    /* That gives the error, with the nearest of its own members. */
    term = c->self;
    if (!ms_type_find_member(term.type, first->text, &member))
        return ms_term_member(c, &term, first->text);
    c->sees_own_members = true;
    MS_TRY(ms_compile(c, syntax, &term));
    c->sees_own_members = false;
    if (!ms_code_is_offset(term.code, MS_SLOT_OWNER) || term.bit_size)
        return ms_fail("'is' takes a member that lies in %s itself, and is no bitfield",
                       c->rule->name);
    const char *name = spell_members(ms_types_arena(c->binding->types), syntax);
    out->part =
        (ms_part){term.type, term.code->addend - out->offset, .step = {MS_STEP_MEMBER, name}};
    out->label = is_whole_record ? NULL : name;
    return name ? NULL : &ms_no_memory;
}

static ms_error *compile_to(ms_compiler *c, ms_compiled_rule *out)
{
    const ms_type *pointee;
    if (!is_word(c))
        return refuse(c, "a member as large as a pointer");
    MS_TRY(ms_compile_pointer(c, c->rule->options[MS_OPTION_MAIN], &out->options[MS_OPTION_MAIN],
                              &pointee));
    return ms_types_pointer_to(c->binding->types, pointee, c->binding->platform, &out->part.type);
}

static ms_error *compile_datum(ms_compiler *c, ms_rule_option option, const ms_rule *rule,
                               ms_compiled_rule *out)
{
    ms_term term;
    if (!rule->options[option])
        return NULL;
    MS_TRY(ms_compile(c, rule->options[option], &term));
    MS_TRY(ms_term_to_datum(c, &term));
    out->options[option] = term.code;
    return NULL;
}

static ms_error *compile_numbers(ms_compiler *c, ms_rule_option first, ms_rule_option last,
                                 const ms_rule *rule, ms_compiled_rule *out)
{
    for (ms_rule_option i = first; i <= last; i++)
        MS_TRY(ms_compile_number(c, rule->options[i], &out->options[i]));
    return NULL;
}

/* Compiles where the nodes start, and lets the later options use `it`. */
static ms_error *compile_nodes(ms_compiler *c, const ms_rule *rule, ms_compiled_rule *out)
{
    bool is_pool = rule->clause == MS_CLAUSE_POOL || rule->clause == MS_CLAUSE_FREE;
    c->it = NULL;
    c->has_index = false;
    MS_TRY(ms_compile_pointer(c, rule->options[MS_OPTION_MAIN], &out->options[MS_OPTION_MAIN],
                              &out->node));
    MS_TRY(compile_numbers(c, MS_OPTION_COUNT, MS_OPTION_UNUSED, rule, out));
    bool has_count = rule->options[MS_OPTION_COUNT];
    out->has_buckets = has_count && !is_pool && out->node->kind == MS_TYPE_POINTER;
    if (out->has_buckets)
        MS_TRY(ms_term_pointee(c, &(ms_term){.type = out->node}, &out->node));
    if (!out->node->size && !rule->options[MS_OPTION_SLOT] && rule->clause != MS_CLAUSE_FREE)
        return ms_fail("'%s' starts at a pointer to '%s', whose size is not known; %s",
                       ms_clause_name(rule->clause), out->node->name,
                       is_pool ? "give it with 'slot'" : "cast it");
    MS_TRY(ms_types_pointer_to(c->binding->types, out->node, c->binding->platform, &c->it));
    c->has_index = (has_count && !out->has_buckets && !rule->options[MS_OPTION_NEXT]) ||
                   rule->clause == MS_CLAUSE_POOL;
    return compile_numbers(c, MS_OPTION_NEXT, MS_OPTION_WHERE, rule, out);
}

/* A value that lies in its node is an element like any other. */
static ms_error *compile_entries(ms_compiler *c, const ms_rule *rule, ms_compiled_rule *out)
{
    MS_TRY(compile_nodes(c, rule, out));
    MS_TRY(compile_datum(c, MS_OPTION_KEY, rule, out));
    MS_TRY(compile_datum(c, MS_OPTION_VALUE, rule, out));
    const ms_code *value = out->options[MS_OPTION_VALUE];
    if (!value) {
        out->element = out->node;
    } else if (value->kind == MS_CODE_PART && ms_code_is_offset(value->operands[0], MS_SLOT_IT) &&
               value->type->size && value->type->size <= out->node->size &&
               value->operands[0]->addend <= out->node->size - value->type->size) {
        out->element = value->type;
        out->element_offset = value->operands[0]->addend;
    }
    if (!rule->also)
        return NULL;
    ms_compiled_rule *more = ms_arena_alloc(ms_types_arena(c->binding->types), sizeof *more);
    if (!(out->also = more))
        return &ms_no_memory;
    MS_TRY(ms_error_wrap(compile_entries(c, rule->also, more), "in its 'also' on line %u",
                         rule->also->line));
    if (!more->element != !out->element ||
        (out->element && strcmp(more->element->name, out->element->name) != 0))
        return ms_fail("the values in its 'also' on line %u are of another type", rule->also->line);
    return NULL;
}

static ms_error *compile_amounts(ms_compiler *c, ms_compiled_rule *out)
{
    MS_TRY(compile_numbers(c, MS_OPTION_MAIN, MS_OPTION_MAIN, c->rule, out));
    return compile_numbers(c, MS_OPTION_ROOM, MS_OPTION_HEADER, c->rule, out);
}

static ms_error *compile_text(ms_compiler *c, ms_compiled_rule *out)
{
    if (c->self.type->kind == MS_TYPE_ARRAY && c->rule->options[MS_OPTION_MAIN])
        out->clause = MS_CLAUSE_COUNT;
    else if (!is_word(c))
        return refuse(c, "a pointer, or an array and its length");
    return compile_amounts(c, out);
}

static ms_error *compile_clause(ms_compiler *c, bool is_whole_record, ms_compiled_rule *out)
{
    switch (c->rule->clause) {
    case MS_CLAUSE_AS:
        MS_TRY(compile_as(c, is_whole_record, out));
        return is_whole_record ? NULL : check_nesting(c, out->part.type);
    case MS_CLAUSE_IS:
        return compile_is(c, is_whole_record, out);
    case MS_CLAUSE_TO:
        return is_whole_record ? refuse(c, "a member") : compile_to(c, out);
    case MS_CLAUSE_TEXT:
        return is_whole_record ? refuse(c, "a member") : compile_text(c, out);
    case MS_CLAUSE_COUNT:
        if (is_whole_record || (!is_word(c) && c->self.type->kind != MS_TYPE_ARRAY))
            return refuse(c, "a pointer or an array");
        return compile_amounts(c, out);
    case MS_CLAUSE_LIST:
    case MS_CLAUSE_MAP:
        return c->self.bit_size ? refuse(c, "more than a bitfield")
                                : compile_entries(c, c->rule, out);
    case MS_CLAUSE_SHOWS:
        return compile_datum(c, MS_OPTION_MAIN, c->rule, out);
    case MS_CLAUSE_NOISE:
        return compile_numbers(c, MS_OPTION_FROM, MS_OPTION_FROM, c->rule, out);
    case MS_CLAUSE_POOL:
    case MS_CLAUSE_FREE:
        if (c->rule->members.count)
            return ms_fail("'%s' is a rule about a whole struct or a variable, as in %s: %s ...",
                           ms_clause_name(c->rule->clause), c->rule->subject,
                           ms_clause_name(c->rule->clause));
        return compile_nodes(c, c->rule, out);
    default:
        return NULL;
    }
}

ms_error *ms_rule_compile(ms_compiler *c, bool is_whole_record, ms_compiled_rule **out)
{
    const ms_rule *rule = c->rule;
    ms_arena *arena = ms_types_arena(c->binding->types);
    ms_compiled_rule compiled = {rule, rule->clause, c->self.code->addend};
    compiled.place = ms_arena_format(arena, "%s:%u", rule->description->source.name, rule->line);
    if (!compiled.place || !(*out = ms_arena_copy(arena, &compiled, sizeof compiled)))
        return &ms_no_memory;
    MS_TRY(compile_clause(c, is_whole_record, *out));
    c->it = NULL;
    c->has_index = false;
    return compile_numbers(c, MS_OPTION_IF, MS_OPTION_IF, rule, *out);
}
