/* What stands for a value in a report, where a description says that its fields do not. */
#include "core/types/scalar.h"
#include "core/value/described/compiled.h"
#include "core/value/text.h"

enum {
    HOP_LIMIT = 16, /* from one value to another, which may be a cycle */
};

typedef enum {
    STAYS,
    MOVES,    /* to another part */
    IS_SHOWN, /* by another part */
    ENDS,     /* at a datum that is no part */
    FAILS,
} hop;

static hop take_shows(ms_part *part, ms_space *space, ms_datum *out)
{
    ms_code_inputs inputs;
    const ms_compiled_rule *rule =
        part->type->rules ? ms_rule_choose(part->type->rules->shows, space, part->address, &inputs)
                          : NULL;
    if (!rule || rule->clause != MS_CLAUSE_SHOWS)
        return STAYS;
    if (!ms_code_datum(rule->options[MS_OPTION_MAIN], &inputs, out))
        return FAILS;
    if (out->kind != MS_DATUM_PART)
        return ENDS;
    /* An expression sees declared types, but a member that it names has rules too. */
    ms_part shown = {out->type, out->value}, member = *part;
    while (ms_type_is_record(member.type) && ms_range_has(ms_part_range(&member), shown.address) &&
           ms_part_child_at(&member, shown.address, &member))
        if (member.address == shown.address &&
            ms_type_declared(member.type) == ms_type_declared(shown.type))
            shown.type = member.type;
    *part = shown;
    return IS_SHOWN;
}

static hop take_value(ms_part *part, const ms_value_type *value, ms_space *space, ms_datum *out)
{
    ms_cursor cursor;
    ms_contents contents;
    if (value->kind == MS_VALUE_TEXT) {
        if (!ms_cursor_start(&cursor, value, space, part->address))
            return STAYS;
        *out = ms_cursor_text(&cursor);
        return ENDS;
    }
    if (!value->is_described || ms_value_is_container(value) ||
        !ms_value_contents(value, space, part->address, &contents))
        return STAYS;
    if (contents.part.type) {
        *part = contents.part;
        return MOVES;
    }
    *out = (ms_datum){MS_DATUM_LABEL, .label = contents.label};
    return ENDS;
}

/* Only what a rule asked to be shown is taken for a C string or an array. */
static hop take_target(ms_part *part, ms_space *space, bool is_asked, ms_datum *out)
{
    ms_part target = {ms_type_pointee(part->type)}, entries;
    ms_described_count count;
    if (!target.type ||
        !ms_described_read_pointer(part->type, space, part->address, &target.address) ||
        !target.address)
        return STAYS;
    if (ms_described_count_of(part->type, space, part->address, &count) != MS_RULE_SILENT) {
        ms_error *error = is_asked && count.used && count.used <= count.room && target.type->size
                              ? ms_types_array_of(part->type->table, target.type,
                                                  ms_min(count.used, UINT8_MAX), &target.type)
                              : &ms_stop;
        *part = error ? *part : target;
        ms_error_free(error);
        return STAYS;
    }
    if (is_asked && target.type->is_char) {
        *out = (ms_datum){MS_DATUM_TEXT, .value = target.address};
        return ms_code_strlen(space, target.address, &out->length) ? ENDS : STAYS;
    }
    target.type =
        ms_described(ms_described_downcast(target.type, space, target.address), space->platform);
    const ms_type_rules *rules = target.type->rules;
    if (!rules || (!rules->shows && !rules->has_entries))
        return STAYS;
    if (!rules->shows && !ms_described_find_entries(&target, space, NULL, &entries))
        return STAYS;
    *part = rules->shows ? target : entries;
    return IS_SHOWN;
}

static bool follow(ms_part part, ms_space *space, bool is_asked, ms_datum *out)
{
    hop last = MOVES;
    for (unsigned hops = 0; hops < HOP_LIMIT && (last == MOVES || last == IS_SHOWN); hops++) {
        const ms_value_type *value = ms_value_type_of(part.type, space->platform);
        bool was_pointer = part.type->kind == MS_TYPE_POINTER;
        last = take_shows(&part, space, out);
        if (last == STAYS && value)
            last = take_value(&part, value, space, out);
        if (last == STAYS && !value && part.type->kind == MS_TYPE_POINTER)
            last = take_target(&part, space, is_asked, out);
        /* A pointer that holds a number is no address. */
        is_asked |=
            last == IS_SHOWN || (last == MOVES && was_pointer && ms_type_is_scalar(part.type) &&
                                 part.type->kind != MS_TYPE_POINTER);
    }
    if (last == STAYS)
        *out = (ms_datum){MS_DATUM_PART, part.type, part.address};
    return last == ENDS || (last == STAYS && is_asked);
}

bool ms_described_show(const ms_part *part, ms_space *space, ms_datum *out)
{
    return !part->bit_size && follow(*part, space, false, out);
}

bool ms_datum_settle(ms_datum *datum, ms_space *space)
{
    return datum->kind != MS_DATUM_PART ||
           follow((ms_part){datum->type, datum->value}, space, true, datum);
}
