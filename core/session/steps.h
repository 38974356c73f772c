/* Steps as a source for a series: each interval goes from one stop to the next. */
#pragma once

#include "core/session/series.h"

/* Resolves the series' WHAT here, and starts the next step from the present. */
ms_error *ms_steps_begin(ms_series *series, ms_operation *op);
/* Starts the next step from the present, with the WHAT as it was resolved before. */
ms_error *ms_steps_catch_up(ms_series *series, ms_operation *op);
/*
 * Ends step number `index` here, hands it to the listeners, and starts the next. At the first stop
 * of a process there is no step to end, so it only begins.
 */
ms_error *ms_steps_finish(ms_series *series, ms_operation *op, uint64_t index);
