/* The answers of `memsnap resolve`. */
#pragma once

#include "core/base/sink.h"
#include "core/select/resolution.h"

void ms_write_resolutions(ms_sink *out, const ms_resolutions *found);
void ms_write_resolutions_json(ms_sink *out, const ms_resolutions *found);
