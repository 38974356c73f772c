#include "core/footprint/source_paths.h"

#include "core/elf/source_names.h"
#include "core/footprint/paths.h"

/* Top-level directories that unrelated trees have in common. */
static bool is_generic_directory(ms_string_view step)
{
    static const char *const names[] = {"home", "Users", "tmp",  "build",   "builds",  "usr", "opt",
                                        "var",  "mnt",   "data", "Volumes", "scratch", "root"};
    for (size_t i = 0; i < MS_COUNT(names); i++)
        if (ms_string_is(step, names[i]))
            return true;
    return step.length == 2 && step.start[1] == ':';
}

/* The start of a directory that tells one tree from another: "/home/ada", "/src", or "". */
static ms_string_view tree_of(const char *directory)
{
    ms_string_view rest = ms_string_of(directory);
    if (!ms_path_is_absolute(rest))
        return ms_string_of("");
    for (ms_string_view step = {0}; rest.length && (!step.length || is_generic_directory(step));)
        step = ms_string_take(&rest, '/');
    size_t length = (size_t)(rest.start - directory);
    return (ms_string_view){directory, length - (length > 1 && directory[length - 1] == '/')};
}

static bool is_in_tree(const char *directory, const char *home)
{
    ms_string_view a = tree_of(directory), b = tree_of(home);
    return a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

/*
 * Returns a source of the program's own: the one with main(), or else the first that is not
 * start-up code.
 */
static const ms_source *find_own_source(const ms_ownership *ownership)
{
    MS_EACH (source, &ownership->sources)
        if (source->has_main)
            return source;
    MS_EACH (source, &ownership->sources)
        if (!strstr(ms_base_name(source->name), "crt"))
            return source;
    return ownership->sources.items;
}

/*
 * Shortens a library's source path, by removing the directories that it shares with its build
 * directory.
 */
static const char *library_path(const char *path, const char *directory)
{
    size_t length = strlen(directory), common = ms_path_common(path, directory);
    bool is_inside = strncmp(path, directory, length) == 0 && path[length] == '/';
    const char *rest = path + common;
    /* rustc builds its library in a directory named by a hash. */
    if (is_inside && ms_starts_with(path, "/rustc/"))
        rest = path + length + 1;
    return ms_starts_with(rest, "src/") && !is_inside ? rest + strlen("src/") : rest;
}

static ms_error *name_source(const ms_source *source, const char *home, ms_arena *arena,
                             ms_source_path *out)
{
    MS_AUTO(ms_text_free) ms_text directory = {0}, path = {0};
    ms_string_view name = ms_string_of(source->name);
    /* rustc adds the name of a code generation unit, which has a hash in it. */
    const char *suffix = ms_string_find(name, "/@/");
    name.length = suffix ? (size_t)(suffix - name.start) : name.length;
    ms_path_follow(&directory, ms_string_of(source->directory));
    ms_text_add(&path, ms_text_string(&directory));
    ms_path_follow(&path, name);
    MS_TRY(ms_text_check(&directory));
    MS_TRY(ms_text_check(&path));

    const char *built_in = ms_text_string(&directory), *full = ms_text_string(&path);
    if (source->is_lto)
        *out = (ms_source_path){MS_LTO_LABEL, true};
    else if (is_in_tree(built_in, home))
        *out = (ms_source_path){ms_arena_string(arena, full), false};
    else
        *out = (ms_source_path){ms_arena_format(arena, "[lib]/%s", library_path(full, built_in)),
                                true};
    return out->path ? NULL : &ms_no_memory;
}

ms_error *ms_source_paths(const ms_ownership *ownership, ms_arena *arena, ms_source_path **out)
{
    *out = ms_arena_alloc(arena, (ownership->sources.count + 1) * sizeof **out);
    if (!*out)
        return &ms_no_memory;
    if (!ownership->sources.count)
        return NULL;
    MS_AUTO(ms_text_free) ms_text home = {0};
    ms_path_follow(&home, ms_string_of(find_own_source(ownership)->directory));
    for (size_t i = 0; i < ownership->sources.count; i++)
        MS_TRY(name_source(&ownership->sources.items[i], ms_text_string(&home), arena, *out + i));
    return ms_text_check(&home);
}

void ms_source_paths_shorten(ms_source_path *paths, size_t count)
{
    const char *first = NULL;
    size_t cut = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        if (paths[i].is_label)
            continue;
        const char *path = paths[i].path;
        first = first ? first : path;
        size_t folder = (size_t)(ms_base_name(path) - path), parent = folder ? folder - 1 : 0;
        while (parent && path[parent - 1] != '/')
            parent--;
        cut = ms_min(cut, ms_min(parent, ms_path_common(first, path)));
    }
    for (size_t i = 0; i < count; i++)
        paths[i].path += paths[i].is_label ? 0 : cut;
}

void ms_stretch_format(ms_text *out, const ms_stretch *stretch)
{
    if (!stretch->symbol)
        return;
    if (stretch->file && stretch->source == MS_UNKNOWN_SOURCE)
        ms_text_format(out, "%s::", ms_base_name(stretch->file));
    size_t start = out->length;
    ms_format_symbol(out, stretch->symbol);
    /* The number after a static's name changes with any edit, and would look like a new symbol. */
    const char *name = ms_text_string(out) + start, *dot = strrchr(name, '.');
    if (dot && dot > name && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
        ms_text_truncate(out, start + (size_t)(dot - name));
}
