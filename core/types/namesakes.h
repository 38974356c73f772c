/*
 * Each compilation unit has its own copy of a type, and copies are worth treating as one. But two
 * units may also each have a private `struct list`, alike but for the `struct node` behind it.
 */
#pragma once

#include "core/types/types.h"

/*
 * Whether two types that look alike have different members, or lead to records that do, through
 * their nearest pointers and template arguments. What is only declared agrees with anything.
 */
bool ms_namesakes_differ(const ms_type *a, const ms_type *b);
