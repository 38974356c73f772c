/*
 * A diff as JSON. It is written during the walk, since millions of changes would not fit in memory.
 */
#include "core/diff/elements.h"
#include "core/diff/pair/pair.h"
#include "core/diff/stretches.h"
#include "core/report/damage.h"
#include "core/report/fields.h"
#include "core/report/report.h"
#include "core/value/preview.h"

enum {
    SCHEMA = 1,
    /* With -c, an array of structs that each hold a small array must not undo the limit. */
    ARRAYS_UNDER_A_LIMIT = 1000,
    ELEMENTS_UNDER_A_LIMIT = 100, /* nor must one container */
};

typedef struct {
    const ms_report *report;
    ms_json json;
    ms_text value; /* a buffer that is reused for each value */
    uint64_t count, listed_bytes;
    const ms_change *whole; /* the change being written, or the one that it is a stretch of */
} writer;

static void free_writer(writer *w)
{
    ms_text_free(&w->value);
}

/* Left out unless it is set. */
static void write_flag(ms_json *json, const char *key, bool is_set)
{
    if (is_set)
        ms_json_bool(json, key, true);
}

static void write_marks(ms_json *json, ms_marks marks)
{
    write_flag(json, "guess", marks.is_guess);
    write_flag(json, "fresh", marks.is_fresh);
    write_flag(json, "paired_by_place", marks.is_paired_by_place);
}

/* Writes and empties `w->value`. */
static void flush_value(writer *w, const char *key)
{
    ms_json_text(&w->json, key, &w->value);
    ms_text_truncate(&w->value, 0);
}

static ms_error *write_hex(writer *w, const char *key, const ms_change *change, bool old_side)
{
    const ms_diff_space *space = change->group->space;
    ms_json_begin_string(&w->json, key);
    MS_TRY(ms_write_hex(w->json.out, old_side ? space->old : space->new, change->range,
                        w->report->diff->work));
    ms_json_end(&w->json);
    return NULL;
}

static ms_error *write_values(writer *w, const ms_change *change)
{
    for (int is_old = 1; is_old >= 0; is_old--) {
        const char *key = is_old ? "old" : "new";
        if (ms_change_value(&w->value, change, is_old))
            flush_value(w, key);
        else
            MS_TRY(write_hex(w, key, change, is_old));
    }
    for (int is_old = 1; is_old >= 0 && change->type && ms_type_is_scalar(change->type); is_old--) {
        ms_memory_space memory;
        ms_datum shown;
        if ((is_old && ms_change_marks(change).is_fresh) ||
            !ms_change_shows(change, is_old, &memory, &shown))
            continue;
        ms_exact_datum(&w->value, memory.memory, &shown);
        flush_value(w, is_old ? "old_value" : "new_value");
    }
    if (change->bit_size) {
        ms_json_unsigned(&w->json, "bit_offset", change->bit_offset);
        ms_json_unsigned(&w->json, "bit_size", change->bit_size);
    }
    return NULL;
}

/* Null if it has no name. */
static void write_path(writer *w, const ms_path *path)
{
    ms_path_format(&w->value, path);
    if (ms_path_is_named(path))
        flush_value(w, "path");
    else
        ms_json_string(&w->json, "path", NULL);
}

static ms_error *write_member(void *context, const ms_change *member)
{
    writer *w = context;
    ms_json_begin_object(&w->json, NULL);
    write_path(w, member->path);
    ms_json_string(&w->json, "type", ms_change_type_name(member));
    MS_TRY(write_values(w, member));
    ms_json_end(&w->json);
    return NULL;
}

static ms_error *split_member(void *context, const ms_change *member)
{
    const writer *w = context;
    return ms_change_each_stretch(w->report->diff, member, write_member, context);
}

/* Those of the union that changed within `range`. */
static ms_error *write_members(writer *w, ms_change whole, ms_range range)
{
    ms_group group = *whole.group;
    group.range = ms_range_clip(group.range, range);
    whole.group = &group;
    ms_json_begin_array(&w->json, "members");
    MS_TRY(ms_union_walk(w->report->diff, &whole, &(ms_visitor){split_member, NULL, w}));
    ms_json_end(&w->json);
    return NULL;
}

static ms_error *write_pointer_targets(writer *w, const ms_change *change)
{
    ms_values values;
    if (!change->type || change->type->kind != MS_TYPE_POINTER ||
        !ms_change_values(change, &values))
        return NULL;
    for (int is_old = 1; is_old >= 0; is_old--) {
        MS_AUTO(ms_text_free) ms_text alternative = {0};
        ms_pointer pointer = ms_pointer_on_side(&values, is_old);
        MS_TRY(ms_diff_name_pointer(w->report->diff, &pointer, &w->value, &alternative));
        if (w->value.length)
            flush_value(w, is_old ? "old_target" : "new_target");
        if (alternative.length)
            ms_json_string(&w->json, is_old ? "old_target_or" : "new_target_or", alternative.data);
    }
    return NULL;
}

static ms_error *write_modification(writer *w, const ms_change *change)
{
    if (ms_diff_is_paired(w->report->diff))
        ms_json_address(&w->json, "old_address",
                        ms_old_address(change->group->space, change->range.start));
    if (!w->report->diff->options.raw)
        MS_TRY(write_values(w, change));
    MS_TRY(write_hex(w, "old_hex", change, true));
    MS_TRY(write_hex(w, "new_hex", change, false));
    MS_TRY(write_pointer_targets(w, change));
    write_flag(&w->json, "padding", change->is_padding);
    bool is_union = w->whole->type && w->whole->type->kind == MS_TYPE_UNION && !w->whole->is_whole;
    return is_union ? write_members(w, *w->whole, change->range) : NULL;
}

/* Writes and frees `value`. Unless `may_be_empty`, an empty one is left out. */
static ms_error *take_text(ms_json *json, const char *key, ms_text *value, bool may_be_empty)
{
    ms_error *error = ms_text_check(value);
    if (value->length || may_be_empty)
        ms_json_text(json, key, value);
    ms_text_free(value);
    return error;
}

static ms_error *write_exact_value(ms_json *json, const char *key, const ms_memory *memory,
                                   ms_part part, const ms_datum *computed)
{
    ms_text value = {0};
    if (computed)
        ms_exact_datum(&value, memory, computed);
    else if (!ms_preview_bitfield(&value, memory, &part))
        ms_exact_value(&value, memory, part.type, part.address);
    return take_text(json, key, &value, true);
}

typedef struct {
    writer *w;
    const ms_path *path; /* of the container */
    const ms_value_type *container;
    uint64_t count;
} element_writer;

static ms_error *write_element(void *context, const ms_element_change *element)
{
    element_writer *self = context;
    const ms_report *report = self->w->report;
    ms_json *json = &self->w->json;
    ms_diff *diff = report->diff;
    if (self->count == ms_max(report->limit, ELEMENTS_UNDER_A_LIMIT) || report->out->error)
        return &ms_stop;
    self->count++;
    ms_json_begin_object(json, NULL);
    ms_json_string(json, "kind", ms_kind_name(element->kind));
    ms_text path = {0};
    MS_AUTO(ms_path_free) ms_path whole = {self->path->root};
    ms_path_append(&whole, self->path);
    ms_path_to_entries(&whole, self->container);
    ms_path_append(&whole, element->path);
    ms_path_format(&path, &whole);
    MS_TRY(take_text(json, "path", &path, false));
    if (element->key)
        MS_TRY(write_exact_value(json, "key",
                                 element->kind == MS_ADDED ? &diff->new->host : &diff->old->host,
                                 (ms_part){0}, element->key));
    if (element->kind != MS_ADDED)
        MS_TRY(write_exact_value(json, "old", &diff->old->host, ms_element_part(element, true),
                                 element->old));
    if (element->kind != MS_REMOVED)
        MS_TRY(write_exact_value(json, "new", &diff->new->host, ms_element_part(element, false),
                                 element->new));
    ms_json_end(json);
    return NULL;
}

static ms_error *write_container(writer *w, const ms_type *type, uint64_t address,
                                 const ms_path *path)
{
    ms_json *json = &w->json;
    ms_container_change change;
    if (!ms_container_change_open(&change, w->report->diff, type, address,
                                  ms_change_marks(w->whole).is_fresh))
        return NULL;
    if (change.had_value)
        ms_json_unsigned(json, "old_size", change.old_size);
    ms_json_unsigned(json, "new_size", change.new_size);
    unsigned depth = json->depth;
    ms_json_begin_array(json, "elements");
    ms_error *error =
        ms_container_change_walk(&change, write_element, &(element_writer){w, path, change.value});
    ms_json_end_to(json, depth);
    write_flag(json, "reallocated", change.is_reallocated);
    write_flag(json, "reordered", change.is_reordered);
    return ms_error_except(error, MS_ERROR_STOP);
}

static ms_error *write_names(writer *w, const ms_change *change)
{
    const ms_heap_place *heap = &change->group->heap;
    const char *name = change->group->place.object.name;
    ms_text text = {0};
    bool has_label = heap->label.name && (!name || strcmp(name, heap->label.name) != 0);
    if (has_label && !change->is_foreign && ms_path_last(change->path).kind != MS_STEP_BYTES)
        ms_path_format_from(&text, &heap->label, change->path);
    MS_TRY(take_text(&w->json, "label", &text, false));
    ms_text_add(&text, change->is_foreign && heap->label.name ? heap->label.name
                       : heap->via                            ? heap->via
                                                              : "");
    MS_TRY(take_text(&w->json, "via", &text, false));
    MS_AUTO(ms_text_free) ms_text rival = {0}, former = {0};
    MS_TRY(ms_diff_name_former(w->report->diff, change, &former));
    MS_TRY(take_text(&w->json, "old_label", &former, false));
    MS_TRY(ms_diff_name_rival(w->report->diff, change, false, &rival));
    return take_text(&w->json, "also", &rival, false);
}

/* The members that only the heap and C++ containers have. */
static ms_error *write_heap_members(writer *w, const ms_change *change)
{
    const ms_group *group = change->group;
    const ms_heap_place *heap = &group->heap;
    ms_json *json = &w->json;
    if (heap->block.start) {
        ms_json_address(json, "block", heap->block.start);
        ms_json_signed(json, "block_offset", (int64_t)(change->range.start - heap->block.start));
    }
    if (heap->frame)
        ms_json_unsigned(json, "frame", heap->frame->number);
    write_flag(json, "free", ms_group_is_in_free_block(group));
    MS_TRY(write_names(w, change));
    if (heap->container && heap->kind != MS_HEAP_OBJECT && heap->container->rules)
        ms_json_string(json, "container", heap->via);
    if (change->is_whole)
        return write_container(w, change->type, change->range.start, change->path);
    bool is_first = heap->kind == MS_HEAP_CONTAINER && !w->report->diff->options.raw &&
                    ms_delta_next(&group->space->delta, group->range) == change->range.start;
    return is_first ? write_container(w, heap->container, heap->container_address,
                                      &(ms_path){&(ms_object){.name = heap->via}})
                    : NULL;
}

static void write_place(writer *w, const ms_change *change)
{
    const ms_place *place = &change->group->place;
    if (place->thread)
        ms_json_unsigned(&w->json, "thread", place->thread->id.number);
    if (place->frame) {
        ms_json_unsigned(&w->json, "frame", place->frame->number);
        ms_json_string(&w->json, "function", place->frame->function);
    }
    if (place->module)
        ms_json_string(&w->json, "module", place->module->module->name);
    if (place->module && place->section) {
        ms_json_string(&w->json, "section", place->section->name);
        ms_json_unsigned(&w->json, "section_offset",
                         change->range.start - place->module->bias - place->section->range.start);
    }
    if (place->mapping && *place->mapping->name && !place->module && !place->thread)
        ms_json_string(&w->json, "mapping", place->mapping->name);
    if (change->group->detail)
        ms_json_string(&w->json, "detail", ms_group_detail_text(change->group));
}

static void write_space(ms_json *json, const ms_group *group)
{
    ms_json_string(json, "space", group->space->name);
    if (group->place.object.allocation)
        ms_json_unsigned(json, "allocation", group->place.object.allocation);
}

static ms_error *write_change(void *context, const ms_change *change)
{
    writer *w = context;
    ms_json *json = &w->json;
    if (w->count == w->report->limit || json->out->error)
        return &ms_stop;
    w->count++;
    ms_json_break(json);
    ms_json_begin_object(json, NULL);
    ms_json_string(json, "kind", ms_kind_name(change->group->kind));
    ms_json_string(json, "class", ms_class_name(change->class));
    write_space(json, change->group);
    ms_json_address(json, "address", change->range.start);
    ms_json_unsigned(json, "size", ms_range_size(change->range));
    write_path(w, change->path);
    ms_json_string(json, "type", ms_change_type_name(change));
    unsigned depth = json->depth;
    ms_error *error = change->group->kind == MS_MODIFIED ? write_modification(w, change) : NULL;
    error = error ? error : write_heap_members(w, change);
    ms_json_end_to(json, depth);
    ms_format_added_value(&w->value, change->group);
    if (w->value.length)
        flush_value(w, "new");
    write_marks(json, ms_change_marks(change));
    write_flag(json, "noise", change->noise == MS_NOISE_FOLDED);
    write_place(w, change);
    ms_json_end(json);
    w->listed_bytes += change->changed;
    return error;
}

static ms_error *split_change(void *context, const ms_change *change)
{
    writer *w = context;
    w->whole = change;
    return ms_change_each_stretch(w->report->diff, change, write_change, w);
}

static ms_error *write_array(void *context, const ms_changed_array *array, bool *enter)
{
    writer *w = context;
    ms_diff *diff = w->report->diff;
    *enter = false;
    if (w->count == ms_max(w->report->limit, ARRAYS_UNDER_A_LIMIT))
        return &ms_stop;
    ms_summary summary;
    MS_TRY(ms_numbers_summarize(&array->numbers, &diff->options.tolerance, diff->work, &summary));
    w->count++;
    ms_json_break(&w->json);
    ms_json_begin_object(&w->json, NULL);
    write_path(w, array->path);
    write_space(&w->json, array->group);
    ms_json_string(&w->json, "type", array->type->name);
    ms_json_unsigned(&w->json, "elements", summary.elements);
    ms_json_unsigned(&w->json, "changed", summary.changed);
    ms_json_unsigned(&w->json, "tolerated", summary.tolerated);
    ms_json_unsigned(&w->json, "new_nan", summary.new_nan);
    ms_json_unsigned(&w->json, "new_inf", summary.new_inf);
    ms_json_string(&w->json, "where", summary.where);
    write_marks(&w->json, ms_group_marks(array->group));
    if (summary.has_max) {
        const ms_type *element = array->numbers.element;
        ms_format_float(&w->value, summary.max_abs,
                        element->kind == MS_TYPE_FLOAT ? element->float_format : MS_FLOAT_X87);
        flush_value(w, "max_abs");
        ms_json_unsigned(&w->json, "max_index", summary.max_index);
    } else {
        ms_json_string(&w->json, "max_abs", NULL);
    }
    ms_json_end(&w->json);
    return NULL;
}

static void write_totals(writer *w)
{
    const ms_diff *diff = w->report->diff;
    const ms_totals *totals = &diff->totals;
    ms_json_break(&w->json);
    ms_json_begin_object(&w->json, "totals");
    ms_json_unsigned(&w->json, "compared", totals->compared);
    ms_json_unsigned(&w->json, "changed", totals->changed);
    ms_json_unsigned(&w->json, "runs", totals->runs);
    ms_json_unsigned(&w->json, "omitted",
                     ms_diff_visible(diff) - ms_min(ms_diff_visible(diff), w->listed_bytes));
    ms_json_begin_object(&w->json, "hidden");
    for (int i = 0; i < MS_CLASS_COUNT; i++)
        if (totals->hidden[i])
            ms_json_unsigned(&w->json, ms_class_name((ms_class)i), totals->hidden[i]);
    ms_json_end(&w->json);
    ms_json_unsigned(&w->json, "added", totals->added);
    ms_json_unsigned(&w->json, "removed", totals->removed);
    ms_json_unsigned(&w->json, "hidden_mappings", totals->hidden_mappings);
    ms_json_unsigned(&w->json, "unreadable", totals->unreadable);
    ms_json_unsigned(&w->json, "not_captured", totals->not_captured);
    ms_json_end(&w->json);
}

static void write_block_totals(ms_json *json, const ms_block_totals *totals)
{
    ms_json_begin_object(json, "blocks");
    ms_json_unsigned(json, "allocated", totals->allocated.count);
    ms_json_unsigned(json, "allocated_bytes", totals->allocated.size);
    ms_json_unsigned(json, "freed", totals->freed.count);
    ms_json_unsigned(json, "freed_bytes", totals->freed.size);
    ms_json_signed(json, "net_bytes", (int64_t)(totals->allocated.size - totals->freed.size));
    if (totals->dangling)
        ms_json_string(json, "dangling", totals->dangling);
    ms_json_end(json);
}

static void write_warnings(ms_json *json, const ms_diff *diff)
{
    ms_json_break(json);
    ms_json_begin_array(json, "warnings");
    MS_EACH (warning, &diff->warnings) {
        ms_json_begin_object(json, NULL);
        ms_json_string(json, "code", ms_warning_name(warning->code));
        ms_json_string(json, "text", warning->text);
        ms_write_advice_json(json, &warning->advice);
        ms_json_end(json);
    }
    ms_json_end(json);
}

static void write_gaps(ms_json *json, const ms_diff *diff)
{
    ms_json_begin_array(json, "gaps");
    MS_EACH (gap, &diff->gaps.all) {
        ms_json_begin_object(json, NULL);
        ms_json_string(json, "cause", ms_gap_cause_name(gap->cause));
        if (gap->holder) {
            ms_json_string(json, "what", gap->holder);
            ms_json_unsigned(json, "pointers", gap->pointers);
        }
        if (gap->ranges.count) {
            ms_json_string(json, "space", gap->space ? gap->space : MS_HOST_SPACE);
            ms_json_address(json, "address", gap->ranges.items[0].start);
            ms_json_unsigned(json, "bytes", ms_ranges_size(&gap->ranges));
        }
        ms_json_end(json);
    }
    ms_json_end(json);
}

static void write_lengths(ms_json *json, const char *key, const uint64_t *lengths, unsigned count)
{
    if (!count || !lengths[0])
        return;
    ms_json_begin_array(json, key);
    for (unsigned i = 0; i < count; i++)
        ms_json_unsigned(json, NULL, lengths[i]);
    ms_json_end(json);
}

static void write_arguments(ms_json *json, const ms_traced_call *call)
{
    ms_json_begin_array(json, "arguments");
    for (size_t i = 0; i < call->argument_count; i++) {
        ms_json_begin_object(json, NULL);
        ms_json_string(json, "name", call->arguments[i].name);
        ms_json_string(json, "value", call->arguments[i].value);
        ms_json_end(json);
    }
    ms_json_end(json);
}

static void write_call(ms_json *json, const ms_traced_call *call)
{
    ms_json_begin_object(json, "call");
    ms_json_string(json, "kind", call->kind);
    ms_json_string(json, "name", call->name);
    ms_json_unsigned(json, "index", call->index);
    if (call->linkage_name && strcmp(call->linkage_name, call->name) != 0)
        ms_json_string(json, "linkage_name", call->linkage_name);
    if (call->site)
        ms_json_string(json, "site", call->site);
    if (call->argument_count)
        write_arguments(json, call);
    write_lengths(json, "grid", call->grid, call->dimensions);
    write_lengths(json, "block", call->block, call->dimensions);
    ms_json_end(json);
}

static void write_inputs(ms_json *json, const ms_divergence *divergence)
{
    static const char *const origins[] = {[MS_INPUT_LAUNCH] = "launch",
                                          [MS_INPUT_COPY] = "copy",
                                          [MS_INPUT_CALLER] = "caller",
                                          [MS_INPUT_UNINITIALISED] = "uninitialised",
                                          [MS_INPUT_UNKNOWN] = "unknown"};
    ms_json_begin_array(json, "inputs");
    MS_EACH (input, &divergence->inputs) {
        ms_json_begin_object(json, NULL);
        ms_json_string(json, "name", input->name);
        ms_json_string(json, "origin", origins[input->origin]);
        if (input->index)
            ms_json_unsigned(json, "index", input->index);
        ms_json_bool(json, "counts", input->counts);
        ms_json_string(json, "text", input->text);
        ms_json_end(json);
    }
    ms_json_end(json);
}

static void write_divergence(ms_json *json, const ms_report *report)
{
    const ms_divergence *divergence = report->divergence;
    if (divergence->kind == MS_DIVERGENCE_NONE) {
        ms_json_literal(json, "divergence", "null");
        return;
    }
    ms_json_begin_object(json, "divergence");
    ms_json_unsigned(json, "index", report->call->index);
    ms_json_string(json, "name", report->call->name);
    if (divergence->inputs_are_unknown && !divergence->inputs_differ)
        ms_json_literal(json, "inputs_differ", "null");
    else
        ms_json_bool(json, "inputs_differ", divergence->inputs_differ);
    ms_json_string(json, "kind",
                   divergence->kind == MS_DIVERGENCE_RESULTS ? "results" : "sequence");
    ms_json_string(json, "good_name", divergence->good_name);
    ms_json_string(json, "text", divergence->headline);
    write_inputs(json, divergence);
    ms_json_end(json);
}

static void write_side(ms_json *json, const char *key, const char *name,
                       const ms_snapshot *snapshot)
{
    ms_json_begin_object(json, key);
    ms_json_unsigned(json, "pid", snapshot->pid);
    ms_json_string(json, "name", name);
    ms_json_string(json, "location", snapshot->location);
    ms_json_end(json);
}

/* Without a visitor the list is empty. */
static ms_error *write_list(writer *w, const char *key, const ms_visitor *visitor)
{
    ms_json_break(&w->json);
    ms_json_begin_array(&w->json, key);
    w->count = 0;
    ms_error *error = visitor ? ms_diff_walk(w->report->diff, visitor) : NULL;
    ms_json_end(&w->json);
    return error;
}

static ms_error *write_lists(writer *w)
{
    ms_error *error = write_list(w, "changes", &(ms_visitor){split_change, NULL, w});
    ms_error *later = write_list(w, "arrays", error ? NULL : &(ms_visitor){NULL, write_array, w});
    return error ? error : later;
}

ms_error *ms_write_json(const ms_report *report, ms_json_body *body)
{
    const ms_diff *diff = report->diff;
    /* A trace has one document a line. */
    MS_AUTO(free_writer)
    writer w = {
        report,
        {report->out, report->call || report->divergence ? MS_JSON_ONE_LINE : MS_JSON_LINES}};
    ms_json *json = &w.json;
    ms_json_begin_object(json, NULL);
    ms_json_unsigned(json, "schema", SCHEMA);
    if (report->call)
        write_call(json, report->call);
    if (report->divergence)
        write_divergence(json, report);
    write_side(json, "old", diff->old_name, diff->old);
    write_side(json, "new", diff->new_name, diff->new);
    w.listed_bytes = body ? ms_diff_visible(diff) : 0;
    unsigned depth = json->depth;
    ms_error *error = body ? body(report, json) : write_lists(&w);
    ms_json_end_to(json, depth);
    error = error ? error : ms_diff_check(diff);
    write_totals(&w);
    write_block_totals(json, &diff->blocks);
    write_warnings(json, diff);
    write_gaps(json, diff);
    ms_json_bool(json, "complete", !error);
    ms_json_end(json);
    ms_sink_add(report->out, "\n");
    return error;
}

ms_error *ms_report_json(const ms_report *report)
{
    return ms_write_json(report, NULL);
}
