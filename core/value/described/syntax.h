/*
 * A description as it was written: rules whose names have not been looked up. docs/descriptions.md
 * has the language. Everything lies in the description's arena.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"
#include "core/base/number.h"
#include "core/base/scope.h"
#include "core/base/string_view.h"
#include "core/value/described/descriptions.h"

enum {
    MS_PARAMETER_LIMIT = 4, /* of a type, or of a `let` */
    MS_MEMBER_PATH_LIMIT = 8,
    MS_SYNTAX_DEPTH_LIMIT = 64,
};

/* `dict<sds, robj *> *[2]` */
typedef struct ms_type_syntax {
    const char *name;
    const struct ms_type_syntax *arguments[MS_PARAMETER_LIMIT];
    unsigned argument_count, stars;
    uint64_t count; /* 0 unless it is an array */
} ms_type_syntax;

typedef enum {
    MS_SYNTAX_NUMBER,
    MS_SYNTAX_STRING,
    MS_SYNTAX_NAME,
    MS_SYNTAX_CALL,
    MS_SYNTAX_UNARY,
    MS_SYNTAX_BINARY, /* `a[b]` is `*(a + b)` */
    MS_SYNTAX_CHOICE, /* `?:` */
    MS_SYNTAX_MEMBER, /* `a->b` is `(*a).b` */
    MS_SYNTAX_CAST,
    MS_SYNTAX_SIZEOF,       /* of `type` or of an operand; a bare name has both */
    MS_SYNTAX_OFFSETOF,     /* the operand is a member of `type` */
    MS_SYNTAX_CONTAINER_OF, /* a pointer, and then such a member */
} ms_syntax_kind;

typedef struct ms_syntax {
    ms_syntax_kind kind;
    const char *text; /* a name, an operator, a string's contents or a number's suffix */
    uint64_t number;
    const ms_type_syntax *type;
    const struct ms_syntax *operands[MS_PARAMETER_LIMIT];
    unsigned count, depth;
} ms_syntax;

typedef enum {
    /* These say what the subject is. The first whose condition holds wins. */
    MS_CLAUSE_AS,
    MS_CLAUSE_IS,
    MS_CLAUSE_TO,
    MS_CLAUSE_TEXT,
    MS_CLAUSE_LIST,
    MS_CLAUSE_MAP,
    MS_CLAUSE_NEVER,
    MS_CLAUSE_PLAIN,
    /* Each of these goes with any of those. */
    MS_CLAUSE_COUNT,
    MS_CLAUSE_SHOWS,
    MS_CLAUSE_NOISE,
    MS_CLAUSE_LAST,
    MS_CLAUSE_POOL,
    MS_CLAUSE_FREE,
    MS_CLAUSE_ALSO, /* only as the `also` of a list or a map */
} ms_clause;

/* The expressions of a rule: the one after its clause, its condition, and those after commas. */
typedef enum {
    MS_OPTION_MAIN,
    MS_OPTION_IF,
    MS_OPTION_COUNT,
    MS_OPTION_ROOM,
    MS_OPTION_HEADER,
    MS_OPTION_FROM,
    MS_OPTION_SIZE,
    MS_OPTION_END,
    MS_OPTION_SLOT,
    MS_OPTION_UNUSED,
    /* These can use `it`. */
    MS_OPTION_NEXT,
    MS_OPTION_UNTIL,
    MS_OPTION_WHERE,
    MS_OPTION_KEY,
    MS_OPTION_VALUE,
    MS_RULE_OPTIONS,
} ms_rule_option;

typedef struct ms_names {
    const char *items[MS_MEMBER_PATH_LIMIT];
    unsigned count;
} ms_names;

typedef struct ms_rule {
    ms_description *description;
    unsigned line;
    const char *subject; /* a type without `struct`, or a variable */
    ms_names parameters;
    ms_names members; /* each may hold `*` */
    const char *name; /* all of that, for messages: "Pager.pTmpSpace" */
    ms_clause clause;
    const ms_type_syntax *type; /* for `as` */
    const ms_syntax *options[MS_RULE_OPTIONS];
    struct ms_rule *also; /* where more of its entries are */
} ms_rule;

typedef struct ms_let {
    const char *name;
    ms_names parameters;
    const ms_syntax *body;
} ms_let;

struct ms_description {
    ms_arena arena;
    ms_description_source source;
    MS_ARRAY(ms_rule *) rules;
    MS_ARRAY(ms_let) lets;
    MS_ARRAY(const char *) required; /* symbols */
    uint64_t digest;                 /* of the text that it was made from */
    bool is_unreadable;              /* it has no rules, for the reason in `problem` */
    const ms_module *checked;        /* the executable that `problem` is about */
    const char *problem;             /* its first rule that does not fit; or null */
};

/* The source's strings are copied. The error gives file, line and cause. */
ms_error *ms_description_parse(const ms_description_source *source, ms_description **out);
/* The same, but a mistake gives one that `is_unreadable`. */
ms_error *ms_description_parse_or_keep_problem(const ms_description_source *source,
                                               ms_description **out);
void ms_description_free(ms_description *description);
MS_DEFINE_DROP(ms_description, ms_description_free)

const char *ms_clause_name(ms_clause clause);
/* Puts "FILE:LINE: " before the message. */
ms_error *ms_rule_blame(const ms_rule *rule, ms_error *error);

/* tokens.c and parse_expression.c, for parse.c. */

/* What is left of a line. */
typedef struct ms_line_reader {
    const char *at;
    ms_arena *arena;
    unsigned depth;
} ms_line_reader;

/* Takes a whole word, or an operator that is not the start of a longer one. */
bool ms_line_accept(ms_line_reader *line, const char *token);
/* Takes a closing `>`, even from a `>>`. */
bool ms_line_accept_angle(ms_line_reader *line);
ms_error *ms_line_expect(ms_line_reader *line, const char *token);
bool ms_line_at_end(ms_line_reader *line);
bool ms_line_at_name(ms_line_reader *line);
/* `what` is for the error: "a member's name". With `may_glob`, the name may hold `*`. */
ms_error *ms_line_take_name(ms_line_reader *line, const char *what, bool may_glob,
                            const char **out);
/* Leaves `out` null unless a number, a character or a string comes next. */
ms_error *ms_line_take_literal(ms_line_reader *line, ms_syntax **out);
MS_NEVER_NULL ms_error *ms_line_unexpected(ms_line_reader *line, const char *wanted);

ms_error *ms_parse_expression(ms_line_reader *line, const ms_syntax **out);
ms_error *ms_parse_type(ms_line_reader *line, const ms_type_syntax **out);
