#include <stdio.h>

#include "core/select/saved.h"
#include "core/session/reference/internal.h"

void ms_reference_doubt(ms_reference *reference, const char *format, ...)
{
    char *doubt = reference->progress.doubt;
    va_list args;
    va_start(args, format);
    if (!*doubt)
        (void)vsnprintf(doubt, sizeof reference->progress.doubt, format, args);
    va_end(args);
}

/* A word that does not resolve is no error: it may name a buffer that only other kernels have. */
static ms_error *find_ignored(const ms_call_pair *pair, ms_selection *out)
{
    if (!pair->ignored) {
        ms_named_snapshot before = {pair->reference->bad_name, pair->bad->before};
        MS_EACH (word, &pair->reference->view->ignored)
            ms_error_free(ms_select_ignored(*word, NULL, before, before, out));
        return NULL;
    }
    out->parts = pair->ignored->parts;
    MS_EACH (object, &pair->ignored->objects)
        MS_TRY(ms_objects_add(&out->objects, &out->arena, object));
    MS_EACH (bits, &pair->ignored->bitfields)
        MS_TRY(MS_APPEND(&out->bitfields, *bits));
    return ms_ranges_unite(&out->ranges, &pair->ignored->ranges);
}

ms_error *ms_pair_diff(const ms_call_pair *pair, const ms_snapshot *good, const ms_snapshot *bad,
                       ms_comparison *out)
{
    const ms_reference *reference = pair->reference;
    MS_TRY(find_ignored(pair, &out->ignored));
    return ms_comparison_diff(out, reference->view, (ms_named_snapshot){reference->good_name, good},
                              (ms_named_snapshot){reference->bad_name, bad}, pair->op->host.work);
}

ms_error *ms_pair_add_input(const ms_call_pair *pair, ms_input_difference input,
                            const ms_text *text)
{
    ms_call_finding *finding = pair->finding;
    MS_TRY(ms_text_check(text));
    input.name = ms_arena_string(&finding->arena, input.name);
    input.text = ms_arena_string(&finding->arena, ms_text_string(text));
    finding->divergence.inputs_differ |= input.counts;
    return input.name && input.text ? MS_APPEND(&finding->divergence.inputs, input) : &ms_no_memory;
}

static ms_error *format_change(void *out, const ms_change *change)
{
    ms_change_format(out, change);
    return &ms_stop;
}

ms_error *ms_format_first_change(ms_text *out, ms_diff *diff, const ms_group *group)
{
    return ms_error_except(ms_group_walk(diff, group, &(ms_visitor){format_change, NULL, out}),
                           MS_ERROR_STOP);
}
