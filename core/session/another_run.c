#include "core/session/another_run.h"

#include "core/select/device_words.h"

ms_error *ms_take_carry_over(ms_operation *op, ms_capture *capture, const ms_snapshot *old,
                             ms_selection *out)
{
    ms_scope scope = ms_capture_scope(capture);
    MS_TRY(ms_selection_carry_over(old, &scope, out));
    if (!(out->parts & MS_PART_DEVICE))
        return NULL;
    MS_AUTO(ms_what_free) ms_what what = {0};
    MS_TRY(ms_device_words_of(old, &out->arena, &what));
    /* A launch's snapshot has no words, but all the buffers that there are can be paired. */
    if (!what.devices.count)
        what.parts |= MS_PART_DEVICE;
    out->parts &= what.parts | ~MS_PART_DEVICE;
    return ms_error_wrap(ms_take_select(op, capture, &what, out),
                         "the snapshot is from another run");
}
