/*
 * The type of an object, made from its class. It starts where its block does, and is named after
 * the class. A nameless member is its value, and `__dict__` its attributes. Objects of one class
 * differ in type only by the number of their items.
 */
#include <xxhash.h>

#include "core/value/cpython/internal.h"

enum {
    LENGTH_BITS = 40,
    DIGIT_SIZE = 4,
};

typedef struct {
    ms_python *python;
    ms_space *space;
    ms_py_class *class;
    uint64_t object;
    MS_ARRAY(ms_member) members; /* with offsets from the object, which may be negative */
} builder;

static void free_builder(builder *b)
{
    ms_array_free(&b->members);
}

const ms_type *ms_py_builtin(ms_python *python, const char *name)
{
    const ms_type *type = NULL;
    ms_swallowed_note_error(
        ms_types_builtin(python->types, name, python->runtime.snapshot->host.platform, &type));
    return type;
}

static ms_error *add_member(builder *b, const char *name, const ms_type *type, uint64_t offset)
{
    return type ? MS_APPEND(&b->members, (ms_member){name, type, offset + b->class->prefix})
                : &ms_no_memory;
}

static ms_error *add_reference(builder *b, const char *name, uint64_t offset)
{
    return add_member(b, name, b->python->runtime.reference, offset);
}

static ms_error *add_word(builder *b, const char *name, uint64_t offset)
{
    return add_member(b, name, ms_py_builtin(b->python, "size_t"), offset);
}

static ms_error *add_body(builder *b, ms_py_body body, uint64_t start, uint64_t end)
{
    const ms_type *type;
    bool is_attributes = body == MS_PY_BODY_PREFIX || body == MS_PY_BODY_DICT_POINTER;
    MS_TRY(ms_py_body_type(b->python, body,
                           is_attributes ? "dict" : ms_py_class_name(b->python, b->space, b->class),
                           end - start, &type));
    return add_member(b, is_attributes ? b->python->runtime.attributes : NULL, type, start);
}

/* Where a scalar's bytes end; 0 if it is none, or they make no sense. */
static uint64_t end_of_scalar(ms_space *space, const ms_py_class *class, uint64_t object)
{
    uint64_t length;
    ms_py_string string;
    switch (class->kind) {
    case MS_PY_BOOL:
    case MS_PY_INT:
        length = ms_py_word(space, object + PY_OBJECT_LENGTH);
        length = ms_min(length, -length);
        return length >> LENGTH_BITS ? 0 : PY_VARIABLE_SIZE + length * DIGIT_SIZE;
    case MS_PY_BYTES:
        length = ms_py_word(space, object + PY_OBJECT_LENGTH);
        return length >> LENGTH_BITS ? 0 : PY_BYTES_DATA + length + 1;
    case MS_PY_STR:
        if (!ms_py_string_open(space, object, &string))
            return 0;
        return string.data - object > PY_STR_COMPACT_DATA
                   ? PY_STR_SIZE
                   : string.data - object + (string.length + 1) * string.width;
    case MS_PY_FLOAT:
        return PY_FLOAT_SIZE;
    case MS_PY_COMPLEX:
        return PY_COMPLEX_SIZE;
    case MS_PY_DATE:
        return PY_DATE_END;
    case MS_PY_DATETIME:
        return ms_py_number(space, object + PY_TIME_HAS_ZONE, 1) ? PY_DATETIME_SIZE
                                                                 : PY_DATETIME_FOLD + 1;
    case MS_PY_TIMEDELTA:
        return PY_TIMEDELTA_END;
    case MS_PY_NUMPY_SCALAR:
        return class->basic_size;
    default:
        return 0;
    }
}

static ms_error *add_items(builder *b, uint64_t count)
{
    const ms_type *type;
    MS_TRY(add_word(b, "ob_size", PY_OBJECT_LENGTH));
    MS_TRY(ms_types_array_of(b->python->types, b->python->runtime.reference, count, &type));
    return count ? add_member(b, NULL, type, PY_VARIABLE_SIZE) : NULL;
}

/* The variables of a generator that is waiting go by its name, as if they were attributes. */
static ms_error *add_locals(builder *b, uint64_t code)
{
    for (uint64_t i = 0, count = code ? ms_py_local_count(b->python, b->space, code) : 0; i < count;
         i++) {
        const char *name = ms_py_local_name(b->python, b->space, code, i);
        if (name)
            MS_TRY(add_reference(b, name, PY_GENERATOR_FRAME + PY_FRAME_LOCALS + i * PY_WORD));
    }
    return NULL;
}

static ms_error *add_value(builder *b, uint64_t variant)
{
    switch (b->class->kind) {
    case MS_PY_BYTEARRAY:
        return add_body(b, MS_PY_BODY_BYTEARRAY, PY_OBJECT_SIZE, PY_BYTEARRAY_SIZE - PY_WORD);
    case MS_PY_LIST:
        return add_body(b, MS_PY_BODY_LIST, PY_OBJECT_SIZE, PY_LIST_SIZE);
    case MS_PY_DEQUE:
        return add_body(b, MS_PY_BODY_DEQUE, PY_OBJECT_SIZE, PY_DEQUE_FIELDS_END);
    case MS_PY_DICT:
        return add_body(b, MS_PY_BODY_DICT, PY_OBJECT_SIZE, PY_DICT_SIZE);
    case MS_PY_SET:
    case MS_PY_FROZENSET:
        return add_body(b, MS_PY_BODY_SET, PY_OBJECT_SIZE, PY_SET_SMALL_TABLE);
    case MS_PY_NDARRAY:
        return add_body(b, MS_PY_BODY_NDARRAY, PY_OBJECT_SIZE, NP_ARRAY_FIELDS_END);
    case MS_PY_TUPLE:
        return add_items(b, variant);
    case MS_PY_CELL:
        return add_reference(b, "cell_contents", PY_OBJECT_SIZE);
    case MS_PY_EXCEPTION:
        MS_TRY(add_reference(b, "args", PY_EXCEPTION_ARGUMENTS));
        MS_TRY(add_reference(b, "__traceback__", PY_EXCEPTION_TRACEBACK));
        MS_TRY(add_reference(b, "__context__", PY_EXCEPTION_CONTEXT));
        return add_reference(b, "__cause__", PY_EXCEPTION_CAUSE);
    case MS_PY_FUNCTION:
        MS_TRY(add_reference(b, "__defaults__", PY_FUNCTION_DEFAULTS));
        MS_TRY(add_reference(b, "__kwdefaults__", PY_FUNCTION_KEYWORD_DEFAULTS));
        return add_reference(b, "__closure__", PY_FUNCTION_CLOSURE);
    default:
        return ms_py_has_frame(b->class->kind) ? add_locals(b, variant) : NULL;
    }
}

static bool is_scalar(ms_py_kind kind)
{
    return (kind >= MS_PY_BOOL && kind <= MS_PY_BYTES) || kind == MS_PY_NUMPY_SCALAR ||
           ms_py_is_time(kind);
}

static ms_error *add_members(builder *b, uint64_t variant)
{
    ms_py_class *class = b->class;
    if (class->flags & PY_FLAG_MANAGED_DICT)
        MS_TRY(add_body(b, MS_PY_BODY_PREFIX, -class->prefix, PY_MANAGED_SIZE - class->prefix));
    /* The rest is left to the extension's own debug info. */
    if (class->is_foreign)
        return NULL;
    if (class->flags & PY_FLAG_COLLECTED) {
        MS_TRY(add_word(b, "_gc_next", -(uint64_t)PY_LINKS_SIZE));
        MS_TRY(add_word(b, "_gc_prev", -(uint64_t)PY_WORD));
    }
    MS_TRY(add_word(b, "ob_refcnt", 0));
    /* Another scalar may take the place of this one, so its class is part of its value. */
    MS_TRY(is_scalar(class->kind) ? add_body(b, MS_PY_BODY_SCALAR, PY_OBJECT_TYPE, variant)
                                  : add_word(b, "ob_type", PY_OBJECT_TYPE));
    MS_TRY(add_value(b, variant));
    uint64_t dict = ms_py_dict_offset(b->space, class, b->object);
    if (dict >= PY_OBJECT_SIZE)
        MS_TRY(add_body(b, MS_PY_BODY_DICT_POINTER, dict, dict + PY_WORD));
    ms_py_class_slots(b->python, b->space, class);
    for (uint32_t i = 0; i < class->slot_count; i++)
        MS_TRY(add_reference(b, class->slots[i].name, class->slots[i].offset));
    return NULL;
}

/* Of two at one place, such as an item and the name that a struct sequence has for it, one stays.
 */
static int compare_members(const void *left, const void *right)
{
    const ms_member *a = left, *b = right;
    return a->offset != b->offset ? MS_ORDER(a->offset, b->offset)
           : a->name && b->name   ? strcmp(a->name, b->name)
                                  : MS_ORDER(a->name != NULL, b->name != NULL);
}

static uint64_t add_name(uint64_t hash, const char *name)
{
    return name ? XXH3_64bits_withSeed(name, strlen(name), hash) : hash;
}

/* Equal layouts get one type, so that the two sides of a diff have the same. */
static ms_error *intern(builder *b, const ms_type **out)
{
    static const char memo;
    ms_types *types = b->python->types;
    ms_arena *arena = ms_types_arena(types);
    ms_type type = {.kind = MS_TYPE_STRUCT,
                    .name = ms_py_class_name(b->python, b->space, b->class),
                    .language = MS_LANGUAGE_PYTHON};
    uint64_t hash = add_name(0, type.name);
    MS_SORT(&b->members, compare_members);
    MS_EACH (member, &b->members) {
        if (member->offset < type.size)
            continue;
        hash = XXH3_64bits_withSeed((uint64_t[]){member->offset, member->type->id}, 2 * sizeof hash,
                                    add_name(hash, member->name));
        type.size = member->offset + member->type->size;
        b->members.items[type.member_count++] = *member;
    }
    if (!type.size || (*out = ms_types_recall(types, &memo, type.kind, hash)))
        return NULL;
    ms_member *members =
        ms_arena_copy(arena, b->members.items, type.member_count * sizeof *members);
    for (uint32_t i = 0; members && i < type.member_count; i++)
        if (members[i].name && !(members[i].name = ms_arena_string(arena, members[i].name)))
            return &ms_no_memory;
    type.members = members;
    type.name = members ? ms_arena_string(arena, type.name) : NULL;
    MS_TRY(ms_types_remember(types, &memo, hash, &type, out));
    ms_type_fix_value_type(*out, NULL);
    return NULL;
}

/* What its type depends on besides its class. False if that makes no sense. */
static bool find_variant(ms_space *space, const ms_py_class *class, uint64_t object, uint64_t *out)
{
    *out = 0;
    if (is_scalar(class->kind))
        return (*out = end_of_scalar(space, class, object)) > PY_OBJECT_TYPE;
    if (class->kind == MS_PY_TUPLE || (class->dict_offset < 0 && class->item_size))
        return !((*out = ms_py_word(space, object + PY_OBJECT_LENGTH)) >> LENGTH_BITS);
    /* The frame of one that has ended holds only leftovers. */
    if (ms_py_has_frame(class->kind) &&
        (int8_t)ms_py_number(space, object + PY_GENERATOR_STATE, 1) <= 0)
        *out = ms_py_word(space, object + PY_GENERATOR_CODE);
    return true;
}

static const ms_type *type_of(ms_python *python, ms_space *space, ms_py_class *class,
                              uint64_t object)
{
    uint64_t variant;
    if (!find_variant(space, class, object, &variant))
        return NULL;
    __typeof__(*class->types) *known = &class->types[variant % MS_COUNT(class->types)];
    if (known->type && known->variant == variant)
        return known->type;
    uint64_t swallowed_errors = ms_swallowed_count();
    MS_AUTO(free_builder) builder b = {python, space, class, object};
    const ms_type *type = NULL;
    ms_error *error = add_members(&b, variant);
    ms_swallowed_note_error(error ? error : intern(&b, &type));
    known->variant = variant;
    return known->type = ms_swallowed_count() == swallowed_errors ? type : NULL;
}

static ms_object_nature nature_of(const ms_py_class *class)
{
    bool has_more = class->dict_offset || class->slot_count;
    switch (class->kind) {
    case MS_PY_TYPE:
        return MS_OBJECT_CLASS;
    case MS_PY_MODULE:
        return MS_OBJECT_MODULE;
    case MS_PY_FUNCTION:
    case MS_PY_CODE:
        return MS_OBJECT_CODE;
    case MS_PY_TUPLE:
    case MS_PY_FROZENSET:
        return has_more ? MS_OBJECT_MUTABLE : MS_OBJECT_IMMUTABLE;
    default:
        return is_scalar(class->kind) && !has_more ? MS_OBJECT_SCALAR : MS_OBJECT_MUTABLE;
    }
}

/* A `class` statement adds only slots, a dict and a list of weak references to its base. */
static bool has_c_fields(const ms_py_class *class)
{
    uint64_t known = class->slot_count + (class->weak_offset >= class->kind_size) +
                     (class->dict_offset && !(class->flags & PY_FLAG_MANAGED_DICT) &&
                      (uint64_t) class->dict_offset >= class->kind_size);
    return !is_scalar(class->kind) && class->basic_size - class->kind_size > known * PY_WORD;
}

/* A change to what `pointer` leads to would change the value of the object that holds it. */
static bool is_mutable_memory(ms_python *python, ms_space *space, uint64_t pointer)
{
    uint8_t byte;
    const ms_py_class *class = ms_py_class_of(python, space, pointer);
    if (class)
        return nature_of(class) <= MS_OBJECT_IMMUTABLE &&
               !ms_snapshot_module_at(python->runtime.snapshot, pointer);
    return ms_space_read(space, pointer, &byte, 1) &&
           !ms_snapshot_module_at(python->runtime.snapshot, pointer);
}

bool ms_py_hides_pointers(ms_runtime *runtime, ms_space *space, uint64_t pointer)
{
    /* These show each change in their own bytes, or never change, or do not own their target. */
    static const char *const whole[] = {"lock", "RLock", "Pattern", "ReferenceType",
                                        "builtin_function_or_method"};
    ms_python *python = (ms_python *)runtime;
    ms_py_class *class = ms_py_class_of(python, space, pointer);
    ms_runtime_object object;
    ms_part member;
    /* An OrderedDict points at its order, but counts each change to that. */
    if (!class || class->kind == MS_PY_DICT || !ms_py_object(runtime, space, pointer, &object) ||
        !object.part.type)
        return false;
    for (size_t i = 0; i < MS_COUNT(whole); i++)
        if (strcmp(object.part.type->name, whole[i]) == 0)
            return false;
    for (uint64_t at = object.opaque.start; at < object.opaque.end; at += PY_WORD)
        if (at != pointer + class->weak_offset && !ms_part_child_at(&object.part, at, &member) &&
            is_mutable_memory(python, space, ms_py_word(space, at)))
            return true;
    return false;
}

bool ms_py_object(ms_runtime *runtime, ms_space *space, uint64_t pointer, ms_runtime_object *out)
{
    ms_python *python = (ms_python *)runtime;
    ms_py_class *class = ms_py_class_of(python, space, pointer);
    if (!class)
        return false;
    *out = (ms_runtime_object){
        {type_of(python, space, class, pointer), pointer - class->prefix},
        {pointer - (class->flags & PY_FLAG_COLLECTED ? PY_LINKS_SIZE : 0), pointer + PY_WORD},
        .is_foreign = class->is_foreign};
    out->nature = nature_of(class);
    if (has_c_fields(class))
        out->opaque = (ms_range){pointer + class->kind_size, pointer + class->basic_size};
    return true;
}

uint64_t ms_py_object_of_part(ms_space *space, const ms_part *part)
{
    ms_member count;
    if (part->type->kind == MS_TYPE_POINTER)
        return ms_py_word(space, part->address);
    switch (ms_py_body_of(part->type)) {
    case MS_PY_BODY_SCALAR:
        return part->address - PY_OBJECT_TYPE;
    case MS_PY_BODY_DICT_POINTER:
    case MS_PY_BODY_PREFIX:
        return 0;
    case MS_PY_BODIES:
        return part->address + (ms_type_find_member(part->type, "ob_refcnt", &count)
                                    ? count.offset
                                    : PY_MANAGED_SIZE + PY_LINKS_SIZE);
    default:
        return part->address - PY_OBJECT_SIZE;
    }
}
