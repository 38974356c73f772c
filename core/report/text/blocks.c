#include "core/report/text/blocks.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/report/text/block_groups.h"
#include "core/report/text/folds.h"
#include "core/report/text/heap.h"
#include "core/report/text/lines.h"
#include "core/report/text/share.h"
#include "core/types/parts.h"

enum {
    ROWS_A_BATCH = 512, /* without a budget, so many are aligned together and then written */
};

#define BLOCKS_HEADING "blocks allocated and freed"

typedef struct {
    const ms_report *report;
    ms_arena strings;
    ms_text_blocks blocks;
    uint64_t rows_left; /* under -c */
    ms_shortfall shortfall;
} page;

static void free_page(page *p)
{
    MS_EACH (b, &p->blocks) {
        ms_array_free(&b->rows);
        ms_array_free(&b->passages);
    }
    ms_array_free(&p->blocks);
    ms_arena_free(&p->strings);
}

static ms_text_block *last_block(const page *p)
{
    return p->blocks.count ? &p->blocks.items[p->blocks.count - 1] : NULL;
}

/* A device buffer's name is that of a parameter, which the next launch may give to another. */
static void format_allocation(ms_text *out, const ms_object *object)
{
    char name[sizeof "buffer4294967295"];
    (void)snprintf(name, sizeof name, "buffer%" PRIu32, object->allocation);
    if (object->allocation && object->name && strcmp(object->name, name) != 0)
        ms_text_format(out, " (%s)", name);
}

void ms_format_one_sided(ms_text *out, const ms_group *group)
{
    MS_AUTO(ms_text_free) ms_text what = {0};
    if (group->place.object.name) {
        ms_object_format(&what, &group->place.object);
        MS_AUTO(ms_text_free) ms_text value = {0};
        ms_format_added_value(&value, group);
        ms_text_format(&what, "%s%s, ", value.length ? " = " : "", ms_text_string(&value));
    }
    ms_format_area(&what, group);
    format_allocation(&what, &group->place.object);
    ms_text_format(out, "%c %9s  0x%" PRIx64 "..0x%" PRIx64 "  ",
                   group->kind == MS_ADDED ? '+' : '-', ms_size(ms_range_size(group->range)).text,
                   group->range.start, group->range.end);
    ms_text_add_name(out, ms_text_string(&what));
    ms_text_format(out, " %s", ms_group_detail_text(group));
    out->failed |= what.failed;
}

/* Two spaces divide the title from its details. */
static void format_heading(ms_text *out, const ms_diff *diff, const ms_group *group)
{
    const ms_place *place = &group->place;
    if (group->heap.kind == MS_HEAP_BLOCK) {
        ms_text_add(out, BLOCKS_HEADING);
    } else if (group->kind != MS_MODIFIED && (ms_diff_is_paired(diff) || !place->frame)) {
        ms_text_add(out, ms_diff_is_paired(diff)         ? "not in both runs"
                         : place->symbol                 ? "new variables"
                         : place->area == MS_AREA_DEVICE ? "device buffers"
                                                         : "mappings");
    } else if (group->kind == MS_MODIFIED && ms_group_has_own_heading(group)) {
        ms_object_format(out, &place->object);
        ms_text_format(out, "  %s, ",
                       place->object.type ? place->object.type->name
                                          : ms_size(ms_range_size(place->object.range)).text);
        ms_format_area(out, group);
        ms_text_format(out, " 0x%" PRIx64, place->object.range.start);
        format_allocation(out, &place->object);
    } else if (group->heap.kind == MS_HEAP_OBJECT || group->heap.kind == MS_HEAP_CONTAINER ||
               group->heap.block.start) {
        ms_format_heap_heading(out, group);
    } else if (place->frame) {
        if (diff->new->threads.count > 1)
            ms_text_format(out, "thread %u, ", place->thread->id.number);
        ms_text_format(out, "frame #%u %s%s", place->frame->number,
                       place->frame->function ? place->frame->function : "(unknown function)",
                       group->kind != MS_MODIFIED ? "  entered since, with no old values"
                       : group->is_new_frame      ? "  entered since"
                                                  : "");
    } else {
        ms_format_area(out, group);
        if (!place->object.name)
            ms_text_format(out, "  0x%" PRIx64 "%s", ms_group_origin(group),
                           place->section ? ", no symbol" : "");
    }
    if (group->kind == MS_MODIFIED && group->class >= MS_FIRST_HIDDEN_CLASS)
        ms_text_format(out, " (%s)", ms_class_name(group->class));
}

static void drop_unshown_rows(ms_text_block *b)
{
    size_t first = 0;
    b->rows.count = 0;
    MS_EACH (passage, &b->passages) {
        for (size_t i = 0; i < passage->shown; i++)
            b->rows.items[b->rows.count++] = b->rows.items[first + i];
        first += passage->count;
    }
}

static void write_rows(page *p, ms_text_block *b)
{
    if (!b->is_started)
        ms_write_block_heading(p->report->out, b->heading);
    b->is_started = true;
    if (b->rows.count)
        ms_write_rows(p->report->out, b->rows.items, b->rows.count);
    MS_EACH (row, &b->rows) {
        p->shortfall.listed_bytes += row->changed;
        ms_marks_add(&p->shortfall.marks, row->marks);
        b->bytes -= ms_min(b->bytes, row->changed);
    }
}

static void write_block(page *p, ms_text_block *b)
{
    bool has_budget = p->report->line_budget;
    if (has_budget ? !b->is_shown : !b->rows.count && !b->is_started) {
        p->shortfall.groups += b->item_count;
        return;
    }
    if (has_budget)
        drop_unshown_rows(b);
    write_rows(p, b);
    MS_AUTO(ms_text_free) ms_text rest = {0};
    if (b->is_fold)
        p->shortfall.listed_bytes += b->bytes;
    else if (b->counts_items && b->item_count > b->rows.count && has_budget)
        ms_text_format(&rest, "  ... and %s more%s\n", ms_count(b->item_count - b->rows.count).text,
                       b->has_groups ? " by type and owner (see --growth)" : "");
    else if (b->bytes)
        ms_text_format(&rest, "  ... and %s more byte%s\n", ms_count(b->bytes).text,
                       ms_plural(b->bytes));
    ms_report_color(p->report->out, MS_DIM, ms_text_string(&rest));
}

static const char *keep(page *p, const char *string, bool *failed)
{
    const char *copy = string ? ms_arena_string(&p->strings, string) : NULL;
    *failed |= string && !copy;
    return copy;
}

/* Under a budget, starts a passage. Marks the block as cut if it has no room for one. */
static ms_error *open_passage(page *p, ms_text_block *b, const ms_type *type)
{
    unsigned budget = p->report->line_budget;
    b->is_cut |= budget && b->passages.count == budget;
    if (!budget || b->is_cut)
        return NULL;
    ms_passage passage = {.type = type};
    MS_EACH (earlier, &b->passages)
        passage.wait += type && earlier->type == type;
    return MS_APPEND(&b->passages, passage);
}

static ms_error *take_row(void *context, const ms_row *row)
{
    page *p = context;
    ms_text_block *b = last_block(p);
    unsigned budget = p->report->line_budget;
    ms_passage *passage = budget ? &b->passages.items[b->passages.count - 1] : NULL;
    if (!p->rows_left || p->report->out->error) {
        b->is_cut = true;
        return &ms_stop;
    }
    /* Each passage before it takes a line at least. */
    if (passage && passage->count + b->passages.count > budget) {
        passage->is_cut = true;
        return &ms_stop;
    }
    /* An array's samples, and a union's other members, are not changes of their own. */
    p->rows_left -= p->rows_left != MS_NO_LIMIT && (row->changed || b->counts_items);
    if (!budget && b->rows.count == ROWS_A_BATCH) {
        write_rows(p, b);
        b->rows.count = 0;
        MS_AUTO(ms_arena_free) ms_arena written = p->strings;
        p->strings = (ms_arena){0};
        if (!(b->heading = ms_arena_string(&p->strings, b->heading)))
            return &ms_no_memory;
    }
    bool failed = false;
    ms_row copy = *row;
    const char **strings[] = {&copy.name, &copy.old, &copy.new, &copy.note};
    for (size_t i = 0; i < MS_COUNT(strings); i++)
        *strings[i] = keep(p, *strings[i], &failed);
    MS_TRY(failed ? &ms_no_memory : MS_APPEND(&b->rows, copy));
    if (passage)
        passage->count++;
    return NULL;
}

/* Without a budget nothing later can change a block, so it is written at once. */
static void flush_finished(page *p)
{
    if (p->report->line_budget || !p->blocks.count)
        return;
    write_block(p, p->blocks.items);
    free_page(p);
}

/* Counts one more item in the last block, which is a new one unless it has this heading. */
static ms_error *add_item(page *p, const ms_text *heading, ms_tier tier, ms_class class,
                          uint64_t bytes)
{
    MS_TRY(ms_text_check(heading));
    if (!p->blocks.count || strcmp(last_block(p)->heading, heading->data) != 0) {
        flush_finished(p);
        const char *kept = ms_arena_string(&p->strings, heading->data);
        MS_TRY(kept ? MS_APPEND(&p->blocks, (ms_text_block){tier, class, kept}) : &ms_no_memory);
    }
    last_block(p)->item_count++;
    last_block(p)->bytes += bytes;
    return NULL;
}

/* Damage is shown wherever it lies. */
static bool folds_noise(const page *p, const ms_group *group)
{
    return group->folded && p->report->line_budget &&
           !ms_diff_lists(p->report->diff, MS_CLASS_NOISE) && !ms_group_is_warned_of(group);
}

static uint64_t bytes_to_list(const page *p, const ms_group *group)
{
    return group->changed - group->filtered - (folds_noise(p, group) ? group->folded : 0);
}

/* Whether one row with its new value is all that the group gets. */
static bool is_only_previewed(const page *p, const ms_group *group)
{
    return p->report->line_budget && !group->is_selected && ms_group_is_new_object(group);
}

static ms_error *add_passage(page *p, const ms_group *group)
{
    ms_diff *diff = p->report->diff;
    ms_row_taker taker = {take_row, p, p->rows_left == MS_NO_LIMIT && !p->report->line_budget,
                          folds_noise(p, group)};
    if (is_only_previewed(p, group))
        return ms_new_object_row(diff, group, bytes_to_list(p, group), &taker);
    /* A field that equals the leftovers is new too. A new block's own row has its value. */
    if (ms_group_is_new_object(group) && ms_group_is_aggregate(group) && !group->heap.is_fresh)
        MS_TRY(ms_new_object_row(diff, group, 0, &taker));
    return ms_group_rows(diff, group, &taker);
}

/* Where the outermost array around `address` ends, or else the object. */
static uint64_t end_of_array(const ms_object *object, uint64_t address)
{
    ms_part part = ms_object_part(object);
    while (part.type && part.type->kind == MS_TYPE_STRUCT &&
           ms_part_child_at(&part, address, &part))
        if (part.type->kind == MS_TYPE_ARRAY)
            return ms_part_range(&part).end;
    return UINT64_MAX;
}

static ms_error *name_passage(page *p, ms_text_block *b, const ms_object *object)
{
    MS_AUTO(ms_text_free) ms_text name = {0}, escaped = {0};
    ms_object_format(&name, object);
    ms_text_add_name(&escaped, ms_text_string(&name));
    bool failed = name.failed || escaped.failed;
    b->passages.items[b->passages.count - 1].name = keep(p, ms_text_string(&escaped), &failed);
    return failed ? &ms_no_memory : NULL;
}

/* A table in a struct must not hide the members after it, so they get a passage of their own. */
static ms_error *add_changes(page *p, ms_text_block *b, ms_group rest)
{
    const ms_type *type = rest.class == MS_CLASS_HEAP ? rest.place.object.type : NULL;
    for (bool is_first = true; rest.range.start < rest.range.end; is_first = false) {
        MS_TRY(open_passage(p, b, type));
        if (b->is_cut)
            return NULL;
        if (is_first && p->report->line_budget && rest.place.object.name)
            MS_TRY(name_passage(p, b, &rest.place.object));
        ms_error *error = add_passage(p, &rest);
        if (error != &ms_stop || b->is_cut || !b->rows.items[b->rows.count - 1].size)
            return error;
        uint64_t reached = ms_group_origin(&rest) + b->rows.items[b->rows.count - 1].offset;
        uint64_t end = end_of_array(&rest.place.object, reached);
        if (end <= rest.range.start || end >= rest.range.end)
            break;
        rest.range.start = ms_delta_next(&rest.space->delta, (ms_range){end, rest.range.end});
    }
    return NULL;
}

static ms_error *add_rows(page *p, const ms_group *group, ms_tier tier)
{
    MS_AUTO(ms_text_free) ms_text heading = {0}, escaped = {0}, line = {0};
    format_heading(&heading, p->report->diff, group);
    ms_text_add_name(&escaped, ms_text_string(&heading));
    escaped.failed |= heading.failed;
    MS_TRY(add_item(p, &escaped, tier, group->class, bytes_to_list(p, group)));
    ms_text_block *b = last_block(p);
    if (group->kind == MS_MODIFIED)
        return add_changes(p, b, *group);
    b->counts_items = true;
    MS_TRY(open_passage(p, b, NULL));
    if (b->is_cut)
        return NULL;
    if (group->heap.kind == MS_HEAP_BLOCK)
        ms_format_block(&line, group);
    else
        ms_format_one_sided(&line, group);
    ms_row row = {.name = "", .note = line.data, .marks = ms_group_marks(group)};
    return line.failed ? &ms_no_memory : take_row(p, &row);
}

/* The first block of each tier and class is always collected, since it may get lines that others do
 * not. */
static bool is_full(const page *p, const ms_group *group, ms_tier tier)
{
    unsigned budget = p->report->line_budget;
    if (!budget)
        return !p->rows_left;
    return p->blocks.count > budget / 2 && group->kind == MS_MODIFIED &&
           last_block(p)->tier == tier && last_block(p)->class == group->class;
}

static ms_error *collect_group(page *p, const ms_group *group)
{
    if (folds_noise(p, group)) {
        p->shortfall.listed_bytes += group->folded;
        ms_fold_noise(&p->shortfall.noise, group);
        if (ms_group_is_folded(group))
            return NULL;
    }
    /* Under a budget, skips what the row of a new block or a container already shows. */
    bool is_in_container_row = group->hints.is_in_container_row ||
                               (group->heap.is_fresh && !p->report->diff->options.only);
    if (p->report->line_budget && is_in_container_row && group->class < MS_FIRST_HIDDEN_CLASS) {
        p->shortfall.has_fresh |= group->heap.is_fresh;
        p->shortfall.listed_bytes += bytes_to_list(p, group);
        return NULL;
    }
    /* Only a budget is shared out by tier. */
    ms_tier tier = p->report->line_budget ? ms_group_tier(group) : MS_TIER_FACT;
    if (is_full(p, group, tier)) {
        p->shortfall.groups++;
        return NULL;
    }
    ms_group labelled = *group;
    if (group->heap.label.name)
        labelled.place.object = group->heap.label;
    labelled.hints.is_brief |= is_only_previewed(p, group);
    return ms_error_except(add_rows(p, &labelled, tier), MS_ERROR_STOP);
}

static ms_error *collect_slots(page *p, ms_fold fold)
{
    MS_AUTO(ms_text_free) ms_text heading = {0};
    ms_format_slots_heading(&heading, p->report, fold);
    MS_TRY(add_item(p, &heading, MS_TIER_SLOTS, MS_CLASS_LOCAL, fold.bytes));
    last_block(p)->is_fold = true;
    return NULL;
}

static ms_error *collect_entered_frame(page *p, ms_fold fold)
{
    MS_AUTO(ms_text_free) ms_text heading = {0}, name = {0}, values = {0};
    ms_format_entered_heading(&heading, p->report);
    MS_TRY(add_item(p, &heading, MS_TIER_ENTERED, MS_CLASS_LOCAL, fold.bytes));
    ms_text_block *b = last_block(p);
    b->counts_items = true;
    MS_TRY(open_passage(p, b, NULL));
    if (b->is_cut)
        return NULL;
    MS_TRY(ms_format_entered_frame(p->report, fold, &name, &values));
    ms_row row = {.name = name.data, .note = values.data, .changed = fold.bytes};
    return ms_error_except(take_row(p, &row), MS_ERROR_STOP);
}

typedef struct {
    page *page;
    uint64_t left;
} bulk;

static ms_error *collect_part(void *context, const ms_group *group)
{
    bulk *rest = context;
    if (!rest->page->rows_left || rest->page->report->out->error)
        return &ms_stop;
    rest->left--;
    return collect_group(rest->page, group);
}

/* Under a budget a bulk group is only counted: more than a screen of groups come before it. */
static ms_error *collect_bulk(page *p, const ms_group *group)
{
    bulk rest = {p, group->parts};
    if (!p->report->line_budget)
        MS_TRY(ms_error_except(ms_group_each(p->report->diff, group, collect_part, &rest),
                               MS_ERROR_STOP));
    ms_text_block *last = last_block(p);
    if (group->heap.kind == MS_HEAP_BULK_BLOCKS && last && last->tier == MS_TIER_BLOCKS)
        last->item_count += rest.left;
    else
        p->shortfall.groups += rest.left;
    return NULL;
}

static ms_error *collect_example(void *context, const ms_group *group)
{
    return collect_group(context, group);
}

static ms_error *collect_block_group(page *p, const ms_growth_row *alike)
{
    if (alike->net.blocks == 1 || alike->net.blocks == -1) {
        ms_group example = ms_block_group_example(p->report->diff, alike);
        return ms_group_each(p->report->diff, &example, collect_example, p);
    }
    MS_AUTO(ms_text_free) ms_text heading = {0}, line = {0};
    ms_text_add(&heading, BLOCKS_HEADING);
    MS_TRY(add_item(p, &heading, MS_TIER_BLOCKS, MS_CLASS_HEAP, 0));
    ms_text_block *b = last_block(p);
    b->counts_items = true;
    MS_TRY(open_passage(p, b, NULL));
    if (b->is_cut)
        return NULL;
    ms_format_block_group(&line, alike);
    ms_row row = {.name = "", .note = line.data, .marks.is_guess = alike->is_guess};
    return line.failed ? &ms_no_memory : ms_error_except(take_row(p, &row), MS_ERROR_STOP);
}

static ms_error *collect_block_groups(page *p, const ms_block_groups *groups)
{
    size_t count = ms_min(groups->rows.count, p->report->line_budget + 1);
    for (size_t i = 0; i < count; i++)
        MS_TRY(collect_block_group(p, groups->rows.items[i]));
    if (last_block(p)) {
        last_block(p)->item_count += groups->rows.count - count;
        last_block(p)->has_groups = true;
    }
    return NULL;
}

static ms_error *collect(page *p)
{
    const ms_diff *diff = p->report->diff;
    MS_AUTO(ms_block_groups_free) ms_block_groups alike = {0};
    if (p->report->line_budget)
        MS_TRY(ms_block_groups_find(&alike, p->report->diff));
    bool has_grouped = false;
    for (size_t i = 0; i < diff->groups.count;) {
        const ms_group *group = &diff->groups.items[i];
        if (alike.rows.count && ms_group_is_whole_blocks(group)) {
            if (!has_grouped)
                MS_TRY(collect_block_groups(p, &alike));
            has_grouped = true;
            i++;
            continue;
        }
        ms_fold fold = ms_fold_from(p->report, group);
        if (fold.end == group)
            MS_TRY(group->parts ? collect_bulk(p, group) : collect_group(p, group));
        else
            MS_TRY(group->is_new_frame ? collect_entered_frame(p, fold) : collect_slots(p, fold));
        i += ms_max((size_t)(fold.end - group), 1);
    }
    return NULL;
}

ms_error *ms_write_blocks(const ms_report *report, ms_shortfall *out)
{
    MS_AUTO(free_page) page p = {report, .rows_left = report->limit};
    MS_TRY(collect(&p));
    if (report->line_budget)
        ms_share_lines(&p.blocks, report->line_budget);
    MS_EACH (b, &p.blocks)
        write_block(&p, b);
    *out = p.shortfall;
    ms_format_unshown(&out->unshown, &p.blocks);
    return ms_text_check(&out->unshown);
}

void ms_shortfall_free(ms_shortfall *shortfall)
{
    ms_text_free(&shortfall->unshown);
}
