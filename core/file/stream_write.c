#include "core/file/stream.h"
#include "core/snapshot/windows.h"

/* Twice the window of zstd's level 1, so that cutting costs next to nothing in size. */
#define CHUNK_SIZE (UINT64_C(1) << 20)

typedef struct {
    ms_stream_plan *plan;
    const ms_memory *memory;
    const ms_planned_memory *earlier; /* the same space in an earlier snapshot, or null */
    ms_file_extents *extents;
} planner;

/* `part` is within one page. */
static bool is_unchanged(const planner *p, const ms_extent *extent, ms_range part)
{
    const ms_memory *earlier = p->earlier->memory;
    const ms_extent *before = MS_FIND(&earlier->extents, part.start);
    if (before->range.end < part.end)
        return false;
    if (extent->state == MS_EXTENT_STORED && before->state == MS_EXTENT_STORED &&
        *ms_extent_page(extent, part.start) == *ms_extent_page(before, part.start))
        return true;
    size_t size;
    const uint8_t *old = ms_memory_in_place(earlier, part),
                  *new = ms_memory_in_place(p->memory, part);
    old = old ? old : ms_memory_peek(earlier, part.start, &size);
    new = new ? new : ms_memory_peek(p->memory, part.start, &size);
    return old && (new != NULL) && memcmp(old, new, ms_range_size(part)) == 0;
}

static ms_error *add_fresh(const planner *p, ms_range part)
{
    ms_stream_plan *plan = p->plan;
    ms_range place = {plan->size, plan->size + ms_range_size(part)};
    ms_stream_piece *last = plan->pieces.count ? &plan->pieces.items[plan->pieces.count - 1] : NULL;
    if (last && last->memory == p->memory &&
        last->address + ms_range_size(last->range) == part.start)
        last->range.end = place.end;
    else
        MS_TRY(MS_APPEND(&plan->pieces, (ms_stream_piece){place, p->memory, part.start}));
    plan->size = place.end;
    return ms_file_extents_add(p->extents,
                               (ms_file_extent){part, MS_FILE_EXTENT_DATA, place.start});
}

/* `part` is within one page. */
static ms_error *add_distinct(const planner *p, ms_range part)
{
    uint8_t spare[MS_PAGE_SIZE];
    size_t size = ms_range_size(part);
    const uint8_t *bytes = ms_memory_in_place(p->memory, part);
    if (!bytes)
        MS_TRY(ms_memory_copy(p->memory, part, spare));
    bytes = bytes ? bytes : spare;
    if (memcmp(bytes, ms_zeros, size) == 0)
        return ms_file_extents_add(p->extents, (ms_file_extent){part, MS_FILE_EXTENT_ZERO});
    uint64_t offset = p->plan->size;
    MS_TRY(ms_page_index_place(p->plan->index, bytes, size, &offset));
    return offset == p->plan->size
               ? add_fresh(p, part)
               : ms_file_extents_add(p->extents,
                                     (ms_file_extent){part, MS_FILE_EXTENT_DATA, offset});
}

static ms_error *plan_page(const planner *p, const ms_extent *extent, ms_range part)
{
    if (extent->state == MS_EXTENT_STORED && *ms_extent_page(extent, part.start) == MS_ZERO_PAGE)
        return ms_file_extents_add(p->extents, (ms_file_extent){part, MS_FILE_EXTENT_ZERO});
    const ms_file_extent *before = p->earlier ? MS_FIND(&p->earlier->extents, part.start) : NULL;
    if (!before || before->kind != MS_FILE_EXTENT_DATA || before->range.end < part.end ||
        !is_unchanged(p, extent, part))
        return p->plan->index ? add_distinct(p, part) : add_fresh(p, part);
    return ms_file_extents_add(
        p->extents, (ms_file_extent){part, MS_FILE_EXTENT_DATA,
                                     before->offset + (part.start - before->range.start)});
}

static ms_error *plan_extent(const planner *p, const ms_extent *extent, ms_work *work)
{
    if (extent->state == MS_EXTENT_ZERO)
        return ms_file_extents_add(p->extents,
                                   (ms_file_extent){extent->range, MS_FILE_EXTENT_ZERO});
    if (extent->state == MS_EXTENT_UNREADABLE)
        return ms_file_extents_add(p->extents,
                                   (ms_file_extent){extent->range, MS_FILE_EXTENT_UNREADABLE});
    for (uint64_t at = extent->range.start, end; at < extent->range.end; at = end) {
        end = ms_next_boundary(at, MS_PAGE_SIZE, extent->range.end);
        if (at % MS_WINDOW_SIZE == 0)
            MS_TRY(ms_work_poll(work));
        MS_TRY(plan_page(p, extent, (ms_range){at, end}));
    }
    return NULL;
}

ms_error *ms_stream_plan_add(ms_stream_plan *plan, const ms_memory *memory, ms_work *work,
                             const ms_file_extents **out)
{
    MS_TRY(MS_APPEND(&plan->memories, (ms_planned_memory){memory}));
    ms_planned_memory *added = &plan->memories.items[plan->memories.count - 1];
    planner p = {plan, memory, NULL, &added->extents};
    for (const ms_planned_memory *other = plan->memories.items; other < added; other++)
        if (strcmp(other->memory->name, memory->name) == 0)
            p.earlier = other;
    MS_EACH (extent, &memory->extents)
        MS_TRY(plan_extent(&p, extent, work));
    *out = &added->extents;
    return NULL;
}

typedef struct {
    const ms_stream_plan *plan;
    ms_chunk_writer *container;
    size_t first_place;
} compression;

static ms_error *write_chunk(void *context, size_t index, void *scratch)
{
    const compression *job = context;
    const ms_stream_plan *plan = job->plan;
    uint64_t start = plan->written + index * CHUNK_SIZE;
    ms_range chunk = {start, ms_min(start + CHUNK_SIZE, plan->size)};
    for (size_t i = MS_SEEK(&plan->pieces, chunk.start);
         i < plan->pieces.count && plan->pieces.items[i].range.start < chunk.end; i++) {
        const ms_stream_piece *piece = &plan->pieces.items[i];
        ms_range part = ms_range_clip(piece->range, chunk);
        uint64_t address = piece->address + (part.start - piece->range.start);
        MS_TRY(ms_memory_copy(piece->memory, (ms_range){address, address + ms_range_size(part)},
                              (uint8_t *)scratch + (part.start - chunk.start)));
    }
    return ms_chunk_writer_write(job->container, job->first_place + index, MS_CHUNK_DATA, scratch,
                                 ms_range_size(chunk));
}

ms_error *ms_stream_write(ms_stream_plan *plan, ms_chunk_writer *container, ms_work *work)
{
    compression job = {plan, container};
    uint64_t size = plan->size - plan->written;
    ms_tasks tasks = {.label = plan->index ? "recording" : "exporting",
                      .count = (size + CHUNK_SIZE - 1) / CHUNK_SIZE,
                      .bytes = size,
                      .concurrent = true,
                      .scratch_size = ms_min(size, CHUNK_SIZE),
                      .run = write_chunk,
                      .context = &job};
    MS_EACH (planned, &plan->memories)
        tasks.concurrent &= ms_memory_is_concurrent(planned->memory);
    MS_TRY(ms_chunk_writer_reserve(container, tasks.count, &job.first_place));
    MS_TRY(ms_work_run(work, &tasks));
    ms_stream_plan_free(plan);
    plan->written = plan->size;
    return NULL;
}

void ms_stream_plan_free(ms_stream_plan *plan)
{
    MS_EACH (planned, &plan->memories)
        ms_array_free(&planned->extents);
    ms_array_free(&plan->memories);
    ms_array_free(&plan->pieces);
}
