/* What a class says of its objects. Each is read once for a snapshot. */
#include "core/value/cpython/internal.h"

enum {
    BASE_LIMIT = 256,
    METACLASS_LIMIT = 16,
    SIZE_LIMIT = 1 << 20, /* of an object without its items */
    SLOT_LIMIT = 4096,
    NAME_SEARCH_LIMIT = 1 << 20, /* attributes of modules */
};

static bool is_class(const ms_python *python, ms_space *space, uint64_t address)
{
    for (unsigned i = 0; i < METACLASS_LIMIT && address && address % PY_WORD == 0; i++) {
        if (!(ms_py_word(space, address + PY_TYPE_FLAGS) & PY_FLAG_READY))
            return false;
        address = ms_py_word(space, address + PY_OBJECT_TYPE);
        /* Its own class is `type`, or is as large. */
        if (address == python->kinds[MS_PY_TYPE])
            return true;
        if (ms_py_word(space, address + PY_TYPE_BASIC_SIZE) < PY_TYPE_SIZE)
            return false;
    }
    return false;
}

void ms_py_find_module_kinds(ms_python *python, ms_space *space)
{
    if (python->has_module_kinds)
        return;
    python->has_module_kinds = true;
    static const struct {
        ms_py_kind kind;
        const char *module;
        uint64_t size;
    } known[] = {{MS_PY_DEQUE, "_collections", PY_DEQUE_SIZE},
                 {MS_PY_EXCEPTION, "builtins", PY_EXCEPTION_SIZE},
                 {MS_PY_DATE, "_datetime", PY_DATE_SIZE},
                 {MS_PY_DATETIME, "_datetime", PY_DATETIME_SIZE},
                 {MS_PY_TIMEDELTA, "_datetime", PY_TIMEDELTA_SIZE}};
    for (size_t i = 0; i < MS_COUNT(known); i++) {
        uint64_t class =
            ms_py_module_attribute(python, space, known[i].module, ms_py_kind_name(known[i].kind));
        if (class && ms_py_word(space, class + PY_TYPE_BASIC_SIZE) == known[i].size &&
            ms_snapshot_module_at(python->runtime.snapshot, class))
            python->kinds[known[i].kind] = class;
    }
    ms_py_find_numpy(python, space);
}

static ms_py_kind kind_at(const ms_python *python, uint64_t address)
{
    ms_py_kind kind = 0;
    while (kind < MS_PY_KINDS && python->kinds[kind] != address)
        kind++;
    return kind;
}

/* Climbs to the first base that is known. */
static bool find_kind(ms_python *python, ms_space *space, ms_py_class *class)
{
    uint64_t base = class->address;
    if (kind_at(python, base) == MS_PY_KINDS)
        ms_py_find_module_kinds(python, space);
    for (unsigned i = 0; i < BASE_LIMIT && base; i++) {
        if ((class->kind = kind_at(python, base)) < MS_PY_KINDS) {
            class->is_foreign &= class->kind != MS_PY_NUMPY_SCALAR && class->kind != MS_PY_FLOAT;
            class->kind_size = ms_py_word(space, base + PY_TYPE_BASIC_SIZE);
            return class->basic_size >= class->kind_size;
        }
        uint64_t next = ms_py_word(space, base + PY_TYPE_BASE);
        /* A static class lies in its own module, and any other has its code there. */
        bool is_static = !(ms_py_word(space, base + PY_TYPE_FLAGS) & PY_FLAG_HEAP_TYPE);
        bool is_outside =
            !ms_range_has(python->runtime.module->range,
                          is_static ? base : ms_py_word(space, base + PY_TYPE_DEALLOC));
        class->is_foreign |= is_outside && ms_py_word(space, base + PY_TYPE_BASIC_SIZE) >
                                               ms_py_word(space, next + PY_TYPE_BASIC_SIZE);
        base = next;
    }
    return false;
}

static ms_py_class *read_class(ms_python *python, ms_space *space, uint64_t address)
{
    if (!is_class(python, space, address))
        return NULL;
    ms_py_class read = {.address = address,
                        .flags = ms_py_word(space, address + PY_TYPE_FLAGS),
                        .basic_size = ms_py_word(space, address + PY_TYPE_BASIC_SIZE),
                        .item_size = ms_py_word(space, address + PY_TYPE_ITEM_SIZE),
                        .weak_offset = ms_py_word(space, address + PY_TYPE_WEAK_OFFSET),
                        .dict_offset = (int64_t)ms_py_word(space, address + PY_TYPE_DICT_OFFSET)};
    if (read.basic_size > SIZE_LIMIT || read.item_size > SIZE_LIMIT ||
        !find_kind(python, space, &read))
        return NULL;
    read.prefix = (read.flags & PY_FLAG_COLLECTED ? PY_LINKS_SIZE : 0) +
                  (read.flags & PY_FLAG_MANAGED_DICT ? PY_MANAGED_SIZE : 0);
    ms_py_class *class = ms_arena_copy(&python->arena, &read, sizeof read);
    if (class)
        HASH_ADD(hh, python->classes, address, sizeof address, class);
    ms_swallowed_note_error(class ? ms_hash_check(&class->hh) : &ms_no_memory);
    return class;
}

ms_py_class *ms_py_class_at(ms_python *python, ms_space *space, uint64_t address)
{
    ms_py_class **recent = &python->recent[address / 32 % MS_PY_RECENT_CLASSES], *class = *recent;
    if (class && class->address == address)
        return class;
    HASH_FIND(hh, python->classes, &address, sizeof address, class);
    class = class ? class : read_class(python, space, address);
    *recent = class ? class : *recent;
    return class;
}

ms_py_class *ms_py_class_of(ms_python *python, ms_space *space, uint64_t object)
{
    uint8_t header[PY_OBJECT_SIZE];
    if (!object || object % PY_WORD || !ms_space_read(space, object, header, sizeof header))
        return NULL;
    /* A block that has been freed starts with a pointer, or with the debug hooks' filling. */
    uint64_t count = ms_decode_unsigned(space->platform, header, PY_WORD);
    return count && count <= UINT32_MAX
               ? ms_py_class_at(python, space,
                                ms_decode_unsigned(space->platform, header + PY_WORD, PY_WORD))
               : NULL;
}

bool ms_py_is(ms_python *python, ms_space *space, uint64_t object, ms_py_kind kind)
{
    const ms_py_class *class = ms_py_class_of(python, space, object);
    return class && class->kind == kind;
}

/* The name that a static class has for itself is a constant, so this takes one that it goes by. */
static const char *find_in_modules(ms_python *python, ms_space *space, uint64_t class)
{
    ms_py_table modules, attributes;
    ms_py_entry module, entry;
    uint64_t steps = 0;
    if (!ms_py_table_of_dict(space, python->modules, &modules))
        return NULL;
    for (uint64_t i = 0;
         steps < NAME_SEARCH_LIMIT && ms_py_table_next(space, &modules, &i, &module); steps++) {
        uint64_t object = ms_py_word(space, module.value);
        if (!ms_py_is(python, space, object, MS_PY_MODULE) ||
            !ms_py_table_of_dict(space, ms_py_word(space, object + PY_MODULE_DICT), &attributes))
            continue;
        for (uint64_t k = 0; ms_py_table_next(space, &attributes, &k, &entry); steps++)
            if (ms_py_word(space, entry.value) == class)
                return ms_py_string_copy(python, space, ms_py_word(space, entry.key));
    }
    return NULL;
}

static const char *find_by_symbol(const ms_python *python, uint64_t class)
{
    static const char *const names[][2] = {
        {"PyCFunction_Type", "builtin_function_or_method"},
        {"PyMethod_Type", "method"},
        {"PyListIter_Type", "list_iterator"},
        {"PyRangeIter_Type", "range_iterator"},
        {"PyTraceBack_Type", "traceback"},
        {"PyFrame_Type", "frame"},
        {"_PyNamespace_Type", "SimpleNamespace"},
        {"_PyWeakref_RefType", "ReferenceType"},
        {"PyEllipsis_Type", "ellipsis"},
    };
    const ms_loaded_module *loaded = python->runtime.module;
    ms_range range;
    for (size_t i = 0; i < MS_COUNT(names); i++)
        if (ms_module_linkage_symbol(loaded->module, names[i][0], &range) &&
            range.start + loaded->bias == class)
            return names[i][1];
    return NULL;
}

const char *ms_py_class_name(ms_python *python, ms_space *space, ms_py_class *class)
{
    if (class->name)
        return class->name;
    if (class->address == python->kinds[class->kind])
        class->name = ms_py_kind_name(class->kind);
    else if (class->flags & PY_FLAG_HEAP_TYPE)
        class->name =
            ms_py_string_copy(python, space, ms_py_word(space, class->address + PY_TYPE_NAME));
    else if (!(class->name = find_by_symbol(python, class->address)))
        class->name = find_in_modules(python, space, class->address);
    return class->name = class->name ? class->name : ms_py_kind_name(class->kind);
}

typedef MS_ARRAY(ms_py_slot) slot_list;

/* Each name in __slots__, and each member that C code declares, has a descriptor in its class. */
static ms_error *add_slots(ms_python *python, ms_space *space, uint64_t base, uint64_t size,
                           slot_list *out)
{
    ms_py_table table;
    ms_py_entry entry;
    if (!ms_py_table_of_dict(space, ms_py_word(space, base + PY_TYPE_DICT), &table))
        return NULL;
    for (uint64_t i = 0; out->count < SLOT_LIMIT && ms_py_table_next(space, &table, &i, &entry);) {
        uint64_t descriptor = ms_py_word(space, entry.value);
        if (ms_py_word(space, descriptor + PY_OBJECT_TYPE) != python->kinds[MS_PY_MEMBER] ||
            ms_py_word(space, descriptor + PY_OBJECT_SIZE) != base)
            continue;
        uint64_t member = ms_py_word(space, descriptor + PY_DESCRIPTOR_MEMBER);
        uint64_t kind = ms_py_number(space, member + PY_MEMBER_KIND, 4);
        ms_py_slot slot = {ms_py_string_copy(python, space, ms_py_word(space, entry.key)),
                           ms_py_word(space, member + PY_MEMBER_OFFSET)};
        bool is_hidden = false;
        MS_EACH (derived, out)
            is_hidden |= slot.name && strcmp(derived->name, slot.name) == 0;
        if ((kind == PY_MEMBER_OBJECT || kind == PY_MEMBER_OBJECT_OR_ERROR) && slot.name &&
            ms_is_identifier(slot.name) && !is_hidden &&
            strcmp(slot.name, python->runtime.attributes) != 0 && slot.offset % PY_WORD == 0 &&
            slot.offset >= PY_OBJECT_SIZE && slot.offset <= size - PY_WORD)
            MS_TRY(MS_APPEND(out, slot));
    }
    return NULL;
}

static int compare_slots(const void *left, const void *right)
{
    const ms_py_slot *a = left, *b = right;
    return a->offset != b->offset ? MS_ORDER(a->offset, b->offset) : strcmp(a->name, b->name);
}

void ms_py_class_slots(ms_python *python, ms_space *space, ms_py_class *class)
{
    if (class->has_slots)
        return;
    MS_AUTO(ms_array_free) slot_list slots = {0};
    ms_error *error = NULL;
    uint64_t base = class->address;
    for (unsigned i = 0; !error && i < BASE_LIMIT && base && base != python->kinds[class->kind];
         i++, base = ms_py_word(space, base + PY_TYPE_BASE))
        error = add_slots(python, space, base, class->basic_size, &slots);
    MS_SORT(&slots, compare_slots);
    if (slots.count && !(class->slots = ms_arena_copy(&python->arena, slots.items,
                                                      slots.count * sizeof *slots.items)))
        error = error ? error : &ms_no_memory;
    class->slot_count = error ? 0 : (uint32_t)slots.count;
    class->has_slots = !error;
    ms_swallowed_note_error(error);
}

uint64_t ms_py_dict_offset(ms_space *space, const ms_py_class *class, uint64_t object)
{
    if (class->flags & PY_FLAG_MANAGED_DICT || class->dict_offset < -(int64_t) class->basic_size ||
        class->dict_offset > (int64_t) class->basic_size - PY_WORD)
        return 0;
    if (class->dict_offset >= 0)
        return (uint64_t) class->dict_offset;
    /* It lies behind the items, whose count an int gives with a sign. */
    uint64_t count = ms_py_word(space, object + PY_OBJECT_LENGTH);
    count = ms_min(count, -count);
    return count > UINT32_MAX
               ? 0
               : ms_align_down(class->basic_size + count * class->item_size + PY_WORD - 1,
                               PY_WORD) +
                     (uint64_t) class->dict_offset;
}
