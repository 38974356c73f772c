/* A device's address space, as far as the agent has copied it into the program's own memory. */
#pragma once

#include "core/device/agent.h"
#include "core/snapshot/snapshot.h"

typedef struct ms_staged_piece {
    ms_range range; /* on the device */
    uint64_t copy;
} ms_staged_piece;

typedef struct ms_staged {
    ms_space space;
    ms_space *reader;
    ms_range mapped;
    const uint8_t *mapping;
    MS_ARRAY(ms_staged_piece) pieces;
} ms_staged;

/* The first or second copies of the job's buffers in one space. Valid until the program resumes. */
ms_error *ms_staged_create(const ms_job *job, const char *space, bool after, ms_staged **out);

/* The job's notes and failure, as the snapshot's notes. */
ms_error *ms_job_take_notes(const ms_job *job, ms_snapshot *snapshot);
