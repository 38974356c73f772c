#include "core/file/runs.h"

typedef struct {
    ms_space space;
    ms_space *backing;
    ms_runs runs;
} runs_space;

ms_error *ms_runs_add(ms_runs *runs, ms_run run)
{
    if (!ms_range_size(run.range))
        return NULL;
    ms_run *last = runs->count ? &runs->items[runs->count - 1] : NULL;
    if (!last || last->kind != run.kind || last->range.end != run.range.start ||
        (run.kind == MS_RUN_DATA && last->offset + ms_range_size(last->range) != run.offset))
        return MS_APPEND(runs, run);
    last->range.end = run.range.end;
    return NULL;
}

static ms_error *read_runs(ms_space *space, uint64_t address, void *bytes, size_t size, size_t *got)
{
    const runs_space *self = (runs_space *)space;
    for (*got = 0; *got < size;) {
        uint64_t at = address + *got;
        const ms_run *run = MS_FIND(&self->runs, at);
        if (!run || run->kind == MS_RUN_UNREADABLE)
            break;
        uint8_t *to = (uint8_t *)bytes + *got;
        size_t wanted = ms_min(size - *got, run->range.end - at), done = wanted;
        if (run->kind == MS_RUN_ZERO)
            memset(to, 0, wanted);
        else
            MS_TRY(self->backing->ops->read(self->backing, run->offset + (at - run->range.start),
                                            to, wanted, &done));
        *got += done;
        if (done < wanted)
            break;
    }
    return NULL;
}

static void destroy(ms_space *space)
{
    runs_space *self = (runs_space *)space;
    ms_space_release(self->backing);
    ms_array_free(&self->runs);
    free(self);
}

ms_error *ms_runs_space_create(ms_runs *runs, ms_space *backing, ms_platform platform,
                               ms_space **out)
{
    static const ms_space_ops ops = {.read = read_runs, .destroy = destroy};
    runs_space *self = malloc(sizeof *self);
    if (!self) {
        ms_array_free(runs);
        return &ms_no_memory;
    }
    *self = (runs_space){{&ops, platform, backing->concurrent}, ms_space_retain(backing), *runs};
    *runs = (ms_runs){0};
    *out = &self->space;
    return NULL;
}

static ms_error *defer_range(ms_memory *memory, const ms_runs *runs, ms_range range)
{
    static const ms_extent_state states[] = {[MS_RUN_DATA] = MS_EXTENT_DEFERRED,
                                             [MS_RUN_ZERO] = MS_EXTENT_ZERO,
                                             [MS_RUN_UNREADABLE] = MS_EXTENT_UNREADABLE};
    for (size_t i = MS_SEEK(runs, range.start);
         i < runs->count && runs->items[i].range.start < range.end; i++) {
        const ms_run *run = &runs->items[i];
        MS_TRY(ms_memory_append(memory,
                                (ms_extent){ms_range_clip(run->range, range), states[run->kind]}));
    }
    return NULL;
}

ms_error *ms_memory_defer(ms_memory *memory, ms_space *space, const ms_ranges *within)
{
    const ms_runs *runs = &((runs_space *)space)->runs;
    memory->source = ms_space_retain(space);
    if (!within)
        return defer_range(memory, runs, MS_ALL_ADDRESSES);
    MS_EACH (range, within)
        MS_TRY(defer_range(memory, runs, *range));
    return NULL;
}
