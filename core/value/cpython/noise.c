/*
 * What the interpreter changes on its own account: reference counts, the collector's links, version
 * tags, cached hashes, inline caches, frames, and dead objects that it keeps for reuse.
 */
#include "core/value/cpython/internal.h"

typedef struct {
    ms_python *python;
    const ms_runtime_change *change;
    ms_range *holds;
} question;

/* Narrows the answer to the byte's side of the range. Returns whether it is inside. */
static bool is_within(const question *q, uint64_t start, uint64_t end)
{
    uint64_t address = q->change->address;
    ms_range side = address < start ? (ms_range){0, start}
                    : address < end ? (ms_range){start, end}
                                    : (ms_range){end, UINT64_MAX};
    *q->holds = ms_range_clip(*q->holds, side);
    return address >= start && address < end;
}

static bool is_word(const question *q, uint64_t address)
{
    return is_within(q, address, address + PY_WORD);
}

/* A block of malloc's may have the debug hooks' size and check bytes around it. */
static ms_range without_hooks(ms_space *space, ms_range block)
{
    /* A large object passes through those of two allocators. */
    for (int i = 0; i < 2 && ms_range_size(block) >= 3 * PY_WORD &&
                    ms_word_in(space, block.start, 1) >> 8 == UINT64_C(0xfdfdfdfdfdfdfd);
         i++)
        block = (ms_range){block.start + 2 * PY_WORD, block.end - PY_WORD};
    return block;
}

/* An array of references may start with None and a class, in a program whose addresses are low. */
static bool is_address(const ms_python *python, uint64_t count)
{
    return ms_range_has(python->runtime.module->range, count) && count % PY_WORD == 0;
}

/* Where the object is that starts the block. */
static ms_py_class *find_class(ms_python *python, ms_space *space, ms_range block, uint64_t *object)
{
    for (uint64_t prefix = 0; prefix <= PY_LINKS_SIZE + PY_MANAGED_SIZE &&
                              prefix + PY_OBJECT_SIZE <= ms_range_size(block);
         prefix += PY_LINKS_SIZE) {
        *object = block.start + prefix;
        ms_py_class *class = ms_py_class_of(python, space, *object);
        if (class && class->prefix == prefix && !is_address(python, ms_py_word(space, *object)))
            return class;
    }
    return NULL;
}

bool ms_py_is_object(ms_runtime *runtime, ms_space *space, ms_range block, uint64_t *pointer)
{
    return find_class((ms_python *)runtime, space, without_hooks(space, block), pointer);
}

/* A cache next to a value that changed is left with it, so that the two are one change. */
static bool is_cache(const question *q, uint64_t object, uint64_t start, uint64_t end)
{
    /* Across runs, the whole of an object that has a name goes by its value. */
    if (q->change->is_paired)
        return !q->change->has_name && is_within(q, object + start, object + end);
    for (uint64_t at = object + PY_OBJECT_TYPE; at < object + start; at += PY_WORD)
        if (ms_py_word(q->change->old, at) != ms_py_word(q->change->new, at))
            return false;
    return is_within(q, object + start, object + end);
}

static bool is_in_class(const question *q, uint64_t class)
{
    return is_word(q, class + PY_TYPE_FLAGS) || is_word(q, class + PY_TYPE_VERSION) ||
           is_word(q, class + PY_TYPE_CACHE);
}

static bool is_in_generator(const question *q, uint64_t object)
{
    ms_space *space = q->change->new;
    uint64_t locals = object + PY_GENERATOR_FRAME + PY_FRAME_LOCALS;
    uint64_t count =
        ms_py_local_count(q->python, space, ms_py_word(space, object + PY_GENERATOR_CODE));
    return !is_within(q, locals, locals + count * PY_WORD) || !q->change->has_name;
}

static bool is_in_object(const question *q, const ms_py_class *class, uint64_t object)
{
    ms_space *space = q->change->new;
    uint64_t weak = class->weak_offset;
    ms_py_string string;
    if (is_within(q, object - (class->flags & PY_FLAG_COLLECTED ? PY_LINKS_SIZE : 0),
                  object + PY_WORD) ||
        (weak >= PY_OBJECT_SIZE && weak < class->basic_size && is_word(q, object + weak)))
        return true;
    switch (class->kind) {
    case MS_PY_STR:
        return ms_py_string_open(space, object, &string) &&
               is_cache(q, object, PY_STR_HASH, ms_min(string.data - object, PY_STR_COMPACT_DATA));
    case MS_PY_BYTES:
        return is_cache(q, object, PY_BYTES_HASH, PY_BYTES_DATA);
    case MS_PY_DATE:
    case MS_PY_DATETIME:
    case MS_PY_TIMEDELTA:
        return is_word(q, object + PY_TIME_HASH);
    case MS_PY_DICT:
        return is_cache(q, object, PY_DICT_VERSION, PY_DICT_KEYS);
    case MS_PY_FROZENSET:
        return is_cache(q, object, PY_SET_TABLE + PY_WORD, PY_SET_SMALL_TABLE);
    case MS_PY_BYTEARRAY:
        return is_word(q, object + PY_BYTEARRAY_SIZE - PY_WORD);
    case MS_PY_DEQUE:
        return is_within(q, object + PY_DEQUE_FIELDS_END, object + PY_DEQUE_SIZE);
    case MS_PY_NDARRAY:
        return is_within(q, object + NP_ARRAY_FIELDS_END, object + NP_ARRAY_SIZE);
    case MS_PY_FUNCTION:
        return is_word(q, object + PY_FUNCTION_VERSION);
    case MS_PY_TYPE:
        return is_in_class(q, object);
    case MS_PY_CODE:
        return is_word(q, ms_align_down(object + PY_CODE_WARMUP, PY_WORD)) ||
               is_within(q, object + PY_CODE_SIZE, UINT64_MAX);
    default:
        return ms_py_has_frame(class->kind) && is_in_generator(q, object);
    }
}

static bool is_in_chain(ms_space *space, uint64_t head, uint64_t link, uint64_t object)
{
    uint64_t at = ms_py_word(space, head);
    for (unsigned i = 0; at && at != object && i < PY_FREE_CHAIN_LIMIT; i++)
        at = ms_py_word(space, at + link);
    return at == object;
}

static bool is_in_array(ms_space *space, uint64_t array, uint64_t object)
{
    uint64_t count = ms_py_number(space, array + PY_FREE_ARRAY_LENGTH * PY_WORD, 4);
    for (uint64_t i = 0; i < ms_min(count, PY_FREE_ARRAY_LENGTH); i++)
        if (ms_word_in(space, array, i) == object)
            return true;
    return false;
}

/* Any block may start with a dead object's leftovers, so only the interpreter's lists are proof. */
static bool is_kept_for_reuse(const question *q, uint64_t start)
{
    ms_space *space = q->change->new;
    uint64_t state = q->python->interpreter, object = start + PY_LINKS_SIZE;
    uint64_t length = ms_py_word(space, object + PY_OBJECT_LENGTH);
    if (!ms_py_word(space, start) &&
        (is_in_chain(space, state + PY_INTERPRETER_FREE_FLOATS, PY_OBJECT_TYPE, start) ||
         is_in_array(space, state + PY_INTERPRETER_FREE_KEYS, start)))
        return true;
    return !ms_py_word(space, object) &&
           (ms_py_word(space, state + PY_INTERPRETER_FREE_SLICE) == object ||
            is_in_array(space, state + PY_INTERPRETER_FREE_LISTS, object) ||
            is_in_array(space, state + PY_INTERPRETER_FREE_DICTS, object) ||
            (length - 1 < PY_FREE_TUPLE_LENGTHS &&
             is_in_chain(space, state + PY_INTERPRETER_FREE_TUPLES + (length - 1) * PY_WORD,
                         PY_VARIABLE_SIZE, object)));
}

/* The keys that a class keeps for its instances change as those are made. */
static bool is_in_keys(const question *q, ms_range block)
{
    ms_py_table table;
    uint64_t room;
    if (!ms_py_keys_open(q->change->new, block.start, &table, &room) ||
        block.end - table.storage.end >= 2 * PY_OBJECT_SIZE)
        return false;
    /* Each run hashes strings in its own way. */
    return table.kind == MS_PY_SHARED_KEYS || (q->change->is_paired && !q->change->has_name) ||
           is_within(q, block.start + PY_KEYS_VERSION, block.start + PY_KEYS_USABLE);
}

static bool is_in_block(const question *q)
{
    const ms_runtime_change *change = q->change;
    const ms_runtime_variables *unused;
    ms_range block = without_hooks(change->new, change->block);
    uint64_t object;
    ms_swallowed_note_error(ms_py_variables(&q->python->runtime, change->new, &unused));
    if (MS_FIND(&q->python->chunks, block.start))
        return !change->has_name;
    const ms_py_class *class = find_class(q->python, change->new, block, &object);
    if (class)
        return is_in_object(q, class, object);
    return is_kept_for_reuse(q, block.start) || is_in_keys(q, block) ||
           (!change->has_name && ms_py_is_numpy_spare(q->python, change->new, block.start));
}

/* A stripped interpreter has names only for what it exports. */
static bool is_counter(const char *symbol)
{
    static const char *const names[] = {
        "_pydict_global_version", "next_version_tag", "next_dict_keys_version", "next_func_version",
        "empty_keys_struct",      "_Py_RefTotal",     "_Py_QuickenedCount",     "serialno"};
    for (size_t i = 0; symbol && i < MS_COUNT(names); i++)
        if (strcmp(symbol, names[i]) == 0)
            return true;
    /* The code of a frozen module is constant, but for its caches. */
    return !symbol || strstr(symbol, "_toplevel");
}

static bool is_in_module(const question *q)
{
    const ms_runtime_change *change = q->change;
    ms_python *python = q->python;
    uint64_t word = ms_align_down(change->address, PY_WORD);
    bool is_own = ms_range_has(python->runtime.module->range, word);
    if (is_within(q, python->state.start, python->state.end) ||
        (is_own && python->runtime.is_whole_module && is_counter(change->symbol)) ||
        (!change->symbol && ms_py_is_numpy_data(python, word)))
        return true;
    bool is_noise = ms_py_class_at(python, change->new, word) ||
                    ms_py_class_at(python, change->new, word - PY_TYPE_FLAGS) ||
                    ms_py_class_at(python, change->new, word - PY_TYPE_VERSION) ||
                    ((is_own || !change->symbol) && ms_py_class_of(python, change->new, word));
    /* A string among its constants keeps its hash. */
    is_noise |= is_own && (ms_py_is(python, change->new, word - PY_STR_HASH, MS_PY_STR) ||
                           ms_py_is(python, change->new, word - PY_BYTES_HASH, MS_PY_BYTES));
    return is_noise && is_word(q, word);
}

bool ms_py_is_noise(ms_runtime *runtime, const ms_runtime_change *change, ms_range *holds)
{
    question q = {(ms_python *)runtime, change, holds};
    ms_py_find_module_kinds(q.python, change->new);
    return ms_range_size(change->block) ? is_in_block(&q) : is_in_module(&q);
}
