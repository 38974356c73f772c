/* Asking again for what a snapshot was asked for. */
#include "core/capture/capture.h"
#include "core/elf/identity.h"
#include "core/snapshot/namesakes.h"
#include "core/value/owned_ranges.h"

ms_error *ms_selection_repeat(const ms_snapshot *snapshot, ms_selection *out)
{
    out->parts |= snapshot->parts;
    MS_TRY(ms_ranges_unite(&out->ranges, &snapshot->asked));
    MS_TRY(ms_gaps_add_those_of_selection(&out->gaps, &snapshot->gaps));
    MS_EACH (bits, &snapshot->unselected_bits)
        MS_TRY(MS_APPEND(&out->unselected_bits, *bits));
    MS_EACH (object, &snapshot->objects)
        MS_TRY(ms_objects_add(&out->objects, &out->arena, object));
    return NULL;
}

static ms_error *resolve_again(const ms_object *object, const ms_scope *scope, ms_selection *out)
{
    MS_AUTO(ms_text_free) ms_text word = {0};
    ms_object_format(&word, object);
    MS_TRY(ms_text_check(&word));
    ms_resolved resolved;
    MS_TRY(ms_error_wrap(ms_resolve(scope, word.data, out, &resolved),
                         "the snapshot is from another run, and '%s' cannot be found in this one",
                         word.data));
    if (!resolved.has_address)
        return ms_fail("the snapshot is from another run, and '%s' has no memory in this one",
                       word.data);
    MS_TRY(MS_APPEND(&out->objects, resolved.object));
    return ms_ranges_add_object(&out->ranges, &resolved.object, resolved.range);
}

/* In another build a section has moved and changed size, so all of it is taken. */
static ms_error *carry_range(const ms_snapshot *old, ms_range range, const ms_snapshot *new,
                             ms_ranges *out)
{
    const ms_loaded_module *before =
        old->mappings.count ? ms_snapshot_module_at(old, range.start) : NULL;
    if (!before)
        return ms_ranges_add(out, range);
    const ms_loaded_module *after = ms_module_counterpart(old, before, new);
    if (!after)
        return NULL;
    if (ms_modules_are_one_build(after->module, before->module))
        return ms_ranges_add(out, ms_range_shift(range, after->bias - before->bias));
    MS_EACH (was, &before->module->sections)
        MS_EACH (is, &after->module->sections)
            if (ms_range_overlaps(ms_range_shift(was->range, before->bias), range) &&
                strcmp(was->name, is->name) == 0)
                MS_TRY(ms_ranges_add(out, ms_range_shift(is->range, after->bias)));
    return NULL;
}

ms_error *ms_selection_carry_over(const ms_snapshot *snapshot, const ms_scope *scope,
                                  ms_selection *out)
{
    MS_AUTO(ms_array_free) ms_ranges named = {0}, unnamed = {0};
    out->parts |= snapshot->parts;
    MS_EACH (object, &snapshot->objects) {
        /* A buffer cannot be found again by its name, but all that there are can be paired. */
        if (object->space) {
            out->parts |= MS_PART_DEVICE;
        } else if (object->name) {
            MS_TRY(resolve_again(object, scope, out));
            MS_TRY(ms_ranges_add(&named, object->range));
        }
    }
    /* What their containers hold lies elsewhere in this run. */
    ms_memory_space saved = ms_memory_as_space(&snapshot->host);
    MS_TRY(
        ms_add_all_owned_ranges(snapshot, &saved.space, &snapshot->objects, scope->work, &named));
    MS_TRY(ms_add_all_owned_ranges(scope->layout, scope->memory, &out->objects, scope->work,
                                   &out->ranges));
    MS_TRY(ms_ranges_add_difference(&unnamed, &snapshot->asked, &named));
    MS_EACH (range, &unnamed)
        MS_TRY(carry_range(snapshot, *range, scope->layout, &out->ranges));
    return NULL;
}
