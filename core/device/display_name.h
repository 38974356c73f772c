/* The name that a report gives to a kernel. */
#pragma once

#include "core/base/text.h"

enum {
    MS_DISPLAY_NAME_WIDTH = 100, /* past which a name is shortened */
};

/* "scale<float>" for a C++ kernel, and "Stream::triad:187" for an OpenMP region at that line. */
void ms_kernel_display_name(const char *linkage_name, ms_text *out);
/* The same, however long. */
void ms_kernel_full_name(const char *linkage_name, ms_text *out);
