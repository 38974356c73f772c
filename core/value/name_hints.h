/*
 * What C programmers' names say about arrays: which integer is a length, which pointer it is the
 * length of, and which pointer only marks an end. A name alone proves nothing; core/heap/lengths.c
 * holds each against the block.
 */
#pragma once

#include <stdbool.h>

typedef enum {
    MS_COUNTS_NOTHING,
    MS_COUNTS_USED, /* "len", "nMem" */
    MS_COUNTS_SIZE, /* "size", which is either of its neighbours */
    MS_COUNTS_ROOM, /* "capacity", "nAlloc" */
} ms_count_kind;

typedef enum {
    MS_COUNT_OF_OTHER, /* it names something else: "nOp" for `aMem` */
    MS_COUNT_OF_ANY,   /* it names nothing: "len" */
    MS_COUNT_OF_THIS,  /* "nMem" for `aMem`, "argc" for `argv` */
} ms_count_relation;

/* Each name may be null. */
ms_count_kind ms_count_kind_of(const char *name);
ms_count_relation ms_count_relation_to(const char *count, const char *pointer);
/* "end", "pEnd" and "buf_limit", but not "pending". */
bool ms_sounds_like_end(const char *name);
