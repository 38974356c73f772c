/* The inside of preview.c, for a language that writes values in its own way. */
#pragma once

#include "core/value/preview.h"

enum {
    MS_PREVIEW_DEPTH_LIMIT = 3,
};

typedef struct ms_preview_writer {
    ms_text *out;
    ms_space *memory;
    size_t end; /* the length at which to stop */
    unsigned depth, hops;
} ms_preview_writer;

void ms_preview_add(ms_preview_writer *w, const ms_type *type, uint64_t address);
/* Puts a comma before all but the first item. False, after "...", once there is no more room. */
bool ms_preview_next_item(ms_preview_writer *w, bool *is_first);

/* rust/preview.c. False, and adds nothing, for what Rust writes as C does. */
bool ms_rust_preview(ms_preview_writer *w, const ms_type *type, uint64_t address);
