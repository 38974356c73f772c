#include "core/diff/stretches.h"

#include "core/diff/pair/pair.h"

enum {
    GAP_LIMIT = 32,    /* so many equal bytes end a stretch */
    SHORT_STRING = 40, /* bytes, with the terminator */
};

/* The first stretch in `rest`; of size 0 if there is none. */
static ms_range next_stretch(ms_delta *delta, ms_range rest)
{
    rest.start = ms_delta_next(delta, rest);
    rest.end = rest.start + ms_min(ms_range_size(rest), MS_LONG_VALUE);
    ms_range stretch = {rest.start, rest.start};
    while (stretch.end < rest.end) {
        ms_range run = ms_delta_next_run(delta, (ms_range){stretch.end, rest.end});
        if (!ms_range_size(run) || run.start - stretch.end >= GAP_LIMIT)
            break;
        stretch.end = run.end;
    }
    return stretch;
}

/* Where the string at `start` ends, with its terminator; `start` if it is not short. */
static uint64_t end_of_short_string(const ms_memory *memory, uint64_t start)
{
    char bytes[SHORT_STRING];
    const char *end =
        ms_memory_read(memory, start, bytes, sizeof bytes) ? memchr(bytes, 0, sizeof bytes) : NULL;
    return end ? start + (uint64_t)(end - bytes) + 1 : start;
}

/* A large buffer often holds a short string, which reads best as a whole. */
static ms_range widen_to_string(const ms_diff_space *space, ms_range stretch, ms_range text)
{
    uint64_t old_end = end_of_short_string(space->old, text.start);
    uint64_t new_end = end_of_short_string(space->new, text.start);
    ms_range whole = {text.start, ms_max(stretch.end, ms_max(old_end, new_end))};
    bool is_in_string = stretch.start < ms_min(old_end, new_end);
    return is_in_string && whole.end <= text.end && ms_range_size(whole) <= MS_LONG_VALUE ? whole
                                                                                          : stretch;
}

/* Whether reading up to the first NUL misses nothing. */
static bool is_one_string(const ms_memory *memory, ms_range range)
{
    char bytes[MS_LONG_VALUE];
    size_t size = ms_range_size(range);
    if (!ms_memory_read(memory, range.start, bytes, size))
        return false;
    while (size && !bytes[size - 1])
        size--;
    return !memchr(bytes, 0, size);
}

static ms_error *name_characters(ms_diff *diff, const ms_change *whole, ms_change *part,
                                 ms_path *path)
{
    const ms_diff_space *space = whole->group->space;
    uint64_t size = ms_range_size(part->range);
    ms_path_push(path, (ms_step){MS_STEP_INDEX, .number = part->range.start - whole->range.start});
    if (size == 1) {
        part->type = whole->type->element;
        return NULL;
    }
    ms_path_push(path, (ms_step){MS_STEP_COUNT, .number = size});
    if (!is_one_string(space->old, part->range) || !is_one_string(space->new, part->range))
        return NULL;
    return ms_types_array_of(ms_module_set_types(diff->new->module_set), whole->type->element, size,
                             &part->type);
}

static void name_bytes(const ms_change *whole, const ms_change *part, ms_path *path)
{
    uint64_t offset = part->range.start - whole->range.start;
    /* The first member of an anonymous union may be shorter, so this counts from the record. */
    if (whole->is_anonymous) {
        offset += ms_path_last(path).number;
        ms_path_truncate(path, path->steps.count - 1);
    }
    ms_path_push(path, (ms_step){MS_STEP_BYTES, .number = offset});
}

/* Across runs, text or a union may hold a leftover pointer, which is hidden and counted apart. */
static bool is_partly_hidden(const ms_diff *diff, const ms_change *change)
{
    ms_delta *delta = &change->group->space->delta;
    ms_range own = ms_range_clip(change->range, change->group->range);
    return change->type && change->changed && ms_diff_is_paired(diff) &&
           (ms_type_is_text(change->type) || change->type->kind == MS_TYPE_UNION) &&
           ms_delta_count(delta, change->range) > ms_delta_count(delta, own);
}

ms_error *ms_change_each_stretch(ms_diff *diff, const ms_change *change, ms_change_taker *take,
                                 void *context)
{
    if (!ms_change_is_long(change) && !is_partly_hidden(diff, change))
        return take(context, change);
    ms_diff_space *space = change->group->space;
    bool is_text = ms_type_is_text(change->type);
    for (ms_range rest = ms_range_clip(change->range, change->group->range);
         rest.start < rest.end;) {
        MS_TRY(ms_work_poll(diff->work));
        ms_change part = *change;
        part.range = next_stretch(&space->delta, rest);
        if (!ms_range_size(part.range))
            break;
        if (is_text && rest.start == change->range.start)
            part.range = widen_to_string(space, part.range, rest);
        rest.start = part.range.end;
        /* A member of a union accounts for no bytes. */
        part.changed = change->changed ? ms_delta_count(&space->delta, part.range) : 0;
        part.type = NULL;
        part.is_anonymous = part.is_whole = false;
        MS_AUTO(ms_path_free) ms_path path = {change->path->root};
        ms_path_append(&path, change->path);
        if (is_text)
            MS_TRY(name_characters(diff, change, &part, &path));
        else
            name_bytes(change, &part, &path);
        part.path = &path;
        MS_TRY(path.failed ? &ms_no_memory : take(context, &part));
    }
    return NULL;
}
