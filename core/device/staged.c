#include "core/device/staged.h"

static const uint8_t *staged_peek(ms_space *space, uint64_t address, size_t size)
{
    const ms_staged *staged = (ms_staged *)space;
    const ms_staged_piece *piece = MS_FIND(&staged->pieces, address);
    if (!piece || size > piece->range.end - address)
        return NULL;
    uint64_t copy = piece->copy + (address - piece->range.start);
    return ms_range_has(staged->mapped, copy) && size <= staged->mapped.end - copy
               ? staged->mapping + (copy - staged->mapped.start)
               : NULL;
}

static ms_error *staged_read(ms_space *space, uint64_t address, void *bytes, size_t size,
                             size_t *got)
{
    const ms_staged *staged = (ms_staged *)space;
    const ms_staged_piece *piece;
    for (*got = 0; *got < size && (piece = MS_FIND(&staged->pieces, address + *got));) {
        uint64_t at = address + *got;
        size_t wanted = ms_min(size - *got, piece->range.end - at);
        const uint8_t *here = staged_peek(space, at, wanted);
        if (here)
            memcpy((uint8_t *)bytes + *got, here, wanted);
        else if (!ms_space_read(staged->reader, piece->copy + (at - piece->range.start),
                                (uint8_t *)bytes + *got, wanted))
            break;
        *got += wanted;
    }
    return NULL;
}

static void staged_destroy(ms_space *space)
{
    ms_staged *staged = (ms_staged *)space;
    ms_space_drop(&staged->reader);
    ms_array_free(&staged->pieces);
    free(staged);
}

/* Makes the pieces disjoint. Where buffers overlap, their copies have the same bytes. */
static void remove_overlaps(ms_staged *staged)
{
    MS_SORT(&staged->pieces, ms_range_compare);
    size_t kept = 0;
    uint64_t end = 0;
    MS_EACH (piece, &staged->pieces) {
        if (piece->range.end <= end)
            continue;
        uint64_t start = ms_max(end, piece->range.start);
        end = piece->range.end;
        staged->pieces.items[kept++] =
            (ms_staged_piece){{start, end}, piece->copy + (start - piece->range.start)};
    }
    staged->pieces.count = kept;
}

ms_error *ms_staged_create(const ms_job *job, const char *space, bool after, ms_staged **out)
{
    static const ms_space_ops ops = {
        .read = staged_read, .destroy = staged_destroy, .peek = staged_peek};
    ms_staged *staged = calloc(1, sizeof *staged);
    if (!staged)
        return &ms_no_memory;
    staged->space = (ms_space){&ops, job->reader->platform, job->reader->concurrent};
    staged->reader = ms_space_retain(job->reader);
    staged->mapped = job->mapped;
    staged->mapping = job->mapping;
    ms_error *error = NULL;
    MS_EACH (buffer, &job->buffers) {
        uint64_t copy = after ? buffer->after : buffer->before;
        ms_range range = {buffer->address, buffer->address + buffer->size};
        if (!error && copy && buffer->size && strcmp(buffer->space, space) == 0)
            error = MS_APPEND(&staged->pieces, (ms_staged_piece){range, copy});
    }
    remove_overlaps(staged);
    if (error)
        staged_destroy(&staged->space);
    else
        *out = staged;
    return error;
}

static ms_error *note_once(ms_snapshot *snapshot, const char *text, size_t length)
{
    MS_EACH (other, &snapshot->notes)
        if (strlen(*other) == length && memcmp(*other, text, length) == 0)
            return NULL;
    return ms_snapshot_note(snapshot, "%.*s", (int)length, text);
}

ms_error *ms_job_take_notes(const ms_job *job, ms_snapshot *snapshot)
{
    if (*job->wire.failure)
        MS_TRY(ms_gaps_add_text(&snapshot->gaps, MS_GAP_DEVICE_NOT_READ, MS_PART_DEVICE, "%s: %s",
                                *job->name ? "not compared" : "the device was not read",
                                job->wire.failure));
    for (const char *line = job->wire.notes; *line;) {
        size_t length = strcspn(line, "\n");
        if (*line == MS_NOTE_LEFT_OUT)
            MS_TRY(ms_gaps_add_text(&snapshot->gaps, MS_GAP_BUFFER_LEFT_OUT, MS_PART_DEVICE, "%.*s",
                                    (int)length - 1, line + 1));
        else
            MS_TRY(note_once(snapshot, line, length));
        line += length + (line[length] != 0);
    }
    return NULL;
}
