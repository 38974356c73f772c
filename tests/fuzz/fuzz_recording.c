/*
 * Recordings. The input is a subject, a pairing, options and then unpacked chunks, which are packed
 * with true checksums. The result is compared with itself, its subject or that one's other run.
 */
#include <stdio.h>

#include "core/file/chunks.h"
#include "tests/fuzz/fuzz.h"

/* Where to cut the file, counted from its end; then places in it, each with bits to flip. */
static void damage(ms_text *file, fuzz_input edits)
{
    ms_text_truncate(file, file->length - fuzz_take(&edits, 2) % file->length);
    while (edits.size) {
        size_t place = fuzz_take(&edits, 2) % file->length;
        ((uint8_t *)file->data)[place] ^= (uint8_t)fuzz_take(&edits, 1);
    }
}

/* The input's LIST chunk is not packed: it damages the file afterwards. */
static void pack(fuzz_input input, const char *path)
{
    MS_AUTO(ms_text_free) ms_text file = {0};
    MS_AUTO(ms_sink_free) ms_sink sink = ms_sink_to_text(&file);
    MS_AUTO(ms_chunk_writer_free) ms_chunk_writer container = {0};
    fuzz_input edits = {0};
    fuzz_must(ms_chunk_writer_begin_recording(&container, &sink));
    while (input.size >= FUZZ_CHUNK_HEADER && container.directory.count < 256) {
        ms_chunk_kind kind = (ms_chunk_kind)fuzz_take(&input, 4);
        size_t size = fuzz_take(&input, 4);
        fuzz_input chunk = {input.bytes, ms_min(size, input.size)};
        if (kind == MS_CHUNK_DIRECTORY)
            edits = chunk;
        else
            fuzz_must(
                ms_chunk_writer_add(&container, kind, &(ms_text){(char *)chunk.bytes, chunk.size}));
        input = (fuzz_input){input.bytes + chunk.size, input.size - chunk.size};
    }
    damage(&file, edits);
    fuzz_write_file(path, file.data, file.length);
}

static void run(fuzz_input input)
{
    static const char *const pairs[] = {"sound in", "in sound", "other in", "in other", "in in"};
    static const char *const choices[] = {"",           "--json",     "--csv",    "--html",
                                          "--rtol 0.1", "--ignore u", "-t float", "--raw --json"};
    unsigned subject = fuzz_take_subject(&input, "recording");
    unsigned pairing = fuzz_take(&input, 1), options = fuzz_take(&input, 1);
    pack(input, "in");
    if (symlink(fuzz_subject_path(subject, "recording"), "sound") != 0 ||
        symlink(fuzz_subject_path(subject ^ 1, "recording"), "other") != 0)
        fuzz_must(ms_fail_errno("cannot link to the subjects"));

    /* Tables stay in a session's library, so each input gets its own. */
    MS_AUTO(ms_session_drop) ms_session *session = fuzz_session_create();
    char line[100];
    snprintf(line, sizeof line, "%s %s", pairs[pairing % MS_COUNT(pairs)],
             choices[options % MS_COUNT(choices)]);
    fuzz_run_diff(session, line);
    snprintf(line, sizeof line, "import in:%u --as call", options / 8 % 12 + 1);
    if (!fuzz_run(session, line))
        return;
    fuzz_run(session, "memdiff");
    snprintf(line, sizeof line, "export %s --npz -o out.npz",
             session->workspaces.items[0]->snapshots.items[0].name);
    fuzz_run(session, line);
}

const fuzz_target fuzz_recording = {"recording", run, fuzz_mutate_tables};
