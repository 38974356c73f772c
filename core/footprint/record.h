/*
 * The record that `--previous` keeps: a footprint as lines of text, which stays valid once the
 * build is gone and can be committed as a baseline. Fields are separated by tabs.
 *
 *     memsnap size record 1 map        or "elf"
 *     file  72 0 4 0 0 0  app/main.o   or "label"; the figures are in ms_measure's order
 *     part  72 0 0 0 0 0  .text.main   a named share of the unit above
 *     end
 */
#pragma once

#include "core/footprint/footprint.h"

#define MS_RECORD_MAGIC "memsnap size record "

ms_error *ms_record_parse(ms_string_view text, ms_footprint *out);
/*
 * Clears `found` if the file is missing or empty. A file that is not a record is an error, so that
 * it is never overwritten.
 */
ms_error *ms_record_load(const char *path, ms_work *work, ms_footprint *out, bool *found);
/* Sorts the footprint, so that a committed record changes only where the build did. */
void ms_record_write(ms_footprint *footprint, ms_sink *out);
