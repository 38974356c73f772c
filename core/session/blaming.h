/* A target's blame record, for `memsnap blame` and for reporting at each stop. */
#pragma once

#include "core/blame/blame.h"
#include "core/session/session.h"

/* Brought up to date with the target. */
ms_error *ms_blaming_record(ms_operation *op, ms_blame **out);
/* Watches all of the words, or none. If nothing is being watched, it begins a new record. */
ms_error *ms_blaming_watch(ms_operation *op, const char *const *words, size_t count);

bool ms_blaming_is_active(ms_operation *op);
/* Prints the changes that no watchpoint saw, each once. */
ms_error *ms_blaming_stopped(ms_operation *op);
