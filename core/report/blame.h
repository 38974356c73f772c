/* What blame has recorded, for people and for scripts. */
#pragma once

#include "core/blame/blame.h"

/* Each object with its writers, the busiest first. */
ms_error *ms_blame_print_writers(const ms_blame *blame, bool all, ms_sink *out);
/* The latest `limit` writes, oldest first. */
ms_error *ms_blame_print_log(const ms_blame *blame, uint64_t limit, ms_sink *out);
/* A note for each change that no watchpoint saw, among the writes after number `since`. */
ms_error *ms_blame_print_unseen(const ms_blame *blame, uint64_t since, ms_sink *out);
ms_error *ms_blame_print_json(const ms_blame *blame, uint64_t limit, ms_sink *out);

/* A backtrace, from the user's own code outwards. */
void ms_call_path_print(const ms_call_path *path, ms_sink *out);
