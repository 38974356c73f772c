#include "core/trace/frames.h"

void ms_snapshot_unwind(ms_snapshot *snapshot, uint64_t sp)
{
    MS_EACH (thread, &snapshot->threads) {
        if (thread->id.number != snapshot->thread || !ms_range_has(thread->stack, sp) ||
            thread->sp > sp)
            continue;
        thread->sp = sp;
        thread->red_zone = (ms_range){sp, sp};
        size_t kept = 0;
        MS_EACH (frame, &thread->frames)
            if (frame->range.end > sp)
                thread->frames.items[kept++] = *frame;
        thread->frames.count = kept;
    }
}

uint64_t ms_snapshot_body_start(const ms_snapshot *layout, uint64_t entry)
{
    const ms_loaded_module *loaded = ms_snapshot_module_at(layout, entry);
    uint64_t body =
        loaded ? ms_module_body_start(loaded->module, entry - loaded->bias) + loaded->bias : entry;
    return body == entry ? 0 : body;
}
