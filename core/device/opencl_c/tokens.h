/* The tokens of OpenCL C. */
#pragma once

#include <string.h>

#include "core/base/array.h"

typedef enum {
    MS_C_END,
    MS_C_WORD,
    MS_C_NUMBER,
    MS_C_QUOTED,
    MS_C_SIGN,
    MS_C_DOUBT, /* stands for text that cannot be known: nothing that it is part of is believed */
    MS_C_PACK,  /* a `#pragma pack`, after which no struct is believed */
} ms_c_token_kind;

/* It borrows its text, which is not terminated. */
typedef struct ms_c_token {
    const char *text;
    uint32_t length;
    uint8_t kind;
    bool starts_line, follows_space;
    bool is_final; /* it names a macro, but was met inside that macro's own expansion */
} ms_c_token;
typedef MS_ARRAY(ms_c_token) ms_c_tokens;

/* In place, makes each line end a \n, and joins the lines that end in a backslash. */
void ms_c_join_lines(char *text);
/* Takes the next token off a text, past spaces and comments. */
ms_c_token ms_c_next_token(const char **at);

static inline bool ms_c_is(const ms_c_token *token, const char *text)
{
    return token->length == strlen(text) && memcmp(token->text, text, token->length) == 0;
}

static inline bool ms_c_is_same(const ms_c_token *a, const ms_c_token *b)
{
    return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

/* `list` is words that are separated by spaces. */
bool ms_c_is_among(const ms_c_token *token, const char *list);
