/* What the traces have seen, within bounds: the latest lines, and the latest few MiB of reports. */
#pragma once

#include "core/base/sink.h"

enum {
    MS_LOG_ENTRIES = 10000,
    MS_LOG_REPORT_BYTES = 2 << 20,
    MS_LOG_NAME_LIMIT = 120,
    MS_LOG_NAME_WIDTH = 40, /* the most that a line gives to a name */
};

typedef struct ms_log_entry {
    uint64_t process_id, index;
    const char *name;
    const char *summary; /* one line; in the log, in the same block as `name` */
    const char *report;  /* null once it has been dropped, or if there never was one */
    bool had_report;
} ms_log_entry;

/* Start from `{0}`. */
typedef struct ms_log {
    ms_log_entry *ring;
    uint64_t count;       /* ever added */
    uint64_t oldest_full; /* the entries before this one have lost their reports */
    size_t report_bytes;
} ms_log;

/* Copies the strings. `report` may be null. */
ms_error *ms_log_add(ms_log *log, const ms_log_entry *entry);
void ms_log_free(ms_log *log);

/* One line for each of the last `limit` entries. */
void ms_log_write_lines(const ms_log *log, uint64_t limit, ms_sink *out);
/* The reports of the calls with this index in the latest process that has any. `name` may be null.
 */
ms_error *ms_log_write_call(const ms_log *log, uint64_t index, const char *name, ms_sink *out);
