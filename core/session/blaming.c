#include "core/session/blaming.h"

#include <inttypes.h>

#include "core/diff/changes.h"
#include "core/report/blame.h"
#include "core/report/inventory.h"
#include "core/session/take.h"
#include "core/value/shaped.h"

enum {
    FIELDS_OFFERED = 6,
    SNAPSHOTS_CONSULTED = 4,
};

typedef struct {
    ms_blame record;
    uint64_t reported; /* how many of the writes the user has been shown */
} blaming;

static void destroy(void *state)
{
    ms_blame_free(&((blaming *)state)->record);
}

static ms_error *blaming_of(ms_operation *op, blaming **out)
{
    static const ms_feature feature = {sizeof(blaming), destroy};
    return ms_workspace_feature(op->workspace, &feature, (void **)out);
}

ms_error *ms_blaming_record(ms_operation *op, ms_blame **out)
{
    blaming *state;
    MS_TRY(blaming_of(op, &state));
    *out = &state->record;
    MS_TRY(ms_blame_review(*out, op->host.target));
    state->reported = state->record.writes;
    return NULL;
}

bool ms_blaming_is_active(ms_operation *op)
{
    blaming *state = NULL;
    ms_error_free(blaming_of(op, &state));
    return state && ms_blame_is_watching(&state->record);
}

ms_error *ms_blaming_stopped(ms_operation *op)
{
    blaming *state;
    ms_blame *record;
    MS_TRY(blaming_of(op, &state));
    uint64_t reported = state->reported;
    MS_TRY(ms_blaming_record(op, &record));
    return ms_blame_print_unseen(record, reported, ms_operation_out(op));
}

typedef struct {
    ms_text *out;
    size_t count;
} offers;

/* As much as one watchpoint covers, from `start` on. */
static void offer_word(ms_text *out, ms_platform platform, uint64_t start, uint64_t end)
{
    ms_text_format(out, "\n  memsnap blame 0x%" PRIx64 "+%" PRIu64, start,
                   ms_next_boundary(start, platform.pointer_size, end) - start);
}

static ms_error *offer_field(void *context, const ms_change *change)
{
    offers *o = context;
    ms_diff_space *space = change->group->space;
    if (change->group->kind != MS_MODIFIED)
        return NULL;
    if (o->count++ == FIELDS_OFFERED) {
        ms_text_add(o->out, "\n  ...");
        return &ms_stop;
    }
    if (!ms_path_is_named(change->path) || !ms_blame_fits(space->new->platform, change->range)) {
        offer_word(o->out, space->new->platform, ms_delta_next(&space->delta, change->range),
                   change->range.end);
        return NULL;
    }
    MS_AUTO(ms_text_free) ms_text path = {0};
    ms_path_format(&path, change->path);
    MS_TRY(ms_text_check(&path));
    const char *quote = strchr(path.data, ' ') ? "\"" : "";
    ms_text_format(o->out, "\n  memsnap blame %s%s%s", quote, path.data, quote);
    return NULL;
}

static ms_error *offer_since(ms_operation *op, ms_named_snapshot old, const ms_selection *selection,
                             ms_text *out)
{
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_AUTO(ms_diff_drop) ms_diff *diff = NULL;
    MS_TRY(ms_take_begin(op, &capture));
    MS_TRY(ms_take_reread(op, &capture, old.snapshot, selection, true));
    MS_TRY(ms_diff_create(old, (ms_named_snapshot){MS_LIVE_NAME, capture.snapshot},
                          &(ms_diff_options){.only = selection, .shown = ~0U}, op->host.work,
                          &diff));
    return ms_diff_walk(diff, &(ms_visitor){offer_field, NULL, &(offers){out}});
}

/*
 * The error for a WHAT that is too large to watch. It offers the fields that changed since a
 * snapshot. The latest may be of this very moment, so earlier ones are tried too.
 */
static ms_error *refuse_large(ms_operation *op, const ms_snapshot *layout,
                              const ms_selection *selection)
{
    MS_AUTO(ms_text_free) ms_text fields = {0};
    const ms_workspace *workspace = op->workspace;
    ms_named_snapshot old = {0};
    for (size_t i = workspace->snapshots.count, tried = 0;
         i-- && tried < SNAPSHOTS_CONSULTED && !fields.length;) {
        old = workspace->snapshots.items[i];
        MS_AUTO(ms_array_free) ms_ranges held = {0};
        MS_TRY(ms_memory_ranges(&old.snapshot->host, MS_READABLE_STATES, &held));
        MS_TRY(ms_ranges_intersect(&held, &selection->ranges));
        if (old.snapshot->process_id != layout->process_id || !held.count)
            continue;
        tried++;
        MS_TRY(offer_since(op, old, selection, &fields));
    }
    bool has_fields = fields.length;
    if (!has_fields && selection->ranges.count) {
        ms_text_add(&fields, "; an overflow from before it would change its first word:");
        offer_word(&fields, layout->host.platform, selection->ranges.items->start,
                   selection->ranges.items->end);
    }
    return ms_fail("its %s are too much for %d hardware watchpoints of %d aligned bytes; %s%s%s%s",
                   ms_size(ms_ranges_size(&selection->ranges)).text, MS_WATCHPOINT_LIMIT,
                   layout->host.platform.pointer_size,
                   has_fields ? "these fields have changed since '"
                              : "name a field, or find one with 'memsnap save' and 'memdiff'",
                   has_fields ? old.name : "", has_fields ? "':" : "", ms_text_string(&fields));
}

/* An allocatable stands for its elements, which may be few enough to watch. */
static ms_error *narrow_to_elements(const ms_scope *scope, ms_selection *selection)
{
    ms_object *object = selection->objects.items;
    ms_held_array held;
    MS_LEND_LAYOUT(scope->memory, scope->layout);
    if (!selection->objects.count || !object->type || selection->bitfields.count ||
        !ms_value_held_array(ms_value_type_of(object->type, scope->memory->platform), scope->memory,
                             object->range.start, &held) ||
        !held.part.type || !held.part.type->size || held.part.type->has_gaps ||
        object->form != MS_NAME_OF_OBJECT)
        return NULL;
    object->type = held.part.type;
    object->range = ms_part_range(&held.part);
    selection->ranges.count = 0;
    return ms_ranges_add(&selection->ranges, object->range);
}

static ms_error *watch(ms_operation *op, ms_blame *record, const ms_capture *capture,
                       const char *word)
{
    MS_AUTO(ms_selection_free) ms_selection selection = {0};
    ms_scope scope = ms_capture_scope(capture);
    MS_TRY(ms_select(&scope, &(ms_what){.expressions = {&word, 1, 1}}, &selection));
    MS_TRY(narrow_to_elements(&scope, &selection));
    bool fits = selection.ranges.count == 1 &&
                ms_blame_fits(scope.memory->platform, selection.ranges.items[0]);
    MS_TRY(ms_error_wrap(fits ? ms_blame_watch(record, &scope, word, &selection)
                              : refuse_large(op, scope.layout, &selection),
                         "cannot watch '%s'", word));
    MS_EACH (note, &selection.notes)
        ms_write_remark(ms_operation_out(op), "note", *note);
    if (record->watched.items[record->watched.count - 1]->is_awaited)
        ms_write_remark(ms_operation_out(op), "note",
                        "nothing is mapped there yet; it counts as zeros until something is");
    return NULL;
}

ms_error *ms_blaming_watch(ms_operation *op, const char *const *words, size_t count)
{
    ms_target *target = op->host.target;
    MS_AUTO(ms_capture_end) ms_capture capture = {0};
    MS_TRY(ms_take_begin(op, &capture));
    if (!target->stepper)
        return ms_fail("nothing writes to a core file; blame needs a live process");
    blaming *state;
    MS_TRY(blaming_of(op, &state));
    MS_TRY(ms_blaming_stopped(op));

    /* Keep the earlier record until every word is being watched. */
    MS_AUTO(ms_blame_free) ms_blame earlier = {0};
    ms_blame *record = &state->record;
    bool is_new = !ms_blame_is_watching(record);
    if (is_new) {
        earlier = *record;
        *record = (ms_blame){0};
    }
    size_t first = record->watched.count;
    ms_error *error = NULL;
    for (size_t i = 0; i < count && !error; i++)
        error = watch(op, record, &capture, words[i]);
    if (error) {
        ms_blame_end(record, target, first, "");
        record->watched.count = first;
    }
    if (error && is_new) {
        ms_blame failed = *record;
        *record = earlier;
        earlier = failed;
    }
    state->reported = record->writes;
    return error;
}
