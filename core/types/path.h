/*
 * The way from a named object to a part of it. A path stays a list of steps until it is printed,
 * and path.c is the one place that knows the syntax. Whatever it prints in full is a valid WHAT.
 */
#pragma once

#include "core/types/object.h"
#include "core/types/subscripts.h"

typedef enum {
    /* These two print nothing, and a path does not keep them. */
    MS_STEP_NONE,
    MS_STEP_INLINE, /* into a base or an anonymous member */

    MS_STEP_MEMBER,      /* .name, or .Base::name if that name alone means something else */
    MS_STEP_METHOD,      /* .name() */
    MS_STEP_INDEX,       /* [number] */
    MS_STEP_KEY,         /* [name]: a map's key that is a number or an enumerator */
    MS_STEP_TEXT_KEY,    /* ["name"] */
    MS_STEP_POSITION,    /* [#number]: a map's entry whose key cannot be typed */
    MS_STEP_ANY,         /* []: any element; the one step that is no part of a WHAT */
    MS_STEP_DEREFERENCE, /* to what a pointer points at */
    MS_STEP_ENTRIES, /* to a described list or map, which is subscripted through a pointer too */
    MS_STEP_REPEAT,  /* {number}: the steps since the last dereference, so often in all */
    MS_STEP_BYTES,   /* +number; only at the end */
    MS_STEP_COUNT,   /* @number: so many elements from this one on; only at the end */
} ms_step_kind;

typedef struct ms_step {
    ms_step_kind kind;
    const char *name;
    uint64_t number; /* for a member, its offset in `owner` */
    /*
     * For a member: the record that it is named from, and the innermost base that it is in. For an
     * index into an array that has axes, `owner` is that level, and `number` a position in it.
     */
    const ms_type *owner, *base;
    ms_language language;
    bool is_implied;        /* a dereference that is written only where no other step follows */
    bool keeps_dereference; /* a method before which even that is written: `(*p).lock_state()` */
} ms_step;

/* Start from `{root}`. Like ms_text, it remembers that memory ran out, and so does its text. */
typedef struct ms_path {
    const ms_object *root; /* borrowed; it may be null or have no name */
    MS_ARRAY(ms_step) steps;
    bool failed;
} ms_path;

/* The step's name is borrowed. A first index counts from the root's first_index. */
void ms_path_push(ms_path *path, ms_step step);
/* Adds another path's steps as they are. */
void ms_path_append(ms_path *path, const ms_path *more);
/* Replaces every index and key by MS_STEP_ANY. */
void ms_path_generalise(ms_path *path);
void ms_path_free(ms_path *path);

static inline void ms_path_truncate(ms_path *path, size_t count)
{
    if (count < path->steps.count)
        path->steps.count = count;
}

/* Of kind MS_STEP_NONE if there is none. */
ms_step ms_path_last(const ms_path *path);

/* If it ends with all the subscripts of an array that has axes: those, and their positions. */
const ms_axes *ms_path_last_subscripts(const ms_path *path, ms_positions by_level[MS_AXIS_LIMIT]);

static inline bool ms_path_is_named(const ms_path *path)
{
    return path->root && path->root->name;
}

/* Appends "config.slots[2].id", unescaped; nothing unless the path is named. */
void ms_path_format(ms_text *out, const ms_path *path);
/*
 * Appends the same steps after another root, or after none: ".slots[2].id". Returns where in `out`
 * the last step starts: at its bracket, or at its name if it has one after a dot or an arrow.
 */
size_t ms_path_format_from(ms_text *out, const ms_object *root, const ms_path *path);
/* Appends it so that a postfix operator can follow. Returns whether that took parentheses. */
bool ms_path_format_operand(ms_text *out, const ms_path *path);

/* Appends the name of a member, after that of its base if the name alone means something else. */
void ms_step_format_member(ms_text *out, const ms_step *member);

/* Appends the whole of a named object: "config", "*head", "samples@64". */
void ms_object_format(ms_text *out, const ms_object *object);
