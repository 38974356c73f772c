#include "core/device/opencl_c/constant.h"

#include <errno.h>

enum {
    DEPTH_LIMIT = 64,
};

typedef struct evaluator {
    const ms_c_token *at;
    ms_c_word_reader *read_word;
    void *context;
    unsigned depth;
    bool is_wrong;
} evaluator;

static const ms_c_value unknown = {0};

/* From the loosest to the tightest. */
static const char *const operators[] = {"||",    "&&",        "|",     "^",   "&",
                                        "== !=", "< > <= >=", "<< >>", "+ -", "* / %"};

static ms_c_value known(int64_t number)
{
    return (ms_c_value){number, true};
}

static bool take(evaluator *e, const char *text)
{
    bool is_there = ms_c_is(e->at, text);
    e->at += is_there;
    return is_there;
}

static ms_c_value read_number(const ms_c_token *token)
{
    char digits[32], *end;
    if (token->length >= sizeof digits)
        return unknown;
    memcpy(digits, token->text, token->length);
    digits[token->length] = 0;
    errno = 0;
    int64_t number = strtoll(digits, &end, 0);
    return (ms_c_value){number, !errno && !end[strspn(end, "uUlL")], strpbrk(end, "uU") != NULL};
}

static ms_c_value read_conditional(evaluator *e);
static ms_c_value read_operand(evaluator *e);

static ms_c_value read_unary(evaluator *e)
{
    char sign = e->at++->text[0];
    ms_c_value value = read_operand(e);
    if (sign == '!')
        return (ms_c_value){!value.number, value.is_known};
    if (sign != '+' && (value.is_unsigned || value.number == INT64_MIN))
        return unknown;
    value.number = sign == '-' ? -value.number : sign == '~' ? ~value.number : value.number;
    return value;
}

static ms_c_value read_operand(evaluator *e)
{
    ms_c_value value = unknown;
    if (e->is_wrong || e->depth == DEPTH_LIMIT) {
        e->is_wrong = true;
        return unknown;
    }
    e->depth++;
    if (e->at->kind == MS_C_NUMBER) {
        value = read_number(e->at++);
    } else if (e->at->kind == MS_C_WORD) {
        value = e->read_word(e->context, &e->at);
    } else if (e->at->kind == MS_C_DOUBT || e->at->kind == MS_C_QUOTED) {
        e->at++;
    } else if (ms_c_is_among(e->at, "+ - ~ !")) {
        value = read_unary(e);
    } else if (take(e, "(")) {
        value = read_conditional(e);
        e->is_wrong |= !take(e, ")");
    } else {
        e->is_wrong = true;
    }
    e->depth--;
    return value;
}

static ms_c_value apply_logic(bool is_or, ms_c_value a, ms_c_value b)
{
    if ((a.is_known && (a.number != 0) == is_or) || (b.is_known && (b.number != 0) == is_or))
        return known(is_or);
    return a.is_known && b.is_known ? known(!is_or) : unknown;
}

static ms_c_value compare(const ms_c_token *sign, int64_t a, int64_t b)
{
    if (ms_c_is(sign, "!="))
        return known(a != b);
    return known((a == b && sign->length == 2) || (a < b && sign->text[0] == '<') ||
                 (a > b && sign->text[0] == '>'));
}

static bool calculate(char sign, int64_t a, int64_t b, int64_t *out)
{
    switch (sign) {
    case '+':
        return !__builtin_add_overflow(a, b, out);
    case '-':
        return !__builtin_sub_overflow(a, b, out);
    case '*':
        return !__builtin_mul_overflow(a, b, out);
    case '/':
    case '%':
        if (!b || (a == INT64_MIN && b == -1))
            return false;
        *out = sign == '/' ? a / b : a % b;
        return true;
    case '<':
    case '>':
        /* OpenCL C takes a count modulo the width, and its preprocessor does not. */
        if (a < 0 || b < 0 || b >= 32 || a > INT32_MAX)
            return false;
        *out = sign == '<' ? a << b : a >> b;
        return true;
    default:
        *out = sign == '&' ? a & b : sign == '|' ? a | b : a ^ b;
        return true;
    }
}

static ms_c_value apply(const ms_c_token *sign, ms_c_value a, ms_c_value b)
{
    if (ms_c_is_among(sign, "|| &&"))
        return apply_logic(sign->text[0] == '|', a, b);
    bool is_unsigned = a.is_unsigned || b.is_unsigned;
    if (!a.is_known || !b.is_known || (is_unsigned && (a.number < 0 || b.number < 0)))
        return unknown;
    if (ms_c_is_among(sign, "== != < > <= >="))
        return compare(sign, a.number, b.number);
    ms_c_value result = {.is_unsigned = is_unsigned};
    result.is_known = calculate(sign->text[0], a.number, b.number, &result.number) &&
                      !(is_unsigned && result.number < 0);
    return result;
}

static ms_c_value read_binary(evaluator *e, size_t level)
{
    if (level == MS_COUNT(operators))
        return read_operand(e);
    ms_c_value value = read_binary(e, level + 1);
    while (!e->is_wrong && ms_c_is_among(e->at, operators[level])) {
        const ms_c_token *sign = e->at++;
        value = apply(sign, value, read_binary(e, level + 1));
    }
    return value;
}

static ms_c_value read_conditional(evaluator *e)
{
    ms_c_value condition = read_binary(e, 0);
    if (e->is_wrong || !take(e, "?"))
        return condition;
    e->depth++;
    e->is_wrong = e->depth >= DEPTH_LIMIT;
    ms_c_value first = read_conditional(e);
    e->is_wrong |= !take(e, ":");
    ms_c_value second = read_conditional(e);
    e->depth--;
    ms_c_value chosen = condition.number ? first : second;
    chosen.is_unsigned = first.is_unsigned || second.is_unsigned;
    chosen.is_known &= condition.is_known && !(chosen.is_unsigned && chosen.number < 0);
    return chosen;
}

ms_c_value ms_c_evaluate(const ms_c_token **at, ms_c_word_reader *read_word, void *context)
{
    evaluator e = {*at, read_word, context};
    ms_c_value value = read_conditional(&e);
    *at = e.at;
    return e.is_wrong ? unknown : value;
}
