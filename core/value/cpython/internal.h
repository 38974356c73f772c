/*
 * What the files that read CPython share. Everything is found from exported symbols and writable
 * memory, since a snapshot has no constants: not even the names of the built-in types.
 */
#pragma once

#include "core/base/hash.h"
#include "core/value/cpython/cpython.h"
#include "core/value/cpython/layout.h"
#include "core/value/fields.h"

/* What the objects of a class start with. */
typedef enum {
    MS_PY_PLAIN,
    MS_PY_NONE,
    MS_PY_BOOL,
    MS_PY_INT,
    MS_PY_FLOAT,
    MS_PY_COMPLEX,
    MS_PY_STR,
    MS_PY_BYTES,
    MS_PY_BYTEARRAY,
    MS_PY_TUPLE,
    MS_PY_LIST,
    MS_PY_DICT,
    MS_PY_SET,
    MS_PY_FROZENSET,
    MS_PY_TYPE,
    MS_PY_MODULE,
    MS_PY_FUNCTION,
    MS_PY_CELL,
    MS_PY_CODE,
    MS_PY_GENERATOR,
    MS_PY_COROUTINE,
    MS_PY_ASYNC_GENERATOR,
    MS_PY_MEMBER,
    MS_PY_EXPORTED_KINDS,
    /* These are found through their modules. */
    MS_PY_DEQUE = MS_PY_EXPORTED_KINDS,
    MS_PY_EXCEPTION,
    MS_PY_DATE,
    MS_PY_DATETIME,
    MS_PY_TIMEDELTA,
    MS_PY_NDARRAY,
    MS_PY_NUMPY_SCALAR,
    MS_PY_KINDS,
} ms_py_kind;

static inline bool ms_py_has_frame(ms_py_kind kind)
{
    return kind >= MS_PY_GENERATOR && kind <= MS_PY_ASYNC_GENERATOR;
}

static inline bool ms_py_is_time(ms_py_kind kind)
{
    return kind >= MS_PY_DATE && kind <= MS_PY_TIMEDELTA;
}

typedef struct ms_py_class {
    uint64_t address;
    ms_py_kind kind;
    uint64_t flags, basic_size, item_size;
    uint64_t kind_size; /* the basic size of the class that its kind starts at */
    int64_t dict_offset;
    uint64_t weak_offset;
    uint64_t prefix;  /* the bytes of a block before its object */
    bool is_foreign;  /* an extension lays its objects out, and may have debug info for them */
    const char *name; /* use ms_py_class_name */
    struct {
        uint64_t variant; /* what a type depends on besides the class */
        const ms_type *type;
    } types[16];              /* of the objects that were last asked about */
    struct ms_py_slot *slots; /* use ms_py_class_slots */
    uint32_t slot_count;
    bool has_slots;
    bool knows_number;
    const ms_type *number; /* what one of NumPy's scalars holds */
    UT_hash_handle hh;
} ms_py_class;

typedef struct ms_py_slot {
    const char *name;
    uint64_t offset;
} ms_py_slot;

enum {
    MS_PY_RECENT_CLASSES = 64,
};

typedef struct ms_python {
    ms_runtime runtime;
    ms_arena arena;
    ms_types *types;
    uint64_t kinds[MS_PY_KINDS]; /* the class that each starts at; 0 if it is not known */
    bool has_module_kinds;
    uint64_t dtype; /* NumPy's class */
    const ms_loaded_module *numpy;
    bool has_spares;
    ms_ranges spares; /* the first byte of each */
    ms_range state;   /* _PyRuntime */
    uint64_t interpreter, modules;
    ms_py_class *classes, *recent[MS_PY_RECENT_CLASSES];
    bool has_variables;
    ms_runtime_variables variables;
    MS_ARRAY(const ms_runtime_variable *) by_name;
    size_t innermost_count; /* the first variables are those of the frame that is running */
    size_t near_count;      /* and of its callers */
    ms_ranges chunks;       /* of frames */
} ms_python;

static inline ms_python *ms_python_of(ms_space *space)
{
    return (ms_python *)ms_runtime_of(space);
}

/* 0 if it cannot be read. */
static inline uint64_t ms_py_word(ms_space *space, uint64_t address)
{
    return ms_word_in(space, address, 0);
}

static inline uint64_t ms_py_number(ms_space *space, uint64_t address, size_t size)
{
    uint64_t value;
    return ms_space_read_unsigned(space, address, size, &value) ? value : 0;
}

/* classes.c */
/* Fills in the `kinds` that are found through their modules, once. */
void ms_py_find_module_kinds(ms_python *python, ms_space *space);
/* Null unless a class is there. */
ms_py_class *ms_py_class_at(ms_python *python, ms_space *space, uint64_t address);
/* Null unless an object is there that something refers to. */
ms_py_class *ms_py_class_of(ms_python *python, ms_space *space, uint64_t object);
bool ms_py_is(ms_python *python, ms_space *space, uint64_t object, ms_py_kind kind);
const char *ms_py_class_name(ms_python *python, ms_space *space, ms_py_class *class);
/* Fills in the references that its objects have at fixed places, by offset. */
void ms_py_class_slots(ms_python *python, ms_space *space, ms_py_class *class);
/* From an object to the pointer to its dict; 0 if it has none, or has it before itself. */
uint64_t ms_py_dict_offset(ms_space *space, const ms_py_class *class, uint64_t object);
/* The name of the class that a kind starts at. */
const char *ms_py_kind_name(ms_py_kind kind);

/* strings.c */
typedef struct ms_py_string {
    uint64_t data, length;
    unsigned width; /* of a character */
    bool is_ascii;
} ms_py_string;

/* `object` is a str. */
bool ms_py_string_open(ms_space *space, uint64_t object, ms_py_string *out);
/* As UTF-8. False unless it is a short str with no NUL in it. */
bool ms_py_string_read(ms_python *python, ms_space *space, uint64_t object, ms_text *out);
bool ms_py_string_is(ms_python *python, ms_space *space, uint64_t object, const char *text);
/* As UTF-8, in the runtime's arena. Null unless it is a short str. */
const char *ms_py_string_copy(ms_python *python, ms_space *space, uint64_t object);
/* As repr() would, with at most `limit` characters. False if it is cut or cannot be read. */
bool ms_py_string_format(ms_text *out, ms_space *space, const ms_py_string *string, bool is_bytes,
                         size_t limit);

/* tables.c: dicts, and the attributes that an instance keeps without one. */
typedef enum {
    MS_PY_ANY_KEYS,    /* an entry is a hash, a key and a value */
    MS_PY_STRING_KEYS, /* a key and a value */
    MS_PY_SHARED_KEYS, /* the same, but the values are in an array of their own */
} ms_py_keys_kind;

typedef struct ms_py_table {
    ms_py_keys_kind kind;
    uint64_t dict; /* 0 if there is no such object */
    uint64_t entries, values;
    uint64_t size, end; /* the entries in use, and the positions to look at */
    ms_range storage;   /* the keys, or else the values; empty if it shares all that it has */
} ms_py_table;

typedef struct ms_py_entry {
    ms_range range;
    uint64_t key, value; /* the addresses of the two references */
} ms_py_entry;

/* `room` gets the most entries that they can still come to. */
bool ms_py_keys_open(ms_space *space, uint64_t keys, ms_py_table *out, uint64_t *room);
bool ms_py_table_of_dict(ms_space *space, uint64_t dict, ms_py_table *out);
/* `prefix` is where an instance's block starts. */
bool ms_py_table_of_prefix(ms_space *space, uint64_t prefix, ms_py_table *out);
/* False if it has no attributes of its own. */
bool ms_py_table_of_attributes(ms_space *space, const ms_py_class *class, uint64_t object,
                               ms_py_table *out);
/* `position` starts as 0. */
bool ms_py_table_next(ms_space *space, const ms_py_table *table, uint64_t *position,
                      ms_py_entry *out);
/* The address of the reference to the value under a string key, or 0. */
uint64_t ms_py_dict_find(ms_python *python, ms_space *space, uint64_t dict, const char *key);
/* The attribute of a module in sys.modules, or 0. */
uint64_t ms_py_module_attribute(ms_python *python, ms_space *space, const char *module,
                                const char *name);

/* containers.c: the part of an object that is its value. */
typedef enum {
    MS_PY_BODY_SCALAR,
    MS_PY_BODY_BYTEARRAY,
    MS_PY_BODY_LIST,
    MS_PY_BODY_DEQUE,
    MS_PY_BODY_DICT,
    MS_PY_BODY_SET,
    MS_PY_BODY_DICT_POINTER,
    MS_PY_BODY_PREFIX,
    MS_PY_BODY_NDARRAY,
    MS_PY_BODIES,
} ms_py_body;

ms_error *ms_py_body_type(ms_python *python, ms_py_body body, const char *name, uint64_t size,
                          const ms_type **out);
/* MS_PY_BODIES if the type is no body. */
ms_py_body ms_py_body_of(const ms_type *type);
/* A cursor over an object's body, which starts at `address`. */
bool ms_py_body_open(ms_python *python, ms_space *space, ms_py_body body, uint64_t address,
                     ms_cursor *out);

/* objects.c */
bool ms_py_object(ms_runtime *runtime, ms_space *space, uint64_t pointer, ms_runtime_object *out);
bool ms_py_hides_pointers(ms_runtime *runtime, ms_space *space, uint64_t pointer);
/* The object that a reference leads to, or that a part is of. 0 for a table of attributes. */
uint64_t ms_py_object_of_part(ms_space *space, const ms_part *part);
/* A built-in type, or null. */
const ms_type *ms_py_builtin(ms_python *python, const char *name);

/* repr.c */
void ms_py_format(ms_runtime *runtime, ms_space *space, const ms_part *part, size_t width,
                  ms_text *out);
bool ms_py_literal(ms_runtime *runtime, ms_space *space, uint64_t reference, ms_text *out);

/* numbers.c */
/* False if it takes more than 60 bits. */
bool ms_py_small_int(ms_space *space, uint64_t object, int64_t *out);
/* False if it is not written in full. */
bool ms_py_format_int(ms_text *out, ms_space *space, uint64_t object);
void ms_py_format_float(ms_text *out, ms_space *space, uint64_t address);
void ms_py_format_complex(ms_text *out, ms_space *space, uint64_t address);
/* A date, a datetime or a timedelta, up to its time zone and its closing parenthesis. */
void ms_py_format_time(ms_text *out, ms_space *space, ms_py_kind kind, uint64_t object);

/* calls.c. A walk starts from `{0}`, and ends on any bytes. */
typedef struct ms_py_walk {
    uint64_t at, count, landmark;
} ms_py_walk;

/* The states of the threads, the newest first. */
bool ms_py_next_thread(const ms_python *python, ms_space *space, ms_py_walk *walk);
/* A thread's frames, the innermost first. Each has a code object. */
bool ms_py_next_frame(ms_python *python, ms_space *space, uint64_t thread, ms_py_walk *walk);
ms_error *ms_py_stack(ms_runtime *runtime, ms_space *space, uint64_t tid, size_t limit,
                      ms_arena *arena, ms_runtime_stack *out);
uint64_t ms_py_function_at(ms_runtime *runtime, ms_space *space, uint64_t address);

/* variables.c */
ms_error *ms_py_variables(ms_runtime *runtime, ms_space *space, const ms_runtime_variables **out);
ms_error *ms_py_lookup(ms_runtime *runtime, ms_space *space, const char *name, ms_arena *arena,
                       ms_runtime_variable *out);
/* How many variables a frame of that code has. */
uint64_t ms_py_local_count(ms_python *python, ms_space *space, uint64_t code);
/* Null for one that the compiler made up. */
const char *ms_py_local_name(ms_python *python, ms_space *space, uint64_t code, uint64_t index);

/* noise.c */
bool ms_py_is_noise(ms_runtime *runtime, const ms_runtime_change *change, ms_range *holds);
bool ms_py_is_object(ms_runtime *runtime, ms_space *space, ms_range block, uint64_t *pointer);

/* ndarray.c */
/* Fills in NumPy's `kinds`, or the runtime's note. */
void ms_py_find_numpy(ms_python *python, ms_space *space);
void ms_py_format_ndarray(ms_text *out, ms_python *python, ms_space *space, uint64_t object);
/* The value of a scalar such as a numpy.float32. False if it is no number. */
bool ms_py_numpy_scalar(ms_python *python, ms_space *space, ms_py_class *class, uint64_t object,
                        ms_part *out);
bool ms_py_is_numpy_data(const ms_python *python, uint64_t address);
/* Whether NumPy keeps the block for its next small array. */
bool ms_py_is_numpy_spare(ms_python *python, ms_space *space, uint64_t block);
/* For an ndarray's body. */
void ms_py_ndarray_value_type(ms_value_type *value);
