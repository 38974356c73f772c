/*
 * Snapshot files. The input is a subject, a pairing, options and then unpacked tables, which are
 * packed with the subject's data and true checksums. What loads is shown, diffed and written again.
 */
#include "core/file/chunks.h"
#include "tests/fuzz/fuzz.h"

static const ms_text *data_of(unsigned subject)
{
    static ms_text data[FUZZ_SUBJECT_LIMIT];
    MS_AUTO(ms_text_free) ms_text tables = {0};
    if (!data[subject].length)
        fuzz_unpack(fuzz_subject_path(subject, "msnap"), &tables, &data[subject]);
    return &data[subject];
}

static void add_chunk(ms_chunk_writer *container, ms_chunk_kind kind, const void *bytes,
                      size_t size)
{
    fuzz_must(ms_chunk_writer_add(container, kind, &(ms_text){(char *)bytes, size}));
}

/* The input's LIST chunk is not packed: it flips the bits of the directory, from its end. */
static void pack(fuzz_input input, const ms_text *data, const char *path)
{
    MS_AUTO(ms_text_free) ms_text file = {0};
    MS_AUTO(ms_sink_free) ms_sink sink = ms_sink_to_text(&file);
    MS_AUTO(ms_chunk_writer_free) ms_chunk_writer container = {0};
    fuzz_input flips = {0};
    fuzz_must(ms_chunk_writer_begin(&container, &sink));
    while (input.size >= FUZZ_CHUNK_HEADER && container.directory.count < 64) {
        ms_chunk_kind kind = (ms_chunk_kind)fuzz_take(&input, 4);
        size_t size = fuzz_take(&input, 4);
        fuzz_input chunk = {input.bytes, ms_min(size, input.size)};
        if (kind == MS_CHUNK_DIRECTORY)
            flips = chunk;
        else
            add_chunk(&container, kind, chunk.bytes, chunk.size);
        input = (fuzz_input){input.bytes + chunk.size, input.size - chunk.size};
    }
    /* Small chunks, so that reads cross them. */
    for (size_t at = 0, step = data->length / 3 + 1; at < data->length; at += step)
        add_chunk(&container, MS_CHUNK_DATA, data->data + at, ms_min(step, data->length - at));
    uint8_t *directory = (uint8_t *)container.directory.items;
    for (size_t i = container.directory.count * sizeof(ms_chunk); flips.size && i--;)
        directory[i] ^= (uint8_t)fuzz_take(&flips, 1);
    fuzz_must(ms_chunk_writer_end(&container));
    fuzz_write_file(path, file.data, file.length);
}

static void use_names(ms_session *session, unsigned choice)
{
    static const char *const lines[] = {"list",
                                        "show post",
                                        "show pre",
                                        "export pre post -o again",
                                        "memdiff pre post --ignore-changed pre..post",
                                        "memdiff pre post -- *db db->cells@6 --ignore n",
                                        "memdiff pre post -- world.points[1] *world.shape",
                                        "memdiff pre post -- w.m[#1] w.d[200] *w.e"};
    fuzz_run(session, lines[choice % MS_COUNT(lines)]);
    fuzz_complete(session, "memdiff pre post -- w");
}

static void run(fuzz_input input)
{
    unsigned subject = fuzz_take_subject(&input, "msnap");
    unsigned pairing = fuzz_take(&input, 1), options = fuzz_take(&input, 1);
    pack(input, data_of(subject), "in.msnap");

    /* Tables stay in a session's library, so each input gets its own. */
    MS_AUTO(ms_session_drop) ms_session *session = fuzz_session_create();
    if (!fuzz_run(session, "import in.msnap"))
        return;
    use_names(session, options / 8);
    const ms_workspace *loaded = session->workspaces.items[0];
    const ms_snapshot *sides[2];
    MS_AUTO(ms_snapshots_free) ms_snapshots sound = {0};
    /* Each side is one of the three that loaded, or less often one of the three sound ones. */
    static const uint8_t pairs[][2] = {{0, 1}, {0, 1}, {0, 1}, {1, 1}, {2, 1}, {0, 2},
                                       {3, 1}, {0, 4}, {5, 1}, {0, 5}, {4, 1}, {1, 0}};
    for (size_t side = 0; side < 2; side++) {
        unsigned which = pairs[pairing % MS_COUNT(pairs)][side];
        if (which > FUZZ_OTHER)
            fuzz_must(fuzz_load(session, fuzz_subject_path(subject, "msnap"), &sound));
        sides[side] = which > FUZZ_OTHER
                          ? sound.items[which - 3].snapshot
                          : loaded->snapshots.items[which % loaded->snapshots.count].snapshot;
    }
    fuzz_diff(session, sides[0], sides[1], options);
}

const fuzz_target fuzz_snapshot = {"snapshot", run, fuzz_mutate_tables};
