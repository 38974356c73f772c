#include "core/file/dump.h"

#include <inttypes.h>

/* Dumps are compared place by place, as the snapshots of one process are. */
#define PROCESS_OF_EVERY_DUMP 1

ms_error *ms_dump_read(ms_input *input, uint64_t base, ms_snapshot *snapshot)
{
    if (input->size > UINT64_MAX - base)
        return ms_fail("%s from 0x%" PRIx64 " on would wrap around", ms_size(input->size).text,
                       base);
    ms_range range = {base, base + input->size};
    snapshot->process_id = PROCESS_OF_EVERY_DUMP;
    snapshot->what = "dump";
    snapshot->time = input->time;
    MS_TRY(ms_ranges_add(&snapshot->asked, range));
    if (input->size)
        MS_TRY(MS_APPEND(&snapshot->objects, (ms_object){.range = range}));
    return ms_input_defer(input, range, 0, &snapshot->host);
}

ms_error *ms_dump_write(const ms_memory *memory, const ms_ranges *ranges, ms_sink *out,
                        ms_work *work)
{
    MS_AUTO_FREE uint8_t *window = malloc(MS_WINDOW_SIZE);
    if (!window)
        return &ms_no_memory;
    uint64_t done = 0, total = ms_ranges_size(ranges);
    MS_EACH (range, ranges) {
        for (uint64_t at = range->start, end; at < range->end; at = end) {
            end = ms_next_boundary(at, MS_WINDOW_SIZE, range->end);
            MS_TRY(ms_work_report(work, "exporting", done, total));
            MS_TRY(ms_memory_copy(memory, (ms_range){at, end}, window));
            MS_TRY(out->write(out->context, (char *)window, end - at));
            done += end - at;
        }
    }
    return NULL;
}
