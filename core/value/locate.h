/*
 * From an address to its path within an object. Every view that names an address comes here, so
 * one thing has one name. Each function adds steps to a path that has a root and none yet.
 * `space` holds the bytes that say what a variant contains. No path goes into a union.
 */
#pragma once

#include "core/value/value.h"

/*
 * One level down, to what holds `address`: the contents of `part` if it has such, else a child.
 * A variant's other bytes, such as its tag, go by the variant's own name.
 */
bool ms_value_part_at(const ms_part *part, ms_space *space, uint64_t address, ms_part *out);

/* To the innermost field, with text as one field. Returns how far into that the address is. */
uint64_t ms_path_to_field(ms_path *path, ms_space *space, uint64_t address);
/* The same, and then "+N" unless it is at the start of that field. */
void ms_path_to_byte(ms_path *path, ms_space *space, uint64_t address);

typedef struct ms_pointer_target {
    ms_range range;      /* of the outermost thing that starts there; empty if nothing does */
    bool may_be_of_type; /* false if the types show that no `pointee` starts there */
} ms_pointer_target;

/*
 * To what a pointer to `pointee` means: the outermost thing of that type that starts there, or else
 * of any type; with "+N" if nothing does. `pointee` may be null.
 */
ms_pointer_target ms_path_to_target(ms_path *path, ms_space *space, uint64_t address,
                                    const ms_type *pointee);
/*
 * To one past the last element of an array of `pointee` that ends at `address`, which `array` gets.
 * False if there is none, or it is a row that another follows; the path then means nothing.
 */
bool ms_path_to_array_end(ms_path *path, ms_space *space, uint64_t address, const ms_type *pointee,
                          ms_range *array);
