/* A digest of what a value holds, which is the same wherever its parts lie. */
#pragma once

#include "core/value/value.h"

/*
 * Leaves out padding and spare capacity, and goes through containers, variants and pointers to one
 * object, for a bounded number of steps. False if some of the value cannot be read.
 */
bool ms_value_digest(const ms_part *part, ms_space *space, uint64_t *out);
