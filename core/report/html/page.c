#include "core/report/html/page.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/embed.h"
#include "core/base/number.h"
#include "core/base/scope.h"

MS_EMBED_STRING(ms_page_shell, MS_EMBED_FILE("shell.html"));
MS_EMBED_STRING(ms_page_style, MS_EMBED_FILE("style.css"));
MS_EMBED_STRING(ms_page_script,
                MS_EMBED_FILE("widgets.js") MS_EMBED_FILE("flame.js") MS_EMBED_FILE("heat.js")
                    MS_EMBED_FILE("trace.js") MS_EMBED_FILE("views.js"));

enum {
    NAME_LIMIT = 200,       /* bytes */
    FLAME_BUDGET = 1000000, /* bytes, about */
    NODE_COST = 24,
    GROWTH_WEIGHT = 64, /* a node that changed is kept in favour of one this much larger */
};

_Static_assert(MS_ROLLUP_DEPTH_LIMIT + 8 <= MS_JSON_DEPTH_LIMIT,
               "a flame graph nests as deeply as its rollup, a few levels down in a document");

void ms_page_begin(ms_sink *out)
{
    ms_sink_format(out, "%s<style>\n%s</style>\n<script>\n%s</script>\n", ms_page_shell,
                   ms_page_style, ms_page_script);
}

ms_json ms_page_open_document(ms_sink *out, const char *kind)
{
    ms_json json = {out, MS_JSON_COMPACT};
    ms_sink_add(out, "<script type=\"application/json\">");
    ms_json_begin_object(&json, NULL);
    ms_json_string(&json, "kind", kind);
    return json;
}

void ms_page_close_document(ms_json *json)
{
    ms_json_end_to(json, 0);
    ms_sink_add(json->out, "</script>\n");
}

void ms_page_add_name(ms_json *json, const char *key, const char *name)
{
    if (!name) {
        ms_json_string(json, key, NULL);
        return;
    }
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_text_add_escaped(&text, name, strnlen(name, 2 * (size_t)NAME_LIMIT), false);
    if (text.length > NAME_LIMIT) {
        size_t end = NAME_LIMIT;
        while ((text.data[end] & 0xc0) == 0x80)
            end--;
        ms_text_truncate(&text, end);
        ms_text_add(&text, "...");
    }
    ms_json_text(json, key, &text);
}

static uint64_t weight_of(const ms_rollup_node *node, const ms_flame *flame)
{
    uint64_t value = flame->value(node->sums);
    if (!flame->is_growth)
        return value;
    uint64_t old = flame->reference(node->sums), larger = ms_max(value, old);
    return ms_max(larger, (larger - ms_min(value, old)) * GROWTH_WEIGHT);
}

/* At worst, what needs an escape takes six bytes. */
static uint64_t cost_of_name(const char *name)
{
    uint64_t cost = 0;
    for (size_t i = 0; name && name[i] && i < NAME_LIMIT; i++)
        cost += name[i] < ' ' || strchr("\"\\<\x7f", name[i]) ? 6 : 1;
    return cost;
}

static uint64_t cost_of(const ms_rollup_node *node, const ms_flame *flame, uint64_t least)
{
    uint64_t cost = NODE_COST + cost_of_name(node->name);
    for (const ms_rollup_node *child = node->children; child && cost <= FLAME_BUDGET;
         child = ms_rollup_next(child))
        if (weight_of(child, flame) >= least)
            cost += cost_of(child, flame, least);
    return cost;
}

/* Leaves the node's array open for its children. */
static void begin_node(ms_json *json, const char *key, const char *name, uint64_t value,
                       uint64_t reference)
{
    ms_json_begin_array(json, key);
    ms_page_add_name(json, NULL, name);
    ms_json_unsigned(json, NULL, value);
    ms_json_unsigned(json, NULL, reference);
}

/* Children that weigh less than `least` are merged into one. */
static void add_node(ms_json *json, const char *key, const char *name, const ms_rollup_node *node,
                     const ms_flame *flame, uint64_t least)
{
    begin_node(json, key, name, flame->value(node->sums), flame->reference(node->sums));
    uint64_t merged = 0, value = 0, reference = 0;
    for (const ms_rollup_node *child = node->children; child; child = ms_rollup_next(child)) {
        uint64_t weight = weight_of(child, flame);
        if (weight >= least) {
            add_node(json, NULL, child->name, child, flame, least);
        } else if (weight) {
            merged++;
            value += flame->value(child->sums);
            reference += flame->reference(child->sums);
        }
    }
    if (merged) {
        char label[sizeof "(18446744073709551615 smaller)"];
        snprintf(label, sizeof label, "(%" PRIu64 " smaller)", merged);
        begin_node(json, NULL, label, value, reference);
        ms_json_end(json);
    }
    ms_json_end(json);
}

void ms_page_add_flame(ms_json *json, const char *title, const ms_rollup_node *root,
                       const ms_flame *flame)
{
    uint64_t least = 1;
    while (least < UINT64_MAX / 2 && cost_of(root, flame, least) > FLAME_BUDGET)
        least += least / 2 + 1;
    add_node(json, "tree", title, root, flame, least);
}
