/* Saying which memory: from the user's words to ranges and typed objects. */
#pragma once

#include "core/base/work.h"
#include "core/snapshot/snapshot.h"

typedef MS_ARRAY(const char *) ms_words;

/* What was typed. The strings are borrowed. */
typedef struct ms_what {
    ms_words expressions, sections, modules, devices;
    unsigned parts;
    const char *type;     /* a plain -t, or null */
    ms_words named_types; /* each -t NAME=TYPE: see named_types.h */
} ms_what;

bool ms_what_is_empty(const ms_what *what);
void ms_what_free(ms_what *what);

/* What it means. Start from `{0}`. */
typedef struct ms_selection {
    unsigned parts;
    ms_ranges ranges;   /* on the host */
    ms_objects objects; /* host objects lie within `ranges`; those on a device select themselves */
    ms_objects holders; /* of what is ignored: host objects, whose containers may yet grow */
    ms_bit_ranges bitfields; /* WHATs that are only part of their bytes */
    ms_bit_ranges
        unselected_bits;    /* the bitfields that share those bytes, and were not asked for */
    const ms_type *element; /* -t, for the code that selects device buffers */
    ms_words named_types;   /* the same for -t NAME=TYPE */
    ms_gaps gaps;           /* what the words ask for, but could not be selected */
    ms_words notes;
    ms_words pointer_notes;  /* those of the notes that only say that a WHAT is a bare pointer */
    bool takes_empty_arrays; /* which are otherwise an error, as they select nothing */
    ms_arena arena;
} ms_selection;

void ms_selection_free(ms_selection *selection);

/* Where names are looked up and pointers followed. */
typedef struct ms_scope {
    const ms_snapshot *layout;
    ms_space *memory;
    ms_target *evaluator; /* the last resort; null where there is no debugger */
    ms_work *work;        /* for Ctrl-C, where reads may be slow; may be null */
} ms_scope;

/* Resolves all but `what->devices`, and adds it to `out`. */
ms_error *ms_select(const ms_scope *scope, const ms_what *what, ms_selection *out);

/* What one WHAT stands for. Strings go into the selection's arena, and notes into its notes. */
typedef struct ms_resolved {
    ms_object object;
    ms_range range;    /* the part of the object that is meant */
    bool has_address;  /* false for a variable in a register, a number or a cast */
    uint64_t value;    /* of a pointer or an integer */
    ms_bit_range bits; /* size 0 unless a bitfield; `object` is then the struct around it */
} ms_resolved;

/* Does not touch the memory of the object itself, so `d_y@n` works on a device pointer. */
ms_error *ms_resolve(const ms_scope *scope, const char *expression, ms_selection *selection,
                     ms_resolved *out);
/* Adds `range`, which is part of `object`; or, if that has gaps, only its elements. */
ms_error *ms_ranges_add_object(ms_ranges *set, const ms_object *object, ms_range range);
/* A type's name, with any `*` and `[N]` after it. */
ms_error *ms_resolve_type(const ms_scope *scope, const char *name, const ms_type **out);
/* Views an untyped object as an array of `element`; a tail too short for one is cut off. */
ms_error *ms_object_view_as(ms_object *object, const ms_type *element, ms_module_set *module_set,
                            ms_arena *arena);
/* "0x1000..0x2000" or "0x1000+4K". Anything of another shape is MS_ERROR_SYNTAX. */
ms_error *ms_parse_range(const char *word, ms_range *out);
