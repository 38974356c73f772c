/*
 * A command line as words, for front ends that are handed whole lines. Single and double quotes
 * group; outside single quotes, a backslash takes a space, a quote or a backslash as it is.
 */
#pragma once

#include "core/select/selection.h"

/* Start from `{0}`. */
typedef struct ms_line {
    ms_words words;
    bool ends_in_word; /* and not in a space after one */
    size_t last_start; /* where in the line that word starts; otherwise the line's length */
    char open_quote;   /* the quote that the line left open, or 0 */
    ms_arena arena;
} ms_line;

ms_error *ms_line_split(const char *text, ms_line *out);
void ms_line_free(ms_line *line);
