#include "core/snapshot/fortran_names.h"

#include <ctype.h>

#include "core/snapshot/local_names.h"

enum {
    RED_ZONE = 512,
};

#define MAIN_PROGRAM "MAIN__"

/* Takes over the error of a lookup, for which a miss is none. */
static ms_error *settle(ms_error *error, bool *is_found)
{
    *is_found = !error;
    return ms_error_except(error, MS_ERROR_NOT_FOUND);
}

/* As the debug info has it. The caller frees it. */
static char *fold_case(const char *name)
{
    char *folded = strdup(name);
    for (char *at = folded; at && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (folded && ms_starts_with(folded, "main__::"))
        memcpy(folded, MAIN_PROGRAM, sizeof MAIN_PROGRAM - 1);
    return folded;
}

static bool is_renamed(const ms_frame *frame, const char *target)
{
    MS_EACH (import, &frame->imports)
        if (import->name && strcmp(import->target, target) == 0)
            return true;
    return false;
}

static ms_error *find_in_frame(const ms_snapshot *snapshot, const ms_frame *frame, const char *name,
                               ms_variable *out, bool *is_found)
{
    size_t own = frame->function ? strlen(frame->function) : 0;
    if (own && ms_starts_with(name, frame->function) && ms_starts_with(name + own, "::"))
        name += own + 2;
    if (ms_local_named(frame, name))
        return settle(ms_find_local(frame, name, out), is_found);
    MS_AUTO(ms_text_free) ms_text full = {0};
    MS_EACH (import, &frame->imports) {
        if (import->name && strcmp(import->name, name) != 0)
            continue;
        ms_text_truncate(&full, 0);
        ms_text_format(&full, import->name ? "%s" : "%s::%s", import->target, name);
        MS_TRY(ms_text_check(&full));
        if (!import->name && is_renamed(frame, full.data))
            continue;
        MS_TRY(settle(ms_find_global(snapshot, NULL, full.data, out), is_found));
        if (*is_found)
            break;
    }
    return NULL;
}

ms_error *ms_fortran_find_here(const ms_snapshot *snapshot, const char *name, ms_variable *out,
                               bool *is_found)
{
    const ms_frame *frame = ms_snapshot_selected_frame(snapshot);
    *is_found = false;
    if (!frame || frame->language != MS_LANGUAGE_FORTRAN)
        return NULL;
    MS_AUTO_FREE char *folded = fold_case(name);
    return folded ? find_in_frame(snapshot, frame, folded, out, is_found) : &ms_no_memory;
}

static bool is_module_variable(const ms_symbol *symbol, const char *name)
{
    const char *colons = strstr(symbol->name, "::");
    return colons && strcmp(colons + 2, name) == 0 && symbol->kind != MS_SYMBOL_FUNCTION;
}

/* A module may pass on what it uses itself, which the debug info of its users does not say. */
static ms_error *find_in_modules(const ms_snapshot *snapshot, ms_module *module, const char *name,
                                 ms_variable *out, bool *is_found)
{
    MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
    const ms_symbol *found = NULL;
    MS_TRY(ms_module_symbols(module, &symbols));
    MS_EACH (symbol, &symbols) {
        const ms_type *type = NULL;
        if (is_module_variable(*symbol, name))
            MS_TRY(ms_module_symbol_type(module, *symbol, &type));
        if (!type || type->language != MS_LANGUAGE_FORTRAN)
            continue;
        if (found)
            return ms_fail("'%s' is ambiguous here; write %s or %s", name, found->name,
                           (*symbol)->name);
        found = *symbol;
    }
    return found ? settle(ms_find_global(snapshot, NULL, found->name, out), is_found) : NULL;
}

ms_error *ms_fortran_find_anywhere(const ms_snapshot *snapshot, const char *name, ms_variable *out,
                                   bool *is_found)
{
    const ms_thread *thread = ms_snapshot_thread(snapshot, snapshot->thread);
    const ms_loaded_module *loaded = NULL;
    MS_AUTO_FREE char *folded = NULL;
    *is_found = false;
    for (size_t i = 0; thread && i < thread->frames.count && !*is_found; i++) {
        const ms_frame *frame = &thread->frames.items[i];
        if (frame->language != MS_LANGUAGE_FORTRAN)
            continue;
        if (!folded && !(folded = fold_case(name)))
            return &ms_no_memory;
        loaded = loaded ? loaded : ms_snapshot_module_at(snapshot, frame->pc);
        MS_TRY(find_in_frame(snapshot, frame, folded, out, is_found));
    }
    if (loaded && !*is_found && !strstr(folded, "::"))
        MS_TRY(find_in_modules(snapshot, loaded->module, folded, out, is_found));
    if (loaded && !*is_found) {
        MS_TRY(settle(ms_find_global(snapshot, NULL, folded, out), is_found));
        *is_found = *is_found && out->type && out->type->language == MS_LANGUAGE_FORTRAN;
    }
    return NULL;
}

bool ms_local_lies_elsewhere(const ms_frame *frame, const ms_local *local)
{
    return frame->language == MS_LANGUAGE_FORTRAN && local->place == MS_LOCAL_IN_MEMORY &&
           local->type && !local->is_static &&
           (local->type->has_gaps ||
            (ms_range_size(frame->range) &&
             (local->where + RED_ZONE < frame->range.start || local->where >= frame->range.end)));
}

static bool finds(const ms_snapshot *snapshot, const char *name, const ms_local *local)
{
    ms_variable found;
    ms_error *error = ms_find_variable(snapshot, name, &found);
    bool is_same = !error && found.type == local->type &&
                   (found.has_address ? found.range.start : found.value) == local->where;
    ms_error_free(error);
    return is_same;
}

ms_error *ms_local_exact_name(const ms_snapshot *snapshot, const ms_frame *frame,
                              const ms_local *local, ms_arena *arena, const char **out)
{
    *out = finds(snapshot, local->name, local) ? local->name : NULL;
    /* LLDB cannot evaluate `function::name`, and an exact path in C is one that it can. */
    if (*out || !frame->function || frame->language != MS_LANGUAGE_FORTRAN)
        return NULL;
    const char *qualified = ms_arena_format(arena, "%s::%s", frame->function, local->name);
    *out = qualified && finds(snapshot, qualified, local) ? qualified : NULL;
    return qualified ? NULL : &ms_no_memory;
}
