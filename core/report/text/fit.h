/* Keeps the top of a text report, where the answer is, from scrolling off a terminal. */
#pragma once

#include "core/report/report.h"

/* Calls `write` with as much of the report's line budget as lets all of it fit on the screen. */
ms_error *ms_fit_to_screen(const ms_report *report, ms_reporter *write);
