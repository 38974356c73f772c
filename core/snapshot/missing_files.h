/*
 * The programs and libraries that a process had loaded, and that its snapshot has no module for,
 * because their files are gone or are other builds. Nothing is known of their names, sections or
 * thread-locals, so whatever searches the modules has to allow for them. They are worked out from
 * the memory map, which makes it the same for a process, a core and a file of any age.
 */
#pragma once

#include "core/snapshot/snapshot.h"

#define MS_GIVE_MISSING_FILES "give --exe or --sysroot for a core, or else give the debugger a copy"

/* Adds a gap for each. The ranges hold all of its writable sections. */
ms_error *ms_find_missing_files(const ms_snapshot *snapshot, ms_gaps *out);

/* Appends "there is no file for server, libfoo.so", or nothing if none is missing. */
ms_error *ms_format_missing_files(ms_text *out, const ms_snapshot *snapshot);

/* Takes an error which says that something was not found, and adds where nobody could look. */
ms_error *ms_mention_missing_files(const ms_snapshot *snapshot, ms_error *error);
