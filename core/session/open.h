/*
 * Opening a file as snapshots, whichever kind it is: a snapshot file, an ELF core, a raw dump, a
 * NumPy array, or one call of a recording.
 */
#pragma once

#include "core/file/msnap.h"
#include "core/file/recording.h"
#include "core/session/session.h"

/* The strings are borrowed, and null where they are not given. */
typedef struct ms_open_settings {
    const char *executable, *sysroot; /* for a core */
    bool is_dump;                     /* whatever the file starts with */
    bool has_base, is_big_endian;     /* for a dump */
    uint64_t base;                    /* of a dump: the address of its first byte */
    const char *type;                 /* of a dump's elements */
} ms_open_settings;

typedef enum {
    MS_OPENED_SNAPSHOTS,
    MS_OPENED_CORE,
    MS_OPENED_DUMP,
    MS_OPENED_ARRAY,     /* a .npy file, or one array of an .npz */
    MS_OPENED_RECORDING, /* FILE:N is its snapshots around call N */
} ms_opened_kind;

/* Start from `{0}`. */
typedef struct ms_opened {
    ms_opened_kind kind;
    ms_input *input;
    const char *choice; /* the NAME of FILE:NAME, or null; borrowed */
    ms_snapshots snapshots;
    bool is_process_certain; /* false for a core that lacks what tells one process from another */
} ms_opened;

/* Opens FILE or FILE:NAME and detects its kind. */
ms_error *ms_open_file(ms_operation *op, const ms_open_settings *settings, const char *word,
                       ms_opened *out);
/*
 * Makes its snapshots, in place of any made before. A core or a dump is named after its file. A
 * core whose process is not certain is taken for the same process as `sibling`, which may be null,
 * if their pids and lowest addresses agree.
 */
ms_error *ms_open_snapshots(ms_operation *op, const ms_open_settings *settings,
                            const ms_snapshot *sibling, ms_opened *opened);
/* Fails unless it is a recording. */
ms_error *ms_open_recording(ms_operation *op, const ms_opened *opened, ms_recording **out);
void ms_opened_free(ms_opened *opened);
