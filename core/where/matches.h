/*
 * The hits of a scan, by name: the answer of `memsnap find`, and the raw words of `memsnap where`.
 * The heap is read only if a hit may lie in it.
 */
#pragma once

#include "core/alloc/allocator.h"
#include "core/heap/graph.h"
#include "core/where/scan.h"

/* In the order of listing. */
typedef enum {
    MS_MATCH_NAMED,
    MS_MATCH_LIBRARY, /* named, in one of the system's libraries */
    MS_MATCH_UNNAMED,
    MS_MATCH_REGISTER,
    /* Leftovers, and not the program's data. */
    MS_MATCH_FREE,
    MS_MATCH_DEAD_STACK,
    MS_MATCH_ALLOCATOR,
    MS_MATCH_KINDS,
} ms_match_kind;

typedef struct ms_match {
    ms_match_kind kind;
    ms_range range; /* empty for a register */
    uint64_t count; /* of the matches that it stands for: itself, and the rest in its object */
    ms_place place;
    const ms_block *block; /* may be null */
    ms_node_id node, via;  /* as in ms_heap_owner */
    bool is_misfit;        /* the field there holds another number, of which these are some bytes */
    ms_register reg;       /* for one in a register, with `place.thread` */
} ms_match;
typedef MS_ARRAY(ms_match) ms_matches;

/* Start from `{0}`, and do not move it. */
typedef struct ms_search {
    const ms_snapshot *snapshot;
    ms_work *work;
    ms_ranges left_out; /* hits that start here are in no summary; the caller may add some first */
    ms_hits hits;
    ms_matches registers;
    ms_address_map *address_map;
    ms_ranges pools;
    const ms_blocks *blocks; /* null until they are needed */
    ms_graph *graph;         /* likewise */
    ms_blocks own_blocks;
    ms_graph *own_graph;
    ms_place last_place;
} ms_search;

/* `search->blocks` and `graph` may have been set to those of the snapshot, which are borrowed. */
ms_error *ms_search_run(ms_search *search, const ms_snapshot *snapshot, const ms_needles *needles,
                        ms_work *work);
void ms_search_free(ms_search *search);

typedef ms_error *ms_match_taker(void *context, const ms_match *match);
/* Gives every match by kind, and then by address. */
ms_error *ms_search_each(ms_search *search, ms_match_taker *take, void *context);

/* A screenful, in the same order. Start from `{0}`, and free `first` with ms_array_free. */
typedef struct ms_match_summary {
    ms_matches first;
    uint64_t counts[MS_MATCH_KINDS]; /* of all matches */
} ms_match_summary;
/* Every kind that has a match gets a row. An object with many gets one, which has their count. */
ms_error *ms_search_summarise(ms_search *search, size_t rows, ms_match_summary *out);

/* Start from `{0}`. The texts are unescaped, and empty where they do not apply. */
typedef struct ms_match_name {
    ms_text path;          /* a WHAT */
    ms_text label;         /* the same, for reading */
    ms_text via;           /* without a label: a pointer into its block */
    ms_part field;         /* the innermost one, if it has a type */
    const ms_frame *frame; /* of the local that the path starts from */
    bool is_guess;
} ms_match_name;

/* `out` may be used again and again. */
ms_error *ms_search_name(ms_search *search, const ms_match *match, ms_match_name *out);
void ms_match_name_free(ms_match_name *name);
