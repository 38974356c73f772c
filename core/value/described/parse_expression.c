/* C's integer expressions and type names, as trees. */
#include "core/value/described/syntax.h"

enum {
    STAR_LIMIT = 8,
};

static ms_error *too_deep(void)
{
    return ms_fail("it is nested more than %d deep", MS_SYNTAX_DEPTH_LIMIT);
}

/* Keeps a copy, and counts its operands. */
static ms_error *keep(ms_line_reader *line, ms_syntax node, const ms_syntax **out)
{
    for (; node.count < MS_PARAMETER_LIMIT && node.operands[node.count]; node.count++)
        node.depth = (unsigned)ms_max(node.depth, node.operands[node.count]->depth + 1);
    if (node.depth > MS_SYNTAX_DEPTH_LIMIT)
        return too_deep();
    *out = ms_arena_copy(line->arena, &node, sizeof node);
    return *out ? NULL : &ms_no_memory;
}

static const char *accept_any(ms_line_reader *line, const char *const *tokens)
{
    while (*tokens && !ms_line_accept(line, *tokens))
        tokens++;
    return *tokens;
}

static const char *const tags[] = {"struct", "union", "enum", "class", NULL};
static const char *const qualifiers[] = {"const", "volatile", NULL};
static const char *const integer_words[] = {"unsigned", "signed", "long", "short",
                                            "int",      "char",   NULL};

static void skip_qualifiers(ms_line_reader *line)
{
    while (accept_any(line, qualifiers))
        continue;
}

static ms_error *parse_type_name(ms_line_reader *line, const char **out)
{
    skip_qualifiers(line);
    const char *tag = accept_any(line, tags);
    *out = tag ? NULL : accept_any(line, integer_words);
    if (!*out) {
        MS_TRY(ms_line_take_name(line, "a type", false, out));
        *out = tag ? ms_arena_format(line->arena, "%s %s", tag, *out) : *out;
        return *out ? NULL : &ms_no_memory;
    }
    for (unsigned words = 1; words < 4 && (tag = accept_any(line, integer_words)); words++)
        if (!(*out = ms_arena_format(line->arena, "%s %s", *out, tag)))
            return &ms_no_memory;
    return NULL;
}

static ms_error *parse_arguments(ms_line_reader *line, ms_type_syntax *type)
{
    do {
        if (type->argument_count == MS_PARAMETER_LIMIT)
            return ms_fail("a type takes at most %d parameters", MS_PARAMETER_LIMIT);
        MS_TRY(ms_parse_type(line, &type->arguments[type->argument_count++]));
    } while (ms_line_accept(line, ","));
    return ms_line_accept_angle(line) ? NULL : ms_line_unexpected(line, "'>'");
}

ms_error *ms_parse_type(ms_line_reader *line, const ms_type_syntax **out)
{
    ms_type_syntax type = {0};
    if (++line->depth > MS_SYNTAX_DEPTH_LIMIT)
        return too_deep();
    MS_TRY(parse_type_name(line, &type.name));
    if (ms_line_accept(line, "<"))
        MS_TRY(parse_arguments(line, &type));
    for (skip_qualifiers(line); type.stars < STAR_LIMIT && ms_line_accept(line, "*"); type.stars++)
        skip_qualifiers(line);
    if (ms_line_accept(line, "[")) {
        ms_syntax *count;
        MS_TRY(ms_line_take_literal(line, &count));
        if (!count || !count->number)
            return ms_fail("the length of an array type is a number above 0; a 'count' rule gives "
                           "one that varies");
        type.count = count->number;
        MS_TRY(ms_line_expect(line, "]"));
    }
    line->depth--;
    *out = ms_arena_copy(line->arena, &type, sizeof type);
    return *out ? NULL : &ms_no_memory;
}

/* Without the program's typedefs, only the spelling tells `(u8)*p` from `(count)*size`. */
static bool is_surely_type(const ms_type_syntax *type)
{
    const char *name = type->name;
    size_t length = strlen(name);
    ms_line_reader word = {name};
    return type->stars || type->argument_count || strchr(name, ' ') ||
           accept_any(&word, integer_words) || (length > 2 && !strcmp(name + length - 2, "_t")) ||
           (strchr("ui", *name) && length > 1 && strspn(name + 1, "0123456789") == length - 1);
}

/* After a `(`: takes a type and the `)`, if those come next. Leaves `out` null otherwise. */
static ms_error *try_type(ms_line_reader *line, const ms_type_syntax **out)
{
    ms_line_reader ahead = *line;
    *out = NULL;
    if (ms_line_at_name(&ahead))
        MS_TRY(ms_error_except(ms_parse_type(&ahead, out), MS_ERROR_OTHER));
    if (*out && ms_line_accept(&ahead, ")"))
        *line = ahead;
    else
        *out = NULL;
    return NULL;
}

static bool at_operand(ms_line_reader line)
{
    return !ms_line_at_end(&line) && !ms_line_accept(&line, "if") && !ms_line_accept(&line, "!=") &&
           (ms_line_at_name(&line) || strchr("(~!'0123456789", *line.at));
}

static ms_error *parse_unary(ms_line_reader *line, const ms_syntax **out);

/* `offsetof(TYPE, member)`, or `container_of(pointer, TYPE, member)`. */
static ms_error *parse_offset(ms_line_reader *line, ms_syntax_kind kind, const ms_syntax **out)
{
    ms_syntax node = {kind};
    bool has_pointer = kind == MS_SYNTAX_CONTAINER_OF;
    MS_TRY(ms_line_expect(line, "("));
    if (has_pointer) {
        MS_TRY(ms_parse_expression(line, &node.operands[0]));
        MS_TRY(ms_line_expect(line, ","));
    }
    MS_TRY(ms_parse_type(line, &node.type));
    MS_TRY(ms_line_expect(line, ","));
    MS_TRY(ms_parse_expression(line, &node.operands[has_pointer]));
    MS_TRY(ms_line_expect(line, ")"));
    return keep(line, node, out);
}

static ms_error *parse_name(ms_line_reader *line, const ms_syntax **out)
{
    ms_syntax node = {MS_SYNTAX_NAME};
    ms_line_reader ahead = *line;
    if (ms_line_accept(&ahead, "if"))
        return ms_line_unexpected(line, "an expression");
    MS_TRY(ms_line_take_name(line, "an expression", false, &node.text));
    if (!ms_line_accept(line, "("))
        return keep(line, node, out);
    node.kind = MS_SYNTAX_CALL;
    unsigned count = 0;
    do {
        if (count == MS_PARAMETER_LIMIT)
            return ms_fail("a call takes at most %d arguments", MS_PARAMETER_LIMIT);
        MS_TRY(ms_parse_expression(line, &node.operands[count++]));
    } while (ms_line_accept(line, ","));
    MS_TRY(ms_line_expect(line, ")"));
    return keep(line, node, out);
}

static ms_error *parse_primary(ms_line_reader *line, const ms_syntax **out)
{
    ms_syntax *literal;
    MS_TRY(ms_line_take_literal(line, &literal));
    if ((*out = literal))
        return NULL;
    if (ms_line_accept(line, "offsetof"))
        return parse_offset(line, MS_SYNTAX_OFFSETOF, out);
    if (ms_line_accept(line, "container_of"))
        return parse_offset(line, MS_SYNTAX_CONTAINER_OF, out);
    if (!ms_line_accept(line, "("))
        return parse_name(line, out);
    MS_TRY(ms_parse_expression(line, out));
    return ms_line_expect(line, ")");
}

static ms_error *dereference(ms_line_reader *line, const ms_syntax **operand)
{
    return keep(line, (ms_syntax){MS_SYNTAX_UNARY, "*", .operands = {*operand}}, operand);
}

static ms_error *parse_postfix(ms_line_reader *line, const ms_syntax **out)
{
    static const char *const steps[] = {"->", ".", "[", NULL};
    MS_TRY(parse_primary(line, out));
    for (const char *step; (step = accept_any(line, steps));) {
        if (*step == '-')
            MS_TRY(dereference(line, out));
        ms_syntax node = {*step == '[' ? MS_SYNTAX_BINARY : MS_SYNTAX_MEMBER, "+",
                          .operands = {*out}};
        MS_TRY(*step == '[' ? ms_parse_expression(line, &node.operands[1])
                            : ms_line_take_name(line, "a member's name", false, &node.text));
        MS_TRY(keep(line, node, out));
        if (*step != '[')
            continue;
        MS_TRY(ms_line_expect(line, "]"));
        MS_TRY(dereference(line, out));
    }
    return NULL;
}

static ms_error *parse_sizeof(ms_line_reader *line, const ms_syntax **out)
{
    ms_syntax node = {MS_SYNTAX_SIZEOF};
    ms_line_reader ahead = *line;
    if (ms_line_accept(&ahead, "("))
        MS_TRY(try_type(&ahead, &node.type));
    if (node.type && is_surely_type(node.type))
        *line = ahead;
    else
        MS_TRY(parse_unary(line, &node.operands[0]));
    return keep(line, node, out);
}

static ms_error *parse_prefixed(ms_line_reader *line, const ms_syntax **out)
{
    static const char *const prefixes[] = {"*", "&", "-", "+", "~", "!", NULL};
    if (ms_line_accept(line, "sizeof"))
        return parse_sizeof(line, out);
    ms_syntax node = {MS_SYNTAX_UNARY, accept_any(line, prefixes)};
    ms_line_reader ahead = *line;
    if (!node.text && ms_line_accept(&ahead, "("))
        MS_TRY(try_type(&ahead, &node.type));
    if (node.type && (is_surely_type(node.type) || at_operand(ahead))) {
        node.kind = MS_SYNTAX_CAST;
        *line = ahead;
    } else if (!node.text) {
        return parse_postfix(line, out);
    }
    MS_TRY(parse_unary(line, &node.operands[0]));
    return keep(line, node, out);
}

static ms_error *parse_unary(ms_line_reader *line, const ms_syntax **out)
{
    if (++line->depth > MS_SYNTAX_DEPTH_LIMIT)
        return too_deep();
    MS_TRY(parse_prefixed(line, out));
    line->depth--;
    return NULL;
}

static ms_error *parse_binary(ms_line_reader *line, size_t level, const ms_syntax **out)
{
    static const char *const levels[][5] = {{"||"},
                                            {"&&"},
                                            {"|"},
                                            {"^"},
                                            {"&"},
                                            {"==", "!="},
                                            {"<", ">", "<=", ">="},
                                            {"<<", ">>"},
                                            {"+", "-"},
                                            {"*", "/", "%"}};
    if (level == MS_COUNT(levels))
        return parse_unary(line, out);
    MS_TRY(parse_binary(line, level + 1, out));
    for (const char *sign; (sign = accept_any(line, levels[level]));) {
        ms_syntax node = {MS_SYNTAX_BINARY, sign, .operands = {*out}};
        MS_TRY(parse_binary(line, level + 1, &node.operands[1]));
        MS_TRY(keep(line, node, out));
    }
    return NULL;
}

ms_error *ms_parse_expression(ms_line_reader *line, const ms_syntax **out)
{
    MS_TRY(parse_binary(line, 0, out));
    if (!ms_line_accept(line, "?"))
        return NULL;
    if (++line->depth > MS_SYNTAX_DEPTH_LIMIT)
        return too_deep();
    ms_syntax node = {MS_SYNTAX_CHOICE, .operands = {*out}};
    MS_TRY(ms_parse_expression(line, &node.operands[1]));
    MS_TRY(ms_line_expect(line, ":"));
    MS_TRY(ms_parse_expression(line, &node.operands[2]));
    line->depth--;
    return keep(line, node, out);
}
