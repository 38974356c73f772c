#include "commands/export_npz.h"

#include <ctype.h>
#include <inttypes.h>

#include "core/base/hash.h"
#include "core/file/npy_dtype.h"
#include "core/file/npz.h"
#include "core/types/axes.h"

enum {
    KEY_LIMIT = 100,
    KEYS_LISTED = 40,
};

typedef struct {
    const char *key;
    unsigned repeats;
    UT_hash_handle hh;
} used_key;

typedef struct {
    ms_named_snapshot saved;
    ms_selection arrays;
    ms_zip_writer zip;
    used_key *keys;
} npz_export;

static void free_export(npz_export *job)
{
    HASH_CLEAR(hh, job->keys);
    ms_zip_directory_free(&job->zip.directory);
    ms_selection_free(&job->arrays);
}

/* An identifier: "this->p" gives "this_p", and "((float *)data)" gives "float_data". */
static void format_key(ms_text *out, const ms_object *array)
{
    bool owes_separator = false;
    for (const char *c = array->name ? array->name : ""; *c && out->length < KEY_LIMIT; c++) {
        bool is_plain = isascii(*c) && (isalnum(*c) || *c == '_');
        if (is_plain && (out->length ? owes_separator : isdigit(*c) != 0))
            ms_text_add(out, "_");
        ms_text_add_bytes(out, c, is_plain);
        owes_separator = !is_plain;
    }
    if (!out->length)
        ms_text_format(out, "at_0x%" PRIx64, array->range.start);
}

static used_key *find_key(const npz_export *job, const char *key)
{
    used_key *found;
    HASH_FIND_STR(job->keys, key, found);
    return found;
}

static bool has_host_namesake(const npz_export *job, const ms_object *array)
{
    MS_EACH (other, &job->arrays.objects)
        if (!other->space && other->name && array->name && strcmp(other->name, array->name) == 0)
            return true;
    return false;
}

/* The device's copy of "v" is "v_device" if the host's is there too. Other repeats are numbered. */
static ms_error *make_key(npz_export *job, const ms_object *array, const char **out)
{
    MS_AUTO(ms_text_free) ms_text key = {0};
    format_key(&key, array);
    if (array->space && job->saved.snapshot->host.extents.count && has_host_namesake(job, array))
        ms_text_add(&key, "_device");
    size_t stem = key.length;
    used_key *first = find_key(job, ms_text_string(&key));
    while (first && !key.failed && find_key(job, key.data)) {
        ms_text_truncate(&key, stem);
        ms_text_format(&key, "_%u", ++first->repeats + 1);
    }
    MS_TRY(ms_text_check(&key));
    used_key *entry = ms_arena_alloc(&job->arrays.arena, sizeof *entry);
    if (!entry || !(*out = entry->key = ms_arena_string(&job->arrays.arena, key.data)))
        return &ms_no_memory;
    HASH_ADD_KEYPTR(hh, job->keys, entry->key, key.length, entry);
    return ms_hash_check(&entry->hh);
}

static ms_error *require_whole(ms_named_snapshot saved, const ms_object *array)
{
    const ms_memory *memory = ms_snapshot_memory(saved.snapshot, array->space);
    uint64_t start = array->range.start, at = start;
    for (const ms_extent *extent; memory && at < array->range.end &&
                                  (extent = MS_FIND(&memory->extents, at)) &&
                                  extent->state != MS_EXTENT_UNREADABLE;) {
        at = extent->range.end;
        if (array->type)
            at = ms_max(at, start + ms_type_run_from(array->type, at - start).start);
    }
    if (memory && at >= array->range.end)
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_array_format_name(&name, array);
    return ms_fail("'%s' lacks part of '%s', from its byte %s on, and an array cannot show a "
                   "hole; say what to write after --",
                   saved.name, ms_text_string(&name), ms_count(at - array->range.start).text);
}

static void format_line(ms_text *out, const char *key, const ms_object *array, unsigned losses)
{
    MS_AUTO(ms_text_free) ms_text line = {0};
    ms_text_format(&line, "  %-12s  ", key);
    if (array->type)
        ms_text_format(&line, "%s%s", array->type->name,
                       array->is_type_guessed ? " (a guess)" : "");
    else
        ms_text_format(&line, "%s untyped bytes, as uint8 (-t TYPE gives a type)",
                       ms_count(ms_range_size(array->range)).text);
    ms_text_add(&line, ", from ");
    ms_array_format_name(&line, array);
    ms_text_format(&line, " (%s)", ms_object_space(array));
    if (losses & MS_DTYPE_HAS_BF16)
        ms_text_add(&line, "; NumPy has no bf16, so its bits are in a uint16");
    if (losses & MS_DTYPE_HAS_BYTES)
        ms_text_add(&line, "; what NumPy has no dtype for, such as a union, is plain bytes");
    ms_text_add_name(out, ms_text_string(&line));
    ms_text_add(out, "\n");
}

/* What the snapshot should hold and does not, where that is no hole in an array. */
static void format_gaps(ms_text *out, const ms_snapshot *snapshot)
{
    MS_EACH (gap, &snapshot->gaps.all) {
        if (gap->cause != MS_GAP_BUFFER_LEFT_OUT || !gap->text)
            continue;
        ms_text_add(out, "warning: ");
        ms_text_add_name(out, gap->text);
        ms_text_add(out, "\n");
    }
}

ms_error *ms_export_npz(const ms_what *what, ms_named_snapshot saved, ms_sink *out, ms_work *work,
                        uint64_t *size, ms_text *report)
{
    MS_AUTO(free_export) npz_export job = {saved, .zip = {out}};
    const ms_objects *arrays = &job.arrays.objects;
    MS_TRY(ms_select_arrays(what, saved, &job.arrays));
    if (!arrays->count)
        return ms_fail("'%s' has no array that was saved by name; say what to write after --, as "
                       "in -- grid data@1024",
                       saved.name);
    MS_EACH (array, arrays)
        MS_TRY(require_whole(saved, array));
    MS_EACH (array, arrays) {
        const char *key = "";
        unsigned losses = 0;
        MS_TRY(make_key(&job, array, &key));
        MS_TRY(ms_npz_add(&job.zip, key, saved.snapshot, array, work, &losses));
        if (array - arrays->items < KEYS_LISTED)
            format_line(report, key, array, losses);
    }
    if (arrays->count > KEYS_LISTED)
        ms_text_format(report, "  and %zu more\n", arrays->count - KEYS_LISTED);
    format_gaps(report, saved.snapshot);
    MS_TRY(ms_zip_finish(&job.zip));
    *size = job.zip.size;
    return ms_text_check(report);
}
