/*
 * The difference between two snapshots, in stages:
 *
 *     coverage    what both hold, and what appeared, vanished or could not be read
 *     scan        which bytes differ (delta.h)
 *     attribute   who owns them: groups, each a part of one object or one unnamed area
 *     walk        on demand, the changed fields of one group (changes.h)
 *
 * Every differing byte is in exactly one group, so totals add up whatever is listed.
 */
#pragma once

#include "core/diff/codes.h"
#include "core/numeric/numbers.h"
#include "core/select/selection.h"
#include "core/snapshot/address_map.h"
#include "core/snapshot/named.h"
#include "core/value/described/rules.h"
#include "core/verify/advice.h"

typedef enum {
    MS_CLASS_LOCAL,
    MS_CLASS_GLOBAL,
    MS_CLASS_TLS,
    MS_CLASS_DEVICE,
    MS_CLASS_HEAP,
    MS_CLASS_OTHER,
    /* Hidden unless asked for. */
    MS_CLASS_DEAD_STACK,
    MS_CLASS_ALLOCATOR,
    MS_CLASS_FREED,
    MS_CLASS_LOADER,
    MS_CLASS_DEBUGGER,
    MS_CLASS_PER_PROCESS,
    MS_CLASS_RELOCATED,
    MS_CLASS_IGNORED,
    MS_CLASS_TOLERANCE,
    MS_CLASS_NOISE,
    MS_CLASS_LEFTOVER,
    MS_CLASS_COUNT,
    MS_FIRST_HIDDEN_CLASS = MS_CLASS_DEAD_STACK,
} ms_class;

/* As in JSON and --show: "dead-stack". */
const char *ms_class_name(ms_class class);

/* For noise that is hidden. */
static inline ms_class ms_class_of_noise(ms_noise noise)
{
    return noise == MS_NOISE_BOOKKEEPING ? MS_CLASS_ALLOCATOR : MS_CLASS_NOISE;
}

typedef enum {
    MS_MODIFIED,
    MS_ADDED,
    MS_REMOVED,
} ms_change_kind;

typedef enum {
    MS_ANY_DIRECTION,
    MS_INCREASED,
    MS_DECREASED,
} ms_direction;

typedef struct ms_diff_options {
    const ms_selection *only;        /* null for all that the snapshots hold */
    const ms_selection *ignored;     /* may be null */
    const ms_ranges *ignored_in_old; /* if paired, by the old side's addresses; may be null */
    const ms_type *element;       /* read untyped ranges and buffers as arrays of it; may be null */
    const ms_words *named_types;  /* -t NAME=TYPE; if null, those of `only` */
    unsigned shown;               /* hidden classes to list all the same, as `1 << class` */
    bool raw;                     /* maximal byte runs, and nothing hidden */
    bool freed_nothing;           /* OLD is the start of a traced call, which never entered free */
    const struct ms_frees *frees; /* what it freed in between, if that was noted; or null */
    bool hides_heap_growth;       /* an allocator's mappings that hold nothing of the program's */
    bool is_for_growth; /* heap paths start at the longest-lived variable, not the nearest */
    ms_tolerance tolerance;
    ms_shape shape;          /* for flat arrays of that many elements */
    ms_direction direction;  /* values that moved otherwise count as ignored */
    ms_address_map *old_map; /* the old snapshot's, from an earlier diff; may be null */
} ms_diff_options;

/* Whether the two snapshots are of one process, and so how their memory is matched. */
typedef enum {
    MS_ONE_PROCESS,
    MS_PROCESSES_PAIRED,     /* by object: see pair/pair.h */
    MS_PROCESSES_BY_ADDRESS, /* one of the two has no modules to pair by */
} ms_processes;

/* One address space that either snapshot holds. */
typedef struct ms_diff_space {
    const struct ms_diff *diff;
    const char *name;
    const ms_memory *old, *new; /* one may be null */
    ms_ranges readable;         /* on both sides, though perhaps not compared */
    ms_ranges compared;
    ms_ranges ignored;
    ms_ranges gained;  /* of that, what ignored containers have allocated since the old side */
    ms_ranges in_rows; /* on one side only, and compared by the rows of the containers it is in */
    ms_objects selected[2]; /* the diff's WHATs, then the snapshots'; each sorted and disjoint */
    /* For each of those, where its name led on the old side; empty if it led nowhere. */
    ms_range *selected_in_old[2];
    bool has_selected;
    ms_ranges unreadable, not_captured;
    ms_delta delta;
    struct ms_pairing *pairing; /* for MS_PROCESSES_PAIRED */
} ms_diff_space;

static inline bool ms_diff_space_has(const ms_diff_space *space, const ms_object *object)
{
    return strcmp(ms_object_space(object), space->name) == 0;
}

/* What a group on the heap stands for. */
typedef enum {
    MS_HEAP_NONE, /* it was not looked up on the heap */
    /* Changed bytes. */
    MS_HEAP_OBJECT,      /* in an object that pointers lead to */
    MS_HEAP_UNTYPED,     /* in no known object */
    MS_HEAP_CONTAINER,   /* the links of a container whose own bytes did not change */
    MS_HEAP_HEADER,      /* in a block's header, which the program has overwritten */
    MS_HEAP_FREE,        /* in a free block */
    MS_HEAP_FREE_OBJECT, /* in a free block, and named after a pointer that dangles there */
    MS_HEAP_BULK,        /* many groups of the kinds above */
    /* Whole blocks that were allocated or freed. */
    MS_HEAP_BLOCK,
    MS_HEAP_BULK_BLOCKS,
} ms_heap_kind;

/* Where a group is in its side's heap graph. Only core/diff/heap reads or writes this. */
typedef struct ms_heap_nodes {
    uint32_t object, rival, via; /* as in ms_heap_owner */
    uint8_t type_hash;
} ms_heap_nodes;

/* What is known of a group on the heap. Pointers are null where they do not apply. */
typedef struct ms_heap_place {
    ms_heap_kind kind;
    bool is_fresh;            /* allocated since, so the old bytes were never its own */
    bool is_uncertain;        /* its type may not cover the real object, so gaps are not padding */
    bool is_derived;          /* its class is not the one that its pointer declares */
    bool has_rival;           /* a second pointer leads here, and gives it another type */
    ms_range block;           /* empty if its bounds are unknown */
    ms_object label;          /* `place.object` under a name for reading: `head->next{500}` */
    const ms_frame *frame;    /* of the local that the path starts from */
    const char *via;          /* without an object: the short path of a pointer into the block */
    uint64_t via_count;       /* how many of its pointees would fill the block, if that may be so */
    const ms_type *container; /* for MS_HEAP_CONTAINER, and for all that a described one keeps */
    uint64_t container_address;
    ms_heap_nodes nodes;
} ms_heap_place;

/* How best to order and show a group. None of these changes what it means. */
typedef struct ms_layout_hints {
    bool is_brief;            /* it has so few changes that it needs no heading */
    bool is_repeat;           /* several of its type come before it */
    bool is_renamed;          /* its name is fresh, but the old side had the object under another */
    bool has_leftovers;       /* on the heap, as ms_rust_has_leftovers says of its type */
    bool is_in_container_row; /* its container's row already reports the change */
    bool
        is_described_data; /* it is or lies in a described list or map: what the program is about */
} ms_layout_hints;

typedef struct ms_group {
    ms_range range; /* may be only part of the object */
    ms_diff_space *space;
    ms_change_kind kind;
    ms_class class;
    uint64_t changed;       /* differing bytes; 0 unless modified */
    uint64_t filtered;      /* of those, hidden value by value: tolerated, or moved the other way */
    uint64_t folded;        /* of the rest, what a shipped description calls noise */
    ms_noise noise;         /* of the member that leads to all of it */
    const char *noise_name; /* what that is, if its object's name does not say */
    ms_place place;         /* in the new snapshot; in the old one if removed */
    bool is_selected;       /* place.object is one of the user's WHATs */
    bool is_new_frame; /* its frame did not exist before, so the old bytes were never its own */
    bool is_guess;     /* the name of one of its changes rests on a guess */
    bool is_fresh;     /* its name did not lead here in OLD, so the old bytes were not its value */
    bool is_paired_by_place; /* across processes: no path joins it to its old bytes */
    uint64_t known_end;      /* the names below this address are no guess */
    ms_detail detail;        /* for what was added or removed */
    const char *value;       /* of a scalar local that came into use: "= 5"; otherwise null */
    ms_heap_place heap;
    ms_layout_hints hints;
    /* For the two bulk kinds, how many groups it stands for; otherwise 0. See ms_group_each. */
    uint64_t parts;
} ms_group;

static inline bool ms_group_is_whole_blocks(const ms_group *group)
{
    return group->heap.kind == MS_HEAP_BLOCK || group->heap.kind == MS_HEAP_BULK_BLOCKS;
}

static inline bool ms_group_is_movable_local(const ms_group *group)
{
    const ms_type *type = group->place.object.type;
    return group->class == MS_CLASS_LOCAL && type && ms_conventions_of(type->language)->has_moves;
}

static inline bool ms_group_is_folded(const ms_group *group)
{
    return group->folded && group->folded + group->filtered >= group->changed;
}

static inline bool ms_group_is_in_free_block(const ms_group *group)
{
    return group->heap.kind == MS_HEAP_FREE || group->heap.kind == MS_HEAP_FREE_OBJECT;
}

typedef ms_error *ms_group_taker(void *context, const ms_group *group);

typedef struct ms_block_tally {
    uint64_t count, size;
} ms_block_tally;

typedef struct ms_block_totals {
    ms_block_tally allocated, freed;
    /* A pointer into a free block that changed, though nothing shows that it was used in between.
     */
    const char *dangling;
    /* With `frees`: changed bytes of free blocks, which may have been written after the free. */
    uint64_t unjudged;
} ms_block_totals;

typedef struct ms_warning {
    ms_warning_code code;
    const char *text;
    /* For one of corruption. */
    ms_range damaged; /* on the host; empty for any other warning */
    bool is_old;      /* the old snapshot has that damage too */
    ms_advice advice;
} ms_warning;

/* Bytes, except `runs`. */
typedef struct ms_totals {
    uint64_t compared, changed, runs;
    uint64_t hidden[MS_CLASS_COUNT]; /* of `changed`; 0 for a class that is listed */
    uint64_t added, removed;         /* listed mappings and buffers; not part of `changed` */
    uint64_t hidden_mappings;        /* of a hidden class, that came or went */
    uint64_t unreadable;             /* on either side, counted once */
    uint64_t not_captured;
} ms_totals;

typedef struct ms_diff {
    const ms_snapshot *old, *new; /* retained */
    const char *old_name, *new_name;
    ms_diff_options options; /* its selections are borrowed */
    ms_processes processes;
    ms_work *work;
    ms_arena arena;
    ms_address_map *old_map, *new_map;
    MS_ARRAY(ms_diff_space) spaces; /* the host first */
    MS_ARRAY(ms_group) groups;      /* those to list, in the order to list them */
    MS_ARRAY(ms_warning) warnings;
    ms_gaps gaps; /* what it was asked for, and did not compare */
    ms_totals totals;
    ms_block_totals blocks;
    ms_objects arguments; /* see arguments.c; in the arena, once `has_arguments` */
    bool has_arguments;
    struct ms_diff_heap *heap; /* see heap/heap.h */
} ms_diff;

ms_error *ms_diff_create(ms_named_snapshot old, ms_named_snapshot new,
                         const ms_diff_options *options, ms_work *work, ms_diff **out);
void ms_diff_free(ms_diff *diff);
MS_DEFINE_DROP(ms_diff, ms_diff_free)

ms_error *ms_diff_warn(ms_diff *diff, ms_warning_code code, const char *format, ...)
    MS_PRINTF(3, 4);

struct ms_verification;
/* Checks one side's heap as ms_verify does, with the blocks and names that the diff has found. */
ms_error *ms_diff_verify(ms_diff *diff, bool old_side, size_t named, struct ms_verification *out);

static inline bool ms_diff_is_paired(const ms_diff *diff)
{
    return diff->processes == MS_PROCESSES_PAIRED;
}

/* The first gap that leaves open whether memory changed, or null. */
const ms_gap *ms_diff_first_doubt(const ms_diff *diff);

bool ms_diff_lists(const ms_diff *diff, ms_class class);
/* The changed bytes that are not hidden: those listed and those that a limit left out. */
uint64_t ms_diff_visible(const ms_diff *diff);

/* The text for a group's detail, or its value if it has one. Null if it has neither. */
static inline const char *ms_group_detail_text(const ms_group *group)
{
    return group->value ? group->value : ms_detail_name(group->detail);
}
/* Whether a modified group's object has parts, rather than being one value. */
bool ms_group_is_aggregate(const ms_group *group);
/* Gives the group itself, or each that it stands for, borrowed for the length of the call. */
ms_error *ms_group_each(ms_diff *diff, const ms_group *group, ms_group_taker *take, void *context);

/* Fails if memory could not be read a second time, so that what was listed may be wrong. */
ms_error *ms_diff_check(const ms_diff *diff);

/* A pointer's value on one side. */
typedef struct ms_pointer {
    bool is_old;
    uint64_t address;
    uint64_t other;         /* its value on the other side, or 0 */
    const ms_type *pointee; /* may be null */
} ms_pointer;

/*
 * If many unnamed bytes lie behind one member: adds the rule that would be a start on naming them,
 * and counts those bytes.
 */
ms_error *ms_diff_suggest_rule(ms_diff *diff, ms_text *rule, uint64_t *bytes);

/* Tolerated and ignored changes count too. */
bool ms_diff_has_change_in(const ms_diff *diff, const ms_object *buffer);

/*
 * Names what it points at ("&pool[3]", "main"). Adds nothing if it cannot. `alternative` gets a
 * second name if it may mean either the end of an array or what starts there.
 */
ms_error *ms_diff_name_pointer(ms_diff *diff, const ms_pointer *pointer, ms_text *out,
                               ms_text *alternative);
