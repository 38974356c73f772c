/*
 * Tab completion, for any line editor: commands, options, snapshot names, files and variable
 * paths. Variables are those of the stopped process or, without one, of a snapshot.
 */
#pragma once

#include "core/session/session.h"

/* Start from `{0}`. */
typedef struct ms_completions {
    size_t start;     /* where in the line the word being completed starts, at its quote if any */
    const char *word; /* that word so far, without its quoting */
    ms_words matches; /* whole words that start with it: sorted, and not quoted */
    bool continues;   /* a match is likely to go on (a folder, a struct), so add no space */
    ms_arena arena;
} ms_completions;

/*
 * `line` is all the text before the cursor, from the command on: "memsnap show p", "memdiff --r".
 * The word "memsnap" is optional. A line that makes no sense has no matches, and is no error.
 */
ms_error *ms_complete(ms_operation *op, const char *line, ms_completions *out);
void ms_completions_free(ms_completions *completions);

/* Adds `head` followed by `tail`, if that starts with the word. */
ms_error *ms_completions_offer(ms_completions *completions, const char *head, const char *tail);

/* The program's own names. Neither evaluates an expression in the debuggee. */
ms_error *ms_complete_function(const ms_scope *scope, ms_completions *out);
/* A local or a global, or a member after `.` or `->`. */
ms_error *ms_complete_variable(const ms_scope *scope, ms_completions *out);
