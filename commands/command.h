/*
 * Commands are written once, for every front end. The file cmd_NAME.c defines
 * `const ms_command ms_command_NAME`, and the build lists it in ms_commands.
 */
#pragma once

#include "commands/options.h"
#include "core/session/session.h"

enum {
    MS_OPTION_TABLE_LIMIT = 5,
};

typedef struct ms_command {
    const char *name;    /* the word after "memsnap" */
    bool stands_alone;   /* typed without "memsnap", as memdiff is */
    bool repeats;        /* Enter runs it again */
    unsigned front_ends; /* where it is offered */
    const char *usage;   /* its arguments: "NAME [WHAT...]" */
    const char *summary; /* one line */
    const char *details; /* paragraphs, ending with "Examples:" and indented lines */
    const ms_option *options[MS_OPTION_TABLE_LIMIT + 1];
    ms_error *(*run)(ms_operation *op, const ms_args *args);
} ms_command;

/* In alphabetical order, ending with null. */
extern const ms_command *const ms_commands[];
extern const char ms_version[];

ms_error *ms_command_find(const char *name, ms_front_end front_end, const ms_command **out);

/* Parses the words after the command's name, runs it, and flushes its output. */
ms_error *ms_command_run(const ms_command *command, ms_session *session, const ms_host *host,
                         size_t argc, const char *const *argv);

/* "memsnap save NAME [WHAT...]" */
void ms_command_syntax(const ms_command *command, ms_text *out);
/* The options, details and examples. */
void ms_command_manual(const ms_command *command, ms_text *out);
/* One line for each command that the front end offers. */
void ms_commands_overview(ms_front_end front_end, ms_text *out);

/* An error that ends with the command's syntax. */
ms_error *ms_usage_error(const ms_command *command, const char *problem);
