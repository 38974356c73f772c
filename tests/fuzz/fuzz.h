/*
 * What the fuzz targets share. They make up one libFuzzer program, which runs the one that
 * --target=NAME names on the material in --subjects=FOLDER. docs/fuzzing.md is the guide.
 *
 * An error from memsnap is a fine answer to any input. A crash, a leak, a broken promise about the
 * output, and too much time or memory are findings.
 */
#pragma once

#include "commands/command.h"
#include "core/file/msnap.h"

typedef struct fuzz_input {
    const uint8_t *bytes;
    size_t size;
} fuzz_input;

typedef struct fuzz_target {
    const char *name;
    void (*run)(fuzz_input input);
    /* As LLVMFuzzerCustomMutator; may be null. */
    size_t (*mutate)(uint8_t *bytes, size_t size, size_t room, uint64_t seed);
} fuzz_target;

extern const fuzz_target fuzz_blocks, fuzz_core, fuzz_elf, fuzz_heap, fuzz_line, fuzz_mappings,
    fuzz_npy, fuzz_python, fuzz_recording, fuzz_replay, fuzz_rules, fuzz_size, fuzz_snapshot;

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

/* Takes a little-endian number off the front. Past the end there are zeros. */
uint64_t fuzz_take(fuzz_input *input, size_t size);
/* The rest as a string, which the caller frees. */
char *fuzz_string(fuzz_input input);

__attribute__((noreturn)) void fuzz_fail(const char *format, ...) MS_PRINTF(1, 2);
/* For what no input can excuse. */
void fuzz_must(ms_error *error);
/* Frees the error, and says whether there was none. */
bool fuzz_ok(ms_error *error);

/* The working folder is a scratch one, and is emptied after each input. */
void fuzz_write_file(const char *path, const void *bytes, size_t size);

/* Commands and diffs (commands.c). All output is checked for what its format promises. */

/* It has one thread, so an input always takes the same path. */
ms_session *fuzz_session_create(void);
void fuzz_operation_begin(ms_operation *op, ms_session *session);
/* Runs one of the shell's commands, and says whether it succeeded. */
bool fuzz_run_words(ms_session *session, size_t count, const char *const *words);
/* Runs `memsnap diff`, and returns its exit status. */
int fuzz_run_diff(ms_session *session, const char *arguments);
bool fuzz_run(ms_session *session, const char *line);
void fuzz_complete(ms_session *session, const char *line);
/* Makes one diff, with the options that `choice` picks, and prints it in every format. */
void fuzz_diff(ms_session *session, const ms_snapshot *old, const ms_snapshot *new,
               unsigned choice);

/* Subjects (subjects.c): real programs, which seeds.py has run and numbered from 0. */

/* A subject's snapshots, in the order of its file. */
enum {
    FUZZ_PRE,
    FUZZ_POST,
    FUZZ_OTHER, /* as FUZZ_POST, but of another run */
    FUZZ_SUBJECT_LIMIT = 24,
};

extern const char *fuzz_subjects_folder;

/* "0.msnap" for 0 and "msnap". It holds until the next call. */
const char *fuzz_subject_path(unsigned subject, const char *extension);
/* Takes a byte, which picks one of the subjects that have such a file. */
unsigned fuzz_take_subject(fuzz_input *input, const char *extension);
ms_error *fuzz_load(ms_session *session, const char *path, ms_snapshots *out);
/* A session that lasts, and a subject's snapshots in it. */
ms_session *fuzz_shared_session(void);
const ms_snapshot *fuzz_shared_snapshot(unsigned subject, unsigned which);
/* Makes each N.msnap from N.full, and its seed for the snapshot target, N.tables. Likewise N.calls
 * from N.recording. */
void fuzz_prepare_subjects(void);

/* In the snapshot target's input, each chunk is its kind and its size in 32 bits, and its bytes. */
enum {
    FUZZ_CHOICE_BYTES = 3, /* before the chunks: the subject, the pairing and the options */
    FUZZ_CHUNK_HEADER = 8,
};
/* Appends the file's tables in that form, and its data as it is. For a recording `data` is null,
 * and all goes to `tables`. */
void fuzz_unpack(const char *path, ms_text *tables, ms_text *data);
/* A mutator that misreads the tables would only make files that are refused. */
void fuzz_check_grammar(uint32_t kind, const uint8_t *bytes, size_t size);
size_t fuzz_mutate_tables(uint8_t *bytes, size_t size, size_t room, uint64_t seed);
