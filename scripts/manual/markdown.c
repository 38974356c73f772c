#include <string.h>

#include "scripts/manual/format.h"

/* GitHub ends a table's cell at a bar even between backticks, where nothing else is special. */
static void add_prose(ms_text *out, const char *prose, bool in_code, bool in_cell)
{
    for (const char *c = prose; *c; c++) {
        in_code ^= *c == '`';
        if ((in_cell && *c == '|') || (!in_code && strchr("*<\\", *c)))
            ms_text_add(out, "\\");
        ms_text_add_bytes(out, c, 1);
    }
}

static void begin(ms_text *out, const char *version, const char *purpose)
{
    (void)version;
    (void)purpose;
    ms_text_add(out, "# Reference\n\n"
                     "<!-- Written from the command tables. To rewrite it, build the target "
                     "update-reference. -->\n");
}

static void section(ms_text *out, const char *title)
{
    ms_text_format(out, "\n## %s\n", title);
}

static void subsection(ms_text *out, const char *title)
{
    ms_text_format(out, "\n### %s\n", title);
}

static void paragraph(ms_text *out, const char *prose)
{
    ms_text_add(out, "\n");
    add_prose(out, prose, false, false);
    ms_text_add(out, "\n");
}

static void literal(ms_text *out, const char *lines)
{
    ms_text_format(out, "\n```\n%s\n```\n", lines);
}

static void table(ms_text *out, const char *term_title, const char *meaning_title)
{
    ms_text_format(out, "\n| %s | %s |\n|---|---|\n", term_title, meaning_title);
}

static void row(ms_text *out, const char *term, const char *prose)
{
    ms_text_add(out, "| `");
    add_prose(out, term, true, true);
    ms_text_add(out, "` | ");
    add_prose(out, prose, false, true);
    ms_text_add(out, " |\n");
}

const manual_format manual_markdown = {begin, section, subsection, paragraph, literal, table, row};
