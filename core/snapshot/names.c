#include "core/snapshot/names.h"

#include <inttypes.h>

#include "core/snapshot/namesakes.h"

#include "core/elf/companions.h"
#include "core/snapshot/fortran_names.h"
#include "core/snapshot/local_names.h"
#include "core/snapshot/missing_files.h"

enum {
    CHOICES_SHOWN = 6,
};

typedef struct {
    const ms_loaded_module *loaded;
    const ms_symbol *symbol;
} definition;
typedef MS_ARRAY(definition) definitions;

bool ms_module_is_called(const ms_module *module, const char *wanted)
{
    return strcmp(module->path, wanted) == 0 || strcmp(module->name, wanted) == 0 ||
           (ms_starts_with(module->name, wanted) && module->name[strlen(wanted)] == '.');
}

static int tier_of(const ms_loaded_module *loaded)
{
    return loaded->order == 0 || loaded->is_jit ? 0 : 1;
}

static int compare_order(const void *a, const void *b)
{
    const ms_loaded_module *x = *(const ms_loaded_module *const *)a;
    const ms_loaded_module *y = *(const ms_loaded_module *const *)b;
    if (tier_of(x) != tier_of(y))
        return tier_of(x) - tier_of(y);
    /* Debuggers list the loader first, since it runs first, but it is searched last. */
    if (x->module->is_loader != y->module->is_loader)
        return x->module->is_loader ? 1 : -1;
    return MS_ORDER(x->order, y->order);
}

ms_error *ms_modules_in_order(const ms_snapshot *snapshot, ms_module_order *out)
{
    MS_EACH (loaded, &snapshot->modules)
        MS_TRY(MS_APPEND(out, loaded));
    MS_SORT(out, compare_order);
    return NULL;
}

static bool is_in_file(const ms_symbol *symbol, const char *file)
{
    return file && symbol->file && strcmp(symbol->file, file) == 0;
}

/* "tick::calls" is the first static of that name, and not also "tick::calls#2". */
static bool is_later_namesake(const ms_symbol *symbol, const char *name)
{
    return ms_starts_with(symbol->name, name) && symbol->name[strlen(name)] == '#';
}

/* The definitions in the first tier of modules that has any. `module` and `file` may be null. */
static ms_error *collect(const ms_snapshot *snapshot, const char *module, const char *file,
                         const char *name, definitions *out)
{
    MS_AUTO(ms_array_free) ms_module_order order = {0};
    MS_TRY(ms_modules_in_order(snapshot, &order));
    MS_EACH (loaded, &order) {
        if (out->count && tier_of(*loaded) != tier_of(out->items[0].loaded))
            break;
        if (module && !ms_module_is_called((*loaded)->module, module) &&
            !ms_is_numbered_name_of(snapshot, *loaded, module))
            continue;
        MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
        MS_TRY(ms_module_lookup((*loaded)->module, name, &symbols));
        MS_EACH (symbol, &symbols)
            if ((!file || is_in_file(*symbol, file)) && !is_later_namesake(*symbol, name))
                MS_TRY(MS_APPEND(out, (definition){*loaded, *symbol}));
    }
    return NULL;
}

/* Chooses as the language would: this file's static, or else the one that is not a static. */
static const definition *choose(const definitions *found, const char *file)
{
    if (found->count == 1)
        return found->items;
    const definition *own = NULL, *external = NULL;
    size_t own_count = 0, external_count = 0;
    MS_EACH (candidate, found) {
        if (is_in_file(candidate->symbol, file)) {
            own = candidate;
            own_count++;
        } else if (candidate->symbol->is_exported) {
            external = candidate;
            external_count++;
        }
    }
    return own_count == 1 ? own : !own_count && external_count == 1 ? external : NULL;
}

static void format_qualified(ms_text *out, const ms_snapshot *snapshot, const definition *wanted,
                             const definitions *rivals, bool with_module)
{
    bool needs_module = true, needs_file = false;
    MS_EACH (rival, rivals)
        needs_module &= rival->loaded != wanted->loaded;
    MS_EACH (rival, rivals) {
        needs_module |= rival->loaded != wanted->loaded;
        needs_file |= rival->loaded == wanted->loaded && rival->symbol != wanted->symbol;
    }
    if (with_module || needs_module || !wanted->symbol->file) {
        ms_format_module_name(out, snapshot, wanted->loaded);
        ms_text_add(out, "::");
    }
    if (needs_file && wanted->symbol->file)
        ms_text_format(out, "%s::", wanted->symbol->file);
    ms_text_add(out, wanted->symbol->name);
}

static ms_error *report_tie(const ms_snapshot *snapshot, const char *name, const definitions *found)
{
    MS_AUTO(ms_text_free) ms_text choices = {0}, missing = {0};
    if (tier_of(found->items->loaded))
        MS_TRY(ms_format_missing_files(&missing, snapshot));
    for (size_t i = 0; i < found->count && i < CHOICES_SHOWN; i++) {
        const definition *choice = &found->items[i];
        ms_range range = ms_range_shift(choice->symbol->range, choice->loaded->bias);
        ms_text_add(&choices, "\n  ");
        format_qualified(&choices, snapshot, choice, found, missing.length > 0);
        if (choice->symbol->kind != MS_SYMBOL_TLS)
            ms_text_format(&choices, "  (0x%" PRIx64 "+%" PRIu64 ")", range.start,
                           ms_range_size(range));
    }
    if (found->count > CHOICES_SHOWN)
        ms_text_add(&choices, "\n  ...");
    if (missing.length)
        ms_text_format(&choices, "\nIt may be none of these, as %s: " MS_GIVE_MISSING_FILES,
                       missing.data);
    return ms_fail("'%s' is ambiguous, with %zu definitions; choose one by name or by range:%s",
                   name, found->count, ms_text_string(&choices));
}

static ms_error *place_definition(const ms_snapshot *snapshot, const definition *found,
                                  ms_variable *out)
{
    uint64_t base = found->loaded->bias;
    if (found->symbol->kind == MS_SYMBOL_TLS) {
        const ms_thread *thread = ms_snapshot_thread(snapshot, snapshot->thread);
        base = 0;
        if (thread)
            MS_EACH (block, &thread->tls)
                if (block->module == found->loaded->module)
                    base = block->range.start;
        if (!base)
            return ms_fail("'%s' is thread-local, and this thread has no copy of it that can be "
                           "found; it gets one when it first uses it",
                           found->symbol->name);
    }
    *out = (ms_variable){.range = ms_range_shift(found->symbol->range, base), .has_address = true};
    return ms_module_symbol_type(found->loaded->module, found->symbol, &out->type);
}

static ms_error *not_found(const char *name)
{
    return ms_fail_as(MS_ERROR_NOT_FOUND,
                      "no variable or symbol is named '%s' here; check the selected frame, or "
                      "qualify it as function::name, file.c::name or libfoo.so::name",
                      name);
}

/* Splits "head::rest" in place. Null if there is no "::". */
static char *split_qualifier(char *name)
{
    char *colons = strstr(name, "::");
    if (!colons)
        return NULL;
    *colons = '\0';
    return colons + 2;
}

/* Tries each reading of `name`: as it stands, then with a module, a file, or both before it. */
static ms_error *collect_qualified(const ms_snapshot *snapshot, const char *name, definitions *out,
                                   bool *is_bare)
{
    MS_TRY(collect(snapshot, NULL, NULL, name, out));
    *is_bare = out->count > 0;
    MS_AUTO_FREE char *head = strdup(name);
    if (!head)
        return &ms_no_memory;
    char *rest = split_qualifier(head);
    if (rest && !out->count)
        MS_TRY(collect(snapshot, head, NULL, rest, out));
    if (rest && !out->count)
        MS_TRY(collect(snapshot, NULL, head, rest, out));
    const char *last = rest && !out->count ? split_qualifier(rest) : NULL;
    return last ? collect(snapshot, head, rest, last, out) : NULL;
}

/* Inside `ns::Widget::draw`, `count` may be `ns::Widget::count` or `ns::count`. */
static ms_error *collect_in_scopes(const ms_snapshot *snapshot, const char *function,
                                   const char *name, definitions *out)
{
    for (size_t length = strlen(function); length >= 2 && !out->count; length--) {
        if (strncmp(function + length - 2, "::", 2) != 0)
            continue;
        MS_AUTO(ms_text_free) ms_text full = {0};
        ms_text_format(&full, "%.*s%s", (int)length, function, name);
        MS_TRY(ms_text_check(&full));
        MS_TRY(collect(snapshot, NULL, NULL, full.data, out));
    }
    return NULL;
}

/*
 * Whether a module that has no file would come first if it had that name too: the program comes
 * before all libraries, and any library's variable before another's private one.
 */
static bool may_be_outranked(const ms_snapshot *snapshot, const definition *found)
{
    return tier_of(found->loaded) &&
           (!ms_snapshot_executable(snapshot) || !found->symbol->is_exported);
}

/* For a name that says neither its module nor its file, and is not of the frame's own file. */
static ms_error *check_bare_name(const ms_snapshot *snapshot, const char *name,
                                 const definition *chosen, const definitions *found,
                                 const ms_loaded_module **unasked_library)
{
    MS_AUTO(ms_text_free) ms_text missing = {0}, qualified = {0};
    if (!tier_of(chosen->loaded))
        return NULL;
    MS_TRY(ms_format_missing_files(&missing, snapshot));
    if (missing.length || !chosen->symbol->is_exported)
        *unasked_library = chosen->loaded;
    if (!missing.length || !may_be_outranked(snapshot, chosen))
        return NULL;
    format_qualified(&qualified, snapshot, chosen, found, true);
    MS_TRY(ms_text_check(&qualified));
    return ms_fail("%s, which may have its own '%s'; " MS_GIVE_MISSING_FILES
                   ", or write %s for that library's",
                   missing.data, name, qualified.data);
}

ms_error *ms_find_global(const ms_snapshot *snapshot, const ms_frame *frame, const char *name,
                         ms_variable *out)
{
    MS_AUTO(ms_array_free) definitions found = {0};
    bool is_rooted = ms_starts_with(name, "::"), is_bare = false;
    if (frame && frame->function && !is_rooted)
        MS_TRY(collect_in_scopes(snapshot, frame->function, name, &found));
    /* Stopped in a library, its own file's static comes before the executable's global. */
    const ms_loaded_module *here = frame ? ms_snapshot_module_at(snapshot, frame->pc) : NULL;
    if (!found.count && here && frame->file && !is_rooted)
        MS_TRY(collect(snapshot, here->module->path, frame->file, name, &found));
    if (!found.count)
        MS_TRY(collect_qualified(snapshot, is_rooted ? name + 2 : name, &found, &is_bare));
    if (!found.count)
        return not_found(name);
    const definition *chosen = choose(&found, frame && !strstr(name, "::") ? frame->file : NULL);
    if (!chosen)
        return report_tie(snapshot, name, &found);
    const ms_loaded_module *unasked_library = NULL;
    if (is_bare)
        MS_TRY(check_bare_name(snapshot, name, chosen, &found, &unasked_library));
    MS_TRY(place_definition(snapshot, chosen, out));
    out->module = chosen->loaded->module;
    out->symbol = chosen->symbol->name;
    out->unasked_library =
        chosen->loaded == here && chosen->symbol->is_exported ? NULL : unasked_library;
    return NULL;
}

ms_error *ms_find_local(const ms_frame *frame, const char *name, ms_variable *out)
{
    const ms_local *local = ms_local_named(frame, name);
    if (!local)
        return not_found(name);
    if (local->place == MS_LOCAL_UNAVAILABLE && frame->language == MS_LANGUAGE_FORTRAN)
        return ms_fail("'%s' has no memory at this point: it is optimised out, absent or not "
                       "allocated, or its bounds are set up only by the routine's first statement",
                       name);
    if (local->place == MS_LOCAL_UNAVAILABLE || !local->type)
        return ms_fail("'%s' is optimised out at this point, so it has no memory", name);
    *out = (ms_variable){.type = local->type, .has_address = local->place == MS_LOCAL_IN_MEMORY};
    if (out->has_address)
        out->range = (ms_range){local->where, local->where + local->type->size};
    else
        out->value = local->where;
    return NULL;
}

/* `name` or `function::name`, in the innermost of the thread's frames that has it. */
static ms_error *find_in_callers(const ms_snapshot *snapshot, const char *name, ms_variable *out)
{
    const ms_thread *thread = ms_snapshot_thread(snapshot, snapshot->thread);
    if (!thread)
        return not_found(name);
    MS_EACH (frame, &thread->frames) {
        const char *local = name;
        if (frame->function && ms_starts_with(name, frame->function) &&
            ms_starts_with(name + strlen(frame->function), "::"))
            local += strlen(frame->function) + 2;
        /* A bare name means the user's own code, not the start-up code in libc that called it. */
        bool is_own = local != name || ms_snapshot_module_at(snapshot, frame->pc) ==
                                           ms_snapshot_executable(snapshot);
        if (is_own && ms_local_named(frame, local))
            return ms_find_local(frame, local, out);
    }
    return not_found(name);
}

bool ms_snapshot_has_jit(const ms_snapshot *snapshot)
{
    ms_range descriptor;
    MS_EACH (loaded, &snapshot->modules)
        if (loaded->is_jit ||
            ms_module_linkage_symbol(loaded->module, MS_JIT_DESCRIPTOR, &descriptor))
            return true;
    return false;
}

/*
 * Fails for a JIT variable that has no address, so that a library's of that name is not taken for
 * it.
 */
static ms_error *refuse_unplaced(const ms_snapshot *snapshot, const char *name)
{
    MS_EACH (loaded, &snapshot->modules)
        if (loaded->is_jit && ms_module_has_unplaced(loaded->module, name))
            return ms_fail("%s defines '%s', but " MS_UNPLACED_REASON, loaded->module->name, name);
    return NULL;
}

/* Fortran has no need to keep clear of names such as `time` and `step`. */
static bool is_library_function(const ms_snapshot *snapshot, const ms_variable *found)
{
    const ms_loaded_module *loaded = ms_snapshot_module_at(snapshot, found->range.start);
    return !found->type && loaded && tier_of(loaded) &&
           ms_snapshot_is_code(snapshot, found->range.start);
}

ms_error *ms_find_variable(const ms_snapshot *snapshot, const char *name, ms_variable *out)
{
    const ms_frame *frame = ms_snapshot_selected_frame(snapshot);
    if (ms_local_named(frame, name))
        return ms_find_local(frame, name, out);
    bool is_found;
    MS_TRY(ms_fortran_find_here(snapshot, name, out, &is_found));
    if (is_found)
        return NULL;
    MS_TRY(refuse_unplaced(snapshot, name));
    ms_error *error = ms_find_global(snapshot, frame, name, out);
    if (error ? error->code != MS_ERROR_NOT_FOUND : !is_library_function(snapshot, out))
        return error;
    bool has_function = !error;
    ms_variable own;
    ms_error_free(error);
    MS_TRY(ms_fortran_find_anywhere(snapshot, name, &own, &is_found));
    if (is_found)
        *out = own;
    if (is_found || has_function)
        return NULL;
    error = find_in_callers(snapshot, name, out);
    if (!error || error->code != MS_ERROR_NOT_FOUND)
        return error;
    if (!ms_snapshot_has_jit(snapshot))
        return ms_mention_missing_files(snapshot, error);
    ms_error_free(error);
    return ms_fail_as(MS_ERROR_NOT_FOUND,
                      "no variable is named '%s' yet: " MS_UNMATERIALISED_REASON, name);
}

ms_error *ms_format_global(const ms_snapshot *snapshot, const ms_loaded_module *loaded,
                           const ms_symbol *symbol, ms_text *out)
{
    MS_AUTO(ms_array_free) definitions found = {0};
    MS_TRY(collect(snapshot, NULL, NULL, symbol->name, &found));
    const ms_frame *frame = ms_snapshot_selected_frame(snapshot);
    const definition *anywhere = choose(&found, NULL);
    const definition *here = choose(&found, frame ? frame->file : NULL);
    MS_AUTO(ms_text_free) ms_text missing = {0};
    const definition wanted = {loaded, symbol};
    if (may_be_outranked(snapshot, &wanted))
        MS_TRY(ms_format_missing_files(&missing, snapshot));
    if (found.count && (missing.length || !(anywhere && anywhere->symbol == symbol))) {
        format_qualified(out, snapshot, &wanted, &found, missing.length > 0);
    } else {
        bool is_hidden = here != anywhere || ms_local_named(frame, symbol->name);
        ms_text_format(out, "%s%s", is_hidden ? "::" : "", symbol->name);
    }
    return ms_text_check(out);
}

static ms_error *find_in_module(const ms_loaded_module *loaded, const char *name,
                                const ms_type **out)
{
    bool ambiguous = false;
    MS_TRY(ms_module_find_type(loaded->module, name, out, &ambiguous));
    if (*out && ambiguous)
        return ms_fail("%s has several different types named '%s'; reach the object through a "
                       "variable of that type instead",
                       loaded->module->name, name);
    return NULL;
}

ms_error *ms_find_type(const ms_snapshot *snapshot, const char *name, const ms_type **out)
{
    *out = NULL;
    MS_TRY(ms_error_except(ms_types_builtin(ms_module_set_types(snapshot->module_set), name,
                                            snapshot->host.platform, out),
                           MS_ERROR_NOT_FOUND));
    const ms_frame *frame = ms_snapshot_selected_frame(snapshot);
    const ms_loaded_module *here = frame ? ms_snapshot_module_at(snapshot, frame->pc) : NULL;
    if (!*out && here)
        MS_TRY(find_in_module(here, name, out));
    MS_AUTO(ms_array_free) ms_module_order order = {0};
    MS_TRY(ms_modules_in_order(snapshot, &order));
    for (size_t i = 0; i < order.count && !*out; i++)
        MS_TRY(find_in_module(order.items[i], name, out));
    if (!*out)
        return ms_mention_missing_files(
            snapshot,
            ms_fail_as(MS_ERROR_NOT_FOUND,
                       "no type is named '%s' in the debug info; built-in ones include int, "
                       "u8, f16, bf16, float and double",
                       name));
    return NULL;
}

static ms_error *list_companions(const ms_snapshot *snapshot, ms_companions *out)
{
    MS_AUTO(ms_array_free) ms_module_order order = {0};
    MS_TRY(ms_modules_in_order(snapshot, &order));
    MS_EACH (loaded, &order)
        MS_TRY(MS_APPEND(out, (*loaded)->module));
    return NULL;
}

ms_error *ms_snapshot_link_modules(const ms_snapshot *snapshot)
{
    MS_AUTO(ms_array_free) ms_companions modules = {0};
    MS_TRY(list_companions(snapshot, &modules));
    return ms_modules_run_together(&modules);
}

/* For a file that does not say which definition is whose: the one that its modules agree on. */
static ms_error *complete_by_name(const ms_snapshot *snapshot, const ms_type *type,
                                  const ms_type **out)
{
    const ms_type *agreed = NULL;
    MS_EACH (loaded, &snapshot->modules) {
        const ms_type *found = NULL;
        bool ambiguous = false;
        MS_TRY(ms_module_find_type(loaded->module, type->canonical->name, &found, &ambiguous));
        if (!found || found->is_opaque)
            continue;
        if (ambiguous || (agreed && (agreed->size != found->size ||
                                     agreed->member_count != found->member_count)))
            return NULL;
        agreed = agreed ? agreed : found;
    }
    *out = agreed;
    return NULL;
}

ms_error *ms_complete_type(const ms_snapshot *snapshot, const ms_type *type, const ms_type **out)
{
    *out = type;
    if (!type->is_opaque)
        return NULL;
    const ms_type *found = NULL;
    MS_AUTO(ms_array_free) ms_companions modules = {0};
    if (type->declaration) {
        MS_TRY(list_companions(snapshot, &modules));
        MS_TRY(ms_find_definition(&modules, type, &found));
    } else if (type->is_looked_up) {
        found = ms_type_pointee(type);
    } else if (type->canonical->kind != MS_TYPE_BYTES) {
        MS_TRY(complete_by_name(snapshot, type, &found));
    }
    *out = found ? found : type;
    return NULL;
}
