#include "core/report/growth.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/csv.h"
#include "core/diff/growth/growth.h"
#include "core/diff/verdict.h"
#include "core/report/text/lines.h"

enum {
    SCREEN_ROWS = 15,
    SIZES_SHOWN = 2,       /* of one owner's untyped blocks, before the rest share a line */
    ROWS_ASSURED = 3,      /* in each section */
    TYPE_WIDTH_LIMIT = 28, /* of the column; a longer name pushes the rest along */
    SAMPLE_REACH = 96,     /* bytes of a block in which text is looked for */
    SAMPLE_LEAST = 7,      /* characters: the 6 bytes of an address may all be letters */
    SAMPLE_MOST = 20,
};

typedef enum {
    UNREACHABLE,
    DOUBTED,
    GREW,
    SHRANK,
    SECTIONS,
} section;

/* The part of a row that belongs in one section. */
typedef struct {
    const ms_growth_row *row;
    section section;
    ms_block_count count;
    size_t sizes; /* if not 0, it stands for so many rows of untyped blocks with one owner */
} line;
typedef MS_ARRAY(line) lines;

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static ms_figure with_sign(int64_t value, ms_figure (*format)(uint64_t))
{
    ms_figure figure = format(magnitude(value));
    if (value) {
        memmove(figure.text + 1, figure.text, sizeof figure.text - 1);
        figure.text[0] = value < 0 ? '-' : '+';
    }
    return figure;
}

static int compare_lines(const void *left, const void *right)
{
    const line *a = left, *b = right;
    if (a->section != b->section)
        return MS_ORDER(a->section, b->section);
    return a->count.bytes != b->count.bytes
               ? MS_ORDER(magnitude(b->count.bytes), magnitude(a->count.bytes))
               : MS_ORDER(a->row, b->row);
}

static void subtract(ms_block_count *count, ms_block_count part)
{
    ms_block_count_add(count, (ms_block_count){-part.blocks, (int64_t)(0 - (uint64_t)part.bytes)});
}

/* An owner has not shrunk by the blocks that it dropped, nor grown by those in their place. */
static ms_block_count reachable_part(const ms_growth_row *row)
{
    ms_block_count held = row->net;
    subtract(&held, row->unreachable.all);
    subtract(&held, row->doubted.all);
    if (held.blocks >= 0)
        return held;
    ms_block_count_add(&held, row->unreachable.dropped);
    ms_block_count_add(&held, row->doubted.dropped);
    return held.blocks > 0 ? (ms_block_count){0} : held;
}

static int compare_families(const line *a, const line *b)
{
    if (a->section != b->section || a->row->has_type != b->row->has_type)
        return a->section != b->section ? MS_ORDER(a->section, b->section)
                                        : MS_ORDER(a->row->has_type, b->row->has_type);
    return strcmp(a->row->owner ? a->row->owner : "", b->row->owner ? b->row->owner : "");
}

static int compare_within_families(const void *left, const void *right)
{
    int order = compare_families(left, right);
    return order ? order : compare_lines(left, right);
}

/* One owner's strings and buffers come in many sizes, which must not fill the screen. */
static void join_sizes(lines *all)
{
    MS_SORT(all, compare_within_families);
    size_t kept = 0;
    for (size_t first = 0, end; first < all->count; first = end) {
        for (end = first + 1;
             end < all->count && !compare_families(&all->items[first], &all->items[end]);)
            end++;
        bool joins = !all->items[first].row->has_type && end - first > SIZES_SHOWN + 1;
        for (size_t i = first; i < end; i++) {
            if (!joins || i <= first + SIZES_SHOWN) {
                all->items[kept++] = all->items[i];
                continue;
            }
            ms_block_count_add(&all->items[kept - 1].count, all->items[i].count);
            all->items[kept - 1].sizes = end - first - SIZES_SHOWN;
        }
    }
    all->count = kept;
}

static ms_error *make_lines(const ms_growth *growth, bool is_screenful, lines *out)
{
    MS_EACH (row, &growth->rows) {
        ms_block_count rest = reachable_part(row);
        if (row->unreachable.all.blocks)
            MS_TRY(MS_APPEND(out, (line){row, UNREACHABLE, row->unreachable.all}));
        if (row->doubted.all.blocks)
            MS_TRY(MS_APPEND(out, (line){row, DOUBTED, row->doubted.all}));
        if (rest.blocks || rest.bytes)
            MS_TRY(MS_APPEND(out, (line){row, rest.bytes < 0 ? SHRANK : GREW, rest}));
    }
    if (is_screenful && out->count > SCREEN_ROWS)
        join_sizes(out);
    MS_SORT(out, compare_lines);
    return NULL;
}

/* The first text in a block often tells whose it is. */
static void format_sample(ms_text *out, const ms_memory *memory, ms_range block)
{
    uint8_t bytes[SAMPLE_REACH];
    size_t size = ms_min(ms_range_size(block), sizeof bytes);
    if (!ms_memory_read(memory, block.start, bytes, size))
        return;
    for (size_t start = 0, end; start < size; start = end + 1) {
        for (end = start; end < size && bytes[end] >= ' ' && bytes[end] <= '~';)
            end++;
        size_t length = end - start;
        if (length < SAMPLE_LEAST || (end < size && bytes[end] && bytes[end] != '\n'))
            continue;
        ms_text_add(out, " \"");
        ms_text_add_escaped(out, bytes + start, ms_min(length, SAMPLE_MOST), true);
        ms_text_add(out, length > SAMPLE_MOST ? "\"..." : "\"");
        return;
    }
}

static void write_line(const ms_report *report, const ms_growth *growth, const line *shown,
                       size_t type_width)
{
    const ms_growth_row *row = shown->row;
    ms_sink *out = report->out;
    const ms_loss *loss = shown->section == UNREACHABLE ? &row->unreachable
                          : shown->section == DOUBTED   ? &row->doubted
                                                        : NULL;
    ms_sink_format(out, "%c %10s %11s  ", row->is_guess || row->is_owner_guess ? '?' : ' ',
                   with_sign(shown->count.blocks, ms_count).text,
                   with_sign(shown->count.bytes, ms_size).text);
    char sizes[sizeof(ms_figure) + sizeof " other sizes"];
    (void)snprintf(sizes, sizeof sizes, "%s other sizes", ms_count(shown->sizes).text);
    const char *type = shown->sizes ? sizes : row->type;
    ms_sink_add_name(out, type);
    ms_sink_format(out, "%*s", (int)(ms_max(type_width, strlen(type)) - strlen(type)), "");
    if (row->owner) {
        ms_sink_add(out, shown->section == DOUBTED && loss->dropped.blocks < loss->all.blocks
                             ? "  leftover in "
                         : loss && loss->dropped.blocks ? "  was "
                                                        : "  ");
        ms_sink_add_name(out, row->owner);
    } else if (shown->section == GREW && !growth->lack) {
        ms_sink_add(out, "  (a register or a stack slot)");
    }
    ms_range example = loss ? loss->example : shown->section == GREW ? row->added : (ms_range){0};
    if (example.end && !shown->sizes && (loss || !row->owner || !row->has_type)) {
        ms_sink_format(out, "  %s0x%" PRIx64, shown->count.blocks > 1 ? "e.g. " : "",
                       example.start);
        format_sample(&out->pending, &report->diff->new->host, example);
    }
    ms_sink_add(out, "\n");
}

static void share_rows(const ms_report *report, const size_t *counts, size_t *shown)
{
    uint64_t left = report->line_budget ? ms_min(report->line_budget, SCREEN_ROWS) : report->limit;
    for (int pass = !report->line_budget; pass < 2; pass++) {
        for (section s = 0; s < SECTIONS; s++) {
            size_t more = ms_min(ms_min(counts[s] - shown[s], left), pass ? left : ROWS_ASSURED);
            shown[s] += more;
            left -= more;
        }
    }
}

static void write_rest(ms_sink *out, const line *first, size_t count)
{
    ms_block_count sum = {0};
    for (size_t i = 0; i < count; i++)
        ms_block_count_add(&sum, first[i].count);
    if (count)
        ms_sink_format(out, "  %10s %11s  in %s more row%s (-A lists all)\n",
                       with_sign(sum.blocks, ms_count).text, with_sign(sum.bytes, ms_size).text,
                       ms_count(count).text, ms_plural(count));
}

static void write_sections(const ms_report *report, const ms_growth *growth, const lines *all)
{
    const char *headings[SECTIONS] = {
        "unreachable  nothing in use points to these",
        "possibly unreachable  held only through words that look like leftovers",
        growth->lack ? "grew" : "grew  and still reachable", "shrank"};
    size_t counts[SECTIONS] = {0}, shown[SECTIONS] = {0}, starts[SECTIONS] = {0}, width = 0;
    MS_EACH (each, all)
        if (!counts[each->section]++)
            starts[each->section] = (size_t)(each - all->items);
    share_rows(report, counts, shown);
    bool guesses_type = false, guesses_owner = false;
    for (section s = 0; s < SECTIONS; s++) {
        for (size_t i = 0; i < shown[s]; i++) {
            const ms_growth_row *row = all->items[starts[s] + i].row;
            width =
                strlen(row->type) <= TYPE_WIDTH_LIMIT ? ms_max(width, strlen(row->type)) : width;
            guesses_type |= row->is_guess;
            guesses_owner |= row->is_owner_guess;
        }
    }
    for (section s = 0; s < SECTIONS; s++) {
        if (!counts[s])
            continue;
        ms_write_block_heading(report->out, headings[s]);
        for (size_t i = 0; i < shown[s]; i++)
            write_line(report, growth, &all->items[starts[s] + i], width);
        write_rest(report->out, &all->items[starts[s] + shown[s]], counts[s] - shown[s]);
    }
    if (guesses_type)
        ms_sink_format(report->out, "? marks a type that is a guess%s\n",
                       guesses_owner ? ", or an owner that rests on untyped words" : "");
    else if (guesses_owner)
        ms_sink_add(report->out, "? marks an owner that is a guess: it rests on untyped words, "
                                 "which may be leftovers\n");
}

static bool has_unknown_blocks(const ms_diff *diff)
{
    MS_EACH (warning, &diff->warnings)
        if (warning->code == MS_WARNING_NO_BLOCK_BOUNDS)
            return true;
    return false;
}

/* Whether a leak may be hiding behind a leftover that does not look like one. */
static bool has_guessed_growth(const ms_growth *growth)
{
    MS_EACH (row, &growth->rows)
        if (row->is_owner_guess && row->net.blocks > 0)
            return true;
    return false;
}

static void format_verdict(ms_text *out, const ms_diff *diff, const ms_growth *growth)
{
    ms_block_count net = growth->net, lost = growth->unreachable;
    if (net.blocks || net.bytes)
        ms_text_format(out, "%s block%s, %s", with_sign(net.blocks, ms_count).text,
                       ms_plural(magnitude(net.blocks)), with_sign(net.bytes, ms_size).text);
    else
        ms_text_add(out, "no net growth");
    ms_text_add(out, diff->options.only ? " in what was selected" : "");
    if (lost.blocks)
        ms_text_format(out, "; %s newly unreachable (%s)", ms_count((uint64_t)lost.blocks).text,
                       ms_size(magnitude(lost.bytes)).text);
    if (growth->doubted.blocks)
        ms_text_format(out, "; %s possibly unreachable (%s)",
                       ms_count((uint64_t)growth->doubted.blocks).text,
                       ms_size(magnitude(growth->doubted.bytes)).text);
    else if (!lost.blocks && !growth->lack)
        ms_text_add(out, has_guessed_growth(growth) ? "; none provably unreachable"
                                                    : "; none newly unreachable");
    ms_text_add(out, has_unknown_blocks(diff) ? "; not counted: memory of unknown blocks" : "");
    ms_diff_format_reservations(out, diff);
}

ms_error *ms_report_growth_text(const ms_report *report)
{
    MS_AUTO(ms_growth_free) ms_growth growth = {0};
    MS_AUTO(ms_array_free) lines all = {0};
    MS_AUTO(ms_text_free) ms_text verdict = {0};
    ms_sink *out = report->out;
    MS_TRY(ms_growth_find(&growth, report->diff));
    MS_TRY(make_lines(&growth, report->line_budget, &all));
    format_verdict(&verdict, report->diff, &growth);
    MS_TRY(ms_text_check(&verdict));
    ms_report headed = *report;
    headed.verdict = verdict.data;
    ms_write_heading(&headed);
    if (growth.lack) {
        ms_sink_add(out, "note: which blocks are unreachable is not known, since '");
        ms_sink_add_name(out, report->diff->new_name);
        ms_sink_format(out, "' lacks %s\n", growth.lack);
    } else if (growth.is_in_allocator && growth.unreachable.blocks) {
        ms_sink_add(out, "note: a thread may be inside the allocator, where the block that it is "
                         "working on looks unreachable\n");
    }
    ms_sink_add(out, all.count && !report->call ? "\n" : "");
    write_sections(report, &growth, &all);
    ms_format_gaps(&out->pending, report->diff);
    return NULL;
}

static void write_json_counts(ms_json *json, const ms_growth *growth, ms_block_count net,
                              ms_block_count unreachable, ms_block_count doubted)
{
    ms_json_signed(json, "blocks", net.blocks);
    ms_json_signed(json, "bytes", net.bytes);
    if (growth->lack) {
        ms_json_literal(json, "unreachable", "null");
        return;
    }
    ms_json_signed(json, "unreachable", unreachable.blocks);
    ms_json_signed(json, "unreachable_bytes", unreachable.bytes);
    ms_json_signed(json, "possibly_unreachable", doubted.blocks);
    ms_json_signed(json, "possibly_unreachable_bytes", doubted.bytes);
}

static ms_error *write_json_rows(const ms_report *report, ms_json *json)
{
    MS_AUTO(ms_growth_free) ms_growth growth = {0};
    MS_TRY(ms_growth_find(&growth, report->diff));
    ms_json_break(json);
    ms_json_begin_array(json, "growth");
    for (size_t i = 0; i < ms_min(growth.rows.count, report->limit); i++) {
        const ms_growth_row *row = &growth.rows.items[i];
        ms_json_break(json);
        ms_json_begin_object(json, NULL);
        ms_json_string(json, "type", row->type);
        ms_json_string(json, "owner", row->owner);
        write_json_counts(json, &growth, row->net, row->unreachable.all, row->doubted.all);
        ms_range example = row->unreachable.example.end ? row->unreachable.example
                           : row->doubted.example.end   ? row->doubted.example
                                                        : row->added;
        if (example.end)
            ms_json_address(json, "example", example.start);
        if (row->is_guess)
            ms_json_bool(json, "guess", true);
        if (row->is_owner_guess)
            ms_json_bool(json, "owner_guess", true);
        ms_json_end(json);
    }
    ms_json_end(json);
    ms_json_break(json);
    ms_json_begin_object(json, "growth_totals");
    write_json_counts(json, &growth, growth.net, growth.unreachable, growth.doubted);
    if (growth.lack)
        ms_json_string(json, "lacks", growth.lack);
    ms_json_end(json);
    return NULL;
}

ms_error *ms_report_growth_json(const ms_report *report)
{
    return ms_write_json(report, write_json_rows);
}

ms_error *ms_report_growth_csv(const ms_report *report)
{
    ms_sink *out = report->out;
    MS_AUTO(ms_growth_free) ms_growth growth = {0};
    MS_TRY(ms_growth_find(&growth, report->diff));
    if (!report->continues)
        ms_sink_format(out, "type,owner,blocks,bytes,unreachable%s\n",
                       report->call ? ",call,call_name" : "");
    for (size_t i = 0; i < ms_min(growth.rows.count, report->limit); i++) {
        const ms_growth_row *row = &growth.rows.items[i];
        ms_csv_text(&out->pending, row->type);
        ms_sink_add(out, ",");
        ms_csv_text(&out->pending, row->owner ? row->owner : "");
        ms_sink_format(out, ",%" PRId64 ",%" PRId64 ",", row->net.blocks, row->net.bytes);
        if (!growth.lack)
            ms_sink_format(out, "%" PRId64, row->unreachable.all.blocks);
        if (report->call) {
            ms_sink_format(out, ",%" PRIu64 ",", report->call->index);
            ms_csv_text(&out->pending, report->call->name);
        }
        ms_sink_add(out, "\n");
    }
    return NULL;
}
