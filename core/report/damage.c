#include "core/report/damage.h"

void ms_write_clauses(ms_sink *out, const char *sentence)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_text_add_name(&text, sentence);
    const char *clause = ms_text_string(&text);
    bool is_quoted = false;
    for (const char *c = clause; *c; c++) {
        if (is_quoted && c[0] == '\\' && c[1]) {
            c++;
        } else if (c[0] == '"') {
            is_quoted = !is_quoted;
        } else if (!is_quoted && c[0] == ';' && c[1] == ' ') {
            ms_sink_format(out, "%.*s\n  ", (int)(c - clause), clause);
            clause = c + 2;
        }
    }
    ms_sink_format(out, "%s\n", clause);
}

void ms_write_advice(ms_sink *out, const ms_advice *advice)
{
    bool has_random_address = false;
    const char *fixed_by = NULL;
    for (const ms_next_command *next = advice->items; next < advice->items + advice->count;
         next++) {
        ms_sink_format(out, "  %s%s", next->purpose, next->rerun_to ? ", rerun to " : "");
        ms_sink_add_name(out, next->rerun_to ? next->rerun_to : "");
        ms_sink_format(out, ": %s\n", next->command);
        has_random_address |= next->has_random_address;
        fixed_by = next->fixed_by ? next->fixed_by : fixed_by;
    }
    if (fixed_by)
        ms_sink_format(
            out,
            "  the allocator's addresses are random, so this one will not hold in a new run\n"
            "  take it from one that a debugger starts with %s\n",
            fixed_by);
    else if (has_random_address)
        ms_sink_add(
            out, "  this run's addresses are random: take them from one that a debugger starts\n");
}

void ms_write_advice_json(ms_json *json, const ms_advice *advice)
{
    if (!advice->count)
        return;
    ms_json_begin_array(json, "next");
    for (const ms_next_command *next = advice->items; next < advice->items + advice->count;
         next++) {
        ms_json_begin_object(json, NULL);
        ms_json_string(json, "command", next->command);
        ms_json_string(json, "purpose", next->purpose);
        ms_json_string(json, "rerun_to", next->rerun_to);
        if (next->has_random_address)
            ms_json_bool(json, "random_address", true);
        if (next->fixed_by)
            ms_json_string(json, "fixed_by", next->fixed_by);
        ms_json_end(json);
    }
    ms_json_end(json);
}

void ms_write_finding(ms_sink *out, const ms_finding *finding)
{
    ms_sink_add(out, finding->is_certain ? "damage: " : "suspect: ");
    ms_write_clauses(out, finding->text);
    ms_write_advice(out, &finding->advice);
}

static void write_coverage(ms_sink *out, const ms_verification *result)
{
    MS_EACH (checked, &result->allocators) {
        const ms_allocator *allocator = checked->allocator;
        ms_sink_format(out, "Checked: %s, with %s block%s in use and %s free", allocator->name,
                       ms_count(checked->used).text, ms_plural(checked->used),
                       ms_count(checked->free).text);
        ms_sink_format(out, "%s%s\n", allocator->checks ? ": " : "",
                       allocator->checks ? allocator->checks : "");
    }
    ms_sink_format(out, "Checked: whether objects overlap%s\n",
                   result->has_descriptions ? ", and the pointers and lengths that are described"
                                            : "");
    for (int is_doubt = 1; is_doubt >= 0; is_doubt--) {
        MS_EACH (unchecked, &result->unchecked) {
            if (unchecked->is_doubt != is_doubt)
                continue;
            ms_sink_add(out, "Not checked: ");
            ms_sink_add_name(out, unchecked->text);
            ms_sink_add(out, "\n");
        }
    }
}

void ms_write_verification(ms_sink *out, ms_named_snapshot checked, const ms_verification *result)
{
    static const char *const headlines[] = {[MS_HEAP_SOUND] = "no damage found",
                                            [MS_HEAP_DAMAGED] = "the heap is damaged",
                                            [MS_HEAP_UNSURE] =
                                                "the heap could not be checked in full"};
    ms_sink_add_name(out, checked.name);
    if (*checked.snapshot->location) {
        ms_sink_add(out, " (");
        ms_sink_add_name(out, checked.snapshot->location);
        ms_sink_add(out, ")");
    }
    ms_sink_format(out, ": %s\n", headlines[ms_verification_verdict(result)]);
    uint64_t unnamed = 0;
    MS_EACH (finding, &result->findings) {
        if (finding->text)
            ms_write_finding(out, finding);
        unnamed += !finding->text;
    }
    if (unnamed)
        ms_sink_format(out, "... and %s more (-A lists all)\n", ms_count(unnamed).text);
    if (result->crash.text) {
        ms_sink_add(out, "note: ");
        ms_write_clauses(out, result->crash.text);
        ms_write_advice(out, &result->crash.advice);
    }
    ms_sink_add(out, result->findings.count || result->crash.text ? "\n" : "");
    write_coverage(out, result);
}

static void write_block_json(ms_json *json, const char *key, uint64_t start, const char *owner)
{
    if (!start)
        return;
    ms_json_begin_object(json, key);
    ms_json_address(json, "address", start);
    ms_json_string(json, "label", owner);
    ms_json_end(json);
}

static void write_finding_json(ms_json *json, const ms_finding *finding)
{
    ms_json_break(json);
    ms_json_begin_object(json, NULL);
    ms_json_string(json, "code", ms_finding_name(finding->kind));
    ms_json_bool(json, "certain", finding->is_certain);
    ms_json_address(json, "address", finding->range.start);
    ms_json_unsigned(json, "size", ms_range_size(finding->range));
    write_block_json(json, "block", finding->block, finding->owner);
    write_block_json(json, "neighbour", finding->neighbour, finding->neighbour_owner);
    ms_json_string(json, "text", finding->text);
    ms_write_advice_json(json, &finding->advice);
    ms_json_end(json);
}

void ms_write_verification_json(ms_sink *out, ms_named_snapshot checked,
                                const ms_verification *result)
{
    static const char *const verdicts[] = {
        [MS_HEAP_SOUND] = "sound", [MS_HEAP_DAMAGED] = "damaged", [MS_HEAP_UNSURE] = "unsure"};
    ms_json json = {out, MS_JSON_LINES};
    ms_json_begin_object(&json, NULL);
    ms_json_unsigned(&json, "schema", 1);
    ms_json_string(&json, "name", checked.name);
    ms_json_string(&json, "location", checked.snapshot->location);
    ms_json_string(&json, "verdict", verdicts[ms_verification_verdict(result)]);
    ms_json_break(&json);
    ms_json_begin_array(&json, "damage");
    MS_EACH (finding, &result->findings)
        write_finding_json(&json, finding);
    ms_json_end(&json);
    ms_json_break(&json);
    if (result->crash.text) {
        ms_json_begin_object(&json, "crash");
        write_block_json(&json, "block", result->crash.block, result->crash.owner);
        ms_json_string(&json, "text", result->crash.text);
        ms_write_advice_json(&json, &result->crash.advice);
        ms_json_end(&json);
        ms_json_break(&json);
    }
    ms_json_begin_array(&json, "allocators");
    MS_EACH (own, &result->allocators) {
        ms_json_begin_object(&json, NULL);
        ms_json_string(&json, "name", own->allocator->name);
        ms_json_unsigned(&json, "used", own->used);
        ms_json_unsigned(&json, "free", own->free);
        ms_json_unsigned(&json, "bytes", own->size);
        ms_json_end(&json);
    }
    ms_json_end(&json);
    ms_json_break(&json);
    ms_json_begin_array(&json, "not_checked");
    MS_EACH (unchecked, &result->unchecked) {
        ms_json_begin_object(&json, NULL);
        ms_json_string(&json, "text", unchecked->text);
        ms_json_bool(&json, "doubt", unchecked->is_doubt);
        ms_json_end(&json);
    }
    ms_json_end_to(&json, 0);
    ms_sink_add(out, "\n");
}
