/* A diff, or a trace, as one page of a few megabytes at most. */
#pragma once

#include "core/report/report.h"

enum {
    MS_PAGE_NAME_SLOTS = 4096,
};

/* What a trace's page remembers between calls. It owns nothing; zeroed, it is a new page. */
typedef struct ms_page_memo {
    uint64_t row_bytes, detail_bytes; /* written so far */
    bool is_full;
    uint32_t names_written;
    struct {
        uint64_t hash; /* 0 if the slot is free */
        uint32_t number;
    } names[MS_PAGE_NAME_SLOTS];
} ms_page_memo;

/* With a `call` it needs `page`: the first call begins the page, and each one adds a line to it. */
ms_reporter ms_report_html;
ms_reporter ms_report_html_call;
