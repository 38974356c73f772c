/*
 * A NaN that a launch finds and leaves, where the last launch to have that buffer left fewer, was
 * put there between the two. One that the launch overwrites does no harm, and is often on purpose.
 * Memory that was never initialised may hold NaNs too, which must not hide those that a launch
 * makes.
 */
#include <inttypes.h>

#include "core/device/sightings.h"
#include "core/numeric/nans.h"
#include "core/session/listeners/listeners.h"
#include "core/snapshot/windows.h"
#include "core/value/locate.h"

enum {
    NOTE_LIMIT = 3, /* in one run, besides those at stops */
    NAMES_WIDTH = 60,
};

typedef struct {
    const ms_type *type;
    uint64_t index, nans;
    uint64_t unseen;  /* launches until then that were not traced, or not in full */
    bool was_written; /* by any launch */
} sighting;

typedef struct {
    ms_tally *tally;
    uint64_t process_id;
    ms_sightings sightings;
    unsigned notes;
    /* Of the interval that is being finished. */
    ms_text finding;
    bool is_new;      /* since an earlier launch */
    bool is_made;     /* by this launch, over one that was never initialised */
    ms_text unfilled; /* the buffers that it left alone, and that nothing has given a value */
} watcher;

static void format_place(ms_text *out, const ms_diff *diff, const ms_object *buffer,
                         uint64_t address)
{
    MS_AUTO(ms_path_free) ms_path path = {buffer};
    ms_memory_space bytes = ms_memory_as_space(ms_snapshot_memory(diff->new, buffer->space));
    ms_path_to_field(&path, &bytes.space, address);
    ms_text_truncate(out, 0);
    ms_path_format(out, &path);
}

static void format_finding(ms_text *out, const ms_diff *diff, const ms_object *buffer,
                           const ms_held_nans *held)
{
    format_place(out, diff, buffer, held->first_kept);
    if (held->kept > 1)
        ms_text_format(out, " and %s more", ms_count(held->kept - 1).text);
    ms_text_format(out, " %s NaN before it began", held->kept > 1 ? "were" : "was");
}

static void format_source(ms_text *out, const ms_object *buffer, const sighting *last,
                          uint64_t unseen)
{
    if (last->index)
        ms_text_format(out, ", %s after kernel #%" PRIu64,
                       last->nans ? "and there were fewer" : "but not", last->index);
    ms_text_add(out, !last->index && buffer->is_uninitialised
                         ? ": that memory was never initialised"
                         : ": it came by a copy, as from the host");
    if (unseen != last->unseen)
        ms_text_add(out, ", or from a launch that was not traced");
}

static ms_error *look_at(watcher *self, const ms_interval *interval, const ms_object *buffer)
{
    const ms_memory *before = ms_snapshot_memory(interval->diff->old, buffer->space);
    const ms_memory *after = ms_snapshot_memory(interval->diff->new, buffer->space);
    ms_seen seen;
    sighting *last;
    MS_TRY(ms_sightings_visit(&self->sightings, buffer, &seen, (void **)&last));
    const ms_type *type = buffer->type;
    if (!ms_memory_is_readable(before, buffer->range) ||
        !ms_memory_is_readable(after, buffer->range))
        type = NULL;
    ms_held_nans held = {0};
    if (type)
        MS_TRY(ms_count_held_nans(after, before, buffer, &held));
    uint64_t unseen = interval->id.left_out + self->tally->incomplete;
    bool is_comparable =
        seen == MS_SEEN_NEVER ? !buffer->is_type_guessed : seen == MS_SEEN_SO && last->type == type;
    if (held.rewritten && buffer->is_uninitialised && !last->was_written && !self->is_made) {
        format_place(&self->finding, interval->diff, buffer, held.first_rewritten);
        ms_text_add(&self->finding, " is NaN, and was another NaN that was never initialised");
        self->is_made = self->is_new = true;
    } else if (is_comparable && held.kept > last->nans && !self->is_new &&
               (last->index || !self->finding.length)) {
        format_finding(&self->finding, interval->diff, buffer, &held);
        format_source(&self->finding, buffer, last, unseen);
        self->is_new = last->index && unseen == last->unseen;
    }
    bool was_written = last->was_written || seen == MS_SEEN_OTHERWISE ||
                       ms_diff_has_change_in(interval->diff, buffer);
    if (buffer->is_uninitialised && !was_written && self->unfilled.length < NAMES_WIDTH)
        ms_text_format(&self->unfilled, "%s%s", self->unfilled.length ? ", " : "", buffer->name);
    *last = (sighting){type, interval->id.index, held.count, unseen, was_written};
    return NULL;
}

static ms_error *on_diff(void *state, ms_operation *op, const ms_interval *interval)
{
    (void)op;
    watcher *self = state;
    if (self->process_id != interval->process_id) {
        ms_sightings_clear(&self->sightings);
        self->notes = 0;
    }
    self->process_id = interval->process_id;
    ms_text_truncate(&self->finding, 0);
    ms_text_truncate(&self->unfilled, 0);
    self->is_new = self->is_made = false;
    MS_EACH (object, &interval->diff->new->objects) {
        bool is_ignored = false;
        MS_EACH (ignored, &interval->comparison.ignored.objects)
            is_ignored |= ignored->space && ms_range_overlaps(ignored->range, object->range);
        if (object->space && object->name && !is_ignored)
            MS_TRY(look_at(self, interval, object));
    }
    return NULL;
}

static const char *on_end(void *state, ms_operation *op, const ms_interval *interval)
{
    watcher *self = state;
    if (!interval->diff)
        ms_text_truncate(&self->finding, 0);
    if (!self->finding.length)
        return NULL;
    if (self->is_new)
        return ms_tally_event(self->tally, interval,
                              self->is_made ? "it made a new NaN" : "a new NaN came by a copy");
    ms_tally_add(&self->tally->results, "some NaNs that no traced launch made");
    if (!interval->nans && self->notes++ < NOTE_LIMIT)
        ms_interval_write_line(ms_operation_out(op), "note: ", interval,
                               ms_text_string(&self->finding));
    return NULL;
}

static void on_stop(void *state, ms_operation *op, const ms_interval *interval, const char *reason)
{
    (void)reason;
    const watcher *self = state;
    if (self->is_new || interval->nans)
        ms_write_line(ms_operation_out(op), "  ", &self->finding);
    if (interval->diff && (self->is_made || interval->nans || interval->infinities))
        ms_write_line(ms_operation_out(op),
                      "  Never initialised, which matters if it read them: ", &self->unfilled);
}

static void destroy(void *state)
{
    watcher *self = state;
    ms_sightings_clear(&self->sightings);
    ms_text_free(&self->finding);
    ms_text_free(&self->unfilled);
}

ms_error *ms_listen_copied_nans(ms_series *series, ms_tally *tally)
{
    static const ms_listener listener = {
        .on_diff = on_diff, .on_end = on_end, .on_stop = on_stop, .destroy = destroy};
    watcher *self;
    MS_TRY(ms_series_listen_new(series, &listener, sizeof *self, (void **)&self));
    *self = (watcher){tally, .sightings = {sizeof(sighting)}};
    return NULL;
}
