#include "commands/options.h"

#include <ctype.h>
#include <string.h>

#include "core/base/number.h"
#include "core/base/scope.h"

static const ms_option *find(const ms_option *const *tables, const char *word, size_t length)
{
    for (; *tables; tables++) {
        for (const ms_option *option = *tables; option->name; option++) {
            if (word[1] != '-' ? option->letter == word[1]
                               : strlen(option->name) == length - 2 &&
                                     strncmp(option->name, word + 2, length - 2) == 0)
                return option;
        }
    }
    return NULL;
}

/* An option that starts the same way, to suggest after a typo in the last letters. */
static const char *similar(const ms_option *const *tables, const char *word)
{
    const char *typed = word + strspn(word, "-"), *best = NULL;
    size_t best_length = 2;
    for (; *tables; tables++) {
        for (const ms_option *option = *tables; option->name; option++) {
            size_t length = 0;
            while (typed[length] && typed[length] == option->name[length])
                length++;
            if (length > best_length) {
                best = option->name;
                best_length = length;
            }
        }
    }
    return best;
}

/* Takes the option at argv[*index], and its value if that is the next word. */
static ms_error *take_option(const ms_option *const *tables, size_t argc, const char *const *argv,
                             size_t *index, ms_args *out)
{
    const char *word = argv[*index];
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    const ms_option *option = find(tables, word, length);
    if (!option || (!is_long && !option->value && word[length])) {
        const char *guess = similar(tables, word);
        if (guess)
            return ms_fail("unknown option '%s'; did you mean --%s?", word, guess);
        return ms_fail("unknown option '%s'; --help lists the options", word);
    }
    const char *value = word[length] ? word + length + is_long : NULL;
    if (value && !option->value)
        return ms_fail("--%s takes no value", option->name);
    if (!value && option->value) {
        if (++*index == argc)
            return ms_fail("%s needs a value: %s %s", word, word, option->value);
        value = argv[*index];
    }
    return MS_APPEND(&out->options, (ms_given_option){option, value});
}

ms_error *ms_args_parse(const ms_option *const *tables, size_t argc, const char *const *argv,
                        ms_args *out)
{
    bool dashes = false;
    for (size_t i = 0; i < argc; i++) {
        const char *word = argv[i];
        if (dashes || word[0] != '-' || !word[1] || isdigit((unsigned char)word[1])) {
            MS_TRY(MS_APPEND(&out->words, word));
            out->before_dashes += !dashes;
        } else if (strcmp(word, "--") == 0) {
            dashes = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            out->wants_help = true;
        } else {
            MS_TRY(take_option(tables, argc, argv, &i, out));
        }
    }
    return NULL;
}

void ms_args_free(ms_args *args)
{
    ms_array_free(&args->options);
    ms_array_free(&args->words);
}

bool ms_option_is(const ms_given_option *given, const char *name)
{
    return strcmp(given->option->name, name) == 0;
}

static const ms_given_option *last_given(const ms_args *args, const char *name)
{
    const ms_given_option *last = NULL;
    MS_EACH (given, &args->options)
        if (ms_option_is(given, name))
            last = given;
    return last;
}

bool ms_args_has(const ms_args *args, const char *name)
{
    return last_given(args, name) != NULL;
}

const char *ms_args_value(const ms_args *args, const char *name)
{
    const ms_given_option *given = last_given(args, name);
    return given ? given->value : NULL;
}

ms_error *ms_args_count(const ms_args *args, const char *name, uint64_t *out)
{
    const char *value = ms_args_value(args, name);
    return value ? ms_error_wrap(ms_parse_count(value, out), "--%s", name) : NULL;
}

ms_error *ms_option_choose(const char *what, const char *word, const char *const *choices,
                           size_t *out)
{
    MS_AUTO(ms_text_free) ms_text list = {0};
    for (size_t i = 0; choices[i]; i++) {
        if (strcmp(word, choices[i]) == 0) {
            *out = i;
            return NULL;
        }
        ms_text_format(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    }
    return ms_fail("unknown %s '%s'; choose %s", what, word, ms_text_string(&list));
}

void ms_options_help(const ms_option *const *tables, ms_text *out)
{
    enum {
        HELP_COLUMN = 26,
    };
    for (; *tables; tables++) {
        for (const ms_option *option = *tables; option->name; option++) {
            if (!option->help)
                continue;
            size_t start = out->length;
            ms_text_add(out, "  ");
            if (option->letter)
                ms_text_format(out, "-%c, ", option->letter);
            ms_text_format(out, "--%s %s", option->name, option->value ? option->value : "");
            int padding = HELP_COLUMN - (int)(out->length - start);
            ms_text_format(out, "%*s%s\n", padding > 1 ? padding : 1, "", option->help);
        }
    }
}
