#include "core/where/scan.h"

/* Address space that is only reserved can be terabytes of zeros. */
#define ZERO_STRETCH_LIMIT (UINT64_C(1) << 30)

enum {
    STRIDE = 256, /* bytes that are tested together, by a loop that the compiler vectorises */
    BUFFER_SIZE = MS_WINDOW_SIZE + MS_NEEDLE_SIZE_LIMIT + STRIDE,
};

/* Bytes that were read, and where their hits go. */
typedef struct {
    const ms_hits *hits;
    const uint8_t *bytes; /* STRIDE more may be read, but mean nothing */
    uint64_t address;
    size_t starts, size; /* hits start in the first so many, and end within the second */
    uint64_t count;
    uint32_t *codes; /* null if hits are only counted */
    uint32_t offset; /* of `address` in its window */
} piece;

static uint64_t swap(uint64_t value, size_t size)
{
    return __builtin_bswap64(value) >> (64 - 8 * size);
}

#define DEFINE_HAS_WORD(type)                                                                      \
    static bool has_##type(const uint8_t *bytes, type low, type span)                              \
    {                                                                                              \
        type any = 0;                                                                              \
        for (size_t i = 0; i < STRIDE / sizeof(type); i++) {                                       \
            type word;                                                                             \
            memcpy(&word, bytes + i * sizeof word, sizeof word);                                   \
            any |= (type)(word - low) <= span;                                                     \
        }                                                                                          \
        return any;                                                                                \
    }
DEFINE_HAS_WORD(uint8_t)
DEFINE_HAS_WORD(uint16_t)
DEFINE_HAS_WORD(uint32_t)

/* The usual case, in half the instructions. */
static bool has_32_bits(const uint8_t *bytes, uint32_t low, uint32_t span)
{
    if (span)
        return has_uint32_t(bytes, low, span);
    uint32_t any = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < STRIDE / sizeof any; i++) {
        uint32_t word;
        memcpy(&word, bytes + i * sizeof word, sizeof word);
        any |= -(uint32_t)(word == low);
    }
    return any;
}

/* Compares halves, for which every processor has vectors. So it may say yes in vain. */
static bool may_have_uint64_t(const uint8_t *bytes, uint64_t low, uint64_t span)
{
    if (span > UINT32_MAX / 2 || (!(uint32_t)low && low >> 32))
        return has_32_bits(bytes, (uint32_t)(low >> 32),
                           (uint32_t)(((low + span) >> 32) - (low >> 32)));
    return has_32_bits(bytes, (uint32_t)low, (uint32_t)span);
}

static bool may_have_word(const ms_needle *needle, bool is_swapped, const uint8_t *bytes)
{
    uint64_t low = needle->low, span = needle->high - low;
    if (is_swapped && span)
        return true;
    low = is_swapped ? swap(low, needle->size) : low;
    switch (needle->size) {
    case 1:
        return has_uint8_t(bytes, (uint8_t)low, (uint8_t)span);
    case 2:
        return has_uint16_t(bytes, (uint16_t)low, (uint16_t)span);
    case 4:
        return has_32_bits(bytes, (uint32_t)low, (uint32_t)span);
    default:
        return may_have_uint64_t(bytes, low, span);
    }
}

/* The first and last of a needle's bytes that are not zero: memory is mostly zeros. */
typedef struct {
    size_t first, last;
} anchors;

static anchors anchors_of(const ms_needle *needle)
{
    anchors found = {0, needle->size - 1};
    while (needle->bytes && found.first < found.last && !needle->bytes[found.first])
        found.first++;
    while (needle->bytes && found.first < found.last && !needle->bytes[found.last])
        found.last--;
    return found;
}

static bool may_have_bytes(const ms_needle *needle, anchors at, const uint8_t *bytes)
{
    uint8_t first = needle->bytes[at.first], last = needle->bytes[at.last], any = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < STRIDE; i++)
        any |= (uint8_t)(-(bytes[i + at.first] == first) & -(bytes[i + at.last] == last));
    return any;
}

static bool lies_at(const piece *p, const ms_needle *needle, anchors at, size_t offset)
{
    const uint8_t *bytes = p->bytes + offset;
    if (needle->size > p->size - offset)
        return false;
    if (needle->bytes)
        return bytes[at.first] == needle->bytes[at.first] &&
               bytes[at.last] == needle->bytes[at.last] &&
               memcmp(bytes, needle->bytes, needle->size) == 0;
    return !((p->address + offset) & (needle->size - 1)) &&
           ms_decode_unsigned(p->hits->memory->platform, bytes, needle->size) - needle->low <=
               needle->high - needle->low;
}

/* `likely` has a bit for each needle that may lie in the stretch. */
static void take_hits(piece *p, const anchors *at, unsigned likely, size_t from, size_t to)
{
    const ms_needles *needles = &p->hits->needles;
    size_t step = sizeof(uint64_t);
    for (size_t n = 0; n < needles->count; n++)
        if (likely >> n & 1)
            step = ms_min(step, needles->items[n].bytes ? 1 : needles->items[n].size);
    for (size_t offset = from + (-(p->address + from) & (step - 1)); offset < to; offset += step) {
        for (unsigned n = 0; n < needles->count; n++) {
            if (!(likely >> n & 1) || !lies_at(p, &needles->items[n], at[n], offset))
                continue;
            if (p->codes)
                p->codes[p->count] = (p->offset + (uint32_t)offset) * MS_NEEDLE_LIMIT + n;
            p->count++;
            break;
        }
    }
}

static void scan_piece(piece *p)
{
    const ms_needles *needles = &p->hits->needles;
    bool is_swapped = p->hits->memory->platform.big_endian != MS_HOST_BIG_ENDIAN;
    anchors at[MS_NEEDLE_LIMIT];
    for (size_t n = 0; n < needles->count; n++)
        at[n] = anchors_of(&needles->items[n]);
    size_t from = ms_min(-p->address % sizeof(uint64_t), p->starts);
    take_hits(p, at, ~0U, 0, from);
    for (; from < p->starts; from += STRIDE) {
        unsigned likely = 0;
        for (size_t n = 0; n < needles->count; n++) {
            const ms_needle *needle = &needles->items[n];
            likely |= (unsigned)(needle->bytes ? may_have_bytes(needle, at[n], p->bytes + from)
                                               : may_have_word(needle, is_swapped, p->bytes + from))
                      << n;
        }
        if (likely)
            take_hits(p, at, likely, from, ms_min(from + STRIDE, p->starts));
    }
}

typedef struct {
    ms_hits *hits;
    pthread_mutex_t lock; /* of `hits->unreadable` */
} scanner;

/* Bytes that a snapshot left in a live process may turn out to be unreadable. */
static ms_error *try_read(const ms_memory *memory, ms_range range, uint8_t *bytes, bool *is_whole)
{
    ms_error *error = ms_memory_copy(memory, range, bytes);
    *is_whole = !error;
    return ms_error_except(error, MS_ERROR_OTHER);
}

/* Reads pages up to the first that fails, and moves the end of `range` there. */
static ms_error *read_leading(const ms_memory *memory, ms_range *range, uint8_t *bytes)
{
    bool is_whole;
    MS_TRY(try_read(memory, *range, bytes, &is_whole));
    for (uint64_t at = range->start, end; !is_whole && at < range->end; at = end) {
        bool has_page;
        end = ms_next_boundary(at, MS_PAGE_SIZE, range->end);
        MS_TRY(try_read(memory, (ms_range){at, end}, bytes + (at - range->start), &has_page));
        if (!has_page)
            range->end = at;
    }
    return NULL;
}

/* `p` has its `hits` and `codes`. `s` is null if what is unreadable has been noted before. */
static ms_error *scan_window(scanner *s, const ms_scan_window *window, uint8_t *buffer, piece *p)
{
    for (uint64_t at = window->range.start; at < window->range.end;) {
        ms_range got = {at, window->end};
        MS_TRY(read_leading(p->hits->memory, &got, buffer));
        memset(buffer + ms_range_size(got), 0, STRIDE);
        p->bytes = buffer;
        p->address = at;
        p->offset = (uint32_t)(at - window->range.start);
        p->size = ms_range_size(got);
        p->starts = ms_min(got.end, window->range.end) - at;
        scan_piece(p);
        if (got.end >= window->range.end)
            break;
        at = ms_next_boundary(got.end, MS_PAGE_SIZE, window->range.end);
        if (!s)
            continue;
        pthread_mutex_lock(&s->lock);
        ms_error *error = ms_ranges_add(&s->hits->unreadable, (ms_range){got.end, at});
        pthread_mutex_unlock(&s->lock);
        MS_TRY(error);
    }
    return NULL;
}

static ms_error *count_window(void *context, size_t index, void *scratch)
{
    scanner *s = context;
    ms_scan_window *window = &s->hits->windows.items[index];
    piece p = {s->hits};
    MS_TRY(scan_window(s, window, scratch, &p));
    window->count = p.count;
    return NULL;
}

static bool fits_zeros(const ms_needle *needle)
{
    return needle->bytes ? memcmp(needle->bytes, ms_zeros, needle->size) == 0 : !needle->low;
}

static ms_error *plan_windows(ms_hits *hits)
{
    size_t reach = 0;
    bool wants_zeros = false;
    for (size_t n = 0; n < hits->needles.count; n++) {
        reach = ms_max(reach, hits->needles.items[n].size - 1);
        wants_zeros |= fits_zeros(&hits->needles.items[n]);
    }
    MS_AUTO(ms_array_free) ms_ranges readable = {0};
    MS_TRY(ms_memory_ranges(hits->memory, MS_READABLE_STATES, &readable));
    MS_TRY(ms_memory_ranges(hits->memory, 1U << MS_EXTENT_UNREADABLE, &hits->unreadable));
    MS_EACH (extent, &hits->memory->extents) {
        ms_range range = extent->range;
        const ms_range *around = MS_FIND(&readable, range.start);
        if (!around)
            continue;
        hits->searched += ms_range_size(range);
        bool is_zero = extent->state == MS_EXTENT_ZERO;
        if (is_zero && !wants_zeros) {
            /* A needle may start with zeros, and go on in what follows. */
            range.start = range.end - ms_min(ms_range_size(range), reach);
        } else if (is_zero && ms_range_size(range) > ZERO_STRETCH_LIMIT) {
            MS_TRY(ms_ranges_add(&hits->untouched, range));
            continue;
        }
        for (uint64_t at = range.start, end; at < range.end; at = end) {
            end = ms_next_boundary(at, MS_WINDOW_SIZE, range.end);
            MS_TRY(MS_APPEND(&hits->windows,
                             (ms_scan_window){{at, end}, end + ms_min(reach, around->end - end)}));
        }
    }
    return NULL;
}

ms_error *ms_hits_find(ms_hits *hits, const ms_memory *memory, const ms_needles *needles,
                       ms_work *work)
{
    hits->memory = memory;
    hits->needles = *needles;
    MS_TRY(plan_windows(hits));
    uint64_t known_unreadable = ms_ranges_size(&hits->unreadable);
    scanner s = {hits, PTHREAD_MUTEX_INITIALIZER};
    MS_TRY(ms_work_run(work, &(ms_tasks){.label = "searching memory",
                                         .count = hits->windows.count,
                                         .bytes = hits->windows.count * MS_WINDOW_SIZE,
                                         .concurrent = ms_memory_is_concurrent(memory),
                                         .scratch_size = BUFFER_SIZE,
                                         .run = count_window,
                                         .context = &s}));
    hits->searched -=
        ms_ranges_size(&hits->unreadable) - known_unreadable + ms_ranges_size(&hits->untouched);
    size_t kept = 0;
    MS_EACH (window, &hits->windows) {
        hits->total += window->count;
        if (window->count)
            hits->windows.items[kept++] = *window;
    }
    hits->windows.count = kept;
    return NULL;
}

void ms_hits_free(ms_hits *hits)
{
    ms_array_free(&hits->unreadable);
    ms_array_free(&hits->untouched);
    ms_array_free(&hits->windows);
    ms_array_free(&hits->codes);
    free(MS_TAKE(hits->buffer));
}

static ms_error *load(ms_hits *hits, const ms_scan_window *window)
{
    if (hits->loaded == window)
        return NULL;
    if (!hits->buffer && !(hits->buffer = calloc(1, BUFFER_SIZE)))
        return &ms_no_memory;
    /* Shared memory may have gained hits since they were counted. */
    MS_TRY(MS_RESERVE(&hits->codes, MS_WINDOW_SIZE));
    piece p = {hits, .codes = hits->codes.items};
    hits->loaded = NULL;
    MS_TRY(scan_window(NULL, window, hits->buffer, &p));
    hits->codes.count = p.count;
    hits->loaded = window;
    return NULL;
}

/* How many of the loaded window's hits lie below `address`. */
static size_t count_below(const ms_hits *hits, uint64_t address)
{
    size_t low = 0, high = hits->codes.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (hits->loaded->range.start + hits->codes.items[middle] / MS_NEEDLE_LIMIT < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

ms_error *ms_hits_next(ms_hits *hits, uint64_t from, ms_scan_hit *out, bool *found)
{
    *found = false;
    for (size_t i = MS_SEEK(&hits->windows, from); i < hits->windows.count && !*found; i++) {
        MS_TRY(load(hits, &hits->windows.items[i]));
        size_t index = count_below(hits, from);
        *found = index < hits->codes.count;
        if (*found)
            *out = (ms_scan_hit){hits->loaded->range.start +
                                     hits->codes.items[index] / MS_NEEDLE_LIMIT,
                                 hits->codes.items[index] % MS_NEEDLE_LIMIT};
    }
    return NULL;
}

ms_error *ms_hits_count(ms_hits *hits, ms_range range, uint64_t *out)
{
    *out = 0;
    for (size_t i = MS_SEEK(&hits->windows, range.start);
         i < hits->windows.count && hits->windows.items[i].range.start < range.end; i++) {
        const ms_scan_window *window = &hits->windows.items[i];
        if (range.start <= window->range.start && window->range.end <= range.end) {
            *out += window->count;
            continue;
        }
        MS_TRY(load(hits, window));
        *out += count_below(hits, range.end) - count_below(hits, range.start);
    }
    return NULL;
}

bool ms_needle_is_in_word(const ms_needle *needle, ms_platform platform, uint64_t value)
{
    if (needle->size > platform.pointer_size)
        return false;
    uint64_t low =
        needle->bytes ? ms_decode_unsigned(platform, needle->bytes, needle->size) : needle->low;
    /* A narrower value is held with zeros above it, or with its sign. */
    unsigned bits = 8 * (unsigned)needle->size;
    uint64_t narrow = value & (UINT64_MAX >> (64 - bits));
    return (value == narrow || (int64_t)value == ms_sign_extend(narrow, bits)) &&
           narrow - low <= (needle->bytes ? 0 : needle->high - low);
}
