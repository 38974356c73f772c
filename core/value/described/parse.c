/* From a description's text to its rules. */
#include <xxhash.h>

#include "core/base/nearest.h"
#include "core/value/described/syntax.h"

enum {
    TEXT_LIMIT = 1 << 20,
    LINE_LIMIT = 4096,
    RULE_LIMIT = 4096, /* and as many of `let` */
    PART_LIMIT = 4,
};

#define BIT(option) (1U << MS_OPTION_##option)
#define ENTRY_OPTIONS                                                                              \
    (BIT(COUNT) | BIT(ROOM) | BIT(HEADER) | BIT(NEXT) | BIT(UNTIL) | BIT(WHERE) | BIT(VALUE))

typedef enum {
    NOTHING,
    EXPRESSION,
    OPTIONAL_EXPRESSION,
    TYPE,
} operand_kind;

static const struct {
    const char *name;
    operand_kind operand;
    unsigned options;
} clauses[] = {
    [MS_CLAUSE_AS] = {"as", TYPE},
    [MS_CLAUSE_IS] = {"is", EXPRESSION},
    [MS_CLAUSE_TO] = {"to", EXPRESSION},
    [MS_CLAUSE_TEXT] = {"text", OPTIONAL_EXPRESSION, BIT(ROOM) | BIT(HEADER)},
    [MS_CLAUSE_LIST] = {"list", EXPRESSION, ENTRY_OPTIONS | BIT(SIZE)},
    [MS_CLAUSE_MAP] = {"map", EXPRESSION, ENTRY_OPTIONS | BIT(SIZE) | BIT(KEY)},
    [MS_CLAUSE_NEVER] = {"never"},
    [MS_CLAUSE_PLAIN] = {"plain"},
    [MS_CLAUSE_COUNT] = {"count", EXPRESSION, BIT(ROOM)},
    [MS_CLAUSE_SHOWS] = {"shows", EXPRESSION},
    [MS_CLAUSE_NOISE] = {"noise", NOTHING, BIT(FROM)},
    [MS_CLAUSE_LAST] = {"last"},
    [MS_CLAUSE_POOL] = {"pool", EXPRESSION,
                        BIT(COUNT) | BIT(END) | BIT(SLOT) | BIT(UNUSED) | BIT(WHERE)},
    [MS_CLAUSE_FREE] = {"free", EXPRESSION, BIT(NEXT)},
    [MS_CLAUSE_ALSO] = {"also", EXPRESSION, ENTRY_OPTIONS | BIT(KEY)},
};

static const char *const option_names[MS_RULE_OPTIONS] = {
    [MS_OPTION_COUNT] = "count", [MS_OPTION_ROOM] = "room",     [MS_OPTION_HEADER] = "header",
    [MS_OPTION_SIZE] = "size",   [MS_OPTION_END] = "end",       [MS_OPTION_SLOT] = "slot",
    [MS_OPTION_NEXT] = "next",   [MS_OPTION_UNUSED] = "unused", [MS_OPTION_UNTIL] = "until",
    [MS_OPTION_WHERE] = "where", [MS_OPTION_KEY] = "key",       [MS_OPTION_VALUE] = "value",
    [MS_OPTION_FROM] = "from"};

const char *ms_clause_name(ms_clause clause)
{
    return clauses[clause].name;
}

ms_error *ms_rule_blame(const ms_rule *rule, ms_error *error)
{
    return ms_error_wrap(error, "%s:%u", rule->description->source.name, rule->line);
}

static ms_error *parse_parameters(ms_line_reader *line, ms_names *out)
{
    do {
        if (out->count == MS_PARAMETER_LIMIT)
            return ms_fail("there can be at most %d parameters", MS_PARAMETER_LIMIT);
        MS_TRY(ms_line_take_name(line, "a parameter's name", false, &out->items[out->count++]));
    } while (ms_line_accept(line, ","));
    return NULL;
}

static ms_error *parse_subject(ms_line_reader *line, ms_rule *rule)
{
    if (!ms_line_accept(line, "struct") && !ms_line_accept(line, "union"))
        ms_line_accept(line, "class");
    MS_TRY(ms_line_take_name(line, "a struct's name", false, &rule->subject));
    if (ms_line_accept(line, "<")) {
        MS_TRY(parse_parameters(line, &rule->parameters));
        MS_TRY(ms_line_expect(line, ">"));
    }
    for (rule->name = rule->subject; ms_line_accept(line, ".");) {
        if (rule->members.count == MS_MEMBER_PATH_LIMIT)
            return ms_fail("a subject has at most %d members", MS_MEMBER_PATH_LIMIT);
        const char **member = &rule->members.items[rule->members.count++];
        MS_TRY(ms_line_take_name(line, "a member's name", true, member));
        if (!(rule->name = ms_arena_format(line->arena, "%s.%s", rule->name, *member)))
            return &ms_no_memory;
    }
    if (ms_line_accept(line, "->"))
        return ms_fail(
            "a subject cannot go through a pointer; start from the struct that it points "
            "at");
    return ms_line_expect(line, ":");
}

static ms_error *parse_clause(ms_line_reader *line, ms_rule *rule)
{
    ms_nearest nearest = {0};
    MS_TRY(ms_line_take_name(line, "a clause, such as 'count' or 'as'", false, &nearest.wanted));
    for (rule->clause = 0; rule->clause < MS_COUNT(clauses); rule->clause++) {
        if (strcmp(clauses[rule->clause].name, nearest.wanted) == 0)
            return NULL;
        ms_nearest_offer(&nearest, clauses[rule->clause].name);
    }
    return ms_nearest_suggest(&nearest, ms_fail("there is no clause '%s'", nearest.wanted));
}

static ms_error *parse_option(ms_line_reader *line, ms_rule *rule)
{
    ms_nearest nearest = {0};
    MS_AUTO(ms_text_free) ms_text all = {0};
    MS_TRY(ms_line_take_name(line, "an option after the comma", false, &nearest.wanted));
    for (ms_rule_option i = 0; i < MS_RULE_OPTIONS; i++) {
        if (!option_names[i] || !(clauses[rule->clause].options >> i & 1))
            continue;
        if (strcmp(option_names[i], nearest.wanted) == 0)
            return rule->options[i] ? ms_fail("'%s' is given twice", nearest.wanted)
                                    : ms_parse_expression(line, &rule->options[i]);
        ms_nearest_offer(&nearest, option_names[i]);
        ms_text_format(&all, "%s%s", all.length ? ", " : "", option_names[i]);
    }
    const char *clause = ms_clause_name(rule->clause);
    if (!all.length)
        return ms_fail("'%s' takes no options; give each clause a line of its own", clause);
    return ms_nearest_suggest(&nearest, ms_fail("'%s' has no option '%s' (it has %s)", clause,
                                                nearest.wanted, ms_text_string(&all)));
}

static ms_error *parse_body(ms_line_reader *line, ms_rule *rule)
{
    MS_TRY(parse_clause(line, rule));
    operand_kind operand = clauses[rule->clause].operand;
    ms_line_reader ahead = *line;
    bool is_bare =
        ms_line_at_end(&ahead) || ms_line_accept(&ahead, ",") || ms_line_accept(&ahead, "if");
    if (operand == TYPE)
        MS_TRY(ms_parse_type(line, &rule->type));
    else if (operand == EXPRESSION || (operand == OPTIONAL_EXPRESSION && !is_bare))
        MS_TRY(ms_parse_expression(line, &rule->options[MS_OPTION_MAIN]));
    while (ms_line_accept(line, ","))
        MS_TRY(parse_option(line, rule));
    if (ms_line_accept(line, "if"))
        MS_TRY(ms_parse_expression(line, &rule->options[MS_OPTION_IF]));
    if (ms_line_accept(line, "="))
        return ms_fail("'=' is not an operator; '==' compares");
    return ms_line_at_end(line) ? NULL : ms_line_unexpected(line, "the end of the rule");
}

/* What it leaves unsaid about its entries, it takes from the part before. */
static ms_error *add_part(ms_description *description, ms_rule *part)
{
    size_t count = description->rules.count;
    ms_rule *last = count ? description->rules.items[count - 1] : NULL;
    if (!last || (last->clause != MS_CLAUSE_LIST && last->clause != MS_CLAUSE_MAP) ||
        strcmp(last->name, part->name) != 0)
        return ms_fail("'also' must follow a 'list' or a 'map' of %s", part->name);
    if (part->options[MS_OPTION_IF] ||
        (part->options[MS_OPTION_KEY] && !last->options[MS_OPTION_KEY]))
        return ms_fail("'also' takes no 'if', and in a list no 'key'");
    unsigned parts = 2;
    for (; last->also; last = last->also)
        parts++;
    if (parts > PART_LIMIT)
        return ms_fail("a list or a map has at most %d parts", PART_LIMIT);
    for (ms_rule_option i = MS_OPTION_NEXT; i < MS_RULE_OPTIONS; i++)
        part->options[i] = part->options[i] ? part->options[i] : last->options[i];
    last->also = part;
    return NULL;
}

static ms_error *check_options(const ms_rule *rule)
{
    const ms_syntax *const *options = rule->options;
    if (rule->clause == MS_CLAUSE_MAP && !options[MS_OPTION_KEY])
        return ms_fail("a map needs a 'key', as in: map buckets, count size, next it->next, key "
                       "it->name");
    if ((rule->clause == MS_CLAUSE_LIST || rule->clause == MS_CLAUSE_MAP) &&
        !options[MS_OPTION_NEXT] && !options[MS_OPTION_COUNT])
        return ms_fail("'%s' needs a 'next' or a 'count', as in: list first, next it->next",
                       ms_clause_name(rule->clause));
    if (rule->clause == MS_CLAUSE_POOL && !options[MS_OPTION_COUNT] == !options[MS_OPTION_END])
        return ms_fail("a pool needs either a 'count' or an 'end'");
    return NULL;
}

static ms_error *parse_rule(ms_line_reader *line, ms_description *description, unsigned number)
{
    ms_rule *rule = ms_arena_copy(line->arena, &(ms_rule){description, number}, sizeof *rule);
    if (!rule)
        return &ms_no_memory;
    MS_TRY(parse_subject(line, rule));
    MS_TRY(parse_body(line, rule));
    MS_TRY(check_options(rule));
    return rule->clause == MS_CLAUSE_ALSO ? add_part(description, rule)
                                          : MS_APPEND(&description->rules, rule);
}

static ms_error *parse_let(ms_line_reader *line, ms_description *description)
{
    ms_let let = {0};
    MS_TRY(ms_line_take_name(line, "a name", false, &let.name));
    MS_EACH (earlier, &description->lets)
        if (strcmp(earlier->name, let.name) == 0)
            return ms_fail("'%s' has been defined already", let.name);
    if (ms_line_accept(line, "(")) {
        MS_TRY(parse_parameters(line, &let.parameters));
        MS_TRY(ms_line_expect(line, ")"));
    }
    MS_TRY(ms_line_expect(line, "="));
    MS_TRY(ms_parse_expression(line, &let.body));
    return MS_APPEND(&description->lets, let);
}

static ms_error *parse_requirement(ms_line_reader *line, ms_description *description)
{
    const char *symbol;
    MS_TRY(ms_line_take_name(line, "a symbol", false, &symbol));
    return MS_APPEND(&description->required, symbol);
}

static ms_error *parse_line(ms_description *description, const char *text, unsigned number)
{
    ms_line_reader line = {text, &description->arena}, ahead = line;
    if (ms_line_at_end(&line))
        return NULL;
    bool is_let = ms_line_accept(&ahead, "let");
    /* A struct may have either name. */
    if ((!is_let && !ms_line_accept(&ahead, "requires")) || !ms_line_at_name(&ahead))
        return parse_rule(&line, description, number);
    do {
        if (ms_max(description->lets.count, description->required.count) == RULE_LIMIT)
            return ms_fail("there can be at most %d of these", RULE_LIMIT);
        MS_TRY(is_let ? parse_let(&ahead, description) : parse_requirement(&ahead, description));
    } while (ms_line_accept(&ahead, ","));
    return ms_line_at_end(&ahead) ? NULL : ms_line_unexpected(&ahead, "the end of the line");
}

/* Takes a line with any ending, and those that a backslash joins to it. Counts them. */
static void take_line(const char **rest, ms_text *out, unsigned *count)
{
    ms_text_truncate(out, 0);
    for (bool goes_on = true; goes_on && **rest; ++*count) {
        ms_string_view line = {*rest, strcspn(*rest, "\r\n")};
        *rest += line.length;
        *rest += ms_starts_with(*rest, "\r\n") ? 2 : **rest != '\0';
        line = ms_string_trim_end(line);
        goes_on = line.length && line.start[line.length - 1] == '\\' && !ms_string_find(line, "#");
        ms_text_add_bytes(out, line.start, line.length - goes_on);
        ms_text_add(out, " ");
    }
}

static ms_error *check_encoding(const ms_description_source *source)
{
    if (source->size > TEXT_LIMIT)
        return ms_fail("%s is no description: it is larger than 1 MiB", source->name);
    if (!source->size || !memchr(source->text, 0, source->size))
        return NULL;
    bool is_utf16 = source->size > 3 &&
                    ((uint8_t)source->text[0] >= 0xfe || (!source->text[0] != !source->text[1] &&
                                                          !source->text[2] != !source->text[3]));
    return ms_fail(is_utf16 ? "%s is in UTF-16 or UTF-32; save it as UTF-8"
                            : "%s is no description: it is not text",
                   source->name);
}

static ms_error *parse_lines(ms_description *description)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    MS_AUTO(ms_text_free) ms_text line = {0};
    const char *rest = description->source.text;
    rest += ms_starts_with(rest, byte_order_mark) ? strlen(byte_order_mark) : 0;
    for (unsigned next = 1; *rest;) {
        ms_rule place = {description, next};
        take_line(&rest, &line, &next);
        MS_TRY(ms_text_check(&line));
        ms_error *error = line.length > LINE_LIMIT && line.data[strspn(line.data, " \t")] != '#'
                              ? ms_fail("the line is longer than %d bytes", LINE_LIMIT)
                              : parse_line(description, line.data, place.line);
        if (!error && description->rules.count > RULE_LIMIT)
            error = ms_fail("a description has at most %d rules", RULE_LIMIT);
        MS_TRY(ms_rule_blame(&place, error));
    }
    return NULL;
}

ms_error *ms_description_parse(const ms_description_source *source, ms_description **out)
{
    MS_TRY(check_encoding(source));
    MS_AUTO(ms_description_drop) ms_description *description = calloc(1, sizeof *description);
    if (!description)
        return &ms_no_memory;
    ms_arena *arena = &description->arena;
    ms_description_source *own = &description->source;
    *own = *source;
    description->digest = XXH3_64bits(source->text, source->size);
    own->name = ms_arena_string(arena, source->name);
    own->text = ms_arena_format(arena, "%.*s", (int)source->size, source->size ? source->text : "");
    own->program = source->program ? ms_arena_string(arena, source->program) : NULL;
    own->file = source->file ? ms_arena_string(arena, source->file) : own->name;
    if (!own->name || !own->text || !own->file || (source->program && !own->program))
        return &ms_no_memory;
    MS_TRY(parse_lines(description));
    *out = MS_TAKE(description);
    return NULL;
}

ms_error *ms_description_parse_or_keep_problem(const ms_description_source *source,
                                               ms_description **out)
{
    ms_error *mistake = ms_description_parse(source, out);
    if (!mistake || mistake == &ms_no_memory)
        return mistake;
    MS_AUTO(ms_description_drop) ms_description *empty = NULL;
    ms_description_source nothing = *source;
    nothing.size = 0;
    ms_error *error = ms_description_parse(&nothing, &empty);
    if (!error && !(empty->problem = ms_arena_string(&empty->arena, mistake->message)))
        error = &ms_no_memory;
    ms_error_free(mistake);
    MS_TRY(error);
    empty->is_unreadable = true;
    empty->digest = XXH3_64bits(source->text, source->size);
    *out = MS_TAKE(empty);
    return NULL;
}

void ms_description_free(ms_description *description)
{
    ms_array_free(&description->rules);
    ms_array_free(&description->lets);
    ms_array_free(&description->required);
    ms_arena_free(&description->arena);
    free(description);
}
