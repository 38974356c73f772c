#include "core/file/replay.h"

#include <inttypes.h>

#include "core/store/spill.h"

enum {
    BLOCK = 256 * 1024,
    END = -1,
    NAME_LIMIT = 1024,
    NAMES_IN_AN_ERROR = 200, /* bytes */
};

typedef struct {
    const ms_replay *replay;
    ms_work *work;
    ms_error *failure; /* of reading the lines, which then seem to end */

    uint8_t text[BLOCK];
    size_t at, filled;
    uint64_t consumed, line;
    unsigned width; /* of a character: 2 in UTF-16, which PowerShell's `>` writes */
    int next;

    /* The result is patched through one block, since runs are mostly short and in order. */
    int fd;
    uint8_t block[BLOCK];
    ms_range held;

    ms_text headings;   /* the `# name` lines so far, for errors */
    bool starts_buffer; /* no run has come since the last of them */
    bool applies;       /* the present buffer is the wanted one */
    unsigned buffers;   /* how many have been applied */
} applier;

static int next_byte(applier *a)
{
    if (a->at == a->filled) {
        ms_space *lines = &a->replay->lines->space;
        a->at = a->filled = 0;
        if (!a->failure)
            a->failure = ms_work_report(a->work, "applying", a->consumed, a->replay->lines->size);
        if (!a->failure)
            a->failure = lines->ops->read(lines, a->consumed, a->text, BLOCK, &a->filled);
        if (a->failure)
            a->filled = 0;
        if (!a->filled)
            return END;
        a->consumed += a->filled;
    }
    return a->text[a->at++];
}

static void advance(applier *a)
{
    a->next = next_byte(a);
    if (a->width == 2 && a->next != END && next_byte(a) != 0)
        a->next = '?';
}

static void begin_text(applier *a)
{
    a->width = a->line = 1;
    advance(a);
    if (a->filled >= 3 && memcmp(a->text, "\xef\xbb\xbf", 3) == 0)
        a->at = 3;
    else if (a->filled >= 2 && memcmp(a->text, "\xff\xfe", 2) == 0)
        a->at = a->width = 2;
    else
        return;
    advance(a);
}

static bool at_line_end(const applier *a)
{
    return a->next == '\n' || a->next == '\r' || a->next == END;
}

static void skip_spaces(applier *a)
{
    while (a->next == ' ' || a->next == '\t')
        advance(a);
}

/* Also skips the spaces after it. */
static ms_error *take_number(applier *a, const char *what, uint64_t most, uint64_t *out)
{
    bool fits = true, has_digit = a->next >= '0' && a->next <= '9';
    for (*out = 0; a->next >= '0' && a->next <= '9'; advance(a))
        fits &= !__builtin_mul_overflow(*out, 10, out) &&
                !__builtin_add_overflow(*out, (unsigned)a->next - '0', out);
    if (!has_digit || !(at_line_end(a) || a->next == ' ' || a->next == '\t'))
        return ms_fail("%s is %s; a line is OFFSET LENGTH BYTE BYTE ..., in decimal", what,
                       at_line_end(a) ? "missing" : "not a number");
    if (!fits || *out > most)
        return ms_fail("%s is more than %" PRIu64, what, most);
    skip_spaces(a);
    return NULL;
}

static ms_error *write_failure(const applier *a)
{
    return ms_fail_errno("cannot write '%s'", a->replay->out->path);
}

static ms_error *flush_block(applier *a)
{
    bool written = ms_pwrite_all(a->fd, a->block, ms_range_size(a->held), a->held.start);
    return written ? NULL : write_failure(a);
}

static ms_error *hold_block(applier *a, uint64_t offset)
{
    MS_TRY(flush_block(a));
    /* Start small, in case the lines jump about. */
    uint64_t size = offset - a->held.end < MS_PAGE_SIZE ? BLOCK : MS_PAGE_SIZE;
    a->held = (ms_range){offset, ms_min(offset + size, a->replay->base->size)};
    return ms_pread_all(a->fd, a->block, ms_range_size(a->held), offset) ? NULL : write_failure(a);
}

static ms_error *take_run(applier *a)
{
    uint64_t offset, length, count = 0, size = a->replay->base->size;
    MS_TRY(take_number(a, "the offset", INT64_MAX, &offset));
    MS_TRY(take_number(a, "the length", INT64_MAX, &length));
    if (a->applies && offset + length > size)
        return ms_fail("%" PRIu64 " byte%s at offset %" PRIu64 " would end beyond the %" PRIu64
                       " of '%s'; is it the dump that the diff was made from?",
                       length, ms_plural(length), offset, size, a->replay->base->path);
    for (uint64_t byte; !at_line_end(a); count++) {
        MS_TRY(take_number(a, "a byte", UINT8_MAX, &byte));
        if (!a->applies || count >= length)
            continue;
        if (!ms_range_has(a->held, offset + count))
            MS_TRY(hold_block(a, offset + count));
        a->block[offset + count - a->held.start] = (uint8_t)byte;
    }
    if (count != length)
        return ms_fail("the length is %" PRIu64 ", but the bytes that follow are %" PRIu64, length,
                       count);
    return NULL;
}

/* What follows a `#`, without the spaces around it. */
static ms_error *take_remark(applier *a, ms_text *out)
{
    advance(a);
    skip_spaces(a);
    size_t length = 0;
    for (; !at_line_end(a); advance(a)) {
        if (out->length < NAME_LIMIT)
            ms_text_add_bytes(out, &(char){(char)a->next}, 1);
        if (a->next != ' ' && a->next != '\t')
            length = out->length;
    }
    ms_text_truncate(out, length);
    return ms_text_check(out);
}

static ms_error *take_heading(applier *a)
{
    MS_AUTO(ms_text_free) ms_text remark = {0};
    MS_TRY(take_remark(a, &remark));
    const char *name = ms_text_string(&remark), *wanted = a->replay->buffer;
    if (ms_starts_with(name, "incomplete:"))
        return a->applies ? ms_fail("the result would be wrong, since the diff is %s", name) : NULL;
    if (a->headings.length < NAMES_IN_AN_ERROR)
        ms_text_format(&a->headings, "%s'%s'", a->headings.length ? ", " : "", name);
    a->starts_buffer = true;
    if (!wanted)
        return NULL;
    a->applies = strcmp(wanted, name) == 0;
    if (a->applies && a->buffers++)
        return ms_fail("'%s' begins again; keep the lines of one call", wanted);
    return NULL;
}

static ms_error *take_line(applier *a)
{
    skip_spaces(a);
    if (a->next == '#')
        return take_heading(a);
    if (at_line_end(a))
        return NULL;
    if (!a->replay->buffer && a->starts_buffer && a->buffers++)
        return ms_fail("a second buffer begins (%s); choose one with --buffer NAME",
                       ms_text_string(&a->headings));
    a->starts_buffer = false;
    return take_run(a);
}

static ms_error *take_lines(applier *a)
{
    a->starts_buffer = true;
    a->applies = !a->replay->buffer;
    for (begin_text(a); a->next != END; a->line++) {
        ms_error *error = take_line(a);
        if (error && !a->failure)
            return ms_error_wrap(error, "%s:%" PRIu64, a->replay->lines->path, a->line);
        ms_error_free(error);
        if (a->failure)
            break;
        bool is_return = a->next == '\r';
        advance(a);
        if (is_return && a->next == '\n')
            advance(a);
    }
    MS_TRY(MS_TAKE(a->failure));
    if (a->replay->buffer && !a->buffers)
        return ms_fail("'%s' has no buffer named '%s'; it has %s", a->replay->lines->path,
                       a->replay->buffer,
                       a->headings.length ? a->headings.data : "no '# name' lines");
    return flush_block(a);
}

static ms_error *copy_base(applier *a)
{
    ms_input *base = a->replay->base;
    for (size_t done = 0, got; done < base->size; done += got) {
        MS_TRY(ms_work_report(a->work, "copying", done, base->size));
        MS_TRY(base->space.ops->read(&base->space, done, a->block, BLOCK, &got));
        if (!ms_pwrite_all(a->fd, a->block, got, done))
            return write_failure(a);
    }
    return NULL;
}

static ms_error *send_result(applier *a)
{
    ms_sink *out = &a->replay->out->sink;
    for (uint64_t done = 0, size = a->replay->base->size; done < size; done += BLOCK) {
        MS_TRY(ms_work_poll(a->work));
        if (!ms_pread_all(a->fd, a->block, ms_min(BLOCK, size - done), done))
            return write_failure(a);
        MS_TRY(out->write(out->context, (char *)a->block, ms_min(BLOCK, size - done)));
    }
    return NULL;
}

static void free_applier(applier **a)
{
    if (*a)
        ms_text_free(&(*a)->headings);
    free(*a);
}

ms_error *ms_replay_apply(const ms_replay *replay, ms_work *work)
{
    MS_AUTO(free_applier) applier *a = calloc(1, sizeof *a);
    if (!a)
        return &ms_no_memory;
    if (replay->base->size > ms_file_size_limit())
        return ms_fail("cannot write '%s': it is larger than 'ulimit -f' allows",
                       replay->out->path);
    ms_spill copy = {.fd = -1};
    uint64_t start;
    if (!replay->out->temporary)
        MS_TRY(ms_spill_extend(&copy, replay->base->size, &start));
    MS_AUTO(ms_close_fd) int scratch = copy.fd;
    a->replay = replay;
    a->work = work;
    a->fd = scratch >= 0 ? scratch : replay->out->fd;
    MS_TRY(copy_base(a));
    MS_TRY(take_lines(a));
    return scratch >= 0 ? send_result(a) : NULL;
}
