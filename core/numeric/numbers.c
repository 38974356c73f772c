/* Summarises an array: each window with a change in it is read again, graded and added up. */
#include "core/numeric/numbers.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>

#include "core/numeric/grade.h"
#include "core/numeric/pattern.h"

enum {
    SMALL_ARRAY = 2 * MS_GRADE_LIMIT, /* bytes; up to this, read through the memories' caches */
    BYTES_AHEAD = 2 * MS_GRADE_LIMIT,
};

/* Ranges are of flat indexes unless they say otherwise. */
typedef struct {
    ms_summary summary; /* only the counts, the first NaN and Inf, and the samples */
    long double max_abs;
    ms_range max_batch; /* the first batch with that maximum */
} tally;

typedef struct {
    const ms_numbers *numbers;
    ms_grader grader;
    ms_range looked_at;
    bool is_small;
    uint64_t window_length; /* a whole number of the index set's blocks */
    uint64_t batch_length;  /* a whole number of mask words */
    size_t buffer_size;
    MS_ARRAY(uint64_t) windows; /* the first index of each that holds a change */

    pthread_mutex_t lock; /* over the rest */
    tally total;
    ms_index_set listed;
} survey;

/* One thread's work on one window. */
typedef struct {
    uint64_t start;
    tally found;
    uint64_t *listed; /* a bit for each element, cleared a block at a time */
    uint32_t counts[MS_WINDOW_SIZE / MS_INDEX_BLOCK];
    uint8_t *buffers; /* two, for bytes that cannot be graded in the store */
} window;

static uint64_t unit_of(const ms_numbers *numbers)
{
    return numbers->element ? numbers->element->size : 1;
}

uint64_t ms_numbers_address(const ms_numbers *numbers, uint64_t index)
{
    return numbers->address + (ms_numbers_have_gaps(numbers)
                                   ? ms_type_offset_of(numbers->array, numbers->element, index)
                                   : index * unit_of(numbers));
}

uint64_t ms_numbers_count_before(const ms_numbers *numbers, uint64_t address)
{
    uint64_t offset = address - numbers->address;
    return ms_numbers_have_gaps(numbers)
               ? ms_type_count_before(numbers->array, numbers->element, offset)
               : offset / unit_of(numbers);
}

ms_error *ms_numbers_copy(const ms_numbers *numbers, const ms_memory *memory, ms_range indexes,
                          uint8_t *out)
{
    uint64_t at = ms_numbers_address(numbers, indexes.start) - numbers->address;
    for (uint64_t left = ms_range_size(indexes) * unit_of(numbers); left;) {
        ms_range run = ms_numbers_have_gaps(numbers) ? ms_type_run_from(numbers->array, at)
                                                     : (ms_range){at, at + left};
        run = ms_range_clip(run, (ms_range){at, ms_max(at, run.start) + left});
        MS_TRY(ms_memory_copy(memory, ms_range_shift(run, numbers->address), out));
        out += ms_range_size(run);
        left -= ms_range_size(run);
        at = run.end;
    }
    return NULL;
}

static ms_range bytes_of(const survey *job, ms_range indexes)
{
    uint64_t start = ms_numbers_address(job->numbers, indexes.start);
    return (ms_range){start, indexes.start < indexes.end
                                 ? ms_numbers_address(job->numbers, indexes.end - 1) +
                                       job->numbers->element->size
                                 : start};
}

/* The elements that `bytes` touches. */
static ms_range indexes_of(const survey *job, ms_range bytes)
{
    const ms_numbers *numbers = job->numbers;
    return (ms_range){ms_numbers_count_before(numbers, bytes.start),
                      ms_numbers_count_before(numbers, bytes.end + numbers->element->size - 1)};
}

/* The first elements of `rest` that lie in neighbouring changed pages; empty if there are none. */
static ms_range next_changed(const survey *job, ms_range rest, bool join)
{
    const ms_delta *delta = job->numbers->delta;
    ms_range bytes = bytes_of(job, rest);
    const ms_delta_page *pages = delta->pages.items;
    size_t i = MS_SEEK(&delta->pages, bytes.start);
    if (i == delta->pages.count || !ms_range_overlaps(pages[i].range, bytes))
        return (ms_range){0};
    ms_range span = pages[i].range;
    while (join && ++i < delta->pages.count && span.end < bytes.end &&
           pages[i].range.start == span.end)
        span.end = pages[i].range.end;
    return indexes_of(job, ms_range_clip(span, bytes));
}

/*
 * Returns the bytes without copying them, or null. That needs pages that are adjacent in the store,
 * as those of one save mostly are.
 */
static const uint8_t *find_in_store(const ms_memory *memory, ms_range bytes)
{
    const ms_extent *extent = MS_FIND(&memory->extents, bytes.start);
    if (extent && extent->state == MS_EXTENT_DEFERRED && bytes.end <= extent->range.end)
        return ms_space_peek(memory->source, bytes.start, ms_range_size(bytes));
    if (!extent || extent->state != MS_EXTENT_STORED || bytes.end > extent->range.end)
        return NULL;
    const ms_page *pages = ms_extent_page(extent, bytes.start);
    const uint8_t *first = ms_store_peek(memory->store, pages[0]);
    for (size_t i = 1; first && i < ms_pages_touched(bytes); i++)
        if ((uintptr_t)ms_store_peek(memory->store, pages[i]) !=
            (uintptr_t)first + i * MS_PAGE_SIZE)
            return NULL;
    return first ? first + bytes.start % MS_PAGE_SIZE : NULL;
}

static ms_error *view(const survey *job, const ms_memory *memory, ms_range indexes, uint8_t *buffer,
                      const uint8_t **out)
{
    ms_range bytes = bytes_of(job, indexes);
    if (ms_numbers_have_gaps(job->numbers)) {
        *out = buffer;
        return ms_numbers_copy(job->numbers, memory, indexes, buffer);
    }
    *out = find_in_store(memory, bytes);
    if (*out)
        return NULL;
    *out = buffer;
    if (job->is_small && ms_memory_read(memory, bytes.start, buffer, ms_range_size(bytes)))
        return NULL;
    return ms_memory_copy(memory, bytes, buffer);
}

static void add_events(uint64_t *count, uint64_t *first, uint64_t more, uint64_t their_first)
{
    if (more && (!*count || their_first < *first))
        *first = their_first;
    *count += more;
}

static void add_max(tally *to, long double max_abs, ms_range batch)
{
    if (max_abs > to->max_abs || (max_abs == to->max_abs && batch.start < to->max_batch.start)) {
        to->max_abs = max_abs;
        to->max_batch = batch;
    }
}

/* Keeps the lowest, in order. False if `index` is not among them. */
static bool add_sample(ms_summary *to, uint64_t index)
{
    unsigned place = to->sample_count;
    while (place && to->samples[place - 1] > index)
        place--;
    if (place == MS_SAMPLE_LIMIT)
        return false;
    to->sample_count += to->sample_count < MS_SAMPLE_LIMIT;
    memmove(to->samples + place + 1, to->samples + place,
            (to->sample_count - 1 - place) * sizeof index);
    to->samples[place] = index;
    return true;
}

/* A batch lies within one block. */
static void add_listed(window *w, ms_range batch, const uint64_t *mask, uint32_t count)
{
    size_t offset = batch.start - w->start, length = ms_range_size(batch), shift = offset % 64;
    size_t block = offset / MS_INDEX_BLOCK;
    if (!w->counts[block])
        memset(w->listed + block * MS_INDEX_WORDS, 0, MS_INDEX_BLOCK / 8);
    w->counts[block] += count;
    uint64_t *to = w->listed + offset / 64;
    for (size_t i = 0; i < ms_mask_words(length); i++) {
        to[i] |= mask[i] << shift;
        if (shift && mask[i] >> (64 - shift))
            to[i + 1] |= mask[i] >> (64 - shift);
    }
    size_t bit = ms_mask_find(mask, 0, length, true);
    while (bit < length && add_sample(&w->found.summary, batch.start + bit))
        bit = ms_mask_find(mask, bit + 1, length, true);
}

static void grade_batch(const survey *job, window *w, ms_range batch, const uint8_t *old,
                        const uint8_t *new)
{
    uint8_t grades[MS_GRADE_LIMIT];
    size_t length = ms_range_size(batch);
    ms_graded graded = ms_grade(&job->grader, old, new, length, grades);
    ms_summary *found = &w->found.summary;
    found->tolerated_bytes += graded.tolerated_bytes;
    found->one_ulp += graded.one_ulp;
    add_max(&w->found, graded.max_abs, batch);

    for (unsigned left = graded.grades; left; left &= left - 1) {
        uint64_t mask[MS_GRADE_LIMIT / 64];
        unsigned grade = left & -left;
        uint32_t count = ms_grade_mask(&job->grader, &graded, grades, length, grade, mask);
        uint64_t first = batch.start + ms_mask_find(mask, 0, length, true);
        if (grade == MS_GRADE_LISTED)
            add_listed(w, batch, mask, count);
        else if (grade == MS_GRADE_TOLERATED)
            found->tolerated += count;
        else if (grade == MS_GRADE_NEW_NAN)
            add_events(&found->new_nan, &found->first_nan, count, first);
        else
            add_events(&found->new_inf, &found->first_inf, count, first);
    }
}

static ms_error *grade_span(const survey *job, window *w, ms_range span)
{
    const uint8_t *old, *new;
    MS_TRY(view(job, job->numbers->delta->old, span, w->buffers, &old));
    MS_TRY(view(job, job->numbers->delta->new, span, w->buffers + job->buffer_size, &new));
    size_t size = job->grader.element->size;
    for (ms_range batch = span; batch.start < span.end; batch.start = batch.end) {
        batch.end = ms_next_boundary(batch.start, job->batch_length, span.end);
        size_t offset = (batch.start - span.start) * size;
        if (old != w->buffers && (span.end - batch.start) * size >= BYTES_AHEAD + MS_GRADE_LIMIT)
            ms_prefetch(old + offset + BYTES_AHEAD, MS_GRADE_LIMIT);
        grade_batch(job, w, batch, old + offset, new + offset);
    }
    return NULL;
}

static ms_error *add_window(survey *job, const window *w)
{
    ms_summary *total = &job->total.summary;
    const ms_summary *found = &w->found.summary;
    total->tolerated += found->tolerated;
    total->tolerated_bytes += found->tolerated_bytes;
    total->one_ulp += found->one_ulp;
    add_events(&total->new_nan, &total->first_nan, found->new_nan, found->first_nan);
    add_events(&total->new_inf, &total->first_inf, found->new_inf, found->first_inf);
    add_max(&job->total, w->found.max_abs, w->found.max_batch);
    for (unsigned i = 0; i < found->sample_count; i++)
        add_sample(total, found->samples[i]);
    for (size_t i = 0; i < job->window_length / MS_INDEX_BLOCK; i++)
        MS_TRY(ms_index_set_add(&job->listed, w->start + i * MS_INDEX_BLOCK,
                                w->listed + i * MS_INDEX_WORDS, w->counts[i]));
    return NULL;
}

static ms_error *survey_window(void *context, size_t task, void *scratch)
{
    survey *job = context;
    window w = {.start = job->windows.items[task], .found.max_abs = -1, .buffers = scratch};
    w.listed = (void *)(w.buffers + 2 * job->buffer_size);

    ms_range rest =
        ms_range_clip(job->looked_at, (ms_range){w.start, w.start + job->window_length});
    for (ms_range span; ms_range_size(span = next_changed(job, rest, true)); rest.start = span.end)
        MS_TRY(grade_span(job, &w, span));
    pthread_mutex_lock(&job->lock);
    ms_error *error = add_window(job, &w);
    pthread_mutex_unlock(&job->lock);
    return error;
}

static ms_error *plan(survey *job)
{
    const ms_numbers *numbers = job->numbers;
    uint64_t size = numbers->element->size;
    ms_range all = bytes_of(job, (ms_range){0, ms_shape_count(&numbers->shape)});
    ms_range within = ms_range_clip(numbers->within, all);
    if (!ms_range_size(within))
        return NULL;
    job->looked_at = indexes_of(job, within);
    job->is_small = ms_range_size(within) <= SMALL_ARRAY;
    job->batch_length = MS_GRADE_LIMIT;
    while (job->batch_length * size > MS_GRADE_LIMIT)
        job->batch_length /= 2;
    job->window_length = job->batch_length * (MS_WINDOW_SIZE / MS_GRADE_LIMIT);
    if (job->is_small)
        job->window_length = UINT64_C(2) * MS_INDEX_BLOCK;
    uint64_t most = ms_min(job->window_length, ms_range_size(job->looked_at)) * size;
    job->buffer_size = ms_align_down(most + 63, 64);

    for (ms_range rest = job->looked_at, span;
         rest.start < rest.end && ms_range_size(span = next_changed(job, rest, false));) {
        uint64_t start = ms_align_down(span.start, job->window_length);
        MS_TRY(MS_APPEND(&job->windows, start));
        rest.start = start + job->window_length;
    }
    return NULL;
}

/* A batch yields only its maximum, so this searches the batch with the largest for the index. */
static ms_error *locate_max(const survey *job, ms_summary *out)
{
    const ms_grader *grader = &job->grader;
    ms_range batch = job->total.max_batch;
    uint8_t buffers[2][MS_GRADE_LIMIT];
    const uint8_t *old_bytes, *new_bytes;
    MS_TRY(view(job, job->numbers->delta->old, batch, buffers[0], &old_bytes));
    MS_TRY(view(job, job->numbers->delta->new, batch, buffers[1], &new_bytes));
    for (uint64_t index = batch.start, offset = 0; index < batch.end;
         index++, offset += grader->element->size) {
        ms_scalar old = {grader->element, old_bytes + offset, .platform = grader->platform};
        ms_scalar new = {grader->element, new_bytes + offset, .platform = grader->platform};
        if (memcmp(old.bytes, new.bytes, grader->element->size) == 0)
            continue;
        long double distance = ms_abs_distance(&old, &new);
        if (isfinite(distance) && (!out->has_max || distance > out->max_abs)) {
            out->has_max = true;
            out->max_abs = distance;
            out->max_index = index;
        }
    }
    return NULL;
}

static void survey_free(survey *job)
{
    ms_array_free(&job->windows);
    ms_index_set_free(&job->listed);
    pthread_mutex_destroy(&job->lock);
}

static ms_error *summarize(const ms_numbers *numbers, const ms_tolerance *tolerance, ms_work *work,
                           ms_summary *out)
{
    const ms_delta *delta = numbers->delta;
    const ms_type *element = numbers->element;
    if (!ms_type_is_scalar(element) || (element->kind != MS_TYPE_FLOAT && element->size > 8))
        return ms_fail("cannot summarise an array of %s: it is not a number", element->name);
    MS_AUTO(survey_free)
    survey job = {
        .numbers = numbers,
        .grader = {element, delta->new->platform, *tolerance, ms_best_vector_level()},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .total.max_abs = -1,
    };
    MS_TRY(plan(&job));
    ms_tasks tasks = {
        .label = "summarising",
        .count = job.windows.count,
        .bytes = job.windows.count * job.buffer_size,
        .concurrent = !job.is_small && ms_memory_is_concurrent(delta->old) &&
                      ms_memory_is_concurrent(delta->new),
        .scratch_size = 2 * job.buffer_size + job.window_length / 8,
        .run = survey_window,
        .context = &job,
    };
    MS_TRY(ms_work_run(work, &tasks));

    *out = job.total.summary;
    out->elements = ms_range_size(job.looked_at);
    out->changed = job.listed.count + out->tolerated;
    if (job.total.max_abs >= 0)
        MS_TRY(locate_max(&job, out));
    MS_AUTO(ms_text_free) ms_text where = {0};
    ms_pattern_format(&where, numbers, &job.listed);
    snprintf(out->where, sizeof out->where, "%s", ms_text_string(&where));
    return ms_text_check(&where);
}

typedef struct ms_kept_summary {
    ms_numbers numbers;
    ms_tolerance tolerance;
    ms_summary summary;
} kept_summary;

static bool is_summary_of(const kept_summary *kept, const ms_numbers *numbers,
                          const ms_tolerance *tolerance)
{
    const ms_numbers *own = &kept->numbers;
    return own->address == numbers->address && own->element == numbers->element &&
           own->array == numbers->array && own->first_index == numbers->first_index &&
           own->within.start == numbers->within.start && own->within.end == numbers->within.end &&
           own->shape.rank == numbers->shape.rank &&
           memcmp(own->shape.lengths, numbers->shape.lengths, own->shape.rank * sizeof(uint64_t)) ==
               0 &&
           kept->tolerance.absolute == tolerance->absolute &&
           kept->tolerance.relative == tolerance->relative &&
           kept->tolerance.ulps == tolerance->ulps;
}

/*
 * Caches the summaries of large arrays. A trace needs the same one for its report, its log and its
 * count of NaNs.
 */
ms_error *ms_numbers_summarize(const ms_numbers *numbers, const ms_tolerance *tolerance,
                               ms_work *work, ms_summary *out)
{
    ms_delta *delta = numbers->delta;
    if (ms_range_size(numbers->within) < MS_WINDOW_SIZE)
        return summarize(numbers, tolerance, work, out);
    MS_EACH (kept, &delta->summaries) {
        if (is_summary_of(kept, numbers, tolerance)) {
            *out = kept->summary;
            return NULL;
        }
    }
    MS_TRY(summarize(numbers, tolerance, work, out));
    return MS_APPEND(&delta->summaries, (kept_summary){*numbers, *tolerance, *out});
}
