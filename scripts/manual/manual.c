/* usage: memsnap-manual MAN-PAGE MARKDOWN     Writes the reference from the command tables. */
#include <stdio.h>

#include "commands/command.h"
#include "commands/shared_options.h"
#include "scripts/manual/format.h"

typedef struct {
    const manual_format *format;
    ms_text *out;
    ms_arena arena;
} page;

/* A table ends with an entry that has no term. */
typedef struct {
    const char *term, *meaning;
} entry;

static const entry ways_in[] = {
    {"memsnap lldb ./program", "LLDB, with the plugin loaded. `memsnap gdb` starts GDB"},
    {"memsnap COMMAND [ARGUMENTS]", "One command, from the command line"},
    {"memsnap [--exe PROGRAM] [FILE...]",
     "The memsnap shell, over snapshot files and cores. There the word `memsnap` is optional, "
     "`quit` leaves, and commands may come from a pipe"},
    {"memsnap --help", "The commands of the command line. `--version` prints the version"},
    {0},
};

static const entry statuses[] = {
    {"0", "Success. For `diff`, no difference; for `check`, only allowed changes"},
    {"1", "A difference, a change that is not allowed, or an exceeded budget"},
    {"2", "Trouble: bad usage or input, or the answer could not be told"},
    {0},
};

static const entry variables[] = {
    {"MEMSNAP_LLDB", "The LLDB to start. Otherwise `lldb`, or the newest `lldb-N` in PATH"},
    {"MEMSNAP_GDB", "The GDB to start. Otherwise `gdb`"},
    {"MEMSNAP_HISTORY", "The shell's history file, or empty for none. Otherwise "
                        "`~/.memsnap_history`"},
    {"NO_COLOR", "Unless empty, turns off the stand-alone program's colours"},
    {"TMPDIR", "Where snapshots spill past `memory-limit`. Otherwise `/var/tmp`"},
    {0},
};

/* Option tables that several commands take are listed once. */
static const struct {
    const ms_option *options;
    const char *title;
} shared[] = {{ms_what_options, "Saying which memory"}, {ms_view_options, "Viewing a diff"}};

/* Running out of memory is remembered in the page's text. */
static const char *checked(page *p, const char *string)
{
    p->out->failed |= !string;
    return string ? string : "";
}

#define FORMAT(p, ...) checked(p, ms_arena_format(&(p)->arena, __VA_ARGS__))

static void add_table(page *p, const char *term, const char *meaning, const entry *entries)
{
    p->format->table(p->out, term, meaning);
    for (; entries->term; entries++)
        p->format->row(p->out, entries->term, entries->meaning);
}

static void add_option_rows(page *p, const ms_option *option)
{
    for (; option->name; option++) {
        if (!option->help)
            continue;
        const char *letter = option->letter ? FORMAT(p, "-%c, ", option->letter) : "";
        const char *value = option->value ? FORMAT(p, " %s", option->value) : "";
        p->format->row(p->out, FORMAT(p, "%s--%s%s", letter, option->name, value), option->help);
    }
}

/* Help text is lines of prose and indented lines, with blank lines between paragraphs. */
static void add_help(page *p, const char *text)
{
    while (*(text += strspn(text, "\n"))) {
        bool indented = *text == ' ';
        MS_AUTO(ms_text_free) ms_text block = {0};
        while (*text && *text != '\n' && (*text == ' ') == indented) {
            text += ms_starts_with(text, "  ") ? 2 : 0;
            size_t length = strcspn(text, "\n");
            ms_text_format(&block, "%s%.*s", block.length ? "\n" : "", (int)length, text);
            text += length + (text[length] != 0);
        }
        p->out->failed |= block.failed;
        (indented ? p->format->literal : p->format->paragraph)(p->out, ms_text_string(&block));
    }
}

static const char *title_of(page *p, const ms_command *command)
{
    return FORMAT(p, "%s%s", command->stands_alone ? "" : "memsnap ", command->name);
}

static const char *places_of(page *p, const ms_command *command)
{
    static const struct {
        ms_front_end front_end;
        const char *name;
    } places[] = {{MS_IN_LLDB, "LLDB"},
                  {MS_IN_GDB, "GDB"},
                  {MS_IN_SHELL, "the memsnap shell"},
                  {MS_IN_PROGRAM, "the command line"}};
    /* `check` enters a debugger only when the command line sends it there. */
    bool is_launcher = (command->front_ends & (MS_IN_PROGRAM | MS_IN_SHELL)) == MS_IN_PROGRAM;
    unsigned front_ends = is_launcher ? MS_IN_PROGRAM : command->front_ends;
    const char *list = "";
    for (size_t i = 0; i < MS_COUNT(places); i++)
        if (front_ends & places[i].front_end)
            list = FORMAT(p, "%s%s%s", list, *list ? ", " : "", places[i].name);
    return list;
}

static const char *shared_title(const ms_option *options)
{
    for (size_t i = 0; i < MS_COUNT(shared); i++)
        if (shared[i].options == options)
            return shared[i].title;
    return NULL;
}

static void add_options(page *p, const ms_command *command)
{
    const char *others = "";
    bool has_own = false;
    for (const ms_option *const *options = command->options; *options; options++) {
        const char *title = shared_title(*options);
        if (title) {
            others = FORMAT(p, "%s%s\"%s\"", others, *others ? " and " : "", title);
            continue;
        }
        if (!has_own)
            p->format->table(p->out, "Option", "Does");
        has_own = true;
        add_option_rows(p, *options);
    }
    if (*others)
        p->format->paragraph(
            p->out, FORMAT(p, "It %stakes the options under %s.", has_own ? "also " : "", others));
}

static void add_command(page *p, const ms_command *command)
{
    MS_AUTO(ms_text_free) ms_text syntax = {0};
    ms_command_syntax(command, &syntax);
    p->out->failed |= syntax.failed;
    p->format->subsection(p->out, title_of(p, command));
    p->format->literal(p->out, ms_text_string(&syntax));
    p->format->paragraph(p->out,
                         FORMAT(p, "%s. Runs in: %s.", command->summary, places_of(p, command)));
    add_options(p, command);
    const char *details = command->details, *what = strstr(details, MS_WHAT_HELP);
    if (what)
        details = FORMAT(p, "%.*s%s", (int)(what - details), details, what + strlen(MS_WHAT_HELP));
    add_help(p, details);
}

static void add_manual(page *p)
{
    const manual_format *format = p->format;
    format->begin(p->out, ms_version, "git diff for a running program's memory");
    format->section(p->out, "Synopsis");
    add_table(p, "Call", "Starts", ways_in);
    format->paragraph(p->out,
                      "At one stop, type `memsnap save pre`; at a later one, `memdiff pre`.\n"
                      "Options may stand anywhere before `--`, as `--count 5`, `--count=5`, `-c 5` "
                      "or `-c5`.\n`memsnap help COMMAND` explains a command. The settings are "
                      "under `memsnap set`.");
    format->table(p->out, "Command", "Does");
    for (const ms_command *const *command = ms_commands; *command; command++)
        format->row(p->out, title_of(p, *command), (*command)->summary);

    for (size_t i = 0; i < MS_COUNT(shared); i++) {
        format->section(p->out, shared[i].title);
        if (shared[i].options == ms_what_options)
            add_help(p, MS_WHAT_HELP);
        format->table(p->out, "Option", "Does");
        add_option_rows(p, shared[i].options);
    }
    format->section(p->out, "Commands");
    for (const ms_command *const *command = ms_commands; *command; command++)
        add_command(p, *command);

    format->section(p->out, "Exit status");
    add_table(p, "Status", "Means", statuses);
    format->paragraph(p->out,
                      "The memsnap shell, reading a pipe, ends with the worst status of its "
                      "commands.\nIn a debugger, a command that fails ends `lldb -b` or a "
                      "`gdb -batch -x` script with status 1.");
    format->section(p->out, "Environment");
    add_table(p, "Variable", "Sets", variables);
}

static bool write_page(const manual_format *format, const char *path)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    page p = {format, &text};
    add_manual(&p);
    ms_arena_free(&p.arena);
    FILE *file = text.failed ? NULL : fopen(path, "w");
    bool written = file && fputs(ms_text_string(&text), file) >= 0;
    if (file && fclose(file) == 0 && written)
        return true;
    perror(path);
    return false;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: memsnap-manual MAN-PAGE MARKDOWN\n", stderr);
        return 2;
    }
    return write_page(&manual_roff, argv[1]) && write_page(&manual_markdown, argv[2]) ? 0 : 1;
}
