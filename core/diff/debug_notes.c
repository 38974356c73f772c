/* Says why debug info is missing, but only for modules whose changes are the worse for it. */
#include "core/diff/internal.h"

static ms_error *note(ms_diff *diff, const ms_loaded_module *loaded)
{
    const ms_module *module = loaded ? loaded->module : NULL;
    return module && module->debug_problem
               ? ms_diff_warn(diff, MS_WARNING_NOTE, "debug info is missing for %s: %s",
                              module->name, module->debug_problem)
               : NULL;
}

ms_error *ms_diff_note_debug_problems(ms_diff *diff)
{
    const ms_loaded_module *last = NULL;
    MS_EACH (group, &diff->groups) {
        const ms_place *place = &group->place;
        if (group->kind != MS_MODIFIED || place->object.type)
            continue;
        /* The heap is named from the program's variables, if from any. */
        const ms_loaded_module *loaded = place->module ? place->module
                                         : place->frame
                                             ? ms_snapshot_module_at(diff->new, place->frame->pc)
                                             : ms_snapshot_executable(diff->new);
        if (loaded != last)
            MS_TRY(note(diff, loaded));
        last = loaded;
    }
    return NULL;
}
