/*
 * Modules of one name: copies of a library that dlmopen made, or plugins from different folders.
 * They are numbered from 1, from the highest address down, which is the order in which Linux maps
 * them. The user writes "plug.so#2".
 */
#pragma once

#include "core/snapshot/snapshot.h"

/* 0 if no other module has its name. */
unsigned ms_namesake_number(const ms_snapshot *snapshot, const ms_loaded_module *loaded);
/* Appends its name, with its number if it has one. */
void ms_format_module_name(ms_text *out, const ms_snapshot *snapshot,
                           const ms_loaded_module *loaded);
bool ms_is_numbered_name_of(const ms_snapshot *snapshot, const ms_loaded_module *loaded,
                            const char *wanted);

/* The module of another process that stands for this one, or null. No two get the same. */
const ms_loaded_module *ms_module_counterpart(const ms_snapshot *own,
                                              const ms_loaded_module *loaded,
                                              const ms_snapshot *other);
