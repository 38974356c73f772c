/* Quoting for CSV. */
#pragma once

#include "core/base/text.h"

/*
 * Appends one field of text, with control characters escaped and quotes where needed. Text that a
 * spreadsheet would evaluate as a formula gets a leading apostrophe.
 */
void ms_csv_text(ms_text *out, const char *string);
