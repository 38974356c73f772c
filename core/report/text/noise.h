/* The one line that the default view gives to what a shipped description calls noise. */
#pragma once

#include "core/report/report.h"

enum {
    MS_NOISE_NAMES = 4,
};

/* Start from `{0}`. The names are borrowed from the diff. */
typedef struct ms_folded_noise {
    uint64_t bytes;
    const char *names[MS_NOISE_NAMES]; /* of the first few variables and types that it is in */
    unsigned count;
    bool has_more;
} ms_folded_noise;

void ms_fold_noise(ms_folded_noise *noise, const ms_group *group);
void ms_format_noise(ms_text *out, const ms_report *report, const ms_folded_noise *noise);
