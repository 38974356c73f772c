#include "core/report/text/blocks.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/report/text/heap.h"
#include "core/report/text/rows.h"

enum {
    NAME_COLUMN_LIMIT = 36,
    ROWS_A_BATCH = 512, /* without a budget, so many are aligned together and then written */
    ROWS_ASSURED = 3,   /* a block is given so many lines, if it can use them, or none */
};

/* A heading and its rows. It has nothing to do with a block of the heap. */
typedef struct {
    ms_change_kind kind; /* of the first group under the heading */
    const char *heading;
    MS_ARRAY(ms_row) rows;
    size_t shown, group_count;
    uint64_t bytes; /* changed in all of its groups, and not yet accounted for */
    bool is_cut;    /* it has more rows than were collected */
    bool is_started;
} block;

typedef struct {
    const ms_report *report;
    ms_arena strings;
    MS_ARRAY(block) blocks;
    uint64_t rows_left; /* under -c */
    ms_shortfall shortfall;
} page;

static void free_page(page *p)
{
    MS_EACH (b, &p->blocks)
        ms_array_free(&b->rows);
    ms_array_free(&p->blocks);
    ms_arena_free(&p->strings);
}

void ms_report_color(ms_sink *out, const char *style, const char *text)
{
    if (out->color && *text)
        ms_sink_format(out, "\033[%sm%s\033[0m", style, text);
    else
        ms_sink_add(out, text);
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
        ms_text_add(out, "blocks allocated and freed");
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

static void write_heading(ms_sink *out, const char *heading)
{
    const char *details = strstr(heading, "  ");
    int length = (int)(details ? (size_t)(details - heading) : strlen(heading));
    ms_sink_format(out, out->color ? "\033[" MS_BOLD "m%.*s\033[0m" : "%.*s", length, heading);
    ms_report_color(out, MS_DIM, heading + length);
    ms_sink_add(out, "\n");
}

/* The two columns before a row. */
static void write_margin(ms_sink *out, const ms_row *row)
{
    ms_report_color(out, MS_YELLOW, row->marks.is_guess ? "?" : "");
    ms_sink_add(out, row->marks.is_guess ? " " : "  ");
}

/* Ends the line, after the row's note if it is given. */
static void end_row(ms_sink *out, const ms_row *row, const char *note)
{
    bool is_fresh = row->marks.is_fresh;
    if (is_fresh || *note)
        ms_sink_format(out, "  (%s%s%s)", is_fresh ? "new" : "", is_fresh && *note ? "; " : "",
                       note);
    ms_sink_add(out, "\n");
}

/* Writes a row that has only a name and a note. A long note breaks between its clauses. */
static void write_remark(ms_sink *out, const ms_row *row)
{
    ms_sink_format(out, "%s%s", row->name, *row->name ? "  " : "");
    size_t column = 2 + strlen(row->name) + (*row->name ? 2 : 0);
    for (const char *clause = row->note; *clause;) {
        const char *next = strstr(clause, "; ");
        size_t length = next ? (size_t)(next - clause) + 1 : strlen(clause);
        bool breaks = out->width && column + 1 + length > out->width;
        if (clause != row->note) {
            ms_sink_add(out, breaks ? "\n    " : " ");
            column = breaks ? 4 : column + 1;
        }
        ms_sink_add_bytes(out, clause, length);
        column += length;
        clause += length + (next != NULL);
    }
    end_row(out, row, "");
}

static void write_row(ms_sink *out, const ms_row *row, int offset_width, int name_width)
{
    write_margin(out, row);
    if (!row->old && !row->size) {
        write_remark(out, row);
        return;
    }
    char position[64];
    snprintf(position, sizeof position, "%c0x%0*" PRIx64 " %5" PRIu64 "  ",
             (int64_t)row->offset < 0 ? '-' : '+', offset_width,
             (int64_t)row->offset < 0 ? -row->offset : row->offset, row->size);
    ms_report_color(out, MS_DIM, position);
    ms_sink_format(out, "%-*s%s", name_width, row->name, name_width || *row->name ? "  " : "");
    if (!row->old) {
        ms_sink_add(out, row->note);
        end_row(out, row, "");
        return;
    }
    ms_report_color(out, MS_RED, row->old);
    ms_sink_add(out, row->marks.is_fresh ? "= " : " -> ");
    ms_report_color(out, MS_GREEN, row->new);
    end_row(out, row, row->note);
}

static void write_rows(page *p, block *b)
{
    ms_sink *out = p->report->out;
    if (!b->is_started)
        write_heading(out, b->heading);
    b->is_started = true;
    uint64_t offset_width = 2, name_width = 0;
    for (const ms_row *row = b->rows.items; row < b->rows.items + b->shown; row++) {
        while ((int64_t)row->offset > 0 && offset_width < 16 && row->offset >> (4 * offset_width))
            offset_width++;
        if (row->size && strlen(row->name) <= NAME_COLUMN_LIMIT)
            name_width = ms_max(name_width, strlen(row->name));
    }
    for (const ms_row *row = b->rows.items; row < b->rows.items + b->shown; row++) {
        write_row(out, row, (int)offset_width, (int)name_width);
        p->shortfall.listed_bytes += row->changed;
        ms_marks_add(&p->shortfall.marks, row->marks);
        b->bytes -= ms_min(b->bytes, row->changed);
    }
}

static void write_block(page *p, block *b)
{
    if (!b->shown && !b->is_started) {
        p->shortfall.groups += b->group_count;
        return;
    }
    write_rows(p, b);
    MS_AUTO(ms_text_free) ms_text rest = {0};
    if (b->kind != MS_MODIFIED && b->group_count > b->shown && p->report->line_budget)
        ms_text_format(&rest, "  ... and %s more\n", ms_count(b->group_count - b->shown).text);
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

static ms_error *take_row(void *context, const ms_row *row)
{
    page *p = context;
    block *b = &p->blocks.items[p->blocks.count - 1];
    unsigned budget = p->report->line_budget;
    if ((budget && b->rows.count >= budget) || !p->rows_left || p->report->out->error) {
        b->is_cut = true;
        return &ms_stop;
    }
    /* An array's samples, and a union's other members, are not changes of their own. */
    p->rows_left -= p->rows_left != MS_NO_LIMIT && (row->changed || b->kind != MS_MODIFIED);
    if (!budget && b->rows.count == ROWS_A_BATCH) {
        write_rows(p, b);
        b->rows.count = 0;
        MS_AUTO(ms_arena_free) ms_arena written = p->strings;
        p->strings = (ms_arena){0};
        if (!(b->heading = ms_arena_string(&p->strings, b->heading)))
            return &ms_no_memory;
    }
    bool failed = false;
    ms_row copy = {row->offset,
                   row->size,
                   keep(p, row->name, &failed),
                   keep(p, row->old, &failed),
                   keep(p, row->new, &failed),
                   keep(p, row->note, &failed),
                   row->changed,
                   row->marks};
    MS_TRY(failed ? &ms_no_memory : MS_APPEND(&b->rows, copy));
    b->shown = b->rows.count;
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

static ms_error *open_block(page *p, const ms_group *group, block **out)
{
    MS_AUTO(ms_text_free) ms_text heading = {0}, escaped = {0};
    format_heading(&heading, p->report->diff, group);
    ms_text_add_name(&escaped, ms_text_string(&heading));
    if (heading.failed || escaped.failed)
        return &ms_no_memory;
    if (!p->blocks.count ||
        strcmp(p->blocks.items[p->blocks.count - 1].heading, escaped.data) != 0) {
        flush_finished(p);
        const char *kept = ms_arena_string(&p->strings, escaped.data);
        MS_TRY(kept ? MS_APPEND(&p->blocks, (block){group->kind, kept}) : &ms_no_memory);
    }
    *out = &p->blocks.items[p->blocks.count - 1];
    return NULL;
}

/* Whether one row with its new value is all that the group gets. */
static bool is_only_previewed(const page *p, const ms_group *group)
{
    return p->report->line_budget && !group->is_selected && ms_group_is_new_object(group);
}

static ms_error *add_changes(page *p, const ms_group *group)
{
    ms_diff *diff = p->report->diff;
    ms_row_taker taker = {take_row, p, p->rows_left == MS_NO_LIMIT && !p->report->line_budget};
    if (is_only_previewed(p, group))
        return ms_new_object_row(diff, group, group->changed - group->filtered, &taker);
    /* A field that equals the leftovers is new too. A new block's own row has its value. */
    if (ms_group_is_new_object(group) && ms_group_is_aggregate(group) && !group->heap.is_fresh)
        MS_TRY(ms_new_object_row(diff, group, 0, &taker));
    return ms_group_rows(diff, group, &taker);
}

static ms_error *add_rows(page *p, const ms_group *group)
{
    block *b;
    MS_TRY(open_block(p, group, &b));
    b->group_count++;
    b->bytes += group->changed - group->filtered;
    if (b->is_cut)
        return NULL;
    if (group->kind == MS_MODIFIED)
        return add_changes(p, group);
    MS_AUTO(ms_text_free) ms_text line = {0};
    if (group->heap.kind == MS_HEAP_BLOCK)
        ms_format_block(&line, group);
    else
        ms_format_one_sided(&line, group);
    ms_row row = {.name = "", .note = line.data, .marks = ms_group_marks(group)};
    return line.failed ? &ms_no_memory : take_row(p, &row);
}

static bool is_full(const page *p, const ms_group *group)
{
    unsigned budget = p->report->line_budget;
    return budget ? p->blocks.count > budget / 2 && group->kind == MS_MODIFIED : !p->rows_left;
}

static ms_error *collect_group(void *context, const ms_group *group)
{
    page *p = context;
    /* Under a budget, skips what the row of a new block or a container already shows. */
    bool is_in_container_row = group->hints.is_in_container_row ||
                               (group->heap.is_fresh && !p->report->diff->options.only);
    if (p->report->line_budget && is_in_container_row && group->class < MS_FIRST_HIDDEN_CLASS) {
        p->shortfall.has_fresh |= group->heap.is_fresh;
        p->shortfall.listed_bytes += group->changed - group->filtered;
        return NULL;
    }
    if (is_full(p, group)) {
        p->shortfall.groups++;
        return NULL;
    }
    ms_group labelled = *group;
    if (group->heap.label.name)
        labelled.place.object = group->heap.label;
    labelled.hints.is_brief |= is_only_previewed(p, group);
    return ms_error_except(add_rows(p, &labelled), MS_ERROR_STOP);
}

typedef struct {
    page *page;
    uint64_t left;
} bulk;

static ms_error *collect_part(void *context, const ms_group *group)
{
    bulk *rest = context;
    if (is_full(rest->page, group) || rest->page->report->out->error)
        return &ms_stop;
    rest->left--;
    return collect_group(rest->page, group);
}

/* Under a budget a bulk group is only counted, since more than a screen of groups come before it.
 */
static ms_error *collect_bulk(page *p, const ms_group *group)
{
    bulk rest = {p, group->parts};
    if (!p->report->line_budget)
        MS_TRY(ms_error_except(ms_group_each(p->report->diff, group, collect_part, &rest),
                               MS_ERROR_STOP));
    block *last = p->blocks.count ? &p->blocks.items[p->blocks.count - 1] : NULL;
    if (group->heap.kind == MS_HEAP_BULK_BLOCKS && last && last->kind != MS_MODIFIED &&
        p->report->line_budget)
        last->group_count += rest.left;
    else
        p->shortfall.groups += rest.left;
    return NULL;
}

static size_t lines_of(const block *b, size_t shown)
{
    return shown ? 1 + shown + (shown < b->rows.count || b->is_cut) : 0;
}

/* Shares out the line budget. As many blocks as fit get a few rows, starting with those for what
 * came or went, which are printed last. Then each gets one more row in turn. */
static void share_lines(page *p)
{
    size_t left = p->report->line_budget;
    MS_EACH (b, &p->blocks)
        b->shown = 0;
    for (int modified = 0; modified < 2; modified++) {
        MS_EACH (b, &p->blocks) {
            size_t shown = b->rows.count <= ROWS_ASSURED ? b->rows.count : ROWS_ASSURED - 1;
            if ((b->kind == MS_MODIFIED) != modified)
                continue;
            if (lines_of(b, shown) > left)
                break;
            b->shown = shown;
            left -= lines_of(b, shown);
        }
    }
    for (bool grew = true; grew;) {
        grew = false;
        MS_EACH (b, &p->blocks) {
            size_t cost = lines_of(b, b->shown + 1) - lines_of(b, b->shown);
            if (b->shown && b->shown < b->rows.count && cost <= left) {
                b->shown++;
                left -= cost;
                grew = true;
            }
        }
    }
}

ms_error *ms_write_blocks(const ms_report *report, ms_shortfall *out)
{
    MS_AUTO(free_page) page p = {report, .rows_left = report->limit};
    MS_EACH (group, &report->diff->groups)
        MS_TRY(group->parts ? collect_bulk(&p, group) : collect_group(&p, group));
    if (report->line_budget)
        share_lines(&p);
    MS_EACH (b, &p.blocks)
        write_block(&p, b);
    *out = p.shortfall;
    return NULL;
}
