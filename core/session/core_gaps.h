/*
 * For what a core lacks, a debugger may answer with zeros, or with a library's initial data from
 * its file. So when a debugger has a core open, we look at the core ourselves and never ask.
 */
#pragma once

#include "core/session/session.h"

/* The never-read list, plus the writable memory that the target's core lacks. Borrowed. */
ms_error *ms_off_limits(ms_operation *op, const ms_ranges **out);
