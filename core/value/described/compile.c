/* Looks up the names in an expression, and writes out each `let`. */
#include "core/value/described/code.h"

enum {
    DEPTH_LIMIT = 4 * MS_SYNTAX_DEPTH_LIMIT,
    SIZE_LIMIT = 4096, /* operators and operands, which also bounds the time that a rule can take */
};

typedef struct ms_arguments {
    const ms_let *let;
    ms_term terms[MS_PARAMETER_LIMIT];
} arguments;

ms_error *ms_compile_type(ms_compiler *c, const ms_type_syntax *syntax, const ms_type **out)
{
    ms_binding *binding = c->binding;
    const ms_names *parameters = &c->rule->parameters;
    *out = NULL;
    for (unsigned i = 0; i < parameters->count; i++)
        if (strcmp(parameters->items[i], syntax->name) == 0)
            *out = ms_type_argument(c->owner, i);
    if (!*out)
        MS_TRY(ms_binding_find_type(binding, c->owner, syntax->name, out));
    const ms_type *given[MS_PARAMETER_LIMIT];
    for (unsigned i = 0; i < syntax->argument_count; i++)
        MS_TRY(ms_compile_type(c, syntax->arguments[i], &given[i]));
    if (syntax->argument_count)
        MS_TRY(ms_binding_instantiate(binding, given, syntax->argument_count, out));
    for (unsigned i = 0; i < syntax->stars; i++)
        MS_TRY(ms_types_pointer_to(binding->types, *out, binding->platform, out));
    return syntax->count ? ms_types_array_of(binding->types, *out, syntax->count, out) : NULL;
}

static ms_error *take_slot(ms_compiler *c, unsigned slot, const ms_type *type, ms_term *out)
{
    *out = (ms_term){.type = type};
    return ms_code_keep(c, (ms_code){MS_CODE_SLOT, .slot = slot}, &out->code);
}

static ms_error *compile_number(ms_compiler *c, const ms_syntax *number, ms_term *out)
{
    bool is_unsigned = strpbrk(number->text, "uU") || number->number > INT64_MAX;
    bool is_long = strpbrk(number->text, "lL") ||
                   number->number > (is_unsigned ? UINT32_MAX : (uint64_t)INT32_MAX);
    return ms_term_constant(c,
                            is_long       ? (is_unsigned ? "unsigned long long" : "long long")
                            : is_unsigned ? "unsigned"
                                          : "int",
                            number->number, out);
}

/* A `let` can use only those above it, so none can use itself. */
static const ms_let *find_let(const ms_compiler *c, const char *name)
{
    MS_EACH (let, &c->rule->description->lets) {
        if (c->arguments && let == c->arguments->let)
            break;
        if (strcmp(let->name, name) == 0)
            return let;
    }
    return NULL;
}

/* Each argument is evaluated once, into a slot. */
static ms_error *expand(ms_compiler *c, const ms_let *let, const ms_syntax *call, ms_term *out)
{
    if (call->count != let->parameters.count)
        return ms_fail("'%s' takes %u argument%s", let->name, let->parameters.count,
                       ms_plural(let->parameters.count));
    unsigned first = MS_SLOT_FIRST_ARGUMENT + c->next_slot;
    if (first + call->count > MS_SLOT_COUNT)
        return ms_fail("calls are nested too deep at '%s'", let->name);
    c->next_slot += call->count;
    arguments given = {let};
    ms_term values[MS_PARAMETER_LIMIT];
    for (unsigned i = 0; i < call->count; i++) {
        MS_TRY(ms_compile(c, call->operands[i], &values[i]));
        if (!values[i].type || !ms_type_is_record(values[i].type))
            MS_TRY(ms_term_to_value(c, &values[i]));
        MS_TRY(take_slot(c, first + i, values[i].type, &given.terms[i]));
        given.terms[i].kind = values[i].kind;
    }
    const arguments *outer = c->arguments;
    c->arguments = &given;
    ms_error *error = ms_compile(c, let->body, out);
    c->arguments = outer;
    c->next_slot -= call->count;
    MS_TRY(outer ? error : ms_error_wrap(error, "in '%s'", let->name));
    for (unsigned i = call->count; i-- > 0;)
        MS_TRY(ms_code_keep(
            c, (ms_code){MS_CODE_BIND, .slot = first + i, .operands = {values[i].code, out->code}},
            &out->code));
    return NULL;
}

static bool leads_on(const ms_type *type)
{
    return type->kind == MS_TYPE_POINTER || type->kind == MS_TYPE_ARRAY || ms_type_is_record(type);
}

static bool has_member(const ms_type *type, const char *name)
{
    ms_member unused;
    return type && ms_type_is_record(type) && ms_type_find_member(type, name, &unused);
}

static ms_error *take_owners_member(ms_compiler *c, const char *name, ms_term *out)
{
    MS_TRY(take_slot(c, MS_SLOT_OWNER, c->owner, out));
    out->kind = MS_TERM_PLACE;
    MS_TRY(ms_term_member(c, out, name));
    uint64_t offset = out->code->addend;
    if (!c->first_member && leads_on(out->type))
        c->first_member = 1 + offset;
    return c->named ? ms_ranges_add(c->named, (ms_range){offset, offset + 1}) : NULL;
}

static ms_error *no_such_name(ms_compiler *c, const char *name)
{
    ms_nearest nearest = {name};
    ms_offer_members(&nearest, c->owner);
    if (c->sees_own_members)
        ms_offer_members(&nearest, c->self.type);
    MS_EACH (let, &c->rule->description->lets)
        ms_nearest_offer(&nearest, let->name);
    MS_TRY(ms_binding_offer_names(c->binding, c->owner, &nearest));
    if (strcmp(name, "it") == 0)
        return ms_fail("'it' is known only to next, until, where, key and value");
    if (c->it && strcmp(name, "index") == 0)
        return ms_fail("'index' is known only where the entries are an array's own elements");
    if (!nearest.best && !strpbrk(name, "abcdefghijklmnopqrstuvwxyz"))
        return ms_fail(
            "nothing is named '%s'. If it is a #define, the debug info does not have it: "
            "add a line 'let %s = ...'",
            name, name);
    return ms_nearest_suggest(
        &nearest,
        ms_fail("'%s' is no member of '%s', no enumerator and no global", name, c->owner->name));
}

static ms_error *take_programs_name(ms_compiler *c, const char *name, ms_term *out)
{
    ms_program_name found;
    MS_TRY(ms_binding_find_name(c->binding, c->owner, name, &found));
    if (!found.type)
        return no_such_name(c, name);
    if (!found.module)
        return ms_term_constant(c,
                                (int64_t)found.value == (int32_t)found.value ? "int" : "long long",
                                found.value, out);
    *out = (ms_term){MS_TERM_PLACE, .type = found.type};
    return ms_code_keep(
        c,
        (ms_code){MS_CODE_GLOBAL, .name = name, .module = found.module, .file_offset = found.value},
        &out->code);
}

static ms_error *compile_name(ms_compiler *c, const ms_syntax *syntax, ms_term *out)
{
    const char *name = syntax->text;
    for (unsigned i = 0; c->arguments && i < c->arguments->let->parameters.count; i++) {
        *out = c->arguments->terms[i];
        if (strcmp(c->arguments->let->parameters.items[i], name) == 0)
            return NULL;
    }
    if (c->it && strcmp(name, "it") == 0)
        return take_slot(c, MS_SLOT_IT, c->it, out);
    if (c->has_index && strcmp(name, "index") == 0) {
        MS_TRY(ms_term_constant(c, "long long", 0, out));
        return take_slot(c, MS_SLOT_INDEX, out->type, out);
    }
    *out = c->self;
    if (c->sees_own_members && has_member(c->self.type, name))
        return ms_term_member(c, out, name);
    const ms_let *let = find_let(c, name);
    if (has_member(c->owner, name))
        return take_owners_member(c, name, out);
    if (let)
        return expand(c, let, syntax, out);
    if (strcmp(name, "NULL") == 0)
        return ms_term_constant(c, "int", 0, out);
    return strcmp(name, "self") == 0 ? NULL : take_programs_name(c, name, out);
}

static ms_error *compile_call(ms_compiler *c, const ms_syntax *call, ms_term *out)
{
    const ms_let *let = find_let(c, call->text);
    if (let)
        return expand(c, let, call, out);
    bool is_text = strcmp(call->text, "text") == 0;
    if ((!is_text && strcmp(call->text, "strlen") != 0) || call->count > 1U + is_text) {
        ms_nearest nearest = {call->text};
        MS_EACH (other, &c->rule->description->lets)
            ms_nearest_offer(&nearest, strcmp(other->name, call->text) ? other->name : NULL);
        return ms_nearest_suggest(
            &nearest,
            ms_fail("cannot call '%s': a description runs no code, and has only strlen(p), "
                    "text(p, length) and each earlier 'let'",
                    call->text));
    }
    ms_code code = {is_text ? MS_CODE_TEXT : MS_CODE_STRLEN};
    for (unsigned i = 0; i < call->count; i++)
        MS_TRY(ms_compile_number(c, call->operands[i], &code.operands[i]));
    *out = (ms_term){MS_TERM_DATUM};
    if (!is_text)
        MS_TRY(ms_term_constant(c, "long long", 0, out));
    return ms_code_keep(c, code, &out->code);
}

/* A bare name is an expression if it can be one. */
static ms_error *compile_sizeof(ms_compiler *c, const ms_syntax *syntax, ms_term *out)
{
    ms_error *error = syntax->count ? ms_compile(c, syntax->operands[0], out) : &ms_stop;
    if (error && syntax->type && error != &ms_no_memory) {
        ms_error_free(error);
        error = ms_compile_type(c, syntax->type, &out->type);
    }
    MS_TRY(error);
    return out->type ? ms_term_constant(c, "size_t", out->type->size, out)
                     : ms_fail("text has no size");
}

/* Follows `a.b[2]` from a term. */
static ms_error *designate(ms_compiler *c, const ms_syntax *member, ms_term *term)
{
    if (member->kind == MS_SYNTAX_MEMBER)
        MS_TRY(designate(c, member->operands[0], term));
    else if (member->kind != MS_SYNTAX_NAME)
        return ms_fail("offsetof and container_of need a member's name, such as link or u.link");
    return ms_term_member(c, term, member->text);
}

static ms_error *compile_offset(ms_compiler *c, const ms_syntax *syntax, ms_term *out)
{
    const ms_type *record, *pointer;
    MS_TRY(ms_compile_type(c, syntax->type, &record));
    MS_TRY(ms_term_constant(c, "size_t", 0, out));
    ms_term member = {MS_TERM_PLACE, out->code, record};
    MS_TRY(designate(c, syntax->operands[syntax->count - 1], &member));
    if (member.code->kind != MS_CODE_CONSTANT)
        return ms_fail("that member does not lie in '%s' itself", record->name);
    ms_term offset = {.code = member.code, .type = out->type};
    *out = offset;
    if (syntax->kind == MS_SYNTAX_OFFSETOF)
        return NULL;
    MS_TRY(ms_compile_number(c, syntax->operands[0], &out->code));
    MS_TRY(ms_term_binary(c, out, "-", offset));
    MS_TRY(ms_types_pointer_to(c->binding->types, record, c->binding->platform, &pointer));
    return ms_term_cast(c, out, pointer);
}

static ms_error *compile_operator(ms_compiler *c, const ms_syntax *syntax, ms_term *out)
{
    ms_term more[2] = {0};
    const ms_type *type;
    for (unsigned i = 0; i < syntax->count; i++)
        MS_TRY(ms_compile(c, syntax->operands[i], i ? &more[i - 1] : out));
    switch (syntax->kind) {
    case MS_SYNTAX_UNARY:
        return ms_term_unary(c, out, *syntax->text);
    case MS_SYNTAX_BINARY:
        return ms_term_binary(c, out, syntax->text, more[0]);
    case MS_SYNTAX_CHOICE:
        return ms_term_choose(c, out, more[0], more[1]);
    case MS_SYNTAX_MEMBER:
        return ms_term_member(c, out, syntax->text);
    default:
        MS_TRY(ms_compile_type(c, syntax->type, &type));
        return ms_term_cast(c, out, type);
    }
}

static ms_error *compile(ms_compiler *c, const ms_syntax *syntax, ms_term *out)
{
    switch (syntax->kind) {
    case MS_SYNTAX_NUMBER:
        return compile_number(c, syntax, out);
    case MS_SYNTAX_STRING:
        *out = (ms_term){MS_TERM_DATUM};
        return ms_code_keep(c, (ms_code){MS_CODE_LABEL, .name = syntax->text}, &out->code);
    case MS_SYNTAX_NAME:
        return compile_name(c, syntax, out);
    case MS_SYNTAX_CALL:
        return compile_call(c, syntax, out);
    case MS_SYNTAX_SIZEOF:
        return compile_sizeof(c, syntax, out);
    case MS_SYNTAX_OFFSETOF:
    case MS_SYNTAX_CONTAINER_OF:
        return compile_offset(c, syntax, out);
    default:
        return compile_operator(c, syntax, out);
    }
}

ms_error *ms_compile(ms_compiler *c, const ms_syntax *syntax, ms_term *out)
{
    if (++c->size > SIZE_LIMIT)
        return ms_fail("the rule is too large once each 'let' in it is written out");
    ms_error *error = ++c->depth > DEPTH_LIMIT
                          ? ms_fail("it is nested too deep once each 'let' in it is written out")
                          : compile(c, syntax, out);
    c->depth--;
    return error;
}

ms_error *ms_compile_number(ms_compiler *c, const ms_syntax *syntax, const ms_code **out)
{
    ms_term term = {0};
    if (syntax) {
        MS_TRY(ms_compile(c, syntax, &term));
        MS_TRY(ms_term_to_value(c, &term));
    }
    *out = term.code;
    return NULL;
}

ms_error *ms_compile_pointer(ms_compiler *c, const ms_syntax *syntax, const ms_code **out,
                             const ms_type **pointee)
{
    ms_term term;
    MS_TRY(ms_compile(c, syntax, &term));
    MS_TRY(ms_term_to_value(c, &term));
    *out = term.code;
    return ms_term_pointee(c, &term, pointee);
}
