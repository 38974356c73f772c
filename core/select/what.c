#include "core/select/what.h"

const char *const ms_region_names[] = {"globals", "heap", "stack", "tls", "device", NULL};
const unsigned ms_region_parts[] = {MS_PART_GLOBALS, MS_PART_HEAP, MS_PART_STACK, MS_PART_TLS,
                                    MS_PART_DEVICE};

static void add_word(ms_text *out, const char *option, const char *word)
{
    const char *quote = strchr(word, ' ') ? "\"" : "";
    ms_text_format(out, "%s%s%s%s%s", out->length ? " " : "", option, quote, word, quote);
}

void ms_what_format(const ms_what *what, ms_text *out)
{
    MS_EACH (word, &what->expressions)
        add_word(out, "", *word);
    MS_EACH (word, &what->modules)
        add_word(out, "--module ", *word);
    MS_EACH (word, &what->sections)
        add_word(out, "--section ", *word);
    MS_EACH (word, &what->devices)
        add_word(out, "--device ", *word);
    for (size_t i = 0; i < MS_COUNT(ms_region_parts); i++)
        if (what->parts & ms_region_parts[i])
            add_word(out, "--region ", ms_region_names[i]);
    if (what->type && out->length)
        add_word(out, "-t ", what->type);
    MS_EACH (word, &what->named_types)
        if (out->length)
            add_word(out, "-t ", *word);
}

bool ms_what_has_devices(const ms_what *what)
{
    return what->devices.count || what->parts & MS_PART_DEVICE;
}

static ms_error *copy_string(const char **word, ms_arena *arena)
{
    return !*word || (*word = ms_arena_string(arena, *word)) ? NULL : &ms_no_memory;
}

ms_error *ms_what_copy_strings(ms_what *what, ms_arena *arena)
{
    ms_words *lists[] = {&what->expressions, &what->sections, &what->modules, &what->devices,
                         &what->named_types};
    for (size_t i = 0; i < MS_COUNT(lists); i++)
        MS_EACH (word, lists[i])
            MS_TRY(copy_string(word, arena));
    return copy_string(&what->type, arena);
}
