/*
 * Resolving words against the two snapshots of a diff, with no live process. A word is the label of
 * an object that was saved, or an expression whose pointers are followed through the saved bytes.
 */
#pragma once

#include "core/select/selection.h"
#include "core/snapshot/named.h"

/* Names are looked up in `new`, and then in `old`. `what` may be empty. */
ms_error *ms_select_saved(const ms_what *what, ms_named_snapshot old, ms_named_snapshot new,
                          ms_selection *out);
/* Selects the device buffers that `words` name in `snapshot`, and takes those words out. */
ms_error *ms_select_saved_buffers(const ms_snapshot *snapshot, ms_words *words, ms_selection *out);
/*
 * Adds one word of --ignore to `ignored`: a device buffer of `old`, or else what it means in
 * `scope`. With a null scope it is resolved as by ms_select_saved.
 */
ms_error *ms_select_ignored(const char *word, const ms_scope *scope, ms_named_snapshot old,
                            ms_named_snapshot new, ms_selection *ignored);
