/* The words, operators and literals of a description's line. */
#include <ctype.h>
#include <errno.h>

#include "core/value/described/syntax.h"

static bool is_word(char c)
{
    return (c > 0 && isalnum(c)) || c == '_' || c == '$';
}

static const char *skip_blanks(ms_line_reader *line)
{
    line->at += strspn(line->at, " \t\f\v");
    if (*line->at == '#')
        line->at += strlen(line->at);
    return line->at;
}

static size_t token_length(const char *at)
{
    static const char *const pairs[] = {"->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
    size_t length = 0;
    while (is_word(at[length]))
        length++;
    for (size_t i = 0; !length && i < MS_COUNT(pairs); i++)
        if (ms_starts_with(at, pairs[i]))
            return 2;
    return length ? length : *at != '\0';
}

bool ms_line_accept(ms_line_reader *line, const char *token)
{
    const char *at = skip_blanks(line);
    bool is_there = token_length(at) == strlen(token) && ms_starts_with(at, token);
    line->at += is_there ? strlen(token) : 0;
    return is_there;
}

bool ms_line_accept_angle(ms_line_reader *line)
{
    bool is_there = *skip_blanks(line) == '>';
    line->at += is_there;
    return is_there;
}

ms_error *ms_line_expect(ms_line_reader *line, const char *token)
{
    if (ms_line_accept(line, token))
        return NULL;
    const char *quoted = ms_arena_format(line->arena, "'%s'", token);
    return quoted ? ms_line_unexpected(line, quoted) : &ms_no_memory;
}

bool ms_line_at_end(ms_line_reader *line)
{
    return !*skip_blanks(line);
}

bool ms_line_at_name(ms_line_reader *line)
{
    return is_word(*skip_blanks(line)) && !isdigit(*line->at);
}

ms_error *ms_line_unexpected(ms_line_reader *line, const char *wanted)
{
    const char *at = skip_blanks(line);
    uint32_t code_point;
    if (!*at)
        return ms_fail("expected %s, but the line ends", wanted);
    if (*at > 0)
        return ms_fail("expected %s, not '%.*s'", wanted, (int)ms_min(token_length(at), 40), at);
    if (!ms_utf8_decode((const uint8_t *)at, strlen(at), &code_point))
        return ms_fail("expected %s, not the byte 0x%02x; write plain ASCII", wanted, *at & 0xffU);
    return ms_fail(
        "expected %s, not the character U+%04X, which a word processor or a web page may "
        "have put there; write plain ASCII",
        wanted, code_point);
}

ms_error *ms_line_take_name(ms_line_reader *line, const char *what, bool may_glob, const char **out)
{
    const char *at = skip_blanks(line);
    if (!ms_line_at_name(line) && !(may_glob && *at == '*'))
        return ms_line_unexpected(line, what);
    size_t length = 0;
    for (;; length++) {
        if (length && ms_starts_with(at + length, "::") && is_word(at[length + 2]))
            length += 2;
        if (!is_word(at[length]) && !(may_glob && at[length] == '*'))
            break;
    }
    line->at += length;
    *out = ms_arena_format(line->arena, "%.*s", (int)length, at);
    return *out ? NULL : &ms_no_memory;
}

static ms_error *take_number(ms_line_reader *line, ms_syntax *out)
{
    const char *at = line->at;
    int length = (int)ms_min(token_length(at), 40);
    char *end;
    errno = 0;
    out->number = strtoull(at, &end, 0);
    if (errno)
        return ms_fail("'%.*s' does not fit in 64 bits", length, at);
    size_t suffix = strspn(end, "uUlL");
    if (is_word(end[suffix]) || end[suffix] == '.')
        return ms_fail("'%.*s' is not an integer", length + (end[suffix] == '.'), at);
    line->at = end + suffix;
    /* In C, hexadecimal and octal become unsigned before they become long. */
    bool is_unsigned =
        *at == '0' && !suffix && out->number > INT32_MAX && out->number <= UINT32_MAX;
    out->text = is_unsigned ? "u" : ms_arena_format(line->arena, "%.*s", (int)suffix, end);
    return out->text ? NULL : &ms_no_memory;
}

static ms_error *take_character(ms_line_reader *line, ms_syntax *out)
{
    static const char letters[] = "0tnr\\'", values[] = "\0\t\n\r\\'";
    const char *at = line->at + 1;
    const char *escape = *at == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
    size_t length = escape ? 2 : 1;
    if (!*at || at[length] != '\'')
        return ms_fail("a character is written as 'a' or '\\n', or as its number");
    *out = (ms_syntax){.text = "", .number = (uint8_t)(escape ? values[escape - letters] : *at)};
    line->at = at + length + 1;
    return NULL;
}

static ms_error *take_string(ms_line_reader *line, ms_syntax *out)
{
    const char *start = line->at + 1, *end = strchr(start, '"');
    if (!end)
        return ms_fail("a string has no closing quote");
    line->at = end + 1;
    *out = (ms_syntax){MS_SYNTAX_STRING,
                       ms_arena_format(line->arena, "%.*s", (int)(end - start), start)};
    return out->text ? NULL : &ms_no_memory;
}

ms_error *ms_line_take_literal(ms_line_reader *line, ms_syntax **out)
{
    char first = *skip_blanks(line);
    *out = NULL;
    if (first != '"' && first != '\'' && !(first >= '0' && first <= '9'))
        return NULL;
    if (!(*out = ms_arena_alloc(line->arena, sizeof **out)))
        return &ms_no_memory;
    return first == '"'    ? take_string(line, *out)
           : first == '\'' ? take_character(line, *out)
                           : take_number(line, *out);
}
