#include "core/device/opencl_c/tokens.h"

#include <ctype.h>

void ms_c_join_lines(char *text)
{
    for (char *at = text; (at = strchr(at, '\r')); at++)
        *at = at[1] == '\n' ? ' ' : '\n';
    char *kept = text;
    for (const char *at = text; *at;) {
        size_t gap = *at == '\\' ? 1 + strspn(at + 1, " \t") : 0;
        if (gap && at[gap] == '\n')
            at += gap + 1;
        else
            *kept++ = *at++;
    }
    *kept = 0;
}

/* A comment counts as a space, even if it has several lines. */
static const char *skip_space(const char *at, ms_c_token *token)
{
    for (;; token->follows_space = true) {
        if (at[0] == '/' && at[1] == '/') {
            at += strcspn(at, "\n");
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else if (isspace((unsigned char)*at)) {
            token->starts_line |= *at++ == '\n';
        } else {
            return at;
        }
    }
}

static bool is_word_part(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

static size_t number_length(const char *at)
{
    size_t length = 1;
    while (is_word_part(at[length]) || at[length] == '.' ||
           ((at[length] == '+' || at[length] == '-') && strchr("eEpP", at[length - 1])))
        length++;
    return length;
}

/* One that is not closed ends with its line. */
static size_t quoted_length(const char *at)
{
    size_t length = 1;
    while (at[length] && at[length] != '\n' && at[length] != at[0])
        length += at[length] == '\\' && at[length + 1] ? 2 : 1;
    return length + (at[length] == at[0]);
}

static size_t sign_length(const char *at)
{
    static const char pairs[][3] = {
        "##", "&&", "||", "<<", ">>", "<=", ">=", "==", "!=", "++", "--"};
    for (size_t i = 0; i < MS_COUNT(pairs); i++)
        if (at[0] == pairs[i][0] && at[1] == pairs[i][1])
            return 2;
    return strncmp(at, "...", 3) == 0 ? 3 : 1;
}

ms_c_token ms_c_next_token(const char **at)
{
    ms_c_token token = {0};
    const char *text = token.text = skip_space(*at, &token);
    size_t length = 0;
    if (isdigit((unsigned char)text[text[0] == '.'])) {
        token.kind = MS_C_NUMBER;
        length = number_length(text);
    } else if (is_word_part(*text)) {
        token.kind = MS_C_WORD;
        while (is_word_part(text[length]))
            length++;
    } else if (*text == '"' || *text == '\'') {
        token.kind = MS_C_QUOTED;
        length = quoted_length(text);
    } else if (*text) {
        token.kind = MS_C_SIGN;
        length = sign_length(text);
    }
    token.length = (uint32_t)length;
    *at = text + length;
    return token;
}

bool ms_c_is_among(const ms_c_token *token, const char *list)
{
    for (size_t length; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (length && length == token->length && memcmp(list, token->text, length) == 0)
            return true;
    }
    return false;
}
