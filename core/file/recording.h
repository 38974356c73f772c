/*
 * Recordings: the calls or launches of one run, each with the snapshots around it. One is written
 * as the run goes, and can be read up to its last whole call. docs/format.md is the specification.
 */
#pragma once

#include "core/base/sink.h"
#include "core/file/input.h"
#include "core/snapshot/call.h"
#include "core/snapshot/snapshot.h"

/* What was traced. */
typedef struct ms_recorded_trace {
    const char *function; /* null for kernels */
    const char *what;     /* "" for a launch's buffers, or the whole process */
    const char *pattern;  /* null for none */
    uint64_t skip, last;  /* the calls with an index above `skip`, up to `last` */
} ms_recorded_trace;

/* These numbers are in files. */
typedef enum {
    MS_RUN_CUT_SHORT, /* the recording has no end: its program or its debugger died */
    MS_RUN_EXITED,
    MS_RUN_LEFT, /* the trace was ended while the program went on */
} ms_run_end;

typedef struct ms_run_ending {
    ms_run_end how;
    const char *unseen; /* what the program did that the trace did not see, or null */
} ms_run_ending;

/* Of a device buffer's bytes. All zero if they are not all there. */
typedef struct ms_digest {
    uint64_t low, high;
} ms_digest;

static inline bool ms_digest_is_known(ms_digest digest)
{
    return digest.low | digest.high;
}

static inline bool ms_digests_agree(ms_digest a, ms_digest b)
{
    return ms_digest_is_known(a) && a.low == b.low && a.high == b.high;
}

typedef struct ms_buffer_digests {
    ms_digest before, after;
} ms_buffer_digests;

/* One call or launch. Start from `{0}`. */
typedef struct ms_call_record {
    ms_traced_call id;
    const ms_snapshot *before, *after; /* retained; both null if it was not compared at all */
    const char *problem;               /* why it was not compared in full, or null */
    ms_buffer_digests *digests;        /* one for each object of `after` */
    ms_arena arena;
} ms_call_record;

void ms_call_record_free(ms_call_record *call);
/* Sets `digests`. With `is_unchanged`, the two snapshots are known to have the same bytes. */
ms_error *ms_call_record_digest(ms_call_record *call, bool is_unchanged);

typedef struct ms_recorder ms_recorder;

/* Nothing may be pending in `out`, which is borrowed. After any error, only free the recorder. */
ms_error *ms_recorder_create(ms_sink *out, const ms_recorded_trace *trace, ms_recorder **made);
ms_error *ms_recorder_add(ms_recorder *recorder, const ms_call_record *call, ms_work *work);
ms_error *ms_recorder_end(ms_recorder *recorder, ms_run_ending ending);
uint64_t ms_recorder_size(const ms_recorder *recorder);
void ms_recorder_free(ms_recorder *recorder);
MS_DEFINE_DROP(ms_recorder, ms_recorder_free)

typedef struct ms_recording {
    const char *path;
    ms_recorded_trace trace;
    ms_run_ending ending;
    size_t count; /* of whole calls */
    struct ms_recording_contents *contents;
} ms_recording;

/* Retains `input`. */
ms_error *ms_recording_open(ms_input *input, ms_module_set *module_set, ms_store *store,
                            ms_work *work, ms_recording **out);
/* The call at this place in the order in which they ended. Its bytes stay in the file. */
ms_error *ms_recording_read(const ms_recording *recording, size_t place, ms_call_record *out);
void ms_recording_free(ms_recording *recording);
MS_DEFINE_DROP(ms_recording, ms_recording_free)
