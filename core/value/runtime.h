/*
 * A language whose objects carry their own types, and whose variables are in no debug info: Python.
 * Its variables, elements and attributes are all references. A reference has one pointer type of
 * that language, and the runtime says from the bytes what it leads to. What it answers with is an
 * ordinary type, in which containers are value types like any other.
 *
 * A runtime is found once for each snapshot, and remembers what it has read of classes and frames.
 */
#pragma once

#include "core/snapshot/snapshot.h"
#include "core/value/value.h"

enum {
    MS_LITERAL_LIMIT = 200, /* bytes */
};

typedef enum {
    MS_OBJECT_MUTABLE,
    MS_OBJECT_IMMUTABLE, /* other bytes there are another object */
    MS_OBJECT_SCALAR,    /* the same, and it refers to nothing */
    MS_OBJECT_CODE,      /* a function, which is no part of what refers to it */
    MS_OBJECT_MODULE,    /* the same */
    MS_OBJECT_CLASS,     /* the same, and the runtime keeps copies of its attributes */
} ms_object_nature;

typedef struct ms_runtime_object {
    ms_part part; /* from its first byte, which may be before the pointer; its type may be null */
    ms_range header; /* what is only the runtime's: its count, and the collector's links */
    ms_range opaque; /* fields that C code lays out, some of which `part` may name */
    ms_object_nature nature;
    bool is_foreign; /* C code lays it out, and its type is only of what lies before that */
} ms_runtime_object;

typedef struct ms_runtime_variable {
    uint64_t address;  /* of the reference */
    const char *name;  /* the same at every stop: "solve::x" */
    const char *bare;  /* as the source has it; may mean something else at this stop */
    const char *scope; /* for a lookup: the `name` of the variable that it was found in, or null */
    bool is_scope;     /* it holds global variables */
    bool is_local;     /* its bytes are a frame's, and have no other name */
    bool is_innermost; /* that frame is the one that is running */
    bool is_remote;    /* a module that no frame is running in */
} ms_runtime_variable;
typedef MS_ARRAY(ms_runtime_variable) ms_runtime_variables;

typedef struct ms_runtime_call {
    const char *function, *file;
    uint32_t line; /* 0 if the code there has none */
} ms_runtime_call;

/* The calls of the language's own functions that one thread has under way. */
typedef struct ms_runtime_stack {
    MS_ARRAY(ms_runtime_call) calls; /* the innermost first */
    uint64_t c_stack;                /* an address in the C frame that runs the innermost */
} ms_runtime_stack;

/* A changed byte, and what is known of its place. `old` has the same addresses as `new`. */
typedef struct ms_runtime_change {
    ms_space *old, *new;
    uint64_t address;
    ms_range block;     /* the block in use that it is in; empty if it is in a module's data */
    bool has_name;      /* a path from one of the runtime's variables leads to it */
    bool is_paired;     /* the old side is another process */
    const char *symbol; /* in a module's data; null if it has none */
} ms_runtime_change;

typedef struct ms_runtime ms_runtime;

typedef struct ms_runtime_ops {
    /* False unless a live object is there. */
    bool (*object)(ms_runtime *runtime, ms_space *space, uint64_t pointer, ms_runtime_object *out);
    /* Whether an object's `opaque` bytes point at more of its value. */
    bool (*hides_pointers)(ms_runtime *runtime, ms_space *space, uint64_t pointer);
    /* A reference or a part of an object, as the language prints it, in about `width` bytes. */
    void (*format)(ms_runtime *runtime, ms_space *space, const ms_part *part, size_t width,
                   ms_text *out);
    /* The same in full, without spaces. False unless equal texts mean equal values. */
    bool (*literal)(ms_runtime *runtime, ms_space *space, uint64_t reference, ms_text *out);
    /* Where the number is that a reference or a part of an object stands for, if that is a float.
     */
    bool (*number)(ms_runtime *runtime, ms_space *space, const ms_part *part, ms_part *out);
    /* Where paths start, the best first. */
    ms_error *(*variables)(ms_runtime *runtime, ms_space *space, const ms_runtime_variables **out);
    /* By a bare or a qualified name. `out->address` is 0 if there is none. */
    ms_error *(*lookup)(ms_runtime *runtime, ms_space *space, const char *name, ms_arena *arena,
                        ms_runtime_variable *out);
    /* At most `limit` calls, with their texts in `arena`. Unlike the above, this is never cached.
     */
    ms_error *(*stack)(ms_runtime *runtime, ms_space *space, uint64_t tid, size_t limit,
                       ms_arena *arena, ms_runtime_stack *out);
    /*
     * Stands for the function whose call has a variable at `address`, which other calls will reuse;
     * or is 0. It is not cached either.
     */
    uint64_t (*function_at)(ms_runtime *runtime, ms_space *space, uint64_t address);
    /* Whether it is only the runtime's bookkeeping. Narrows `holds` to where that is the same. */
    bool (*is_noise)(ms_runtime *runtime, const ms_runtime_change *change, ms_range *holds);
    /* Whether an object that is in use starts the block. */
    bool (*is_object)(ms_runtime *runtime, ms_space *space, ms_range block, uint64_t *pointer);
    /* Where an object's count of references is, as wide as a pointer. */
    uint64_t (*count_address)(uint64_t pointer);
} ms_runtime_ops;

struct ms_runtime {
    const ms_runtime_ops *ops;
    const ms_snapshot *snapshot;
    const ms_loaded_module *module;
    bool is_whole_module; /* the module has none of the program's own code */
    const ms_type *reference;
    const char *attributes; /* the member in which an object keeps a map of its attributes */
    const char *main_scope; /* the scope whose variables' stable names are bare */
    const char *loop;       /* the C function that runs its code */
    const char *noise_name;
    const char *note; /* what it declines to read, once it has met that; or null */
    void (*destroy)(ms_runtime *runtime);
};

/* Null if the process has none, or its state cannot be read from `space`, or it is declined. */
ms_runtime *ms_runtime_of(ms_space *space);
/* Why the objects of a runtime that the process has are not named, or some of them. May be null. */
const char *ms_runtime_note(ms_space *space);

/* `type` may be null for both. */
static inline bool ms_type_is_of_runtime(const ms_type *type)
{
    return type && type->language == MS_LANGUAGE_PYTHON &&
           (type->kind == MS_TYPE_POINTER || type->kind == MS_TYPE_STRUCT ||
            (type->kind == MS_TYPE_ARRAY && ms_type_innermost(type)->kind == MS_TYPE_POINTER));
}

static inline bool ms_type_is_runtime_reference(const ms_type *type)
{
    return type && type->language == MS_LANGUAGE_PYTHON && type->kind == MS_TYPE_POINTER;
}

/* The nameless member of an object that is its value: a list's elements. `out` may be `object`. */
bool ms_runtime_body(const ms_part *object, ms_part *out);
/* Whether an attribute of that name would be taken for the map that it is in. */
bool ms_runtime_is_own_member(ms_space *space, const char *name);
/* What the reference at `address` leads to. */
bool ms_runtime_follow(ms_space *space, uint64_t address, ms_runtime_object *out);
/*
 * Whether the object at `pointer` lives and has the reference at `address`, in itself or in a
 * container's storage. One that is in the middle of a change counts as having it.
 */
bool ms_runtime_holds(ms_space *space, uint64_t pointer, uint64_t address);
/* As the ops of these names. Each is false, and adds nothing, for a type of another language. */
bool ms_runtime_format(ms_space *space, const ms_part *part, size_t width, ms_text *out);
bool ms_runtime_number(ms_space *space, const ms_part *part, ms_part *out);
bool ms_runtime_literal(ms_space *space, uint64_t reference, ms_text *out);
/*
 * As `lookup`, but a bare name is left to a C variable of the selected frame or of the executable.
 */
ms_error *ms_runtime_lookup(ms_space *space, const char *name, ms_arena *arena,
                            ms_runtime_variable *out);
