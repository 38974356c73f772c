/*
 * Values as repr() gives them. No __repr__ can be run, so an instance is its class and attributes,
 * and a subclass of a built-in type is as that type.
 */
#include <inttypes.h>

#include "core/types/scalar.h"
#include "core/value/cpython/internal.h"
#include "core/value/preview.h"

enum {
    DEPTH_LIMIT = 8,
    SHORTEST_CUT = 8, /* characters of a string */
};

typedef struct {
    ms_python *python;
    ms_space *space;
    ms_text *out;
    size_t end; /* of the room in `out` */
    bool is_literal;
    bool is_inexact; /* equal texts need not be equal values */
    uint64_t open[DEPTH_LIMIT];
    unsigned depth;
} writer;

static void add_object(writer *w, uint64_t object);

static void add_target(writer *w, uint64_t reference)
{
    add_object(w, ms_py_word(w->space, reference));
}

static void add_vague(writer *w, const char *text)
{
    w->is_inexact = true;
    ms_text_add(w->out, text);
}

/* Puts a comma before all but the first item. False, after "...", once there is no more room. */
static bool next_item(writer *w, uint64_t index)
{
    ms_text_add(w->out, !index ? "" : w->is_literal ? "," : ", ");
    if (w->out->length < w->end && !w->out->failed)
        return true;
    add_vague(w, "...");
    return false;
}

static void add_string(writer *w, const ms_py_string *string, bool is_bytes)
{
    size_t room = w->end - ms_min(w->end, w->out->length);
    w->is_inexact |=
        !ms_py_string_format(w->out, w->space, string, is_bytes, ms_max(room, SHORTEST_CUT));
}

static void add_name(writer *w, uint64_t object)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    if (ms_py_string_read(w->python, w->space, object, &name))
        ms_text_add_name(w->out, ms_text_string(&name));
    else
        add_object(w, object);
}

static void add_class_name(writer *w, ms_py_class *class)
{
    w->is_inexact = true;
    ms_text_add_name(w->out, ms_py_class_name(w->python, w->space, class));
}

/* `names` is a tuple of the same length, or 0. */
static void add_items(writer *w, uint64_t tuple, uint64_t names)
{
    uint64_t count = ms_py_word(w->space, tuple + PY_OBJECT_LENGTH);
    ms_text_add(w->out, "(");
    for (uint64_t i = 0; i < count && next_item(w, i); i++) {
        if (names) {
            add_name(w, ms_word_in(w->space, names + PY_VARIABLE_SIZE, i));
            ms_text_add(w->out, "=");
        }
        add_target(w, tuple + PY_VARIABLE_SIZE + i * PY_WORD);
    }
}

/* The names of a namedtuple's items, or 0. A subclass has them from its base. */
static uint64_t find_fields(writer *w, uint64_t class, uint64_t count)
{
    ms_space *space = w->space;
    for (unsigned i = 0; i < DEPTH_LIMIT && class && class != w->python->kinds[MS_PY_TUPLE];
         i++, class = ms_py_word(space, class + PY_TYPE_BASE)) {
        uint64_t dict = ms_py_word(space, class + PY_TYPE_DICT);
        uint64_t fields = ms_py_word(space, ms_py_dict_find(w->python, space, dict, "_fields"));
        if (ms_py_is(w->python, space, fields, MS_PY_TUPLE))
            return ms_py_word(space, fields + PY_OBJECT_LENGTH) == count ? fields : 0;
    }
    return 0;
}

/* As a key, a namedtuple equals the plain tuple. */
static void add_tuple(writer *w, ms_py_class *class, uint64_t object)
{
    uint64_t count = ms_py_word(w->space, object + PY_OBJECT_LENGTH);
    uint64_t names = w->is_literal ? 0 : find_fields(w, class->address, count);
    if (names)
        add_class_name(w, class);
    add_items(w, object, names);
    ms_text_add(w->out, count == 1 && !names ? ",)" : ")");
}

static void add_exception(writer *w, ms_py_class *class, uint64_t object)
{
    uint64_t arguments = ms_py_word(w->space, object + PY_EXCEPTION_ARGUMENTS);
    add_class_name(w, class);
    if (ms_py_is(w->python, w->space, arguments, MS_PY_TUPLE))
        add_items(w, arguments, 0);
    else
        ms_text_add(w->out, "(?");
    ms_text_add(w->out, ")");
}

static void add_time(writer *w, ms_py_class *class, uint64_t object)
{
    add_class_name(w, class);
    ms_text_add(w->out, "(");
    ms_py_format_time(w->out, w->space, class->kind, object);
    if (class->kind == MS_PY_DATETIME && ms_py_number(w->space, object + PY_TIME_HAS_ZONE, 1)) {
        ms_text_add(w->out, ", tzinfo=");
        add_target(w, object + PY_DATETIME_ZONE);
    }
    ms_text_add(w->out, ")");
}

static void add_elements(writer *w, ms_cursor *cursor, const char *before, const char *after)
{
    bool has_room = true;
    add_vague(w, before);
    for (ms_piece piece; has_room && ms_cursor_next(cursor, &piece);) {
        for (uint64_t i = 0; i < piece.count && (has_room = next_item(w, piece.index + i)); i++) {
            if (cursor->value->kind == MS_VALUE_MAP) {
                add_target(w, piece.key);
                ms_text_add(w->out, ": ");
            }
            add_target(w, piece.address + i * PY_WORD);
        }
    }
    ms_text_add(w->out, after);
}

static void add_body(writer *w, ms_py_body body, uint64_t address, bool is_frozen)
{
    ms_cursor cursor;
    if (!ms_py_body_open(w->python, w->space, body, address, &cursor)) {
        add_vague(w, "?");
    } else if (body == MS_PY_BODY_BYTEARRAY) {
        add_vague(w, "bytearray(");
        add_string(w, &(ms_py_string){cursor.first, cursor.size, 1}, true);
        ms_text_add(w->out, ")");
    } else if (body == MS_PY_BODY_LIST) {
        add_elements(w, &cursor, "[", "]");
    } else if (body == MS_PY_BODY_DEQUE) {
        add_elements(w, &cursor, "deque([", "])");
    } else if (body == MS_PY_BODY_SET && !cursor.size) {
        add_vague(w, is_frozen ? "frozenset()" : "set()");
    } else {
        add_elements(w, &cursor, is_frozen ? "frozenset({" : "{", is_frozen ? "})" : "}");
    }
}

static void add_instance(writer *w, ms_py_class *class, uint64_t object)
{
    ms_py_table table;
    ms_py_entry entry;
    bool has_table = ms_py_table_of_attributes(w->space, class, object, &table), has_room = true;
    bool is_own = class->flags & PY_FLAG_MANAGED_DICT || (has_table && table.size) ||
                  (class->flags & PY_FLAG_HEAP_TYPE && !class->is_foreign);
    const char *name = ms_py_class_name(w->python, w->space, class);
    uint64_t count = 0;
    add_vague(w, is_own ? "" : "<");
    ms_text_add_name(w->out, name);
    if (!is_own) {
        ms_text_add(w->out, strcmp(name, "object") == 0 ? ">" : " object>");
        return;
    }
    ms_text_add(w->out, "(");
    ms_py_class_slots(w->python, w->space, class);
    for (uint32_t i = 0; has_room && i < class->slot_count; i++) {
        uint64_t value = ms_py_word(w->space, object + class->slots[i].offset);
        if (value && (has_room = next_item(w, count++))) {
            ms_text_add_name(w->out, class->slots[i].name);
            ms_text_add(w->out, "=");
            add_object(w, value);
        }
    }
    for (uint64_t i = 0; has_room && has_table && ms_py_table_next(w->space, &table, &i, &entry) &&
                         next_item(w, count++);) {
        add_name(w, ms_py_word(w->space, entry.key));
        ms_text_add(w->out, "=");
        add_target(w, entry.value);
    }
    ms_text_add(w->out, ")");
}

static void add_code(writer *w, const ms_py_class *class, uint64_t object)
{
    ms_space *space = w->space;
    ms_py_class *own = class->kind == MS_PY_TYPE ? ms_py_class_at(w->python, space, object) : NULL;
    add_vague(w, "<");
    ms_text_format(w->out, "%s ", own ? "class" : ms_py_kind_name(class->kind));
    if (own) {
        ms_text_add(w->out, "'");
        ms_text_add_name(w->out, ms_py_class_name(w->python, space, own));
        ms_text_add(w->out, "'");
    } else if (class->kind == MS_PY_MODULE) {
        add_target(w, ms_py_dict_find(w->python, space, ms_py_word(space, object + PY_MODULE_DICT),
                                      "__name__"));
    } else if (class->kind == MS_PY_FUNCTION) {
        add_name(w, ms_py_word(space, object + PY_FUNCTION_NAME));
    } else if (class->kind != MS_PY_TYPE) {
        uint64_t code =
            class->kind == MS_PY_CODE ? object : ms_py_word(space, object + PY_GENERATOR_CODE);
        ms_text_add(w->out, "object ");
        add_name(w, ms_py_word(space, code + PY_CODE_NAME));
    }
    ms_text_add(w->out, ">");
}

static void add_numpy_scalar(writer *w, ms_py_class *class, uint64_t object)
{
    ms_part number;
    if (ms_py_numpy_scalar(w->python, w->space, class, object, &number))
        ms_preview_in(w->out, w->space, number.type, number.address, MS_LITERAL_LIMIT);
    else
        add_instance(w, class, object);
}

/* False for what may hold other objects. */
static bool add_scalar(writer *w, ms_py_class *class, uint64_t object)
{
    ms_py_string string;
    uint64_t length = ms_py_word(w->space, object + PY_OBJECT_LENGTH);
    switch (class->kind) {
    case MS_PY_NONE:
        ms_text_add(w->out, "None");
        return true;
    case MS_PY_BOOL:
        ms_text_add(w->out, length ? "True" : "False");
        return true;
    case MS_PY_INT:
        w->is_inexact |= !ms_py_format_int(w->out, w->space, object);
        return true;
    case MS_PY_FLOAT:
        ms_py_format_float(w->out, w->space, object + PY_OBJECT_SIZE);
        /* No NaN equals another. */
        w->is_inexact |= strstr(ms_text_string(w->out), "nan") != NULL;
        return true;
    case MS_PY_COMPLEX:
        ms_py_format_complex(w->out, w->space, object + PY_OBJECT_SIZE);
        w->is_inexact |= strstr(ms_text_string(w->out), "nan") != NULL;
        return true;
    case MS_PY_BYTES:
        add_string(w, &(ms_py_string){object + PY_BYTES_DATA, length, 1}, true);
        return true;
    case MS_PY_STR:
        if (ms_py_string_open(w->space, object, &string))
            add_string(w, &string, false);
        else
            add_vague(w, "?");
        return true;
    default:
        return false;
    }
}

static void add_compound(writer *w, ms_py_class *class, uint64_t object)
{
    static const ms_py_body bodies[MS_PY_KINDS] = {[MS_PY_BYTEARRAY] = MS_PY_BODY_BYTEARRAY,
                                                   [MS_PY_LIST] = MS_PY_BODY_LIST,
                                                   [MS_PY_DEQUE] = MS_PY_BODY_DEQUE,
                                                   [MS_PY_DICT] = MS_PY_BODY_DICT,
                                                   [MS_PY_SET] = MS_PY_BODY_SET,
                                                   [MS_PY_FROZENSET] = MS_PY_BODY_SET};
    ms_py_kind kind = class->kind;
    if (bodies[kind]) {
        add_body(w, bodies[kind], object + PY_OBJECT_SIZE, kind == MS_PY_FROZENSET);
    } else if (kind == MS_PY_TUPLE) {
        add_tuple(w, class, object);
    } else if (kind == MS_PY_EXCEPTION) {
        add_exception(w, class, object);
    } else if (ms_py_is_time(kind)) {
        add_time(w, class, object);
    } else if (kind == MS_PY_NDARRAY) {
        w->is_inexact = true;
        ms_py_format_ndarray(w->out, w->python, w->space, object);
    } else if (kind == MS_PY_NUMPY_SCALAR) {
        add_numpy_scalar(w, class, object);
    } else if (kind == MS_PY_CELL) {
        add_vague(w, "<cell ");
        add_target(w, object + PY_OBJECT_SIZE);
        ms_text_add(w->out, ">");
    } else if (kind == MS_PY_TYPE || kind == MS_PY_MODULE || kind == MS_PY_FUNCTION ||
               kind == MS_PY_CODE || ms_py_has_frame(kind)) {
        add_code(w, class, object);
    } else {
        add_instance(w, class, object);
    }
}

static void add_object(writer *w, uint64_t object)
{
    ms_py_class *class = ms_py_class_of(w->python, w->space, object);
    if (!class) {
        add_vague(w, object ? "" : "<unbound>");
        if (object)
            ms_text_format(w->out, "<no object at 0x%" PRIx64 ">", object);
        return;
    }
    if (add_scalar(w, class, object))
        return;
    bool is_open = w->depth == DEPTH_LIMIT;
    for (unsigned i = 0; i < w->depth; i++)
        is_open |= w->open[i] == object;
    if (is_open) {
        add_vague(w, class->kind == MS_PY_LIST   ? "[...]"
                     : class->kind == MS_PY_DICT ? "{...}"
                                                 : "...");
        return;
    }
    w->open[w->depth++] = object;
    add_compound(w, class, object);
    w->depth--;
}

void ms_py_format(ms_runtime *runtime, ms_space *space, const ms_part *part, size_t width,
                  ms_text *out)
{
    writer w = {(ms_python *)runtime, space, out, out->length + width};
    ms_py_body body = ms_py_body_of(part->type);
    if (body == MS_PY_BODY_PREFIX || body == MS_PY_BODY_DICT_POINTER)
        add_body(&w, body, part->address, false);
    else
        add_object(&w, ms_py_object_of_part(space, part));
}

bool ms_py_literal(ms_runtime *runtime, ms_space *space, uint64_t reference, ms_text *out)
{
    writer w = {(ms_python *)runtime, space, out, out->length + MS_LITERAL_LIMIT, true};
    add_target(&w, reference);
    return !w.is_inexact;
}
