/* File paths as toolchains record them, which may come from another machine or from Windows. */
#pragma once

#include "core/base/string_view.h"
#include "core/base/text.h"

bool ms_path_is_absolute(ms_string_view path);
/*
 * Resolves `path` against the directory in `out`, and leaves the result there. The result has `/`
 * between its components, and no "." component.
 */
void ms_path_follow(ms_text *out, ms_string_view path);
/* The length of the directories that both start with, the last `/` included. */
size_t ms_path_common(const char *a, const char *b);
