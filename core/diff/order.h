/* The order in which a diff lists its groups: what is likeliest to be the answer comes first. */
#pragma once

#include "core/diff/diff.h"

typedef enum {
    /* Named changes in the program's own data. */
    MS_TIER_FACT,
    MS_TIER_GUESS,
    MS_TIER_FRESH,
    MS_TIER_OWN_LIBRARY, /* in a library that is not the system's */

    MS_TIER_UNTYPED,
    MS_TIER_BLOCKS,    /* allocated and freed */
    MS_TIER_ONE_SIDED, /* whatever else came or went */
    MS_TIER_ENTERED,   /* in a frame that was entered since */
    MS_TIER_SLOTS,     /* on a stack, and in no variable */
    MS_TIER_INTERNAL,  /* of the system's libraries, a language's runtime or an allocator */
    MS_TIER_NOISE,     /* all that changed in it is what a shipped description calls noise */
    MS_TIER_HIDDEN,    /* listed only because of --show */
} ms_tier;

ms_tier ms_group_tier(const ms_group *group);

/* Whether a warning of corruption is about some of its bytes. */
bool ms_group_is_warned_of(const ms_group *group);

/* The slot that a call pushed its return address into; empty if there is none. */
ms_range ms_group_return_slot(const ms_group *group);

ms_error *ms_diff_sort_groups(ms_diff *diff);
