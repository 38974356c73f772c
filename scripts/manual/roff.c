#include <ctype.h>

#include "scripts/manual/format.h"

/* Left alone, roff prints minus signs and quotes as others that a shell does not understand. */
static void add_lines(ms_text *out, const char *text, bool is_prose)
{
    bool bold = false;
    for (const char *c = text; *c; c++) {
        if (*c == '.' && (c == text || c[-1] == '\n'))
            ms_text_add(out, "\\&");
        if (*c == '`' && is_prose) {
            bold = !bold;
            ms_text_add(out, bold ? "\\fB" : "\\fR");
        } else if (*c == '\\') {
            ms_text_add(out, "\\e");
        } else if (*c == '-') {
            ms_text_add(out, "\\-");
        } else if (*c == '\'') {
            ms_text_add(out, "\\(aq");
        } else {
            ms_text_add_bytes(out, c, 1);
        }
    }
    ms_text_add(out, "\n");
}

static void begin(ms_text *out, const char *version, const char *purpose)
{
    ms_text_format(out, ".TH MEMSNAP 1 \"\" \"memsnap %s\"\n.nh\n.ad l\n.SH NAME\nmemsnap \\- ",
                   version);
    add_lines(out, purpose, true);
}

static void section(ms_text *out, const char *title)
{
    ms_text_add(out, ".SH ");
    for (const char *c = title; *c; c++)
        ms_text_format(out, "%c", toupper((unsigned char)*c));
    ms_text_add(out, "\n");
}

static void subsection(ms_text *out, const char *title)
{
    ms_text_add(out, ".SS ");
    add_lines(out, title, false);
}

static void paragraph(ms_text *out, const char *prose)
{
    ms_text_add(out, ".PP\n");
    add_lines(out, prose, true);
}

static void literal(ms_text *out, const char *lines)
{
    ms_text_add(out, ".PP\n.EX\n");
    add_lines(out, lines, false);
    ms_text_add(out, ".EE\n");
}

static void table(ms_text *out, const char *term_title, const char *meaning_title)
{
    (void)out;
    (void)term_title;
    (void)meaning_title;
}

static void row(ms_text *out, const char *term, const char *prose)
{
    ms_text_add(out, ".TP\n.B\n");
    add_lines(out, term, false);
    add_lines(out, prose, true);
}

const manual_format manual_roff = {begin, section, subsection, paragraph, literal, table, row};
