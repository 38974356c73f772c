/*
 * The few shapes that the manual is made of. manual.c says what goes in it, and a format says how
 * each shape is spelled. In prose, `backticks` mark what is typed.
 */
#pragma once

#include "core/base/text.h"

typedef struct manual_format {
    void (*begin)(ms_text *out, const char *version, const char *purpose);
    void (*section)(ms_text *out, const char *title);
    void (*subsection)(ms_text *out, const char *title);
    void (*paragraph)(ms_text *out, const char *prose);
    /* Whole lines, to be shown as they are. */
    void (*literal)(ms_text *out, const char *lines);
    /* Starts a list of terms and their meanings. */
    void (*table)(ms_text *out, const char *term_title, const char *meaning_title);
    void (*row)(ms_text *out, const char *term, const char *prose);
} manual_format;

extern const manual_format manual_markdown, manual_roff;
