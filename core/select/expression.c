/*
 * The grammar of a WHAT:
 *
 *     what     unary  |  unary '@' unary  |  unary '+' BYTES
 *     unary    '*' unary  |  '&' unary  |  '(' TYPE ')' unary  |  postfix
 *     postfix  primary { step  |  '{' NUMBER '}' }
 *     step     '.' member  |  '->' member  |  '[' unary ']'  |  '[' KEY ']'  |  '[#' unary ']'
 *              |  '(' range {',' range} ')'  |  '[' range {',' range} ']', on an array with axes
 *     range    sum  |  [sum] ':' [sum] [':' sum]
 *     sum      factor { ('+' | '-' | '*' | '/') factor }, with the usual precedence
 *     factor   '-' factor  |  '(' sum ')'  |  unary
 *     member   NAME  |  NAME '()', for a method that a value provider knows
 *     primary  NAME  |  '/' [NAME] '/', a COMMON block  |  NUMBER  |  '(' unary ')'  |  'std::get<'
 * NUMBER '>(' unary ')'
 *
 * `{N}` takes the steps from the last '->' on N times in all: `head->next{500}`.
 * Anything else goes to the debugger, whose evaluator may map a page into the process.
 */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "core/select/operand.h"
#include "core/snapshot/names.h"
#include "core/value/shaped.h"

enum {
    NESTING_LIMIT = 200,
    /* Each step formats the path so far, and each one may be part of a name. */
    LENGTH_LIMIT = 16384,
    PARTS_IN_A_NAME = 16,
};

typedef struct {
    ms_operators ops;
    const char *at;
    unsigned depth;
    bool is_repeating;
} parser;

static ms_error *parse_unary(parser *p, ms_operand *out);
static size_t cast_length(const char *at);

static bool accept(parser *p, const char *token)
{
    p->at += strspn(p->at, " \t");
    if (!ms_starts_with(p->at, token))
        return false;
    p->at += strlen(token);
    return true;
}

static bool at_end(parser *p)
{
    return accept(p, "") && !*p->at;
}

static ms_error *unexpected(const parser *p)
{
    if (!*p->at)
        return ms_fail_as(MS_ERROR_SYNTAX, "it ends too early; quote a WHAT that holds spaces");
    return ms_fail_as(MS_ERROR_SYNTAX, "cannot understand it from '%.40s' on", p->at);
}

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

/* The length of the bracketed text at `at`, or 0 if it is not closed. */
static size_t bracketed(const char *at, char open, char close)
{
    size_t depth = 0;
    for (size_t i = 0; at[0] == open && at[i]; i++) {
        depth += (size_t)((at[i] == open) - (at[i] == close));
        if (!depth)
            return i + 1;
    }
    return 0;
}

/* A C++ name: "count", "ns::Widget<int>::count", "(anonymous namespace)::count". */
static size_t name_length(const char *at)
{
    size_t length = ms_starts_with(at, "::") ? 2 : 0;
    for (;;) {
        size_t start = length;
        if (ms_starts_with(at + length, "(anonymous namespace)"))
            length += bracketed(at + length, '(', ')');
        /* Rust has "{impl#0}" and "{closure#1}" among a static's scopes. */
        if (length > 2)
            length += bracketed(at + length, '{', '}');
        while (is_word(at[length]) || (length > start && at[length] == '$'))
            length++;
        if (length == start)
            return 0;
        size_t arguments = bracketed(at + length, '<', '>');
        if (!ms_starts_with(at + length + arguments, "::"))
            return length + arguments;
        length += arguments + 2;
    }
}

/* The length of "main.c::", "libstdc++.so.6::" or "plug.so#2::" at `at`, or 0. */
static size_t file_qualifier_length(const char *at)
{
    size_t length = 0;
    while (is_word(at[length]) || (at[length] && strchr(".+-#", at[length])))
        length++;
    return strcspn(at, ".+-#") < length && ms_starts_with(at + length, "::") ? length + 2 : 0;
}

static ms_error *try_variable(parser *p, size_t length, ms_operand *out)
{
    const char *name = ms_arena_format(p->ops.arena, "%.*s", (int)length, p->at);
    MS_TRY(name ? ms_operand_variable(&p->ops, name, out) : &ms_no_memory);
    p->at += length;
    return NULL;
}

/* The length of a ".member" or an "[index]" at `at`, or 0. */
static size_t part_length(const char *at)
{
    if (*at == '.')
        return name_length(at + 1) ? 1 + name_length(at + 1) : 0;
    size_t digits = *at == '[' ? strspn(at + 1, "0123456789") : 0;
    return digits && at[1 + digits] == ']' ? digits + 2 : 0;
}

/* A name with the number that tells it from its namesakes: "tick::calls#2". */
static size_t variable_length(const char *at)
{
    size_t length = name_length(at);
    size_t digits = length && at[length] == '#' ? strspn(at + length + 1, "0123456789") : 0;
    return digits ? length + 1 + digits : length;
}

/* A local that the compiler split hides a global, though no local has just its first word. */
static size_t split_local_length(const parser *p, size_t whole)
{
    const ms_frame *frame = ms_snapshot_selected_frame(p->ops.scope->layout);
    for (size_t i = 0; frame && whole && i < frame->local_count; i++) {
        const char *name = frame->locals[i].name;
        if (ms_starts_with(p->at, name) && strlen(name) >= whole && !is_word(p->at[strlen(name)]))
            return strlen(name);
    }
    return whole;
}

/* Tries the name, and then the name with each further part. Gives the first error. */
static ms_error *try_with_parts(parser *p, size_t length, ms_operand *out)
{
    ms_error *first = try_variable(p, length, out);
    for (unsigned parts = 0; first && parts < PARTS_IN_A_NAME && part_length(p->at + length);
         parts++) {
        length += part_length(p->at + length);
        ms_error *error = try_variable(p, length, out);
        ms_error_free(error ? error : MS_TAKE(first));
    }
    return first;
}

/*
 * More than a word may be part of the name: "main.c::count", the symbol "count.0", and the parts of
 * a variable that the compiler split, "point.x" and "levels[6]".
 */
static ms_error *parse_variable(parser *p, ms_operand *out)
{
    size_t qualifiers = 0, length = variable_length(p->at);
    /* The compiler's own: "guard variable for f::x", "vtable for X". */
    if (p->at[length] == ' ' && strstr(p->at, " for "))
        return try_variable(p, strcspn(p->at, "+"), out);
    for (size_t more; (more = file_qualifier_length(p->at + qualifiers));)
        qualifiers += more;
    ms_error *first = NULL;
    if (qualifiers)
        first = try_with_parts(p, qualifiers + variable_length(p->at + qualifiers), out);
    if (qualifiers && !first)
        return NULL;
    ms_error *error = length ? try_with_parts(p, split_local_length(p, length), out) : NULL;
    if (length && !error) {
        ms_error_free(first);
        return NULL;
    }
    if (first)
        ms_error_free(error);
    else
        first = error;
    return first ? first : unexpected(p);
}

static ms_error *parse_number(parser *p, ms_operand *out)
{
    char *end;
    errno = 0;
    uint64_t value = strtoull(p->at, &end, 0);
    if (errno)
        return ms_fail("'%.*s' does not fit in 64 bits", (int)(end - p->at), p->at);
    *out = (ms_operand){.value = value};
    out->object.name = ms_arena_format(p->ops.arena, "%.*s", (int)(end - p->at), p->at);
    p->at = end;
    return out->object.name ? NULL : &ms_no_memory;
}

/* `std::get<1>(x)`, which is `x.get<1>()`. */
static ms_error *parse_get(parser *p, ms_operand *out)
{
    size_t length = name_length(p->at), start = strlen("std::");
    const char *method =
        ms_arena_format(p->ops.arena, "%.*s", (int)(length - start), p->at + start);
    p->at += length + 1;
    MS_TRY(method ? parse_unary(p, out) : &ms_no_memory);
    return accept(p, ")") ? ms_operand_call(&p->ops, out, method) : unexpected(p);
}

/* By the symbol that GNU Fortran gives it. */
static ms_error *parse_common_block(parser *p, ms_operand *out)
{
    int length = (int)name_length(p->at + 1);
    char *symbol = ms_arena_format(p->ops.arena, "%.*s_", length, p->at + 1);
    if (!symbol)
        return &ms_no_memory;
    for (char *at = symbol; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    ms_error *error = ms_operand_variable(&p->ops, length ? symbol : "__BLNK__", out);
    if (error && error->code == MS_ERROR_NOT_FOUND) {
        ms_error_free(error);
        return ms_fail_as(MS_ERROR_NOT_FOUND, "there is no COMMON block /%.*s/", length, p->at + 1);
    }
    p->at += length + 2;
    return error;
}

static ms_error *parse_primary(parser *p, ms_operand *out)
{
    if (*p->at == '/' && p->at[1 + name_length(p->at + 1)] == '/')
        return parse_common_block(p, out);
    if (ms_starts_with(p->at, "std::get<") && p->at[name_length(p->at)] == '(')
        return parse_get(p, out);
    if (isdigit((unsigned char)p->at[p->at[0] == '-']))
        return parse_number(p, out);
    if (name_length(p->at) || !accept(p, "("))
        return parse_variable(p, out);
    MS_TRY(parse_unary(p, out));
    return accept(p, ")") ? NULL : unexpected(p);
}

static ms_error *parse_member(parser *p, ms_operand *operand)
{
    size_t length = name_length(p->at);
    if (!length)
        return unexpected(p);
    const parser before = *p;
    const char *name = ms_arena_format(p->ops.arena, "%.*s", (int)length, p->at);
    p->at += length;
    if (!name)
        return &ms_no_memory;
    if (accept(p, "()"))
        return ms_operand_call(&p->ops, operand, name);
    bool is_section = false;
    if (before.at[-1] == '%')
        MS_TRY(ms_operand_component_of_each(&p->ops, operand, name, &is_section));
    ms_error *error = is_section ? NULL : ms_operand_member(&p->ops, operand, name);
    /* It may be a method with arguments, which only the debugger can call. */
    if (!error || *p->at != '(' || error->code == MS_ERROR_NO_MEMORY || *(before.at - 1) == '%')
        return error;
    ms_error_free(error);
    return unexpected(&before);
}

/* An unknown name in an index or a count may be an enumerator, which the debugger knows. */
static ms_error *parse_integer(parser *p, uint64_t *out)
{
    ms_operand operand = {0};
    ms_error *error = parse_unary(p, &operand);
    if (error && error->code == MS_ERROR_NOT_FOUND)
        error->code = MS_ERROR_SYNTAX;
    return error ? error : ms_operand_value(&p->ops, &operand, out);
}

/* The key as memsnap prints it, with or without its quotes; or else an integer of any form. */
static ms_error *parse_key(parser *p, const ms_value_type *map, ms_operand *operand)
{
    size_t length = strcspn(p->at, "]");
    const char *key = ms_arena_format(p->ops.arena, "%.*s", (int)length, p->at);
    ms_error *error = key ? ms_operand_lookup(&p->ops, operand, map, key) : &ms_no_memory;
    if (!error)
        p->at += length;
    if (!error || error->code != MS_ERROR_NOT_FOUND)
        return error;
    error->code = MS_ERROR_OTHER;
    uint64_t value;
    ms_error *no_integer =
        !map->key || map->key->kind == MS_TYPE_INT ? parse_integer(p, &value) : &ms_stop;
    ms_error_free(no_integer ? no_integer : error);
    if (no_integer)
        return error;
    key = ms_arena_format(p->ops.arena, !map->key || map->key->is_signed ? "%" PRId64 : "%" PRIu64,
                          value);
    return key ? ms_operand_lookup(&p->ops, operand, map, key) : &ms_no_memory;
}

static ms_error *parse_subscript(parser *p, ms_operand *operand)
{
    MS_TRY(ms_operand_to_runtime_body(&p->ops, operand));
    MS_TRY(ms_operand_see_through(&p->ops, operand));
    ms_operand_to_base(&p->ops, operand);
    bool has_entries = ms_operand_to_entries(&p->ops, operand, NULL);
    const ms_value_type *map = ms_operand_value_type(&p->ops, operand);
    uint64_t index = 0;
    if (ms_value_is(map, MS_VALUE_MAP) && *p->at != '#' && (has_entries || !map->is_described)) {
        MS_TRY(parse_key(p, map, operand));
    } else {
        accept(p, "#");
        MS_TRY(parse_integer(p, &index));
        MS_TRY(ms_operand_index(&p->ops, operand, index));
    }
    return accept(p, "]") ? NULL : unexpected(p);
}

static ms_error *parse_sum(parser *p, int64_t *out);

static ms_error *too_large(void)
{
    return ms_fail("a subscript does not fit in 64 bits");
}

/* `(int)*p` and `(j-1)*n` look alike. */
static ms_error *find_cast(const parser *p, bool *found)
{
    size_t length = cast_length(p->at);
    const ms_type *type;
    if (!(*found = length != 0))
        return NULL;
    const char *name = ms_arena_format(p->ops.arena, "%.*s", (int)length - 2, p->at + 1);
    ms_error *error = name ? ms_resolve_type(p->ops.scope, name, &type) : &ms_no_memory;
    *found = !error;
    if (error && error->code == MS_ERROR_NO_MEMORY)
        return error;
    ms_error_free(error);
    return NULL;
}

static ms_error *parse_factor(parser *p, int64_t *out)
{
    bool is_negative = accept(p, "-"), is_cast;
    MS_TRY(find_cast(p, &is_cast));
    if (!is_cast && accept(p, "(")) {
        if (++p->depth > NESTING_LIMIT)
            return ms_fail("it is nested more than %d deep", NESTING_LIMIT);
        MS_TRY(parse_sum(p, out));
        p->depth--;
        if (!accept(p, ")"))
            return unexpected(p);
    } else {
        uint64_t value;
        MS_TRY(parse_integer(p, &value));
        *out = (int64_t)value;
    }
    return is_negative && __builtin_sub_overflow(0, *out, out) ? too_large() : NULL;
}

static ms_error *parse_product(parser *p, int64_t *out)
{
    MS_TRY(parse_factor(p, out));
    for (bool divides; (divides = accept(p, "/")) || accept(p, "*");) {
        int64_t factor = 0;
        if (*p->at == '*')
            return ms_fail("a subscript cannot have a power; write it as a product");
        MS_TRY(parse_factor(p, &factor));
        if (divides && !factor)
            return ms_fail("a subscript divides by zero");
        if (divides && factor != -1)
            *out /= factor;
        else if (__builtin_mul_overflow(*out, factor, out))
            return too_large();
    }
    return NULL;
}

/* "n", "2*n-1", "(j-1)*lda+i". */
static ms_error *parse_sum(parser *p, int64_t *out)
{
    MS_TRY(parse_product(p, out));
    for (bool subtracts; (subtracts = accept(p, "-")) || accept(p, "+");) {
        int64_t term = 0;
        MS_TRY(parse_product(p, &term));
        if (subtracts ? __builtin_sub_overflow(*out, term, out)
                      : __builtin_add_overflow(*out, term, out))
            return too_large();
    }
    return NULL;
}

/* Leaves `found` false where there is none, as on each side of a lone colon. */
static ms_error *parse_bound(parser *p, int64_t *out, bool *found)
{
    *found = accept(p, "") && !strchr(":,)]", *p->at);
    return *found ? parse_sum(p, out) : NULL;
}

static ms_error *parse_ranges(parser *p, ms_operand *operand, const char *close)
{
    ms_subscript list[MS_AXIS_LIMIT + 1] = {0}, *next = list;
    do {
        MS_TRY(parse_bound(p, &next->from, &next->has_from));
        if ((next->is_range = accept(p, ":")))
            MS_TRY(parse_bound(p, &next->to, &next->has_to));
        if (next->is_range && accept(p, ":"))
            MS_TRY(parse_bound(p, &next->step, &next->has_step));
        if (!next->is_range && !next->has_from)
            return unexpected(p);
    } while (++next < list + MS_COUNT(list) && accept(p, ","));
    return accept(p, close) ? ms_operand_subscripts(&p->ops, operand, list, (size_t)(next - list))
                            : unexpected(p);
}

/* Subscripts in the style of an array that has axes, if the operand is one and they follow. */
static ms_error *parse_own_subscripts(parser *p, ms_operand *operand, bool *found)
{
    ms_operand array = *operand;
    const ms_type *type = array.object.type;
    *found = false;
    if (!type || !accept(p, "") || (*p->at != '(' && *p->at != '['))
        return NULL;
    if (*p->at == '(' && type->kind == MS_TYPE_ARRAY && !type->size && !type->axes)
        return ms_operand_complain(&p->ops, operand, MS_ERROR_OTHER,
                                   "has bounds that optimised code has not worked out here; "
                                   "count its elements with @N, or build it with -O0");
    MS_TRY(ms_operand_to_runtime_body(&p->ops, &array));
    if (array.object.type == type && type->kind == MS_TYPE_POINTER &&
        ms_notation_of(type->language)->sees_through_pointers)
        ms_error_free(ms_operand_dereference(&p->ops, &array));
    ms_operand_to_base(&p->ops, &array);
    MS_TRY(ms_operand_open_shaped(&p->ops, &array));
    /* A matrix of a fixed size has its elements in its own bytes. */
    ms_part inside = ms_object_part(&array.object);
    if (ms_operand_value_type(&p->ops, &array) &&
        ms_value_look_through(&inside, p->ops.scope->memory, NULL, &inside) &&
        inside.step.kind == MS_STEP_NONE && ms_type_axes(inside.type))
        MS_TRY(ms_operand_step(&p->ops, &array, &inside));
    const ms_axes *axes = array.has_address ? ms_type_axes(array.object.type) : NULL;
    bool has_brackets = axes && axes->style == MS_SUBSCRIPTS_NUMPY;
    *found = axes && axes->style != MS_SUBSCRIPTS_COMPLEX && accept(p, has_brackets ? "[" : "(");
    if (!*found)
        return NULL;
    *operand = array;
    ms_error *error = parse_ranges(p, operand, has_brackets ? "]" : ")");
    /* A debugger would take a section with gaps for all the bytes from its start to its end. */
    if (error && error->code == MS_ERROR_SYNTAX)
        error->code = MS_ERROR_OTHER;
    return error;
}

static bool accept_own_sign(parser *p, const ms_operand *operand)
{
    const ms_type *type = operand->object.type;
    return type && accept(p, ms_notation_of(type->language)->member_sign);
}

static ms_error *parse_step(parser *p, ms_operand *operand, bool *found)
{
    MS_TRY(parse_own_subscripts(p, operand, found));
    if (*found)
        return NULL;
    *found = true;
    if (accept(p, "->")) {
        MS_TRY(ms_operand_dereference(&p->ops, operand));
        return parse_member(p, operand);
    }
    if (accept(p, ".") || accept_own_sign(p, operand))
        return parse_member(p, operand);
    *found = accept(p, "[");
    return *found ? parse_subscript(p, operand) : NULL;
}

/* The names of the links on the way are of no use, and would take quadratic room. */
static ms_error *step_again(const parser *p, const char *steps, const char *name,
                            ms_operand *operand)
{
    MS_AUTO(ms_arena_free) ms_arena scratch = {0};
    parser again = {p->ops, steps, p->depth, .is_repeating = true};
    again.ops.arena = &scratch;
    for (bool found = true; found;)
        MS_TRY(parse_step(&again, operand, &found));
    operand->object.name = name;
    operand->indexed_name = NULL;
    return NULL;
}

static ms_error *parse_repeats(parser *p, const char *steps, ms_operand *operand)
{
    ms_operand count;
    if (!steps || !isdigit((unsigned char)*p->at))
        return unexpected(p);
    /* The work would multiply with each level. */
    if (p->is_repeating)
        return ms_fail("a {N} cannot be among the steps that another one repeats");
    MS_TRY(parse_number(p, &count));
    if (!count.value || !accept(p, "}"))
        return unexpected(p);
    ms_part same = ms_object_part(&operand->object);
    same.step = (ms_step){MS_STEP_REPEAT, NULL, count.value};
    ms_operand renamed = *operand;
    MS_TRY(ms_operand_step(&p->ops, &renamed, &same));
    const char *name = operand->object.name = renamed.object.name;
    uint64_t landmark = 0, landmark_at = 0;
    for (uint64_t done = 1; done < count.value; done++) {
        MS_TRY(ms_error_wrap(step_again(p, steps, name, operand), "after %" PRIu64 " links", done));
        /* Whole laps of a circular list are skipped. */
        if (landmark_at && operand->object.range.start == landmark)
            count.value = done + 1 + (count.value - done - 1) % (done - landmark_at);
        if ((done & (done - 1)) == 0) {
            landmark = operand->object.range.start;
            landmark_at = done;
        }
    }
    return NULL;
}

/* Whether the next step is a member that its language writes without an arrow. */
static bool leads_through_pointer(const parser *p, const ms_operand *operand)
{
    ms_operand inner = *operand;
    inner.object.form = MS_NAME_OF_OBJECT;
    if (*p->at == '%')
        return operand->object.type && operand->object.type->kind == MS_TYPE_POINTER;
    if (*p->at != '.' || !ms_operand_implies_steps(operand) || !strchr(p->at, '{'))
        return false;
    ms_error_free(ms_operand_see_through(&p->ops, &inner));
    return inner.object.form == MS_NAME_OF_POINTER || inner.object.type->kind == MS_TYPE_POINTER;
}

static ms_error *parse_postfix(parser *p, ms_operand *out)
{
    MS_TRY(parse_primary(p, out));
    const char *last_arrow = NULL;
    for (bool found = true; found;) {
        if (accept(p, "{"))
            MS_TRY(parse_repeats(p, MS_TAKE(last_arrow), out));
        if (accept(p, "") && (ms_starts_with(p->at, "->") || leads_through_pointer(p, out)))
            last_arrow = p->at;
        MS_TRY(parse_step(p, out, &found));
    }
    return NULL;
}

/* Parentheses are a cast if an operand follows them. */
static size_t cast_length(const char *at)
{
    size_t length = bracketed(at, '(', ')');
    const char *next = at + length + strspn(at + length, " ");
    bool has_operand = is_word(*next) || (*next && strchr("(*&$", *next));
    return length && has_operand && is_word(at[1 + strspn(at + 1, " ")]) ? length : 0;
}

static ms_error *parse_prefixed(parser *p, ms_operand *out)
{
    if (accept(p, "*")) {
        MS_TRY(parse_unary(p, out));
        return ms_operand_dereference(&p->ops, out);
    }
    if (accept(p, "&")) {
        MS_TRY(parse_unary(p, out));
        return ms_operand_address(&p->ops, out);
    }
    size_t length = cast_length(p->at);
    if (!length)
        return parse_postfix(p, out);
    const char *name = ms_arena_format(p->ops.arena, "%.*s", (int)length - 2, p->at + 1);
    const ms_type *type = NULL;
    MS_TRY(name ? ms_resolve_type(p->ops.scope, name, &type) : &ms_no_memory);
    p->at += length;
    MS_TRY(parse_unary(p, out));
    return ms_operand_cast(&p->ops, out, type);
}

static ms_error *parse_unary(parser *p, ms_operand *out)
{
    if (++p->depth > NESTING_LIMIT)
        return ms_fail("it is nested more than %d deep", NESTING_LIMIT);
    ms_error *error = parse_prefixed(p, out);
    p->depth--;
    return error;
}

static ms_error *ask_debugger(const ms_operators *ops, const char *text, ms_selection *selection,
                              ms_operand *out)
{
    ms_target *target = ops->scope->evaluator;
    ms_evaluation result = {0};
    const char *note = ms_arena_format(
        ops->arena, "'%s' needed the debugger's evaluator, which can map a page into the process",
        text);
    MS_TRY(note ? MS_APPEND(&selection->notes, note) : &ms_no_memory);
    MS_TRY(target->inspector->evaluate(target, text, ops->arena, &result));

    /* The debugger's own layouts are not to be trusted, so only the type's name is taken. */
    const ms_type *type = NULL;
    ms_error_free(ms_resolve_type(ops->scope, result.type, &type));
    if (result.size > UINT64_MAX - result.address)
        result.in_memory = false;
    *out = (ms_operand){.object = {.range = {result.address, result.address + result.size},
                                   .name = ms_arena_format(ops->arena, "(%s)", text),
                                   .type = type && type->size == result.size ? type : NULL},
                        .has_address = result.in_memory,
                        .value = result.value};
    if (!out->object.name)
        return &ms_no_memory;
    out->object.is_parenthesized = ms_expression_is_parenthesized(out->object.name);
    return NULL;
}

/* `bytes_in` gets the N of a trailing "+N", and is null where there may be none. */
static ms_error *parse_whole(const ms_operators *ops, const char *text, ms_operand *out,
                             uint64_t *bytes_in)
{
    parser p = {*ops, text, 0};
    MS_TRY(parse_unary(&p, out));
    if (bytes_in && out->has_address && !(out->object.type && out->object.type->has_gaps) &&
        accept(&p, "+") && isdigit((unsigned char)*p.at)) {
        ms_operand offset;
        MS_TRY(parse_number(&p, &offset));
        if (offset.value >= ms_range_size(out->object.range))
            return ms_fail("that offset is in bytes, and is past the object's end");
        *bytes_in = offset.value;
    } else if (p.at > text && p.at[-1] == '+') {
        return unexpected(&p);
    }
    return at_end(&p) ? NULL : unexpected(&p);
}

static ms_error *evaluate(const ms_operators *ops, const char *text, ms_selection *selection,
                          ms_operand *out, uint64_t *bytes_in)
{
    ms_error *error = parse_whole(ops, text, out, bytes_in);
    const ms_target *target = ops->scope->evaluator;
    if (!error || error->code != MS_ERROR_SYNTAX || !target || !target->inspector->evaluate ||
        !text[strspn(text, " ")])
        return error;
    ms_error_free(error);
    if (bytes_in)
        *bytes_in = 0;
    return ask_debugger(ops, text, selection, out);
}

static ms_error *evaluate_repeat(const ms_operators *ops, const char *text, const char *at_sign,
                                 ms_selection *selection, ms_operand *out)
{
    const char *left = ms_arena_format(ops->arena, "%.*s", (int)(at_sign - text), text);
    MS_TRY(left ? evaluate(ops, left, selection, out, NULL) : &ms_no_memory);
    uint64_t count;
    ms_error *not_a_size = ms_parse_size(at_sign + 1, &count);
    if (not_a_size) {
        ms_error_free(not_a_size);
        ms_operand right = {0};
        MS_TRY(evaluate(ops, at_sign + 1, selection, &right, NULL));
        MS_TRY(ms_operand_value(ops, &right, &count));
    }
    return ms_operand_repeat(ops, out, count, text[0] == '*');
}

ms_error *ms_resolve(const ms_scope *scope, const char *expression, ms_selection *selection,
                     ms_resolved *out)
{
    const ms_operators ops = {scope, &selection->arena, selection->element, selection};
    MS_LEND_LAYOUT(scope->memory, scope->layout);
    if (strlen(expression) > LENGTH_LIMIT)
        return ms_fail("it is longer than %d bytes; a chain of links can be written as ->next{N}",
                       LENGTH_LIMIT);
    const char *at_sign = strrchr(expression, '@');
    if (at_sign && at_sign > expression && at_sign[-1] == '(')
        at_sign = NULL; /* a cast to one of cuda-gdb's spaces */
    ms_operand operand = {0};
    uint64_t bytes_in = 0;
    if (at_sign && !strchr(at_sign, ']') == !strchr(at_sign, '['))
        MS_TRY(evaluate_repeat(&ops, expression, at_sign, selection, &operand));
    else
        MS_TRY(evaluate(&ops, expression, selection, &operand, &bytes_in));

    *out = (ms_resolved){operand.object, operand.object.range, operand.has_address};
    out->range.start += bytes_in;
    const ms_member *bitfield = &operand.bitfield;
    if (bitfield->bit_size) {
        uint64_t address = operand.object.range.start + bitfield->offset;
        out->range = (ms_range){address, address + ms_member_size(bitfield)};
        out->bits = (ms_bit_range){address, bitfield->bit_offset, bitfield->bit_size};
    }
    /* Reading a value that nobody needs could have an effect on a device register. */
    const ms_type *type = operand.object.type;
    if (!operand.has_address || (type && type->kind == MS_TYPE_POINTER))
        ms_error_free(ms_operand_value(&ops, &operand, &out->value));
    return NULL;
}
