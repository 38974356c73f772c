/* Queries on a finished delta. The scan that makes it is in scan.c. */
#include "core/delta/delta.h"

#include "core/delta/mask.h"

void ms_delta_free(ms_delta *delta)
{
    ms_array_free(&delta->pages);
    ms_array_free(&delta->unreadable);
    ms_array_free(&delta->summaries);
    *delta = (ms_delta){0};
}

static bool is_first_after(const ms_delta *delta, size_t index, uint64_t address)
{
    const ms_delta_page *pages = delta->pages.items;
    return index <= delta->pages.count && (!index || pages[index - 1].range.end <= address) &&
           (index == delta->pages.count || pages[index].range.end > address);
}

/*
 * Returns the index of the first page that ends after `address`. Callers mostly go in address
 * order, so it tries the last result and the next before it searches.
 */
static size_t seek(ms_delta *delta, uint64_t address)
{
    if (!is_first_after(delta, delta->last_page, address) &&
        !is_first_after(delta, ++delta->last_page, address))
        delta->last_page = MS_SEEK(&delta->pages, address);
    return delta->last_page;
}

/*
 * Returns the page at `index` if it overlaps `range`, and sets `part` to the overlap, as offsets in
 * the page.
 */
static const ms_delta_page *page_in(const ms_delta *delta, size_t index, ms_range range,
                                    ms_range *part)
{
    if (index == delta->pages.count || !ms_range_overlaps(delta->pages.items[index].range, range))
        return NULL;
    const ms_delta_page *page = &delta->pages.items[index];
    ms_range common = ms_range_clip(page->range, range);
    *part = (ms_range){common.start - page->range.start, common.end - page->range.start};
    return page;
}

static bool is_all_changed(const ms_delta_page *page)
{
    return page->changed == ms_range_size(page->range);
}

static void remake_mask(ms_delta *delta, const ms_delta_page *page, ms_delta_mask *mask)
{
    uint8_t old[MS_PAGE_SIZE], new[MS_PAGE_SIZE];
    size_t size = ms_range_size(page->range);
    mask->page = page;
    if (!ms_memory_read(delta->old, page->range.start, old, size) ||
        !ms_memory_read(delta->new, page->range.start, new, size)) {
        delta->failed = true;
        memset(mask->bits, 0, sizeof mask->bits);
    } else if (ms_mask_compare(old, new, size, mask->bits).set != page->changed) {
        delta->unsteady = true;
    }
}

static const uint64_t *mask_of(ms_delta *delta, const ms_delta_page *page)
{
    ms_delta_mask *mask = &delta->masks[(size_t)(page - delta->pages.items) % 2];
    if (mask->page != page)
        remake_mask(delta, page, mask);
    return mask->bits;
}

/* The first offset in `part` of a byte that has `changed` or has not; or the end of `part`. */
static uint64_t find(ms_delta *delta, const ms_delta_page *page, ms_range part, bool changed)
{
    if (is_all_changed(page))
        return changed ? part.start : part.end;
    if (!part.start && page->starts_changed == changed)
        return 0;
    return ms_mask_find(mask_of(delta, page), part.start, part.end, changed);
}

uint64_t ms_delta_next(ms_delta *delta, ms_range range)
{
    const ms_delta_page *page;
    ms_range part;
    for (size_t i = seek(delta, range.start); (page = page_in(delta, i, range, &part)); i++) {
        uint64_t offset = find(delta, page, part, true);
        if (offset < part.end)
            return page->range.start + offset;
    }
    return range.end;
}

ms_range ms_delta_next_run(ms_delta *delta, ms_range range)
{
    range.start = ms_delta_next(delta, range);
    if (range.start >= range.end)
        return range;
    ms_range run = {range.start, range.start + 1}, part;
    const ms_delta_page *page;
    for (size_t i = seek(delta, run.end);
         (page = page_in(delta, i, (ms_range){run.end, range.end}, &part)) &&
         page->range.start <= run.end;
         i++) {
        run.end = page->range.start + find(delta, page, part, false);
        if (run.end < page->range.end)
            break;
    }
    return run;
}

uint64_t ms_delta_count(ms_delta *delta, ms_range range)
{
    uint64_t count = 0;
    const ms_delta_page *page;
    ms_range part;
    for (size_t i = seek(delta, range.start); (page = page_in(delta, i, range, &part)); i++) {
        if (ms_range_size(part) == ms_range_size(page->range))
            count += page->changed;
        else if (is_all_changed(page))
            count += ms_range_size(part);
        else
            count += ms_mask_count(mask_of(delta, page), part.start, part.end);
    }
    return count;
}
