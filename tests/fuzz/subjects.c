/* Loading the subjects, and slimming them: the C library's tables would take most of each run. */
#include <limits.h>
#include <stdio.h>

#include "core/elf/tables.h"
#include "core/file/chunks.h"
#include "tests/fuzz/fuzz.h"

const char *fuzz_subjects_folder;

const char *fuzz_subject_path(unsigned subject, const char *extension)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%u.%s", fuzz_subjects_folder, subject, extension);
    return path;
}

unsigned fuzz_take_subject(fuzz_input *input, const char *extension)
{
    unsigned choice = fuzz_take(input, 1);
    for (unsigned i = 0; i < FUZZ_SUBJECT_LIMIT; i++)
        if (access(fuzz_subject_path((choice + i) % FUZZ_SUBJECT_LIMIT, extension), R_OK) == 0)
            return (choice + i) % FUZZ_SUBJECT_LIMIT;
    fuzz_fail("'%s' has no N.%s", fuzz_subjects_folder, extension);
}

ms_error *fuzz_load(ms_session *session, const char *path, ms_snapshots *out)
{
    ms_work work = {0};
    MS_AUTO(ms_input_drop) ms_input *input = NULL;
    MS_TRY(ms_input_open(path, &work, &input));
    return ms_msnap_read(input, session->module_set, session->store, &work, out);
}

ms_session *fuzz_shared_session(void)
{
    static ms_session *session;
    return session ? session : (session = fuzz_session_create());
}

const ms_snapshot *fuzz_shared_snapshot(unsigned subject, unsigned which)
{
    static ms_snapshots loaded[FUZZ_SUBJECT_LIMIT];
    if (!loaded[subject].count)
        fuzz_must(fuzz_load(fuzz_shared_session(), fuzz_subject_path(subject, "msnap"),
                            &loaded[subject]));
    return loaded[subject].items[which].snapshot;
}

void fuzz_unpack(const char *path, ms_text *tables, ms_text *data)
{
    MS_AUTO(ms_input_drop) ms_input *input = NULL;
    MS_AUTO(ms_array_free) ms_chunks chunks = {0};
    fuzz_must(ms_input_open(path, &(ms_work){0}, &input));
    fuzz_must(
        data ? ms_chunks_list(input->fd, input->size, &chunks)
             : ms_chunks_list_recorded(input->fd, input->size, &(ms_work){0}, &chunks, &(bool){0}));
    MS_EACH (chunk, &chunks) {
        MS_AUTO_FREE uint8_t *bytes = NULL;
        uint8_t header[FUZZ_CHUNK_HEADER];
        fuzz_must(ms_chunk_load(input->fd, chunk, &bytes));
        ms_encode_unsigned((ms_platform){0}, chunk->kind | chunk->size << 32, header,
                           sizeof header);
        if (chunk->kind != MS_CHUNK_DATA)
            fuzz_check_grammar(chunk->kind, bytes, chunk->size);
        bool is_apart = data && chunk->kind == MS_CHUNK_DATA;
        if (!is_apart)
            ms_text_add_bytes(tables, header, sizeof header);
        ms_text_add_bytes(is_apart ? data : tables, bytes, chunk->size);
    }
}

/* A copy with no types, and few symbols but those that tell of malloc. */
static ms_module *slim_module(ms_module_set *module_set, ms_module *module)
{
    static const char *const kept[] = {"malloc", "free", "__curbrk", "main_arena", "mp_", "opterr"};
    MS_AUTO(ms_array_free) MS_ARRAY(ms_tabled_symbol) symbols = {0};
    for (size_t i = 0; i < MS_COUNT(kept); i++) {
        MS_AUTO(ms_array_free) ms_symbol_list found = {0};
        fuzz_must(ms_module_lookup(module, kept[i], &found));
        MS_EACH (symbol, &found)
            fuzz_must(MS_APPEND(&symbols, (ms_tabled_symbol){**symbol, NULL, &kept[i], 1}));
    }
    ms_module *slim;
    fuzz_must(ms_module_set_add_tables(
        module_set, &(ms_module_tables){module, symbols.items, symbols.count}, &slim));
    return slim;
}

static void replace_module(const ms_snapshots *snapshots, const ms_module *old, ms_module *new)
{
    MS_EACH (entry, snapshots) {
        MS_EACH (loaded, &entry->snapshot->modules)
            loaded->module = loaded->module == old ? new : loaded->module;
        MS_EACH (thread, &entry->snapshot->threads)
            MS_EACH (block, &thread->tls)
                block->module = block->module == old ? new : block->module;
    }
}

/* No subject has a GPU, so the first typed object stands for a device's buffer as well. */
static void add_device(ms_snapshot *snapshot)
{
    if (!snapshot->objects.count)
        return;
    ms_memory *device;
    ms_object buffer = snapshot->objects.items[0];
    buffer.space = "opencl:0";
    snapshot->parts |= MS_PART_DEVICE;
    fuzz_must(ms_snapshot_add_device(snapshot, buffer.space, snapshot->host.platform, &device));
    device->source = ms_space_retain(snapshot->host.source);
    fuzz_must(ms_memory_append(device, (ms_extent){buffer.range, MS_EXTENT_DEFERRED}));
    fuzz_must(MS_APPEND(&snapshot->objects, buffer));
}

static void prepare(unsigned subject)
{
    MS_AUTO(ms_session_drop) ms_session *session = fuzz_session_create();
    MS_AUTO(ms_snapshots_free) ms_snapshots snapshots = {0};
    fuzz_must(fuzz_load(session, fuzz_subject_path(subject, "full"), &snapshots));
    MS_EACH (loaded, &snapshots.items[FUZZ_PRE].snapshot->modules)
        if (loaded->order)
            replace_module(&snapshots, loaded->module,
                           slim_module(session->module_set, loaded->module));
    MS_EACH (entry, &snapshots)
        add_device((ms_snapshot *)entry->snapshot); /* nothing else holds it */

    MS_AUTO(ms_text_free) ms_text file = {0}, tables = {0}, data = {0};
    MS_AUTO(ms_sink_free) ms_sink sink = ms_sink_to_text(&file);
    fuzz_must(ms_msnap_write(&snapshots, &sink, &(ms_work){0}, &(uint64_t){0}));
    fuzz_write_file(fuzz_subject_path(subject, "msnap"), file.data, file.length);
    fuzz_unpack(fuzz_subject_path(subject, "msnap"), &tables, &data);
    fuzz_write_file(fuzz_subject_path(subject, "tables"), tables.data, tables.length);
}

void fuzz_prepare_subjects(void)
{
    for (unsigned subject = 0; access(fuzz_subject_path(subject, "full"), R_OK) == 0; subject++)
        prepare(subject);
    for (unsigned run = 0; access(fuzz_subject_path(run, "recording"), R_OK) == 0; run++) {
        MS_AUTO(ms_text_free) ms_text chunks = {0};
        fuzz_unpack(fuzz_subject_path(run, "recording"), &chunks, NULL);
        fuzz_write_file(fuzz_subject_path(run, "calls"), chunks.data, chunks.length);
    }
}
