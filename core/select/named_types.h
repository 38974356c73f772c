/* `-t NAME=TYPE`: a type for one device buffer or parameter, which overrides any other. */
#pragma once

#include "core/select/selection.h"

enum {
    MS_NAMED_TYPE_LIMIT = 64,
};

/* Adds the value of one -t to `what`: to its `named_types`, or as its `type`. */
ms_error *ms_what_add_type(ms_what *what, const char *word);
/* Fails if it has named types, but selects no device buffer for them. */
ms_error *ms_what_check_named_types(const ms_what *what);

/* Whether the word's NAME is this one, or bufferN for this allocation. `name` may be null. */
bool ms_named_type_matches(const char *word, const char *name, uint32_t allocation);
const char *ms_named_type_text(const char *word);
ms_error *ms_named_type_resolve(const ms_scope *scope, const char *word, const ms_type **out);
/* The error for a word whose NAME nothing had. */
ms_error *ms_named_type_unmatched(const char *word);

/* Reads a device buffer as an array of `element`, whatever type it had. */
ms_error *ms_object_retype(ms_object *object, const ms_type *element, ms_module_set *module_set);
/* Retypes a device buffer by the last of the words that names it, if any does. */
ms_error *ms_named_types_apply(const ms_words *words, const ms_snapshot *layout, ms_object *object);
/* The first word that names none of the device buffers in either list, or null. */
const char *ms_named_types_find_unmatched(const ms_words *words, const ms_objects *some,
                                          const ms_objects *others);
