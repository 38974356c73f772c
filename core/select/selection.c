#include "core/select/selection.h"

#include <ctype.h>
#include <inttypes.h>

#include "core/select/operand.h"
#include "core/select/runtime.h"
#include "core/snapshot/missing_files.h"
#include "core/snapshot/names.h"
#include "core/types/bits.h"
#include "core/types/parts.h"
#include "core/types/rust.h"
#include "core/value/owned_ranges.h"
#include "core/value/shaped.h"

bool ms_what_is_empty(const ms_what *what)
{
    return !what->expressions.count && !what->sections.count && !what->modules.count &&
           !what->devices.count && !what->parts;
}

void ms_what_free(ms_what *what)
{
    ms_array_free(&what->expressions);
    ms_array_free(&what->sections);
    ms_array_free(&what->modules);
    ms_array_free(&what->devices);
    ms_array_free(&what->named_types);
}

void ms_selection_free(ms_selection *selection)
{
    ms_array_free(&selection->ranges);
    ms_array_free(&selection->objects);
    ms_array_free(&selection->holders);
    ms_array_free(&selection->bitfields);
    ms_array_free(&selection->unselected_bits);
    ms_array_free(&selection->named_types);
    ms_gaps_free(&selection->gaps);
    ms_array_free(&selection->notes);
    ms_array_free(&selection->pointer_notes);
    ms_arena_free(&selection->arena);
}

ms_error *ms_parse_range(const char *word, ms_range *out)
{
    bool is_hex = word[0] == '0' && tolower((unsigned char)word[1]) == 'x';
    size_t length = is_hex ? 2 + strspn(word + 2, "0123456789abcdefABCDEF") : 0;
    const char *rest = word + length;
    bool has_end = ms_starts_with(rest, "..");
    if (length <= 2 || (!has_end && *rest != '+' && *rest != '-'))
        return ms_fail_as(MS_ERROR_SYNTAX,
                          "'%s' is not a range; write it like 0x1000..0x2000 or 0x1000+4K", word);
    MS_AUTO_FREE char *start = strndup(word, length);
    MS_TRY(start ? ms_parse_count(start, &out->start) : &ms_no_memory);
    if (*rest == '-' || (*rest == '+' && rest[1] == '-'))
        return ms_fail("a range is START..END or START+SIZE, and its size cannot be negative");
    MS_TRY(ms_parse_size(rest + (has_end ? 2 : 1), &out->end));
    if (!has_end && __builtin_add_overflow(out->start, out->end, &out->end))
        return ms_fail("the range wraps around the end of the address space");
    if (out->end < out->start)
        return ms_fail("the range is reversed: it ends before it starts; write START..END");
    if (out->end == out->start)
        return ms_fail("the range is empty; its end is not part of it");
    return NULL;
}

ms_error *ms_object_view_as(ms_object *object, const ms_type *element, ms_module_set *module_set,
                            ms_arena *arena)
{
    if (!element->size)
        return ms_fail("'%s' has no size, so memory cannot be read as an array of it",
                       element->name);
    uint64_t count = ms_range_size(object->range) / element->size;
    if (!count)
        return ms_fail("%s is too small for one '%s'", ms_size(ms_range_size(object->range)).text,
                       element->name);
    MS_TRY(ms_types_array_of(ms_module_set_types(module_set), element, count, &object->type));
    object->range.end = object->range.start + object->type->size;
    /* A device buffer's name is only a label, and needs no cast to be a WHAT. */
    const char *pointer = ms_types_pointer_name(ms_module_set_types(module_set), element, "*");
    if (!pointer)
        return &ms_no_memory;
    if (!object->name)
        object->name = ms_arena_format(arena, "((%s)0x%" PRIx64 ")", pointer, object->range.start);
    else if (!object->space && object->is_slice)
        object->name = ms_arena_format(arena, "((%s)&%s[%" PRIu64 "])", pointer, object->name,
                                       object->first_index);
    else if (!object->space)
        object->name = ms_arena_format(arena, "((%s)%s%s)", pointer,
                                       object->form == MS_NAME_OF_OBJECT ? "&" : "", object->name);
    object->is_slice = object->is_parenthesized = false;
    object->first_index = 0;
    object->form = MS_NAME_OF_ELEMENTS;
    return object->name ? NULL : &ms_no_memory;
}

ms_error *ms_ranges_add_object(ms_ranges *set, const ms_object *object, ms_range range)
{
    if (!object->type || !object->type->has_gaps)
        return ms_ranges_add(set, range);
    MS_AUTO(ms_array_free) ms_ranges runs = {0};
    MS_TRY(ms_type_add_runs(object->type, object->range.start, &runs));
    return ms_ranges_add_unsorted(set, &runs);
}

static ms_error *add_note(ms_selection *out, const char *note)
{
    return note ? MS_APPEND(&out->notes, note) : &ms_no_memory;
}

static ms_error *note_bare_pointer(ms_selection *out, const char *word, const ms_type *type)
{
    const char *note = ms_arena_format(&out->arena,
                                       "'%s' is a pointer, so this is its own %" PRIu64
                                       " bytes; *%s or %s@N is what it points at",
                                       word, type->size, word, word);
    MS_TRY(add_note(out, note));
    return MS_APPEND(&out->pointer_notes, note);
}

static ms_error *explain_no_address(const char *word, const ms_resolved *resolved)
{
    const ms_type *type = resolved->object.type;
    if (!type && isdigit((unsigned char)*word))
        return ms_fail("an address needs a size: %s+64, or %s..END", word, word);
    if (!type || type->kind == MS_TYPE_POINTER)
        return ms_fail("it is a value with no memory of its own; for what it points at, use "
                       "*%s or %s@N",
                       word, word);
    return ms_fail("it is in a register here, or is computed, so it has no memory");
}

/* C keeps f16 in arrays of uint16_t, and anything at all in arrays of bytes. */
static bool is_storage_for(const ms_type *type, const ms_type *element)
{
    const ms_type *stored = ms_type_innermost(type);
    return stored != type && !type->has_gaps && stored->kind == MS_TYPE_INT &&
           (stored->size == 1 || stored->size == element->size);
}

/* The bitfields of `record` that touch `bytes`. */
static ms_error *add_bitfields(ms_part record, ms_range bytes, ms_bit_ranges *out)
{
    ms_range indexes = {0, record.type->kind == MS_TYPE_STRUCT ? ms_part_count(&record) : 0};
    if (record.type->bit)
        indexes = ms_bits_within(&record, bytes);
    for (uint64_t i = indexes.start; i < indexes.end; i++) {
        ms_part part = ms_part_child(&record, i);
        if (!ms_range_overlaps(bytes, ms_part_range(&part)))
            continue;
        if (part.bit_size)
            MS_TRY(MS_APPEND(out, (ms_bit_range){part.address, part.bit_offset, part.bit_size}));
        else
            MS_TRY(add_bitfields(part, bytes, out));
    }
    return NULL;
}

/* Keeps only those that no other word asks for, and then adds the bytes of the bitfields. */
static ms_error *settle_bitfields(ms_selection *out)
{
    size_t kept = 0;
    MS_EACH (bits, &out->unselected_bits)
        if (!out->parts && !MS_FIND(&out->ranges, bits->address) &&
            !ms_bit_ranges_have(&out->bitfields, *bits))
            out->unselected_bits.items[kept++] = *bits;
    out->unselected_bits.count = kept;
    MS_EACH (bits, &out->bitfields)
        MS_TRY(ms_ranges_add(
            &out->ranges,
            (ms_range){bits->address, bits->address + (bits->offset + bits->size + 7U) / 8}));
    return NULL;
}

static ms_error *select_owned_ranges(const ms_scope *scope, const char *word,
                                     const ms_object *object, ms_selection *out)
{
    bool is_whole;
    MS_TRY(ms_add_owned_ranges(scope->layout, scope->memory, object, scope->work, &out->ranges,
                               &is_whole));
    if (is_whole)
        return NULL;
    return ms_gaps_add_text(&out->gaps, MS_GAP_CONTAINER_LIMIT, 0,
                            "the containers in '%s' are too many or too deep, so only part of what "
                            "they hold is included",
                            word);
}

static ms_error *select_expression(const ms_scope *scope, const char *word, ms_selection *out)
{
    ms_resolved resolved = {.has_address = true};
    ms_error *error = ms_parse_range(word, &resolved.range);
    resolved.object.range = resolved.range;
    if (error) {
        MS_TRY(ms_error_except(error, MS_ERROR_SYNTAX));
        MS_TRY(ms_resolve(scope, word, out, &resolved));
        const char *given = word;
        MS_TRY(ms_select_parameter_target(scope, &resolved, &out->arena, &word));
        if (word != given)
            MS_TRY(ms_resolve(scope, word, out, &resolved));
    }
    if (!resolved.has_address)
        return explain_no_address(word, &resolved);
    const ms_axes *axes = ms_type_axes(resolved.object.type);
    if (axes && !ms_range_size(resolved.range))
        return axes->items[axes->rank - 1].cut == MS_AXIS_OPEN
                   ? ms_fail("it is an assumed-size array, whose last bound is not known; give a "
                             "section that ends with 1:N")
               : out->takes_empty_arrays ? NULL
                                         : ms_fail("it has no elements");
    if (!ms_range_size(resolved.range))
        return ms_fail("its size is 0 or unknown; give a count, as in %s@16", word);
    if (scope->layout->host.platform.pointer_size == 4 && resolved.range.end > UINT64_C(1) << 32)
        return ms_fail("it reaches past the end of this target's 32-bit address space");

    ms_object *object = &resolved.object;
    if (out->element && (!object->type || is_storage_for(object->type, out->element)))
        MS_TRY(ms_object_view_as(object, out->element, scope->layout->module_set, &out->arena));
    else if (out->element && ms_type_innermost(object->type)->canonical != out->element->canonical)
        MS_TRY(add_note(out,
                        ms_arena_format(&out->arena,
                                        "'%s' keeps its own type, not -t's; a cast would change it",
                                        word)));
    if (ms_object_is_of_runtime(object)) {
        MS_TRY(MS_APPEND(&out->objects, *object));
        return ms_ranges_add(&out->ranges, object->range);
    }
    if (object->type && object->type->kind == MS_TYPE_POINTER &&
        !ms_value_is_shaped(ms_value_type_of(object->type, scope->memory->platform)) &&
        ms_pointer_tenure(object->type) <= MS_TENURE_BORROWS)
        MS_TRY(note_bare_pointer(out, word, object->type));
    /* Whatever lies in a bare range knows its own name better. */
    if (object->type || object->name)
        MS_TRY(MS_APPEND(&out->objects, *object));
    if (!resolved.bits.size) {
        MS_TRY(ms_ranges_add_object(&out->ranges, object, resolved.range));
        return select_owned_ranges(scope, word, object, out);
    }
    MS_TRY(MS_APPEND(&out->bitfields, resolved.bits));
    return add_bitfields(ms_object_part(object), resolved.range, &out->unselected_bits);
}

static bool is_wanted_module(const ms_what *what, const ms_module *module)
{
    MS_EACH (name, &what->modules)
        if (ms_module_is_called(module, *name))
            return true;
    return !what->modules.count;
}

/* With --module, only those modules' sections. A null `name` is every writable one. */
static ms_error *select_sections(const ms_snapshot *layout, const ms_what *what, const char *name,
                                 ms_ranges *out)
{
    bool found = false;
    MS_EACH (loaded, &layout->modules) {
        if (!is_wanted_module(what, loaded->module))
            continue;
        MS_EACH (section, &loaded->module->sections) {
            if (name ? strcmp(section->name, name) != 0 : !section->writable)
                continue;
            MS_TRY(ms_ranges_add(out, ms_range_shift(section->range, loaded->bias)));
            found = true;
        }
    }
    if (found)
        return NULL;
    if (!name)
        return ms_fail("that module has no writable section; name one with --section");
    ms_error *error =
        ms_fail("no loaded section is named '%s'; common ones are .data and .bss", name);
    return what->modules.count ? error : ms_mention_missing_files(layout, error);
}

static ms_error *check_module(const ms_snapshot *layout, const char *name)
{
    enum {
        NAMES_SHOWN = 8,
    };
    MS_AUTO(ms_text_free) ms_text known = {0};
    for (size_t i = 0; i < layout->modules.count; i++) {
        const ms_module *module = layout->modules.items[i].module;
        if (ms_module_is_called(module, name))
            return NULL;
        if (i <= NAMES_SHOWN)
            ms_text_format(&known, "%s%s", i ? ", " : "", i < NAMES_SHOWN ? module->name : "...");
    }
    return ms_mention_missing_files(layout, ms_fail("no loaded module is named '%s'; there are: %s",
                                                    name, ms_text_string(&known)));
}

ms_error *ms_select(const ms_scope *scope, const ms_what *what, ms_selection *out)
{
    out->parts |= what->parts;
    if (what->type)
        MS_TRY(ms_resolve_type(scope, what->type, &out->element));
    out->named_types.count = 0;
    MS_EACH (word, &what->named_types) {
        const char *copy = ms_arena_string(&out->arena, *word);
        MS_TRY(copy ? MS_APPEND(&out->named_types, copy) : &ms_no_memory);
    }
    MS_EACH (word, &what->expressions)
        MS_TRY(
            ms_error_wrap(select_expression(scope, *word, out), "cannot select '%.200s'", *word));
    MS_EACH (name, &what->modules)
        MS_TRY(check_module(scope->layout, *name));
    MS_EACH (name, &what->sections)
        MS_TRY(select_sections(scope->layout, what, *name, &out->ranges));
    if (what->sections.count && !what->modules.count)
        MS_TRY(ms_find_missing_files(scope->layout, &out->gaps));
    if (what->modules.count && !what->sections.count)
        MS_TRY(select_sections(scope->layout, what, NULL, &out->ranges));
    return settle_bitfields(out);
}
