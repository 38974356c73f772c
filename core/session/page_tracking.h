/* A target's page tracker, as `memsnap track` switches it and as every capture consults it. */
#pragma once

#include "core/linux/tracker.h"
#include "core/session/session.h"

typedef struct ms_page_tracking {
    ms_tracker *tracker; /* null while it is off */
    /* The process, and the program in it, that the tracker is for. */
    uint64_t target_process_id, process_id;
    bool has_reported_pause, has_hinted;
} ms_page_tracking;

ms_error *ms_page_tracking_of(ms_operation *op, ms_page_tracking **out);
void ms_page_tracking_end(ms_page_tracking *tracking);
/* Ends tracking if `capture` is of another process or program. Returns whether it did. */
bool ms_page_tracking_review(ms_page_tracking *tracking, const ms_capture *capture);

/* ms_capture_host, without reading what the tracker knows to be as in `options->base`. */
ms_error *ms_capture_tracked(ms_operation *op, ms_capture *capture, const ms_selection *selection,
                             const ms_capture_options *options);
