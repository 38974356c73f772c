/* Where in a recording's data stream each distinct page is, by a hash of its bytes. */
#pragma once

#include "core/base/error.h"

/* Start from `{0}`. It forgets all once it has 64 MiB, which is enough for 12 GiB of pages. */
typedef struct ms_page_index {
    struct ms_page_entry *entries;
    size_t count, capacity;
} ms_page_index;

/* Sets `offset` to that of an equal page. If there is none, notes that this one will be there. */
ms_error *ms_page_index_place(ms_page_index *index, const uint8_t *bytes, size_t size,
                              uint64_t *offset);
void ms_page_index_free(ms_page_index *index);
