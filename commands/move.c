#include "commands/move.h"

ms_error *ms_move_run(ms_operation *op, const ms_args *args, ms_move how)
{
    ms_series *steps;
    MS_TRY(ms_stepping_require_movable(op->host.target));
    MS_TRY(ms_steps_from_args(args, 0, &steps));
    return ms_stepping_move(op, steps, !args->words.count && !args->options.count, how);
}
