/*
 * Options as tables, which also yield the help and the completions. Options may stand anywhere
 * before `--`, as `--count 5`, `--count=5`, `-c 5` or `-c5`.
 */
#pragma once

#include "core/base/array.h"
#include "core/base/sink.h"

/* A table ends with an entry that has no name. */
typedef struct ms_option {
    const char *name;
    char letter;       /* 0 if it has none */
    const char *value; /* what the help calls its argument ("FILE", "WHAT"); null for a flag */
    const char *help;  /* null for one that only memsnap itself gives */
} ms_option;

typedef struct ms_given_option {
    const ms_option *option;
    const char *value;
} ms_given_option;

/* The strings are borrowed from the command line. */
typedef struct ms_args {
    MS_ARRAY(ms_given_option) options;
    MS_ARRAY(const char *) words; /* all that is not an option */
    size_t before_dashes;         /* how many of the words came before `--` */
    bool wants_help;
} ms_args;

/* `tables` ends with null. */
ms_error *ms_args_parse(const ms_option *const *tables, size_t argc, const char *const *argv,
                        ms_args *out);
void ms_args_free(ms_args *args);

bool ms_option_is(const ms_given_option *given, const char *name);
bool ms_args_has(const ms_args *args, const char *name);
/* The last one given, or null. */
const char *ms_args_value(const ms_args *args, const char *name);
/* Leaves `out` alone if the option is absent. */
ms_error *ms_args_count(const ms_args *args, const char *name, uint64_t *out);

/* The place of `word` in `choices`, which ends with null, or an error that lists them. */
ms_error *ms_option_choose(const char *what, const char *word, const char *const *choices,
                           size_t *out);

void ms_options_help(const ms_option *const *tables, ms_text *out);
