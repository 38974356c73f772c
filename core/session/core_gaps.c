#include "core/session/core_gaps.h"

#include "core/file/core.h"

ms_error *ms_off_limits(ms_operation *op, const ms_ranges **out)
{
    static const ms_feature feature = {sizeof(ms_ranges), ms_array_free};
    const ms_target *target = op->host.target;
    *out = &op->session->settings.never_read;
    if (!target || target->link != MS_LINK_CORE || !target->core_path)
        return NULL;
    ms_ranges *both;
    MS_TRY(ms_workspace_feature(op->workspace, &feature, (void **)&both));
    both->count = 0;
    /* The debugger knows kinds of core that we do not, and the file may have gone. */
    MS_TRY(ms_error_except(ms_core_find_gaps(target->core_path, both), MS_ERROR_OTHER));
    MS_TRY(ms_ranges_unite(both, *out));
    *out = both;
    return NULL;
}
