#include "core/report/text/container.h"

#include <inttypes.h>

#include "core/diff/moved.h"
#include "core/diff/pair/pair.h"
#include "core/report/text/array.h"
#include "core/value/preview.h"
#include "core/value/text.h"

enum {
    ELEMENTS_SHOWN = 3,
    ELEMENT_WIDTH = 24,
    VALUE_WIDTH = 32,
    STRING_WIDTH = 40,
    STRING_CONTEXT = 12,      /* equal characters before the first that differs */
    STRING_SEARCH = 16 << 20, /* how far to look for that */
};

typedef struct {
    const ms_container_change *change;
    ms_text text;
    unsigned count;
    uint64_t tolerated;
} listing;

static void free_listing(listing *list)
{
    ms_text_free(&list->text);
}

static void preview_element(ms_text *out, const listing *list, const ms_element_change *element,
                            bool is_old)
{
    const ms_diff *diff = list->change->diff;
    ms_memory_space memory = ms_memory_as_space(is_old ? &diff->old->host : &diff->new->host);
    const ms_datum *computed = is_old ? element->old : element->new;
    ms_part part = ms_element_part(element, is_old);
    size_t width = list->change->value->is_described ? VALUE_WIDTH : ELEMENT_WIDTH;
    if (computed)
        ms_preview_datum(out, &memory.space, computed, width);
    else if (!ms_preview_bitfield(out, memory.memory, &part))
        ms_preview(out, memory.memory, part.type, part.address, width);
}

static const ms_tolerance *tolerance_of(const ms_diff *diff)
{
    static const ms_tolerance exact = {0};
    return ms_diff_lists(diff, MS_CLASS_TOLERANCE) ? &exact : &diff->options.tolerance;
}

static bool is_tolerated(const ms_diff *diff, const ms_element_change *element)
{
    const ms_type *type = element->type;
    uint8_t old[MS_SCALAR_LIMIT], new[MS_SCALAR_LIMIT];
    ms_platform platform = diff->new->host.platform;
    return element->kind == MS_MODIFIED && !element->new && type->kind == MS_TYPE_FLOAT &&
           !ms_tolerance_is_exact(tolerance_of(diff)) &&
           ms_memory_read(&diff->old->host, element->old_address, old, type->size) &&
           ms_memory_read(&diff->new->host, element->new_address, new, type->size) &&
           ms_is_tolerated(tolerance_of(diff), &(ms_scalar){type, old, .platform = platform},
                           &(ms_scalar){type, new, .platform = platform});
}

static ms_error *list_element(void *context, const ms_element_change *element)
{
    listing *list = context;
    ms_diff *diff = list->change->diff;
    ms_text *out = &list->text;
    if (is_tolerated(diff, element)) {
        list->tolerated++;
        return NULL;
    }
    ms_text_add(out, list->count ? ", " : "; ");
    if (list->count++ == ELEMENTS_SHOWN) {
        ms_text_add(out, "...");
        return &ms_stop;
    }
    bool is_appended = element->kind == MS_ADDED && (ms_value_is_vector(list->change->value) ||
                                                     ms_value_is_shaped(list->change->value));
    if (element->kind != MS_MODIFIED && !is_appended)
        ms_text_add(out, element->kind == MS_ADDED ? "+ " : "- ");
    if (element->key) {
        ms_memory_space memory =
            ms_memory_as_space(element->kind == MS_ADDED ? &diff->new->host : &diff->old->host);
        ms_text_add(out, "[");
        ms_preview_datum(out, &memory.space, element->key, VALUE_WIDTH);
        ms_text_add(out, "] = ");
    } else if (!element->is_key) {
        MS_AUTO(ms_text_free) ms_text name = {0};
        ms_path_format_from(&name, NULL, element->path);
        MS_TRY(ms_text_check(&name));
        ms_text_add_name(out, ms_text_string(&name));
        ms_text_add(out, element->kind == MS_MODIFIED ? " " : " = ");
    }
    if (element->kind != MS_ADDED)
        preview_element(out, list, element, true);
    ms_text_add(out, element->kind == MS_MODIFIED ? " -> " : "");
    if (element->kind != MS_REMOVED)
        preview_element(out, list, element, false);
    return NULL;
}

/* "shape (3) -> (4), reallocated", "unallocated -> shape (0:9,5)". */
static void format_shapes(ms_text *note, const ms_container_change *change, bool has_elements)
{
    const ms_held_array *old = &change->old_array, *new = &change->new_array;
    bool has_both = old->part.type && new->part.type;
    bool is_alike = change->had_value && old->part.type == new->part.type;
    if (!change->had_value)
        ms_text_add(note, "now ");
    if (change->had_value && !is_alike) {
        ms_held_array_format(note, old);
        ms_text_add(note, " -> ");
    }
    if (has_both && !is_alike && !new->is_scalar && ms_type_axes(new->part.type))
        ms_format_bounds(note, new->part.type->axes);
    else
        ms_held_array_format(note, new);
    if (change->is_reallocated)
        ms_text_add(note, ", reallocated");
    else if (has_both && !ms_diff_is_paired(change->diff) && old->part.address != new->part.address)
        ms_text_add(note, !new->is_scalar ? ", of other elements"
                          : is_alike      ? ", another one"
                                          : "");
    else if (is_alike && !has_elements)
        ms_text_add(note, " as before; only its bookkeeping changed");
}

/* Stands for the list, if that would be cut short. */
static ms_error *summarize_moved(listing *list)
{
    ms_diff *diff = list->change->diff;
    MS_AUTO(ms_moved_array_free) ms_moved_array moved = {0};
    ms_summary summary;
    MS_TRY(ms_moved_array_open(list->change, &moved));
    if (!moved.numbers.delta)
        return NULL;
    MS_TRY(ms_numbers_summarize(&moved.numbers, tolerance_of(diff), diff->work, &summary));
    if (summary.changed <= ELEMENTS_SHOWN)
        return NULL;
    ms_text_add(&list->text, "; ");
    ms_format_summary(&list->text, &moved.numbers, &summary, tolerance_of(diff));
    list->count = 1;
    return NULL;
}

static void add_moved_events(ms_text *out, const char *name, uint64_t count, const ms_text *first)
{
    if (!count)
        return;
    ms_format_event_count(out, name, count);
    ms_text_add_name(out, ms_text_string(first));
}

static ms_error *list_elements(ms_container_change *change, const ms_type *type, listing *list)
{
    MS_TRY(summarize_moved(list));
    if (list->count)
        return NULL;
    MS_TRY(ms_error_except(ms_container_change_walk(change, list_element, list), MS_ERROR_STOP));
    bool is_cut = list->count > ELEMENTS_SHOWN;
    if (list->tolerated && !is_cut) {
        ms_text_format(&list->text, "; %s within tolerance", ms_count(list->tolerated).text);
        list->count++;
    }
    if (!change->had_value ||
        (!is_cut && change->old_array.part.type == change->new_array.part.type))
        return NULL;
    /* The list may have stopped before the NaN that the user is looking for. */
    MS_AUTO(ms_moved_nans_free) ms_moved_nans found = {0};
    MS_TRY(
        ms_find_moved_nans(change->diff, &(ms_part){type, change->address}, NULL, false, &found));
    add_moved_events(&list->text, "NaN", found.count.nans, &found.first_nan);
    add_moved_events(&list->text, "Inf", found.count.infinities, &found.first_infinity);
    return NULL;
}

static ms_error *format_elements(ms_container_change *change, const ms_type *type,
                                 ms_change_text *out)
{
    MS_AUTO(free_listing) listing list = {change};
    MS_TRY(list_elements(change, type, &list));
    ms_text *note = &out->note;
    out->is_remark = true;
    if (ms_value_is_shaped(change->value)) {
        format_shapes(note, change, list.count);
        ms_text_add(note, ms_text_string(&list.text));
        return ms_text_check(&list.text);
    }
    ms_text_add(note, change->had_value ? "size " : "constructed with size ");
    if (change->had_value && change->old_size != change->new_size)
        ms_text_format(note, "%s -> ", ms_count(change->old_size).text);
    ms_text_add(note, ms_count(change->new_size).text);
    if (change->is_reallocated)
        ms_text_add(note, ", reallocated");
    else if (change->is_reordered)
        ms_text_add(note, ", reordered");
    else if (change->had_value && change->old_size == change->new_size && !list.count)
        ms_text_add(note, ", only its storage changed");
    ms_text_add(note, ms_text_string(&list.text));
    return ms_text_check(&list.text);
}

static void quote_from(ms_text *out, const ms_text *text, size_t from, uint64_t length)
{
    size_t size = ms_min(text->length - from, STRING_WIDTH);
    ms_text_add(out, from ? "...\"" : "\"");
    ms_text_add_escaped(out, ms_text_string(text) + from, size, true);
    ms_text_add(out, from + size < length ? "\"..." : "\"");
}

static bool read_string(const ms_memory *memory, const ms_datum *string, ms_text *out,
                        uint64_t *length)
{
    ms_memory_space space = ms_memory_as_space(memory);
    return string->kind == MS_DATUM_TEXT &&
           ms_datum_read_text(string, &space.space, STRING_SEARCH, out, length);
}

/* Long strings are shown from just before their first difference. */
bool ms_format_strings(const ms_diff *diff, const ms_datum *before, const ms_datum *after,
                       ms_change_text *out)
{
    MS_AUTO(ms_text_free) ms_text old = {0}, new = {0};
    uint64_t old_length, new_length;
    if (!read_string(&diff->old->host, before, &old, &old_length) ||
        !read_string(&diff->new->host, after, &new, &new_length))
        return false;
    size_t common = 0;
    while (common < ms_min(old.length, new.length) && old.data[common] == new.data[common])
        common++;
    size_t from = common < STRING_WIDTH ? 0 : common - STRING_CONTEXT;
    quote_from(&out->old, &old, from, old_length);
    quote_from(&out->new, &new, from, new_length);
    if (common == old_length && common == new_length)
        ms_text_add(&out->note, "only its storage changed");
    else if (ms_max(old_length, new_length) > STRING_WIDTH && old_length != new_length)
        ms_text_format(&out->note, "size %s -> %s", ms_count(ms_datum_character_count(before)).text,
                       ms_count(ms_datum_character_count(after)).text);
    return true;
}

/* Tells apart values that read alike, such as 10 and 10.0, by the members that hold them. */
static bool add_alternatives(const ms_type *type, ms_space *old, uint64_t old_address,
                             ms_space *new, uint64_t address, ms_change_text *out)
{
    const ms_value_type *value = ms_value_type_of(ms_described(type, new->platform), new->platform);
    ms_contents before, after;
    if (!ms_value_is(value, MS_VALUE_VARIANT) || !value->is_described ||
        !ms_value_contents(value, old, old_address, &before) ||
        !ms_value_contents(value, new, address, &after) || before.tag == after.tag ||
        !before.part.step.name || !after.part.step.name)
        return false;
    ms_text_add(&out->note, "was ");
    ms_text_add_name(&out->note, before.part.step.name);
    ms_text_add(&out->note, ", is ");
    ms_text_add_name(&out->note, after.part.step.name);
    return true;
}

static bool holds_text(const ms_container_change *change)
{
    const ms_type *type = change->new_array.part.type;
    type = type ? type : change->old_array.part.type;
    return type && ms_type_is_text(type);
}

ms_error *ms_format_container_change(ms_diff *diff, const ms_type *type, uint64_t address,
                                     ms_change_text *out)
{
    ms_container_change change;
    if (ms_container_change_open(&change, diff, type, address, out->marks.is_fresh) &&
        !holds_text(&change) && change.value->kind != MS_VALUE_TEXT)
        return format_elements(&change, type, out);
    ms_memory_space old = ms_memory_as_space(&diff->old->host),
                    new = ms_memory_as_space(&diff->new->host);
    uint64_t old_address = ms_old_address(diff->spaces.items, address);
    ms_datum before, after;
    if (!out->marks.is_fresh &&
        ms_described_show(&(ms_part){type, old_address}, &old.space, &before) &&
        ms_described_show(&(ms_part){type, address}, &new.space, &after) &&
        ms_format_strings(diff, &before, &after, out))
        return NULL;
    ms_preview(&out->old, old.memory, type, old_address, VALUE_WIDTH);
    ms_preview(&out->new, new.memory, type, address, VALUE_WIDTH);
    if (strcmp(ms_text_string(&out->old), ms_text_string(&out->new)) != 0 ||
        add_alternatives(type, &old.space, old_address, &new.space, address, out))
        return NULL;
    out->is_remark = true;
    ms_text_format(&out->note, "still %s; %s", ms_text_string(&out->new),
                   ms_values_are_equal(diff, type, old_address, address)
                       ? "only its storage changed"
                       : "--raw shows the bytes that differ");
    ms_text_truncate(&out->old, 0);
    ms_text_truncate(&out->new, 0);
    return NULL;
}
