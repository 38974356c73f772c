#include "core/select/device_words.h"

/* Takes the next word, as ms_what_format quotes it. Null if there is no memory. */
static const char *take_word(const char **text, ms_arena *arena)
{
    bool is_quoted = **text == '"';
    const char *start = *text + is_quoted;
    size_t length = strcspn(start, is_quoted ? "\"" : " ");
    *text = start + length + (is_quoted && start[length]);
    *text += **text == ' ';
    return ms_arena_format(arena, "%.*s", (int)length, start);
}

ms_error *ms_device_words_of(const ms_snapshot *snapshot, ms_arena *arena, ms_what *out)
{
    const char *option = "";
    for (const char *text = snapshot->what; *text;) {
        const char *word = take_word(&text, arena);
        if (!word)
            return &ms_no_memory;
        if (strcmp(option, "--device") == 0)
            MS_TRY(MS_APPEND(&out->devices, word));
        else if (strcmp(option, "--region") == 0 && strcmp(word, "device") == 0)
            out->parts |= MS_PART_DEVICE;
        else if (strcmp(option, "-t") == 0 && !strchr(word, '='))
            out->type = word;
        option = word;
    }
    return NULL;
}
