#include "commands/complete.h"

#include <dirent.h>
#include <sys/stat.h>

#include "commands/command.h"
#include "commands/line.h"
#include "core/base/file.h"
#include "core/diff/diff.h"
#include "core/session/take.h"

/* What a word can be. The first few come from the placeholders in usages and option tables. */
enum {
    SNAPSHOTS = 1,
    FILES = 2,
    VARIABLES = 4,
    FUNCTIONS = 8,
    COMMANDS = 16,
    SECTIONS = 32,
    MODULES = 64,
    CLASSES = 128,
    SNAPSHOT_PAIRS = 256,
};

typedef struct {
    ms_operation *op;
    const ms_command *command;
    const ms_snapshot *named; /* the last snapshot that the line mentions */
    const ms_option *awaited; /* the option whose value comes next */
    size_t position;          /* of the next plain word */
    bool after_dashes;
} context;

ms_error *ms_completions_offer(ms_completions *completions, const char *head, const char *tail)
{
    size_t typed = strlen(completions->word), in_head = ms_min(typed, strlen(head));
    if (strncmp(head, completions->word, in_head) != 0 ||
        !ms_starts_with(tail, completions->word + in_head))
        return NULL;
    /* A line editor prints matches as they are, so leave out what could drive the terminal. */
    MS_AUTO(ms_text_free) ms_text safe = {0};
    ms_text_add_name(&safe, tail);
    if (strcmp(ms_text_string(&safe), tail) != 0)
        return NULL;
    const char *match = ms_arena_format(&completions->arena, "%s%s", head, tail);
    return match ? MS_APPEND(&completions->matches, match) : &ms_no_memory;
}

static ms_error *offer_commands(ms_front_end front_end, bool subcommands_only, ms_completions *out)
{
    for (const ms_command *const *command = ms_commands; *command; command++)
        if ((*command)->front_ends & front_end && !(subcommands_only && (*command)->stands_alone))
            MS_TRY(ms_completions_offer(out, "", (*command)->name));
    return NULL;
}

static ms_error *offer_options(const ms_command *command, ms_completions *out)
{
    for (const ms_option *const *table = command->options; *table; table++)
        for (const ms_option *option = *table; option->name; option++)
            if (option->help)
                MS_TRY(ms_completions_offer(out, "--", option->name));
    return ms_completions_offer(out, "--", "help");
}

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

static ms_error *offer_files(ms_completions *out)
{
    const char *leaf = ms_base_name(out->word);
    char *head = ms_arena_format(&out->arena, "%.*s", (int)(leaf - out->word), out->word);
    MS_AUTO_FREE char *path = head ? ms_expand_home(*head ? head : ".") : NULL;
    if (!path)
        return &ms_no_memory;
    MS_AUTO(close_folder) DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (!ms_starts_with(name, leaf) || (name[0] == '.' && leaf[0] != '.') ||
            strcmp(name, ".") == 0)
            continue;
        struct stat status;
        if (fstatat(dirfd(folder), name, &status, 0) == 0 && S_ISDIR(status.st_mode)) {
            name = ms_arena_format(&out->arena, "%s/", name);
            out->continues = true;
        }
        MS_TRY(name ? ms_completions_offer(out, head, name) : &ms_no_memory);
    }
    return NULL;
}

static ms_error *offer_snapshots(const context *c, unsigned kinds, ms_completions *out)
{
    const char *dots = kinds & SNAPSHOT_PAIRS ? strstr(out->word, "..") : NULL;
    char *head =
        ms_arena_format(&out->arena, "%.*s", dots ? (int)(dots + 2 - out->word) : 0, out->word);
    if (!head)
        return &ms_no_memory;
    out->continues = kinds & SNAPSHOT_PAIRS && !dots;
    MS_EACH (entry, &c->op->workspace->snapshots)
        MS_TRY(ms_completions_offer(out, head, entry->name));
    return NULL;
}

static ms_error *offer_from_scope(const ms_scope *scope, unsigned kinds, ms_completions *out)
{
    MS_EACH (loaded, &scope->layout->modules) {
        if (kinds & MODULES)
            MS_TRY(ms_completions_offer(out, "", loaded->module->name));
        if (kinds & SECTIONS)
            MS_EACH (section, &loaded->module->sections)
                MS_TRY(ms_completions_offer(out, "", section->name));
    }
    if (kinds & FUNCTIONS)
        MS_TRY(ms_complete_function(scope, out));
    return kinds & VARIABLES ? ms_complete_variable(scope, out) : NULL;
}

static ms_error *offer_program_names(const context *c, unsigned kinds, ms_completions *out)
{
    const ms_target *target = c->op->host.target;
    if (target && target->state == MS_PROCESS_STOPPED) {
        MS_AUTO(ms_capture_end) ms_capture capture = {0};
        MS_TRY(ms_take_begin(c->op, &capture));
        ms_scope scope = ms_capture_scope(&capture);
        scope.evaluator = NULL;
        return offer_from_scope(&scope, kinds, out);
    }
    const ms_snapshot *snapshot =
        c->named ? c->named : ms_snapshots_latest(&c->op->workspace->snapshots);
    if (!snapshot)
        return NULL;
    ms_memory_space memory = ms_memory_as_space(&snapshot->host);
    return offer_from_scope(&(ms_scope){snapshot, &memory.space, NULL}, kinds, out);
}

static ms_error *offer_kinds(const context *c, unsigned kinds, ms_completions *out)
{
    if (kinds & (SNAPSHOTS | SNAPSHOT_PAIRS))
        MS_TRY(offer_snapshots(c, kinds, out));
    if (kinds & FILES)
        MS_TRY(offer_files(out));
    if (kinds & COMMANDS)
        MS_TRY(offer_commands(c->op->host.front_end, false, out));
    if (kinds & CLASSES) {
        for (ms_class class = MS_FIRST_HIDDEN_CLASS; class < MS_CLASS_COUNT; class ++)
            MS_TRY(ms_completions_offer(out, "", ms_class_name(class)));
        MS_TRY(ms_completions_offer(out, "", "all"));
    }
    if (kinds & (VARIABLES | FUNCTIONS | SECTIONS | MODULES))
        MS_TRY(offer_program_names(c, kinds, out));
    return NULL;
}

static unsigned kinds_of(const char *placeholder)
{
    static const struct {
        const char *placeholder;
        unsigned kinds;
    } known[] = {{"NAME", SNAPSHOTS},   {"OLD", SNAPSHOTS},       {"NEW", SNAPSHOTS},
                 {"FILE", FILES},       {"PROGRAM", FILES},       {"FOLDER", FILES},
                 {"WHAT", VARIABLES},   {"FUNCTION", FUNCTIONS},  {"COMMAND", COMMANDS},
                 {"CLASS", CLASSES},    {"A..B", SNAPSHOT_PAIRS}, {"ADDRESS", VARIABLES},
                 {"SECTION", SECTIONS}, {"MODULE", MODULES}};
    for (size_t i = 0; i < MS_COUNT(known); i++)
        if (ms_starts_with(placeholder, known[i].placeholder))
            return known[i].kinds;
    return 0;
}

/* For one placeholder, which may list choices: "NAME", "on|off", "CLASS|all". */
static ms_error *offer_placeholder(const context *c, const char *placeholder, ms_completions *out)
{
    char *rest = ms_arena_string(&out->arena, placeholder);
    if (!rest)
        return &ms_no_memory;
    unsigned kinds = 0;
    for (const char *choice; (choice = strsep(&rest, "|"));) {
        if (*choice >= 'a' && *choice <= 'z')
            MS_TRY(ms_completions_offer(out, "", choice));
        kinds |= kinds_of(choice);
    }
    /* Beside ADDRESS, a NAME is a symbol's. */
    if (strstr(placeholder, "ADDRESS"))
        kinds = VARIABLES | FUNCTIONS;
    return offer_kinds(c, kinds, out);
}

static ms_error *offer_value(const context *c, ms_completions *out)
{
    const char *name = c->awaited->name;
    if (strcmp(name, "section") == 0 || strcmp(name, "module") == 0)
        return offer_kinds(c, name[0] == 's' ? SECTIONS : MODULES, out);
    if (strcmp(name, "region") == 0)
        return offer_placeholder(c, "globals|heap|stack|tls|device", out);
    return offer_placeholder(c, c->awaited->value, out);
}

/* Follows the command's usage, such as "[OLD [NEW]] [OPTIONS] [-- WHAT...]", to this word. */
static ms_error *offer_operand(const context *c, ms_completions *out)
{
    const char *dashes = strstr(c->command->usage, "-- ");
    bool in_tail = dashes && c->after_dashes;
    char *rest = ms_arena_string(&out->arena, in_tail ? dashes + 3 : c->command->usage);
    if (!rest)
        return &ms_no_memory;
    size_t position = in_tail ? 0 : c->position;
    for (const char *token; (token = strsep(&rest, " []")) && token[0] != '-';) {
        if (!*token || strcmp(token, "OPTIONS") == 0)
            continue;
        if (!position-- || strstr(token, "..."))
            return offer_placeholder(c, token, out);
    }
    return NULL;
}

static const ms_option *option_awaiting_value(const ms_command *command, const char *word)
{
    for (const ms_option *const *table = command->options; *table; table++)
        for (const ms_option *option = *table; option->name; option++)
            if (word[1] == '-' ? strcmp(word + 2, option->name) == 0
                               : word[1] && word[1] == option->letter && !word[2])
                return option->value ? option : NULL;
    return NULL;
}

static void pass_word(context *c, const char *word)
{
    if (MS_TAKE(c->awaited))
        return;
    if (!c->after_dashes && word[0] == '-') {
        c->after_dashes = strcmp(word, "--") == 0;
        c->awaited = option_awaiting_value(c->command, word);
        return;
    }
    c->position++;
    const ms_named_snapshot *named = ms_snapshots_find(&c->op->workspace->snapshots, word);
    if (named && !c->after_dashes)
        c->named = named->snapshot;
}

/* `words` are the finished ones. */
static ms_error *offer_next(ms_operation *op, const ms_words *words, ms_completions *out)
{
    ms_front_end front_end = op->host.front_end;
    size_t first = words->count && strcmp(words->items[0], "memsnap") == 0;
    if (words->count == first) {
        if (!first && front_end == MS_IN_SHELL)
            MS_TRY(ms_completions_offer(out, "", "quit"));
        return offer_commands(front_end, first, out);
    }
    const char *name = words->items[first];
    context c = {op};
    if (front_end != MS_IN_PROGRAM && strcmp(name, "diff") == 0)
        name = "memdiff";
    MS_TRY(ms_command_find(name, front_end, &c.command));
    for (size_t i = first + 1; i < words->count; i++)
        pass_word(&c, words->items[i]);
    if (c.awaited)
        return offer_value(&c, out);
    if (!c.after_dashes && out->word[0] == '-')
        return offer_options(c.command, out);
    return offer_operand(&c, out);
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

ms_error *ms_complete(ms_operation *op, const char *line, ms_completions *out)
{
    MS_AUTO(ms_line_free) ms_line split = {0};
    MS_TRY(ms_line_split(line, &split));
    out->start = split.last_start;
    out->word = ms_arena_string(&out->arena,
                                split.ends_in_word ? split.words.items[--split.words.count] : "");
    ms_error *error = out->word ? offer_next(op, &split.words, out) : &ms_no_memory;
    if (error == &ms_no_memory || error == &ms_interrupted)
        return error;
    ms_error_free(error);

    MS_SORT(&out->matches, compare_words);
    size_t kept = 0;
    MS_EACH (match, &out->matches)
        if (!kept || strcmp(*match, out->matches.items[kept - 1]) != 0)
            out->matches.items[kept++] = *match;
    out->matches.count = kept;
    return NULL;
}

void ms_completions_free(ms_completions *completions)
{
    ms_array_free(&completions->matches);
    ms_arena_free(&completions->arena);
}
