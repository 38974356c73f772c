#include "commands/complete.h"

#include <ctype.h>

#include "core/snapshot/names.h"
#include "core/value/keys.h"
#include "core/value/runtime.h"
#include "core/value/value.h"

static bool leads_on(const ms_type *type)
{
    return type && (ms_type_is_record(type) || type->kind == MS_TYPE_POINTER ||
                    type->kind == MS_TYPE_ARRAY);
}

static ms_error *offer_typed(ms_completions *out, const char *head, const char *name,
                             const ms_type *type)
{
    size_t before = out->matches.count;
    MS_TRY(ms_completions_offer(out, head, name));
    out->continues |= out->matches.count > before && leads_on(type);
    return NULL;
}

static ms_error *offer_members(ms_completions *out, const char *head, const ms_type *record)
{
    for (uint32_t i = 0; i < record->member_count; i++) {
        const ms_member *member = &record->members[i];
        if (member->name)
            MS_TRY(offer_typed(out, head, member->name, member->type));
        else
            MS_TRY(offer_members(out, head, member->type));
    }
    return NULL;
}

/* The attributes that a runtime's object has of its own. */
static ms_error *offer_attributes(const ms_scope *scope, const char *head, uint64_t reference,
                                  ms_completions *out)
{
    MS_LEND_LAYOUT(scope->memory, scope->layout);
    MS_AUTO(ms_text_free) ms_text key = {0};
    ms_runtime_object object;
    if (!ms_runtime_follow(scope->memory, reference, &object) || !object.part.type)
        return NULL;
    for (uint64_t i = 0; i < ms_part_count(&object.part); i++) {
        ms_part member = ms_part_child(&object.part, i);
        const ms_value_type *value = member.type->value_type;
        ms_cursor cursor;
        if (ms_type_is_runtime_reference(member.type))
            MS_TRY(offer_typed(out, head, member.step.name, member.type));
        if (!value || !value->has_named_keys ||
            !ms_cursor_open(&cursor, value, scope->memory, member.address))
            continue;
        for (ms_piece piece; ms_cursor_next(&cursor, &piece);) {
            ms_step step = ms_cursor_subscript(&cursor, &piece, piece.index, &key);
            if (step.kind == MS_STEP_MEMBER && (*step.name != '_' || out->word[strlen(head)]))
                MS_TRY(offer_typed(out, head, step.name, value->element));
        }
    }
    return ms_text_check(&key);
}

static ms_error *offer_runtime_variables(const ms_scope *scope, const char *head,
                                         ms_completions *out)
{
    MS_LEND_LAYOUT(scope->memory, scope->layout);
    ms_runtime *runtime = scope->memory ? ms_runtime_of(scope->memory) : NULL;
    const ms_runtime_variables *variables = &(ms_runtime_variables){0};
    if (runtime)
        MS_TRY(runtime->ops->variables(runtime, scope->memory, &variables));
    MS_EACH (variable, variables) {
        bool is_qualified = strchr(out->word + strlen(head), ':');
        if (variable->is_local)
            MS_TRY(offer_typed(out, head, is_qualified ? variable->name : variable->bare,
                               runtime->reference));
        else if (!variable->is_remote)
            MS_TRY(offer_attributes(scope, head, variable->address, out));
    }
    return NULL;
}

/* Where the operand of the last `.` or `->` starts: after any `*`, cast or open bracket. */
static const char *find_operand(const char *head)
{
    const char *at = head + strlen(head);
    for (int depth = 0; at > head; at--) {
        char c = at[-1];
        bool ends_cast = c == ')' && !strchr(".-[%", *at);
        if (!depth && (ends_cast || strchr("*&@([ ", c)))
            break;
        depth += (c == ')' || c == ']') - (c == '(' || c == '[');
    }
    return at;
}

/* The fields of what it leads to, or an enum's live variant. A container's are private. */
static ms_error *offer_rust_members(const ms_scope *scope, const char *head,
                                    const ms_resolved *resolved, ms_completions *out)
{
    MS_LEND_LAYOUT(scope->memory, scope->layout);
    ms_part part = ms_object_part(&resolved->object), live;
    if (part.type->kind == MS_TYPE_POINTER)
        part = (ms_part){ms_type_pointee(part.type), resolved->value};
    if (!part.type)
        return NULL;
    ms_value_see_through(&part, scope->memory);
    if (!ms_value_type_of(part.type, scope->memory->platform))
        return offer_members(out, head, part.type);
    return ms_value_look_through(&part, scope->memory, NULL, &live) && live.step.name
               ? offer_typed(out, head, live.step.name, live.type)
               : NULL;
}

static ms_error *offer_step(ms_completions *out, const char *head, const ms_part *part)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_step_format_member(&name, &part->step);
    ms_text_add(&name, part->step.kind == MS_STEP_METHOD ? "()" : "");
    MS_TRY(ms_text_check(&name));
    return offer_typed(out, head, name.data, part->type);
}

/* What follows a dot in the paths through a tuple, an atomic, a variant or a smart pointer. */
static ms_error *offer_contents(const ms_scope *scope, const char *head, const ms_part *part,
                                const ms_value_type *value, ms_completions *out)
{
    ms_contents contents;
    if (value->count_method)
        return offer_step(out, head, &(ms_part){.step = {MS_STEP_METHOD, value->count_method}});
    if (!ms_value_contents(value, scope->memory, part->address, &contents) || !contents.part.type)
        return NULL;
    if (contents.part.step.name)
        return offer_step(out, head, &contents.part);
    if (!ms_type_is_tuple(contents.part.type))
        return offer_members(out, head, contents.part.type);
    for (uint64_t i = 0; i < ms_part_count(&contents.part); i++) {
        ms_part element = ms_part_child(&contents.part, i);
        MS_TRY(offer_step(out, head, &element));
    }
    return NULL;
}

/* `head` ends with `.`, `%` or `->`. */
static ms_error *complete_member(const ms_scope *scope, const char *head, ms_completions *out)
{
    const char *start = find_operand(head);
    size_t length = strlen(start);
    bool arrow = start[length - 1] == '>';
    char *parent = ms_arena_format(&out->arena, "%.*s", (int)length - 1 - arrow, start);
    if (!parent)
        return &ms_no_memory;
    MS_AUTO(ms_selection_free) ms_selection selection = {0};
    ms_resolved resolved = {0};
    MS_TRY(ms_resolve(scope, parent, &selection, &resolved));
    const ms_type *type = resolved.object.type;
    if (type && type->language == MS_LANGUAGE_RUST)
        return offer_rust_members(scope, head, &resolved, out);
    if (ms_type_is_runtime_reference(type))
        return offer_attributes(scope, head, resolved.range.start, out);
    ms_part part = ms_object_part(&resolved.object);
    const ms_value_type *value = NULL;
    if (type && resolved.has_address && scope->memory)
        value = ms_value_type_of(type, scope->memory->platform);
    /* A library's private fields are offered once their underscore has been typed. */
    if (value && !value->is_described && !ms_value_is_container(value) &&
        out->word[strlen(head)] != '_') {
        if (!arrow)
            return offer_contents(scope, head, &part, value, out);
        char *target = ms_arena_format(&out->arena, "*%s", parent);
        MS_TRY(target ? ms_resolve(scope, target, &selection, &resolved) : &ms_no_memory);
        return offer_members(out, head, resolved.object.type);
    }
    if (type && type->kind == MS_TYPE_POINTER &&
        (start[length - 1] == '%' || arrow != type->is_reference))
        type = ms_type_pointee(type);
    else if (arrow)
        return NULL;
    if (!type)
        return NULL;
    MS_TRY(ms_complete_type(scope->layout, type, &type));
    return offer_members(out, head, type);
}

static ms_error *offer_symbols(ms_module *module, const char *head, bool functions,
                               ms_completions *out)
{
    MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
    MS_TRY(ms_module_symbols(module, &symbols));
    const char *typed = out->word + strlen(head);
    MS_EACH (entry, &symbols) {
        const ms_symbol *symbol = *entry;
        /* The toolchain's own names are left out: there are more of them than of the program's. */
        if ((symbol->kind == MS_SYMBOL_FUNCTION) != functions ||
            !ms_starts_with(symbol->name, typed) || (!*typed && symbol->name[0] == '_'))
            continue;
        const ms_type *type = NULL;
        if (!functions && !out->continues)
            MS_TRY(ms_module_symbol_type(module, symbol, &type));
        MS_TRY(offer_typed(out, head, symbol->name, type));
    }
    return NULL;
}

/* Libraries have thousands of names, so they are asked only when the program has no match. */
static ms_error *offer_globals(const ms_snapshot *layout, const char *head, bool functions,
                               ms_completions *out)
{
    MS_AUTO(ms_array_free) ms_module_order order = {0};
    MS_TRY(ms_modules_in_order(layout, &order));
    bool is_settled = false;
    MS_EACH (loaded, &order) {
        bool is_program = (*loaded)->order == 0 || (*loaded)->is_jit;
        if (is_program || !is_settled)
            MS_TRY(offer_symbols((*loaded)->module, head, functions, out));
        if (is_program)
            is_settled = out->matches.count || !out->word[strlen(head)];
    }
    return NULL;
}

/* The variables that a Fortran routine has by `use`, under their bare names. */
static ms_error *offer_imports(const ms_snapshot *layout, const char *head, ms_completions *out)
{
    const ms_frame *frame = ms_snapshot_selected_frame(layout);
    const ms_loaded_module *loaded = frame ? ms_snapshot_module_at(layout, frame->pc) : NULL;
    MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
    if (!loaded || !frame->imports.count)
        return NULL;
    MS_TRY(ms_module_symbols(loaded->module, &symbols));
    MS_EACH (import, &frame->imports) {
        size_t length = strlen(import->target);
        if (import->name)
            MS_TRY(ms_completions_offer(out, head, import->name));
        MS_EACH (entry, &symbols) {
            const char *name = (*entry)->name;
            if (!import->name && (*entry)->kind != MS_SYMBOL_FUNCTION &&
                ms_starts_with(name, import->target) && ms_starts_with(name + length, "::") &&
                name[length + 2] != '_' && !strchr(name + length + 2, ':'))
                MS_TRY(ms_completions_offer(out, head, name + length + 2));
        }
    }
    return NULL;
}

static ms_error *complete_root(const ms_snapshot *layout, const char *head, ms_completions *out)
{
    MS_EACH (object, &layout->objects)
        if (object->name)
            MS_TRY(offer_typed(out, head, object->name, object->type));
    const ms_thread *thread = ms_snapshot_thread(layout, layout->thread);
    for (size_t f = 0; thread && f < thread->frames.count; f++) {
        const ms_frame *frame = &thread->frames.items[f];
        for (size_t i = 0; frame->number == layout->frame && i < frame->local_count; i++)
            MS_TRY(offer_typed(out, head, frame->locals[i].name, frame->locals[i].type));
    }
    MS_TRY(offer_imports(layout, head, out));
    return offer_globals(layout, head, false, out);
}

ms_error *ms_complete_variable(const ms_scope *scope, ms_completions *out)
{
    size_t length = strlen(out->word);
    while (length &&
           (isalnum((unsigned char)out->word[length - 1]) || strchr("_:$", out->word[length - 1])))
        length--;
    const char *head = ms_arena_format(&out->arena, "%.*s", (int)length, out->word);
    if (!head)
        return &ms_no_memory;
    if (length >= 2 && (strchr(".%", head[length - 1]) || strcmp(head + length - 2, "->") == 0))
        return complete_member(scope, head, out);
    bool is_after_call = length >= 2 && strcmp(head + length - 2, "()") == 0;
    if (is_after_call || (length && !strchr("*&@([)", head[length - 1])))
        return NULL;
    /* An interpreter has thousands of variables that its user does not mean. */
    size_t before = out->matches.count;
    MS_TRY(offer_runtime_variables(scope, head, out));
    return out->matches.count > before ? NULL : complete_root(scope->layout, head, out);
}

ms_error *ms_complete_function(const ms_scope *scope, ms_completions *out)
{
    return offer_globals(scope->layout, "", true, out);
}
