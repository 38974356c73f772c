#include "commands/batch/launch.h"

#include <dirent.h>
#include <sys/stat.h>

static const struct {
    const char *program, *variable, *plugin;
} debuggers[] = {
    [MS_LLDB] = {"lldb", "MEMSNAP_LLDB", "libmemsnap.so"},
    [MS_GDB] = {"gdb", "MEMSNAP_GDB", "memsnap-gdb.py"},
};

static bool is_program(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* For strsep. */
static char *search_path(ms_arena *arena)
{
    const char *path = getenv("PATH");
    return ms_arena_string(arena, path ? path : "/bin:/usr/bin");
}

const char *ms_find_program(const char *name, ms_arena *arena)
{
    if (strchr(name, '/'))
        return is_program(name) ? name : NULL;
    char *rest = search_path(arena);
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        const char *path = ms_arena_format(arena, "%s/%s", *folder ? folder : ".", name);
        if (is_program(path))
            return path;
    }
    return NULL;
}

/* Debian and Ubuntu install only lldb-19 and the like, unless asked for the default version. */
static const char *newest_numbered_lldb(ms_arena *arena)
{
    const char *best = NULL;
    unsigned long newest = 0;
    char *rest = search_path(arena);
    for (const char *name; (name = strsep(&rest, ":"));) {
        DIR *folder = *name ? opendir(name) : NULL;
        if (!folder)
            continue;
        for (const struct dirent *entry; (entry = readdir(folder));) {
            if (!ms_starts_with(entry->d_name, "lldb-"))
                continue;
            const char *digits = entry->d_name + strlen("lldb-");
            unsigned long version = strtoul(digits, NULL, 10);
            const char *path = ms_arena_format(arena, "%s/%s", name, entry->d_name);
            if (!digits[strspn(digits, "0123456789")] && version > newest && is_program(path)) {
                best = path;
                newest = version;
            }
        }
        closedir(folder);
    }
    return best;
}

static ms_error *find_debugger(ms_debugger debugger, ms_arena *arena, const char **out)
{
    const char *variable = debuggers[debugger].variable, *chosen = getenv(variable);
    if (chosen && *chosen) {
        *out = ms_find_program(chosen, arena);
        return *out ? NULL : ms_fail("%s is '%s', which is not a program", variable, chosen);
    }
    const char *program = debuggers[debugger].program;
    *out = ms_find_program(program, arena);
    if (!*out && debugger == MS_LLDB)
        *out = newest_numbered_lldb(arena);
    return *out ? NULL
                : ms_fail_as(MS_ERROR_NOT_FOUND,
                             "there is no %s in PATH; install it (apt-get install %s) or set %s",
                             program, program, variable);
}

/* Beside the program in the build folder; in the library folder once installed. */
static ms_error *find_plugin(const char *name, ms_arena *arena, const char **out)
{
    MS_AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return ms_fail_errno("cannot tell where memsnap is installed");
    *strrchr(self, '/') = 0;
    static const char *const places[] = {"", MEMSNAP_PLUGIN_FOLDER "/"};
    for (size_t i = 0; i < MS_COUNT(places); i++) {
        if (!(*out = ms_arena_format(arena, "%s/%s%s", self, places[i], name)))
            return &ms_no_memory;
        if (access(*out, R_OK) == 0)
            return NULL;
    }
    return ms_fail("%s is neither in %s nor at %s; build or install all of memsnap", name, self,
                   *out);
}

ms_error *ms_launch_add(ms_launch *launch, ...)
{
    ms_error *error = NULL;
    va_list words;
    va_start(words, launch);
    for (const char *word; !error && (word = va_arg(words, const char *));) {
        const char *copy = ms_arena_string(&launch->arena, word);
        error = copy ? MS_APPEND(&launch->argv, copy) : &ms_no_memory;
    }
    va_end(words);
    return error;
}

ms_error *ms_launch_begin(ms_debugger debugger, ms_launch *out)
{
    const char *program, *plugin = "";
    MS_TRY(find_debugger(debugger, &out->arena, &program));
    MS_TRY(find_plugin(debuggers[debugger].plugin, &out->arena, &plugin));
    if (debugger == MS_GDB)
        return ms_launch_add(out, program, "-ix", plugin, NULL);
    /* Some versions of LLDB evaluate what is between backticks, whatever quotes it is in. */
    if (strpbrk(plugin, "`\n\r"))
        return ms_fail("LLDB cannot be given the path '%s'; install memsnap elsewhere", plugin);
    MS_AUTO(ms_text_free) ms_text command = {0};
    ms_text_add(&command, "plugin load \"");
    for (const char *c = plugin; *c; c++)
        ms_text_format(&command, "%s%c", strchr("\"\\", *c) ? "\\" : "", *c);
    ms_text_add(&command, "\"");
    MS_TRY(ms_text_check(&command));
    return ms_launch_add(out, program, "-O", ms_text_string(&command), NULL);
}

ms_error *ms_launch_in_place(ms_debugger debugger, const ms_words *arguments)
{
    MS_AUTO(ms_launch_free) ms_launch launch = {0};
    MS_TRY(ms_launch_begin(debugger, &launch));
    MS_EACH (word, arguments)
        MS_TRY(ms_launch_add(&launch, *word, NULL));
    MS_TRY(MS_APPEND(&launch.argv, NULL));
    execv(launch.argv.items[0], (char *const *)launch.argv.items);
    return ms_fail_errno("cannot run %s", launch.argv.items[0]);
}

void ms_launch_free(ms_launch *launch)
{
    ms_array_free(&launch->argv);
    ms_arena_free(&launch->arena);
}
