#include "commands/line.h"

#define SPACES " \t\r\n"

/* Copies the word at `from` without its quoting. Returns where it ends. */
static const char *take_word(const char *from, char *to, char *quote)
{
    for (; *from && (*quote || !strchr(SPACES, *from)); from++) {
        if (*from == *quote)
            *quote = 0;
        else if (!*quote && (*from == '"' || *from == '\''))
            *quote = *from;
        else if (*from == '\\' && *quote != '\'' && from[1] && strchr(" \"'\\", from[1]))
            *to++ = *++from;
        else
            *to++ = *from;
    }
    *to = 0;
    return from;
}

ms_error *ms_line_split(const char *text, ms_line *out)
{
    char *room = ms_arena_alloc(&out->arena, strlen(text) + 1);
    if (!room)
        return &ms_no_memory;
    for (const char *at = text;;) {
        at += strspn(at, SPACES);
        out->last_start = (size_t)(at - text);
        if (!*at)
            return NULL;
        MS_TRY(MS_APPEND(&out->words, room));
        at = take_word(at, room, &out->open_quote);
        room += strlen(room) + 1;
        out->ends_in_word = !*at;
        if (out->ends_in_word)
            return NULL;
    }
}

void ms_line_free(ms_line *line)
{
    ms_array_free(&line->words);
    ms_arena_free(&line->arena);
}
