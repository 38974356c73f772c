/* The rule that would be a start on naming the most of a diff's unnamed bytes. */
#include "core/diff/heap/heap.h"
#include "core/diff/order.h"
#include "core/value/locate.h"
#include "core/value/name_hints.h"
#include "core/where/scan.h"

enum {
    LEAST_BYTES = 64,
    CANDIDATE_LIMIT = 32,
    SEARCHED_BLOCKS = 4,     /* to which no pointer is known */
    SEARCH_LIMIT = 64 << 20, /* bytes of a snapshot that are worth searching for those */
    SEARCHED_HITS = 8,
};

typedef struct {
    ms_diff *diff;
    ms_graph *graph;
    struct {
        ms_text rule;
        uint64_t bytes;
    } candidates[CANDIDATE_LIMIT];
    size_t count;
    unsigned searches;
} tally;

static void free_tally(tally *t)
{
    for (size_t i = 0; i < t->count; i++)
        ms_text_free(&t->candidates[i].rule);
}

static ms_error *count_rule(tally *t, const ms_text *rule, uint64_t bytes)
{
    size_t i = 0;
    while (i < t->count &&
           strcmp(ms_text_string(&t->candidates[i].rule), ms_text_string(rule)) != 0)
        i++;
    if (!rule->length || i == CANDIDATE_LIMIT)
        return ms_text_check(rule);
    if (i == t->count)
        ms_text_add(&t->candidates[t->count++].rule, rule->data);
    t->candidates[i].bytes += bytes;
    return ms_text_check(&t->candidates[i].rule);
}

/* A member, and the innermost struct around it that has a name. */
typedef struct {
    ms_part part;
    const ms_type *owner;
    ms_text subject; /* empty if no rule can name it */
} member;

static void free_member(member *m)
{
    ms_text_free(&m->subject);
}

/* Goes down to the pointer or the union at `address`. */
static void find_member(tally *t, ms_part part, const char *variable, uint64_t address, member *out)
{
    ms_text_add(&out->subject, variable && !strchr(variable, ':') ? variable : "");
    bool is_in_container = false; /* where no other rule would apply */
    for (ms_part inner; ms_value_part_at(&part, &t->diff->heap->new.memory.space, address, &inner);
         part = inner) {
        const char *name = ms_type_declared(part.type)->name, *space = strrchr(name, ' ');
        if (inner.step.kind != MS_STEP_NONE && ms_type_is_record(part.type) &&
            !strpbrk(name, "{(<")) {
            ms_text_truncate(&out->subject, 0);
            ms_text_add(&out->subject, space ? space + 1 : name);
            out->owner = part.type;
        }
        is_in_container |=
            ms_value_is_container(ms_value_type_of(part.type, t->diff->new->host.platform));
        if (inner.step.kind == MS_STEP_MEMBER && out->subject.length)
            ms_text_format(&out->subject, ".%s", inner.step.name);
    }
    out->part = part;
    if (is_in_container)
        ms_text_truncate(&out->subject, 0);
}

static const char *find_length(const member *m)
{
    const char *best = "LENGTH";
    ms_count_relation most = MS_COUNT_OF_OTHER;
    for (uint32_t i = 0; m->owner && i < m->owner->member_count; i++) {
        const ms_member *other = &m->owner->members[i];
        ms_count_relation relation =
            other->type->kind == MS_TYPE_INT && ms_count_kind_of(other->name)
                ? ms_count_relation_to(other->name, m->part.step.name)
                : MS_COUNT_OF_OTHER;
        best = relation > most ? other->name : best;
        most = relation > most ? relation : most;
    }
    return best;
}

static void format_rule(const member *m, bool may_repeat, ms_text *out)
{
    const ms_type *type = m->part.type;
    const ms_type *pointee = type->kind == MS_TYPE_POINTER ? ms_type_pointee(type) : NULL;
    const char *subject = ms_text_string(&m->subject);
    if (!*subject || type->rules)
        return;
    if (type->kind == MS_TYPE_UNION)
        ms_text_format(out, "%s: is MEMBER if CONDITION", subject);
    else if (type->kind != MS_TYPE_POINTER)
        return;
    else if (!pointee || !pointee->size || (ms_type_is_record(pointee) && !may_repeat))
        ms_text_format(out, "%s: as TYPE *", subject);
    else
        ms_text_format(out, "%s: %s %s", subject, pointee->is_char ? "text" : "count",
                       find_length(m));
}

/* `found` says whether any pointer or union is there. */
static ms_error *count_word(tally *t, uint64_t address, bool may_repeat, uint64_t bytes,
                            bool *found)
{
    MS_AUTO(free_member) member m = {0};
    MS_AUTO(ms_text_free) ms_text rule = {0};
    ms_node_id id = ms_graph_find(t->graph, address).node;
    ms_node node = {0};
    ms_place place = {0};
    MS_TRY(id ? ms_graph_node(t->graph, id, &node)
              : ms_address_map_find(t->diff->new_map, address, &place));
    ms_part whole = id ? (ms_part){node.type, node.range.start} : ms_object_part(&place.object);
    if (whole.type && ms_range_has(ms_part_range(&whole), address)) {
        find_member(t, whole, place.symbol ? place.symbol->name : NULL, address, &m);
        format_rule(&m, may_repeat, &rule);
    }
    *found = rule.length;
    return count_rule(t, &rule, bytes);
}

/* Nothing is followed through a union, so only a search finds one that points at the block. */
static ms_error *search(tally *t, const ms_group *group)
{
    const ms_snapshot *snapshot = t->diff->new;
    uint64_t start = group->heap.block.start;
    if (t->searches++ >= SEARCHED_BLOCKS || ms_snapshot_size(snapshot) > SEARCH_LIMIT)
        return NULL;
    MS_AUTO(ms_hits_free) ms_hits hits = {0};
    ms_needles needles = {
        {{snapshot->host.platform.pointer_size, NULL, start, start}}, 1, MS_TYPE_INT};
    MS_TRY(ms_hits_find(&hits, &snapshot->host, &needles, t->diff->work));
    ms_scan_hit hit = {0};
    bool has_hit = true, is_counted = false;
    for (unsigned i = 0; i < SEARCHED_HITS && has_hit && !is_counted; i++) {
        MS_TRY(ms_hits_next(&hits, hit.address + 1, &hit, &has_hit));
        if (has_hit)
            MS_TRY(count_word(t, hit.address, false, group->changed, &is_counted));
    }
    return NULL;
}

static bool is_unnamed(const ms_group *group)
{
    return group->kind == MS_MODIFIED && group->heap.kind == MS_HEAP_UNTYPED &&
           group->heap.block.start && !group->heap.container && !group->hints.is_in_container_row &&
           ms_group_tier(group) == MS_TIER_UNTYPED;
}

ms_error *ms_diff_suggest_rule(ms_diff *diff, ms_text *rule, uint64_t *bytes)
{
    MS_AUTO(free_tally) tally t = {diff, diff->heap->new.graph};
    uint64_t unreached = 0;
    *bytes = 0;
    MS_EACH (group, &diff->groups)
        unreached += is_unnamed(group) && !group->heap.nodes.via ? group->changed : 0;
    MS_EACH (group, &diff->groups) {
        ms_node via;
        bool unused;
        if (!t.graph || !is_unnamed(group))
            continue;
        if (group->heap.nodes.via) {
            MS_TRY(ms_graph_node(t.graph, group->heap.nodes.via, &via));
            if (via.source && !via.in_container)
                MS_TRY(count_word(&t, via.source, via.may_repeat, group->changed, &unused));
        } else if (unreached >= LEAST_BYTES && group->changed * CANDIDATE_LIMIT >= unreached) {
            MS_TRY(search(&t, group));
        }
    }
    for (size_t i = 0; i < t.count; i++) {
        if (t.candidates[i].bytes < LEAST_BYTES || t.candidates[i].bytes <= *bytes)
            continue;
        *bytes = t.candidates[i].bytes;
        ms_text_truncate(rule, 0);
        ms_text_add(rule, t.candidates[i].rule.data);
    }
    return ms_text_check(rule);
}
