/* Finds the interpreter, and checks that it is laid out as layout.h says. */
#include "core/snapshot/interpreter.h"

#include "core/value/cpython/internal.h"

static const struct {
    const char *symbol, *name;
    uint64_t basic_size;
} kinds[MS_PY_KINDS] = {
    [MS_PY_PLAIN] = {"PyBaseObject_Type", "object", PY_OBJECT_SIZE},
    [MS_PY_NONE] = {"_PyNone_Type", "NoneType", PY_OBJECT_SIZE},
    [MS_PY_BOOL] = {"PyBool_Type", "bool", PY_VARIABLE_SIZE + PY_WORD},
    [MS_PY_INT] = {"PyLong_Type", "int", PY_VARIABLE_SIZE},
    [MS_PY_FLOAT] = {"PyFloat_Type", "float", PY_FLOAT_SIZE},
    [MS_PY_COMPLEX] = {"PyComplex_Type", "complex", PY_COMPLEX_SIZE},
    [MS_PY_STR] = {"PyUnicode_Type", "str", PY_STR_SIZE},
    [MS_PY_BYTES] = {"PyBytes_Type", "bytes", PY_BYTES_DATA + 1},
    [MS_PY_BYTEARRAY] = {"PyByteArray_Type", "bytearray", PY_BYTEARRAY_SIZE},
    [MS_PY_TUPLE] = {"PyTuple_Type", "tuple", PY_VARIABLE_SIZE},
    [MS_PY_LIST] = {"PyList_Type", "list", PY_LIST_SIZE},
    [MS_PY_DICT] = {"PyDict_Type", "dict", PY_DICT_SIZE},
    [MS_PY_SET] = {"PySet_Type", "set", PY_SET_SIZE},
    [MS_PY_FROZENSET] = {"PyFrozenSet_Type", "frozenset", PY_SET_SIZE},
    [MS_PY_TYPE] = {"PyType_Type", "type", PY_TYPE_SIZE},
    [MS_PY_MODULE] = {"PyModule_Type", "module", PY_MODULE_SIZE},
    [MS_PY_FUNCTION] = {"PyFunction_Type", "function", PY_FUNCTION_SIZE},
    [MS_PY_CELL] = {"PyCell_Type", "cell", PY_CELL_SIZE},
    [MS_PY_CODE] = {"PyCode_Type", "code", PY_CODE_SIZE},
    [MS_PY_GENERATOR] = {"PyGen_Type", "generator", PY_GENERATOR_FRAME + PY_FRAME_LOCALS},
    [MS_PY_COROUTINE] = {"PyCoro_Type", "coroutine", PY_GENERATOR_FRAME + PY_FRAME_LOCALS},
    [MS_PY_ASYNC_GENERATOR] = {"PyAsyncGen_Type", "async_generator",
                               PY_GENERATOR_FRAME + PY_FRAME_LOCALS},
    [MS_PY_MEMBER] = {"PyMemberDescr_Type", "member_descriptor", PY_DESCRIPTOR_MEMBER + PY_WORD},
    [MS_PY_DEQUE] = {.name = "deque"},
    [MS_PY_EXCEPTION] = {.name = "BaseException"},
    [MS_PY_DATE] = {.name = "date"},
    [MS_PY_DATETIME] = {.name = "datetime"},
    [MS_PY_TIMEDELTA] = {.name = "timedelta"},
    [MS_PY_NDARRAY] = {.name = "ndarray"},
    [MS_PY_NUMPY_SCALAR] = {.name = "generic"},
};

enum {
    VERSION = 0x030b,
};

const char *ms_py_kind_name(ms_py_kind kind)
{
    return kinds[kind].name;
}

static bool find_number(ms_runtime *runtime, ms_space *space, const ms_part *part, ms_part *out)
{
    ms_python *python = (ms_python *)runtime;
    uint64_t object = ms_py_object_of_part(space, part);
    ms_py_class *class = ms_py_class_of(python, space, object);
    if (class && class->kind == MS_PY_FLOAT)
        *out = (ms_part){ms_py_builtin(python, "double"), object + PY_OBJECT_SIZE};
    else if (!class || !ms_py_numpy_scalar(python, space, class, object, out))
        return false;
    return out->type && out->type->kind == MS_TYPE_FLOAT;
}

static uint64_t find_count(uint64_t pointer)
{
    return pointer;
}

static const ms_runtime_ops ops = {
    .object = ms_py_object,
    .hides_pointers = ms_py_hides_pointers,
    .format = ms_py_format,
    .literal = ms_py_literal,
    .number = find_number,
    .variables = ms_py_variables,
    .lookup = ms_py_lookup,
    .stack = ms_py_stack,
    .function_at = ms_py_function_at,
    .is_noise = ms_py_is_noise,
    .is_object = ms_py_is_object,
    .count_address = find_count,
};

static void destroy(ms_runtime *runtime)
{
    ms_python *python = (ms_python *)runtime;
    HASH_CLEAR(hh, python->classes);
    ms_array_free(&python->variables);
    ms_array_free(&python->by_name);
    ms_array_free(&python->chunks);
    ms_array_free(&python->spares);
    ms_arena_free(&python->arena);
    free(python);
}

/* An executable that uses a library's variable may have the copy that counts. */
static ms_range find_symbol(const ms_runtime *runtime, const char *name)
{
    const ms_loaded_module *modules[] = {ms_snapshot_executable(runtime->snapshot),
                                         runtime->module};
    ms_range range;
    for (size_t i = 0; i < MS_COUNT(modules); i++)
        if (modules[i] && ms_module_linkage_symbol(modules[i]->module, name, &range))
            return ms_range_shift(range, modules[i]->bias);
    return (ms_range){0};
}

typedef enum {
    FITS,
    DIFFERS,
    IS_UNKNOWN, /* it has not started, or has ended, or its memory was not saved */
} verdict;

/* Py_Version came with 3.11, and types grew in 3.12. */
static verdict check_symbols(ms_python *python, ms_platform platform)
{
    const ms_runtime *runtime = &python->runtime;
    if (platform.pointer_size != PY_WORD || platform.big_endian ||
        !find_symbol(runtime, "Py_Version").start)
        return DIFFERS;
    for (ms_py_kind kind = 0; kind < MS_PY_EXPORTED_KINDS; kind++) {
        ms_range range = find_symbol(runtime, kinds[kind].symbol);
        if (ms_range_size(range) != PY_STATIC_TYPE_SIZE)
            return DIFFERS;
        python->kinds[kind] = range.start;
    }
    python->state = find_symbol(runtime, "_PyRuntime");
    return python->state.start ? FITS : DIFFERS;
}

static verdict check_memory(ms_python *python, ms_space *space)
{
    uint64_t interpreter = python->interpreter =
        ms_py_word(space, python->state.start + PY_RUNTIME_MAIN);
    uint64_t sys = interpreter ? ms_py_word(space, interpreter + PY_INTERPRETER_SYS) : 0;
    if (!sys || !ms_py_word(space, sys))
        return IS_UNKNOWN;
    for (ms_py_kind kind = 0; kind < MS_PY_EXPORTED_KINDS; kind++) {
        uint64_t size;
        if (!ms_space_read_pointer(space, python->kinds[kind] + PY_TYPE_BASIC_SIZE, &size))
            return IS_UNKNOWN;
        if (size != kinds[kind].basic_size)
            return DIFFERS;
    }
    if (ms_py_word(space, interpreter + PY_INTERPRETER_RUNTIME) != python->state.start)
        return DIFFERS;
    python->modules = ms_py_word(space, interpreter + PY_INTERPRETER_MODULES);
    uint64_t version = ms_py_word(space, ms_py_dict_find(python, space, sys, "hexversion"));
    int64_t number;
    /* A program may delete that, and the interpreter does when it ends. */
    bool is_other = ms_py_is(python, space, version, MS_PY_INT) &&
                    ms_py_small_int(space, version, &number) && number >> 16 != VERSION;
    return is_other ? DIFFERS : FITS;
}

static ms_error *make_reference(ms_python *python)
{
    ms_runtime *runtime = &python->runtime;
    if ((runtime->reference = ms_types_recall(python->types, &ops, MS_TYPE_POINTER, 0)))
        return NULL;
    ms_type reference = {
        .kind = MS_TYPE_POINTER, .name = "object", .size = PY_WORD, .language = MS_LANGUAGE_PYTHON};
    MS_TRY(ms_types_builtin(python->types, "void", runtime->snapshot->host.platform,
                            &reference.pointee.type));
    return ms_types_remember(python->types, &ops, 0, &reference, &runtime->reference);
}

static ms_error *finish(ms_python *python, verdict found)
{
    ms_runtime *runtime = &python->runtime;
    if (found == FITS) {
        runtime->ops = &ops;
        return make_reference(python);
    }
    runtime->note = ms_arena_format(&python->arena,
                                    "Python's objects are not named, since %s is not laid out as "
                                    "CPython 3.11 is on a 64-bit little-endian machine",
                                    runtime->module->module->name);
    return runtime->note ? NULL : &ms_no_memory;
}

ms_runtime *ms_cpython_open(const ms_snapshot *snapshot, ms_space *space, bool *has_none)
{
    uint64_t swallowed_errors = ms_swallowed_count();
    const ms_loaded_module *module = ms_cpython_module(snapshot);
    *has_none = !module && snapshot->modules.count && ms_swallowed_count() == swallowed_errors;
    ms_python *python = module ? calloc(1, sizeof *python) : NULL;
    if (module && !python)
        ms_swallowed_note_no_memory();
    if (!python)
        return NULL;
    python->runtime = (ms_runtime){
        .snapshot = snapshot,
        .module = module,
        .is_whole_module = module->order || ms_starts_with(module->module->name, "python"),
        .attributes = "__dict__",
        .main_scope = "__main__",
        .loop = "_PyEval_EvalFrameDefault",
        .noise_name = "Python's reference counts, caches and frames",
        .destroy = destroy};
    python->types = ms_module_set_types(snapshot->module_set);
    verdict found = check_symbols(python, space->platform);
    found = found == FITS ? check_memory(python, space) : found;
    if (found != IS_UNKNOWN)
        ms_swallowed_note_error(finish(python, found));
    if (found != IS_UNKNOWN && ms_swallowed_count() == swallowed_errors)
        return &python->runtime;
    destroy(&python->runtime);
    return NULL;
}
