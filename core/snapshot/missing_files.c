#include "core/snapshot/missing_files.h"

enum {
    NAMES_SHOWN = 4,
};

/* The mappings of one file. */
typedef struct {
    const ms_mapping *first, *end;
} mapped_file;

static bool is_data(const ms_mapping *mapping)
{
    return mapping->flags & MS_WRITABLE && !(mapping->flags & MS_SHARED);
}

static bool is_missing(const ms_snapshot *snapshot, mapped_file file)
{
    const ms_mapping *data = NULL;
    /* gcore leaves code out, and with it the permissions. */
    bool has_code = snapshot->omits_anonymous && !(file.first->flags & MS_WRITABLE);
    for (const ms_mapping *mapping = file.first; mapping < file.end; mapping++) {
        has_code |= (mapping->flags & MS_EXECUTABLE) != 0;
        /* A debugger's map of such a core has a hole there. */
        has_code |= mapping > file.first && mapping[-1].range.end < mapping->range.start &&
                    !mapping->file.inode;
        data = is_data(mapping) ? mapping : data;
    }
    return has_code && data && !ms_mapping_is_device(file.first) &&
           !ms_snapshot_module_at(snapshot, data->range.start);
}

/* Moves on to the next that is missing. Start from `{0}`. */
static bool find_next(const ms_snapshot *snapshot, mapped_file *file)
{
    if (!snapshot->mappings.count)
        return false;
    const ms_mapping *limit = snapshot->mappings.items + snapshot->mappings.count;
    for (file->first = file->end ? file->end : snapshot->mappings.items; file->first < limit;
         file->first = file->end) {
        file->end = file->first + 1;
        if (*file->first->name != '/')
            continue;
        while (file->end < limit && strcmp(file->end->name, file->first->name) == 0)
            file->end++;
        if (is_missing(snapshot, *file))
            return true;
    }
    return false;
}

static ms_error *add_gap(const ms_snapshot *snapshot, mapped_file file, ms_gaps *out)
{
    MS_AUTO(ms_array_free) ms_ranges data = {0};
    for (const ms_mapping *mapping = file.first; mapping < file.end; mapping++)
        if (is_data(mapping))
            MS_TRY(ms_ranges_add(&data, mapping->range));
    /* Its .bss goes on in the next mapping, which the kernel may have joined with a neighbour. */
    const ms_mapping *next =
        data.count ? MS_FIND(&snapshot->mappings, data.items[data.count - 1].end) : NULL;
    if (next && next->flags & MS_WRITABLE && ms_mapping_is_anonymous(next))
        MS_TRY(ms_ranges_add(&data, next->range));
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_text_format(&text, "the data of %s was left out, as the file that was loaded is not here",
                   ms_base_name(file.first->name));
    MS_TRY(ms_text_check(&text));
    return ms_gaps_add(out, &(ms_gap){MS_GAP_NO_MODULE_FILE, .ranges = data, .text = text.data});
}

ms_error *ms_find_missing_files(const ms_snapshot *snapshot, ms_gaps *out)
{
    /* With no map, only the debugger's list told of them. */
    MS_EACH (gap, &snapshot->gaps.all)
        if (gap->cause == MS_GAP_NO_MODULE_FILE && !snapshot->mappings.count)
            MS_TRY(ms_gaps_add(out, gap));
    for (mapped_file file = {0}; find_next(snapshot, &file);)
        MS_TRY(add_gap(snapshot, file, out));
    return NULL;
}

ms_error *ms_format_missing_files(ms_text *out, const ms_snapshot *snapshot)
{
    size_t count = 0;
    for (mapped_file file = {0}; count <= NAMES_SHOWN && find_next(snapshot, &file); count++)
        ms_text_format(out, "%s%s", count ? ", " : "there is no file for ",
                       count < NAMES_SHOWN ? ms_base_name(file.first->name) : "...");
    if (!snapshot->mappings.count && ms_gaps_find(&snapshot->gaps, MS_GAP_NO_MODULE_FILE))
        ms_text_format(out, "there is no file for %s",
                       ms_snapshot_executable(snapshot) ? "a library" : "the program");
    return ms_text_check(out);
}

ms_error *ms_mention_missing_files(const ms_snapshot *snapshot, ms_error *error)
{
    MS_AUTO(ms_text_free) ms_text missing = {0};
    ms_error *longer = ms_format_missing_files(&missing, snapshot);
    if (!longer && !missing.length)
        return error;
    if (!longer)
        longer = ms_fail_as(error->code, "%s; but %s: " MS_GIVE_MISSING_FILES, error->message,
                            missing.data);
    ms_error_free(error);
    return longer;
}
