#include "core/report/json_heap.h"

#include <inttypes.h>

#include "core/diff/elements.h"
#include "core/report/encode.h"
#include "core/report/fields.h"
#include "core/value/preview.h"

enum {
    ELEMENTS_UNDER_A_LIMIT = 100, /* with -c, one container must not undo the limit */
};

/* Writes nothing for an empty text. Frees it. */
static ms_error *text_field(ms_sink *out, const char *key, ms_text *value, bool may_be_empty)
{
    ms_error *error = ms_text_check(value);
    if (value->length || may_be_empty) {
        ms_sink_format(out, ", \"%s\": ", key);
        ms_json_bytes(&out->pending, ms_text_string(value), value->length);
    }
    ms_text_free(value);
    return error;
}

static ms_error *value_field(ms_sink *out, const char *key, ms_memory *memory, const ms_type *type,
                             uint64_t address)
{
    ms_text value = {0};
    ms_exact_value(&value, memory, type, address);
    return text_field(out, key, &value, true);
}

typedef struct {
    const ms_report *report;
    const char *path; /* of the container; may be null */
    uint64_t count;
} lister;

static ms_error *write_element(void *context, const ms_element_change *element)
{
    lister *self = context;
    ms_sink *out = self->report->out;
    ms_diff *diff = self->report->diff;
    if (self->count == ms_max(self->report->limit, ELEMENTS_UNDER_A_LIMIT) || out->error)
        return &ms_stop;
    ms_sink_format(out, "%s{\"kind\": \"%s\"", self->count++ ? ", " : "",
                   ms_kind_name(element->kind));
    ms_text path = {0};
    if (self->path)
        ms_text_format(&path, *self->path == '*' ? "(%s)%s" : "%s%s", self->path, element->suffix);
    ms_error *error = text_field(out, "path", &path, false);
    if (!error && element->kind != MS_ADDED)
        error = value_field(out, "old", &diff->old->host, element->type, element->old_address);
    if (!error && element->kind != MS_REMOVED)
        error = value_field(out, "new", &diff->new->host, element->type, element->new_address);
    ms_sink_add(out, "}");
    return error;
}

static ms_error *write_container(const ms_report *report, const ms_type *type, uint64_t address,
                                 const char *path)
{
    ms_container_change change;
    ms_sink *out = report->out;
    if (!ms_container_change_open(&change, report->diff, type, address))
        return NULL;
    if (change.had_value)
        ms_sink_format(out, ", \"old_size\": %" PRIu64, change.old_size);
    ms_sink_format(out, ", \"new_size\": %" PRIu64 ", \"elements\": [", change.new_size);
    ms_error *error = ms_container_change_walk(&change, write_element, &(lister){report, path});
    ms_sink_format(out, "]%s%s", change.is_reallocated ? ", \"reallocated\": true" : "",
                   change.is_reordered ? ", \"reordered\": true" : "");
    return ms_error_except(error, MS_ERROR_STOP);
}

static ms_error *write_names(const ms_report *report, const ms_change *change)
{
    const ms_heap_place *heap = &change->group->heap;
    const char *name = change->group->place.object.name;
    ms_text text = {0};
    bool has_label = heap->label.name && (!name || strcmp(name, heap->label.name) != 0);
    if (has_label && !change->is_foreign && !strchr(change->suffix, '+'))
        ms_object_spell(&text, &heap->label, change->suffix);
    MS_TRY(text_field(report->out, "label", &text, false));
    ms_text_add(&text, change->is_foreign && heap->label.name ? heap->label.name
                       : heap->via                            ? heap->via
                                                              : "");
    MS_TRY(text_field(report->out, "via", &text, false));
    MS_AUTO(ms_text_free) ms_text rival = {0};
    MS_TRY(ms_diff_name_rival(report->diff, change, false, &rival));
    return text_field(report->out, "also", &rival, false);
}

ms_error *ms_json_heap_fields(const ms_report *report, const ms_change *change)
{
    const ms_group *group = change->group;
    const ms_heap_place *heap = &group->heap;
    ms_sink *out = report->out;
    if (heap->block.start)
        ms_sink_format(out, ", \"block\": \"0x%" PRIx64 "\", \"block_offset\": %" PRId64,
                       heap->block.start, (int64_t)(change->range.start - heap->block.start));
    if (heap->frame)
        ms_sink_format(out, ", \"frame\": %u", heap->frame->number);
    ms_sink_add(out, heap->is_fresh ? ", \"fresh\": true" : "");
    ms_sink_add(out, ms_group_is_in_free_block(group) ? ", \"free\": true" : "");
    MS_TRY(write_names(report, change));
    if (change->type && change->type->kind == MS_TYPE_STRUCT)
        return write_container(report, change->type, change->range.start, change->path);
    bool is_first = heap->kind == MS_HEAP_CONTAINER && !report->diff->options.raw &&
                    ms_delta_next(&group->space->delta, group->range) == change->range.start;
    return is_first ? write_container(report, heap->container, heap->container_address, heap->via)
                    : NULL;
}

void ms_json_block_totals(const ms_report *report)
{
    const ms_block_totals *totals = &report->diff->blocks;
    ms_sink_format(report->out,
                   ", \"blocks\": {\"allocated\": %" PRIu64 ", \"allocated_bytes\": %" PRIu64
                   ", \"freed\": %" PRIu64 ", \"freed_bytes\": %" PRIu64
                   ", \"net_bytes\": %" PRId64,
                   totals->allocated.count, totals->allocated.size, totals->freed.count,
                   totals->freed.size, (int64_t)(totals->allocated.size - totals->freed.size));
    if (totals->dangling) {
        ms_sink_add(report->out, ", \"dangling\": ");
        ms_json_string(&report->out->pending, totals->dangling);
    }
    ms_sink_add(report->out, "}");
}
