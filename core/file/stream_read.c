#include "core/file/stream.h"
#include "core/store/spill.h"

enum {
    SLOTS = 16,
    READ_AHEAD = SLOTS / 2,
    LARGEST_CHUNK = 4 << 20,
    /*
     * Following pointers through a large heap would decompress a chunk for each of them. One that
     * keeps coming back for small reads is unpacked into a temporary file instead.
     */
    LOADS_BEFORE_UNPACKING = 4,
    DISK_TO_SPARE = 256 << 20,
};

typedef struct {
    ms_range range; /* in the stream */
    ms_chunk chunk;
    unsigned small_loads;
    bool is_unpacked;
    uint64_t unpacked_at;
} data_chunk;

/* A decompressed chunk. It is given to another only while it has no users. */
typedef struct {
    data_chunk *holds; /* null if it is free */
    uint8_t *bytes;
    bool is_loading;
    unsigned users;
    uint64_t last_use;
} slot;

typedef struct {
    ms_space space;
    ms_input *input;
    MS_ARRAY(data_chunk) chunks;
    uint64_t chunk_size, size; /* of the largest chunk, and of all */

    pthread_mutex_t lock; /* guards what follows, and the chunks' state */
    pthread_cond_t changed;
    slot slots[SLOTS];
    uint64_t clock;
    ms_spill unpacked;
} stream;

static slot *slot_of(stream *s, const data_chunk *chunk)
{
    for (slot *candidate = s->slots; candidate < s->slots + SLOTS; candidate++)
        if (candidate->holds == chunk)
            return candidate;
    return NULL;
}

static slot *stalest_idle_slot(stream *s)
{
    slot *best = NULL;
    for (slot *candidate = s->slots; candidate < s->slots + SLOTS; candidate++)
        if (!candidate->users && !candidate->is_loading &&
            (!best || candidate->last_use < best->last_use))
            best = candidate;
    return best;
}

/* Called with the lock held, which it lets go of meanwhile. */
static ms_error *load(stream *s, slot *into, data_chunk *chunk)
{
    if (!into->bytes && !(into->bytes = malloc(s->chunk_size)))
        return &ms_no_memory;
    *into = (slot){chunk, into->bytes, .is_loading = true, .last_use = ++s->clock};
    pthread_mutex_unlock(&s->lock);
    ms_error *error = ms_chunk_read(s->input->fd, &chunk->chunk, into->bytes);
    pthread_mutex_lock(&s->lock);
    into->is_loading = false;
    if (error)
        into->holds = NULL;
    pthread_cond_broadcast(&s->changed);
    return ms_error_wrap(error, "%s", s->input->path);
}

/*
 * Threads of a scan read neighbouring windows, so they want the same chunk at the same time.
 * Instead of waiting for it, one decompresses a later chunk. Returns whether it did.
 */
static bool read_ahead(stream *s, data_chunk *awaited)
{
    data_chunk *end = s->chunks.items + s->chunks.count;
    slot *idle = stalest_idle_slot(s);
    for (data_chunk *next = awaited + 1; idle && next < end && next <= awaited + READ_AHEAD;
         next++) {
        if (!slot_of(s, next)) {
            /* Whoever really needs that chunk will meet its error. */
            ms_error_free(load(s, idle, next));
            return true;
        }
    }
    return false;
}

/* A failure here costs only speed. */
static void unpack(stream *s, const slot *from)
{
    data_chunk *chunk = from->holds;
    if (ms_spill_room(s->unpacked.size) < DISK_TO_SPARE)
        return;
    ms_error *error = ms_spill_extend(&s->unpacked, chunk->chunk.size, &chunk->unpacked_at);
    if (!error)
        error = ms_spill_write(&s->unpacked, chunk->unpacked_at, from->bytes, chunk->chunk.size);
    chunk->is_unpacked = !error;
    ms_error_free(error);
}

/* Called with the lock held. `out` is null if the chunk is to be had from the temporary file. */
static ms_error *acquire(stream *s, data_chunk *chunk, bool is_small, slot **out)
{
    for (bool has_read_ahead = is_small;;) {
        slot *found = slot_of(s, chunk), *idle;
        if (found ? !found->is_loading : chunk->is_unpacked) {
            *out = found;
            return NULL;
        }
        if (!found && (idle = stalest_idle_slot(s))) {
            MS_TRY(load(s, idle, chunk));
            if (is_small && ++chunk->small_loads == LOADS_BEFORE_UNPACKING)
                unpack(s, idle);
        } else if (!has_read_ahead && read_ahead(s, chunk)) {
            has_read_ahead = true;
        } else {
            pthread_cond_wait(&s->changed, &s->lock);
        }
    }
}

/* The bytes lie within one chunk. */
static ms_error *read_part(stream *s, data_chunk *chunk, uint64_t offset, void *bytes, size_t size)
{
    slot *held = NULL;
    pthread_mutex_lock(&s->lock);
    ms_error *error = acquire(s, chunk, size <= MS_PAGE_SIZE, &held);
    if (held) {
        held->users++;
        held->last_use = ++s->clock;
    }
    pthread_mutex_unlock(&s->lock);
    if (error)
        return error;
    if (!held)
        return ms_spill_read(&s->unpacked, chunk->unpacked_at + offset, bytes, size);

    memcpy(bytes, held->bytes + offset, size);
    pthread_mutex_lock(&s->lock);
    if (!--held->users)
        pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

static ms_error *read_stream(ms_space *space, uint64_t offset, void *bytes, size_t size,
                             size_t *got)
{
    stream *s = (stream *)space;
    for (*got = 0; *got < size && offset < s->size;) {
        data_chunk *chunk = MS_FIND(&s->chunks, offset);
        size_t part = ms_min(size - *got, chunk->range.end - offset);
        MS_TRY(read_part(s, chunk, offset - chunk->range.start, (uint8_t *)bytes + *got, part));
        offset += part;
        *got += part;
    }
    return NULL;
}

static void destroy(ms_space *space)
{
    stream *s = (stream *)space;
    for (size_t i = 0; i < SLOTS; i++)
        free(s->slots[i].bytes);
    ms_close_fd(&s->unpacked.fd);
    ms_array_free(&s->chunks);
    ms_input_release(s->input);
    free(s);
}

static ms_error *add_chunk(stream *s, const ms_chunk *chunk, bool is_even)
{
    if (!s->chunks.count || !is_even)
        s->chunk_size = ms_max(s->chunk_size, chunk->size);
    if (!chunk->size || chunk->size > s->chunk_size || s->chunk_size > LARGEST_CHUNK ||
        (is_even && s->size % s->chunk_size))
        return ms_fail("the file is damaged: its data chunks are not of one size");
    s->size += chunk->size;
    return MS_APPEND(&s->chunks, (data_chunk){{s->size - chunk->size, s->size}, *chunk});
}

ms_error *ms_stream_open(ms_input *input, const ms_chunks *directory, bool is_even, ms_space **out,
                         uint64_t *size)
{
    static const ms_space_ops ops = {.read = read_stream, .destroy = destroy};
    stream *s = malloc(sizeof *s);
    if (!s)
        return &ms_no_memory;
    *s = (stream){.space = {.ops = &ops, .concurrent = true},
                  .input = (ms_input *)ms_space_retain(&input->space),
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .changed = PTHREAD_COND_INITIALIZER,
                  .unpacked.fd = -1};
    MS_AUTO(ms_space_drop) ms_space *space = &s->space;
    MS_EACH (chunk, directory)
        if (chunk->kind == MS_CHUNK_DATA)
            MS_TRY(add_chunk(s, chunk, is_even));
    *size = s->size;
    *out = MS_TAKE(space);
    return NULL;
}
