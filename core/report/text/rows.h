/* The lines of the default view: one for each changed field, slice of an array, or large array. */
#pragma once

#include "core/report/fields.h"

/* Its strings are escaped, and borrowed for the length of the call. */
typedef struct ms_row {
    uint64_t offset, size;
    const char *name;
    const char *old, *new; /* null for a remark, which has a note instead and may have no size */
    const char *note;
    uint64_t changed; /* the differing bytes that it accounts for */
    ms_marks marks;
} ms_row;

typedef struct ms_row_taker {
    ms_error *(*take)(void *context, const ms_row *row); /* may return ms_stop */
    void *context;
    bool wants_elements; /* list a large array's elements as well as its summary */
    bool folds_noise;    /* leave out what a shipped description calls noise */
} ms_row_taker;

/* Whether the group's object has a heading of its own, so that its rows can leave out its name. */
bool ms_group_has_own_heading(const ms_group *group);
/* Whether the group is the whole of a fresh object, so that one row can give its value. */
bool ms_group_is_new_object(const ms_group *group);
/* What the offsets in its rows count from. */
uint64_t ms_group_origin(const ms_group *group);

/* That row. It accounts for `changed` bytes. */
ms_error *ms_new_object_row(ms_diff *diff, const ms_group *group, uint64_t changed,
                            const ms_row_taker *taker);
ms_error *ms_group_rows(ms_diff *diff, const ms_group *group, const ms_row_taker *taker);
