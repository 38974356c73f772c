#include "core/report/text/folds.h"

#include "core/diff/order.h"
#include "core/report/text/value.h"

enum {
    LINE_WIDTH = 72, /* of a frame's name and values */
    VALUE_WIDTH = 12,
};

ms_fold ms_fold_from(const ms_report *report, const ms_group *first)
{
    const ms_group *all = report->diff->groups.items, *end = all + report->diff->groups.count;
    ms_fold fold = {first, first};
    if (!report->line_budget || first->place.area != MS_AREA_STACK)
        return fold;
    ms_tier tier = ms_group_tier(first);
    /* Slots that no better change comes before may be the answer, as without debug info. */
    bool folds_slots = tier == MS_TIER_SLOTS && ms_group_tier(all) < MS_TIER_ENTERED;
    if (tier != MS_TIER_ENTERED && !folds_slots)
        return fold;
    for (; fold.end < end && ms_group_tier(fold.end) == tier; fold.end++) {
        if (tier == MS_TIER_ENTERED && fold.end->place.frame != first->place.frame)
            break;
        fold.bytes += fold.end->changed - fold.end->filtered;
    }
    return fold;
}

static void add_way(ms_text *out, const ms_report *report, const char *usual)
{
    ms_text_format(out, "(%s)", report->way_to_all ? report->way_to_all : usual);
}

void ms_format_entered_heading(ms_text *out, const ms_report *report)
{
    ms_text_add(out, "frames entered since  ");
    add_way(out, report, "the old values are leftovers; -A lists the new");
}

ms_error *ms_format_entered_frame(const ms_report *report, ms_fold fold, ms_text *name,
                                  ms_text *values)
{
    const ms_place *place = &fold.first->place;
    if (report->diff->new->threads.count > 1)
        ms_text_format(name, "thread %u, ", place->thread->id.number);
    ms_text_format(name, "#%u ", place->frame->number);
    ms_text_add_name(name, place->frame->function ? place->frame->function : "(unknown function)");
    for (const ms_group *group = fold.first; group < fold.end; group++) {
        if (!group->place.object.name || !group->place.object.type)
            continue;
        ms_text_add(values, values->length ? ", " : "");
        size_t before = values->length;
        ms_text_add_name(values, group->place.object.name);
        ms_text_add(values, " = ");
        MS_TRY(ms_format_new_value(report->diff, group, VALUE_WIDTH, values));
        if (before && name->length + values->length > LINE_WIDTH) {
            ms_text_truncate(values, before);
            ms_text_add(values, "...");
            break;
        }
    }
    if (!values->length)
        ms_text_format(values, "%s unnamed byte%s", ms_count(fold.bytes).text,
                       ms_plural(fold.bytes));
    return name->failed || values->failed ? &ms_no_memory : NULL;
}

void ms_format_slots_heading(ms_text *out, const ms_report *report, ms_fold fold)
{
    ms_text_format(out, "unnamed stack slots  %s byte%s changed ", ms_count(fold.bytes).text,
                   ms_plural(fold.bytes));
    add_way(out, report, "-A lists them");
}
