/* --growth: a diff as the blocks that were gained and lost, by type and owner. */
#pragma once

#include "core/report/report.h"

ms_reporter ms_report_growth_text, ms_report_growth_json, ms_report_growth_csv;
