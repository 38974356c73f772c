/* The JSON fields that only the heap and C++ containers have. Each starts with a comma. */
#pragma once

#include "core/report/report.h"

ms_error *ms_json_heap_fields(const ms_report *report, const ms_change *change);
void ms_json_block_totals(const ms_report *report);
