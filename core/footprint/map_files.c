/* Turns a file name from a map into a unit, whose name stays the same from build to build. */
#include <fnmatch.h>

#include "core/base/scope.h"
#include "core/footprint/map.h"
#include "core/footprint/paths.h"

typedef struct ms_map_archive {
    const char *path;
    struct ms_map_archive *namesake; /* the next with this base name, in another directory */
    UT_hash_handle hh;               /* by base name; only the first of a name is in the table */
} archive;

typedef struct ms_map_file {
    ms_string_view object; /* the member, or the whole name if it is in no archive */
    const archive *archive, *namesakes;
    ms_size_unit *unit;
    UT_hash_handle hh;
} file;

void ms_map_files_free(ms_map_files *files)
{
    HASH_CLEAR(hh, files->files);
    HASH_CLEAR(hh, files->archives);
    ms_arena_free(&files->arena);
}

static ms_error *enter_archive(ms_map_files *files, ms_string_view printed_path, file *member)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_path_follow(&text, printed_path);
    MS_TRY(ms_text_check(&text));
    const char *path = ms_text_string(&text);
    archive *first, *found;
    HASH_FIND_STR(files->archives, ms_base_name(path), first);
    for (found = first; found && strcmp(found->path, path) != 0;)
        found = found->namesake;
    if (!found) {
        found = ms_arena_alloc(&files->arena, sizeof *found);
        if (!found || !(found->path = ms_arena_string(&files->arena, path)))
            return &ms_no_memory;
        const char *name = ms_base_name(found->path);
        if (first) {
            found->namesake = first->namesake;
            first->namesake = found;
        } else {
            HASH_ADD_KEYPTR(hh, files->archives, name, strlen(name), found);
            MS_TRY(ms_hash_check(&found->hh));
        }
    }
    member->archive = found;
    member->namesakes = first ? first : found;
    return NULL;
}

/*
 * Returns the offset of the `(` that opens the member in "lib.a(member.o)", or 0. Directories and
 * members may have parentheses of their own.
 */
static size_t find_member(ms_string_view name)
{
    size_t depth = 0;
    for (size_t at = name.length; at-- > 0;) {
        depth += name.start[at] == ')';
        if (!depth)
            return 0;
        if (name.start[at] == '(' && --depth == 0)
            return at;
    }
    return 0;
}

ms_error *ms_map_files_enter(ms_map_files *files, ms_string_view name, file **out)
{
    HASH_FIND(hh, files->files, name.start, name.length, *out);
    if (*out)
        return NULL;
    file *entered = ms_arena_alloc(&files->arena, sizeof *entered);
    if (!entered)
        return &ms_no_memory;
    entered->object = name;
    size_t open = find_member(name);
    if (open) {
        entered->object = (ms_string_view){name.start + open + 1, name.length - open - 2};
        MS_TRY(enter_archive(files, (ms_string_view){name.start, open}, entered));
    }
    HASH_ADD_KEYPTR(hh, files->files, name.start, name.length, entered);
    *out = entered;
    return ms_hash_check(&entered->hh);
}

/* "[lib]/c.a/", or "[lib]/util.a (net)/" where another directory has a libutil.a too. */
static void format_archive(ms_text *out, const file *member)
{
    const char *path = member->archive->path, *name = ms_base_name(path);
    ms_text_format(out, "[lib]/%s",
                   ms_starts_with(name, "lib") && name[3] != '.' ? name + 3 : name);
    size_t common = (size_t)(name - path);
    for (const archive *other = member->namesakes; other; other = other->namesake)
        common = ms_min(common, ms_path_common(path, other->path));
    if (path + common < name) {
        ms_text_add(out, " (");
        for (const char *at = path + common + (path[common] == '/'); at + 1 < name; at++)
            ms_text_add_bytes(out, *at == '/' ? " " : at, 1);
        ms_text_add(out, ")");
    }
    ms_text_add(out, "/");
}

static bool matches(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

/* Returns false, and adds nothing, for an ordinary object. */
static bool format_label(ms_text *out, const char *path)
{
    static const char *const lto[] = {"*.ltrans*.o", "lto.tmp",     "*.lto.o",     "*.lto.*.o",
                                      "lto-llvm-*",  "llvmcache-*", "*.thinlto.o", NULL};
    static const char *const start_up[] = {"crt*.o", "[SMgr]crt[01].o", "*[-.]crt*.o", NULL};
    static const char *const temporary[] = {"cc??????.o", "*-??????.o", NULL};
    const char *name = ms_base_name(path);
    bool is_absolute = ms_path_is_absolute(ms_string_of(path));
    size_t folder = (size_t)(name - path);
    bool in_temporary_folder = (folder >= 5 && strncasecmp(name - 5, "/tmp/", 5) == 0) ||
                               (folder >= 6 && strncasecmp(name - 6, "/temp/", 6) == 0);

    if (matches(name, lto))
        ms_text_add(out, MS_LTO_LABEL);
    else if (is_absolute && strstr(name, "crt") && strstr(path, "/lib") && matches(name, start_up))
        ms_text_format(out, "[lib]/crt/%s", name);
    else if (is_absolute && in_temporary_folder && matches(name, temporary))
        ms_text_add(out, "[temporary objects]");
    else
        return false;
    return true;
}

ms_error *ms_map_file_unit(file *entered, ms_footprint *footprint, ms_size_unit **out)
{
    if (!entered->unit) {
        MS_AUTO(ms_text_free) ms_text path = {0}, label = {0};
        ms_path_follow(&path, entered->object);
        const char *object = ms_text_string(&path);
        if (entered->archive) {
            format_archive(&label, entered);
            ms_text_add(&label, object);
        }
        bool is_label = entered->archive || format_label(&label, object);
        MS_TRY(ms_text_check(&path));
        MS_TRY(ms_text_check(&label));
        MS_TRY(ms_footprint_unit(footprint, is_label ? ms_text_string(&label) : object, is_label,
                                 &entered->unit));
    }
    *out = entered->unit;
    return NULL;
}
