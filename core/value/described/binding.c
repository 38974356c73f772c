/* Finds the program's types, enumerators and globals for a description. */
#include "core/value/described/binding.h"

#include "core/elf/tables.h"

enum {
    INSTANCE_NAME_LIMIT = 400,
    ENUM_DEPTH = 3, /* of members within members, that are searched for an enumerator */
};

static bool has_symbols(const ms_description *description, ms_module *module)
{
    ms_range unused;
    MS_EACH (symbol, &description->required)
        if (!ms_module_linkage_symbol(module, *symbol, &unused))
            return false;
    return true;
}

static bool runs_in(const ms_type_scope *scope, const char *program)
{
    MS_EACH (module, scope->companions)
        if (strcmp((*module)->path, program) == 0)
            return true;
    return false;
}

static ms_module *find_home(const ms_description *description, const ms_type_scope *scope)
{
    const ms_description_source *source = &description->source;
    if ((source->scope && source->scope != scope) ||
        (source->program && !runs_in(scope, source->program)))
        return NULL;
    if (scope->module)
        return has_symbols(description, scope->module) ? scope->module : NULL;
    MS_EACH (module, scope->companions)
        if (has_symbols(description, *module))
            return *module;
    return NULL;
}

ms_module *ms_description_home(const ms_description *description, const ms_snapshot *program)
{
    const ms_loaded_module *first = NULL;
    MS_EACH (loaded, &program->modules) {
        const ms_type_scope *scope = ms_module_type_scope(loaded->module);
        if (scope && (!first || loaded->order < first->order) && !loaded->is_jit &&
            has_symbols(description, loaded->module) && find_home(description, scope))
            first = loaded;
    }
    return first ? first->module : NULL;
}

/* Indexing the C library's debug info takes long, and no description is about its typedefs. */
static bool is_worth_searching(const ms_module *module)
{
    return !module->is_loader && !ms_module_is_libc(module);
}

/* The next module to search, from `*next` on, which starts as 0; or null. */
static ms_module *next_module(const ms_binding *binding, size_t *next)
{
    const ms_companions *all = binding->scope->companions;
    if (!*next) {
        ++*next;
        return binding->home;
    }
    while (*next <= all->count) {
        ms_module *module = all->items[(*next)++ - 1];
        if (module != binding->home)
            return module;
    }
    return NULL;
}

static ms_error *find_subject(const ms_binding *binding, const char *name, ms_subject *out)
{
    size_t next = 0;
    for (ms_module *module; !out->type && (module = next_module(binding, &next));)
        if (is_worth_searching(module) && (module == binding->home || !binding->scope->module))
            MS_TRY(ms_module_find_type(module, name, &out->type, &out->is_ambiguous));
    out->type = out->type ? out->type->canonical : NULL;
    return NULL;
}

ms_error *ms_binding_create(ms_description *description, ms_types *types,
                            const ms_type_scope *scope, ms_binding **out)
{
    ms_module *home = find_home(description, scope);
    *out = NULL;
    if (!home)
        return NULL;
    ms_arena *arena = ms_types_arena(types);
    ms_binding binding = {description, types, home->platform, scope, home};
    binding.subjects = ms_arena_alloc(arena, (description->rules.count + 1) * sizeof(ms_subject));
    for (size_t i = 0; binding.subjects && i < description->rules.count; i++)
        MS_TRY(find_subject(&binding, description->rules.items[i]->subject, &binding.subjects[i]));
    *out = binding.subjects ? ms_arena_copy(arena, &binding, sizeof binding) : NULL;
    return *out ? NULL : &ms_no_memory;
}

const char *ms_without_type_keyword(const char *name)
{
    static const char *const keywords[] = {"struct ", "union ", "class ", "enum "};
    for (size_t i = 0; i < MS_COUNT(keywords); i++)
        if (ms_starts_with(name, keywords[i]))
            return name + strlen(keywords[i]);
    return name;
}

bool ms_binding_is_about(const ms_binding *binding, size_t rule, const ms_type *type)
{
    const ms_rule *written = binding->description->rules.items[rule];
    const ms_type *subject = binding->subjects[rule].type, *declared = ms_type_declared(type);
    unsigned parameters = written->parameters.count;
    if (parameters && parameters != type->argument_count)
        return false;
    if (strcmp(ms_without_type_keyword(declared->name), written->subject) == 0)
        return true;
    if (!ms_type_is_record(type))
        return false;
    const char *tag = declared->canonical->name;
    if (parameters && declared == type) /* a C++ template */
        return ms_starts_with(ms_without_type_keyword(tag), written->subject) &&
               ms_without_type_keyword(tag)[strlen(written->subject)] == '<';
    return strcmp(ms_without_type_keyword(tag), written->subject) == 0 ||
           subject == declared->canonical ||
           (subject && !strpbrk(tag, "{(") && subject->size == type->size &&
            strcmp(subject->name, tag) == 0);
}

bool ms_binding_is_about_variable(const ms_binding *binding, size_t rule, const char *name)
{
    return !binding->subjects[rule].type &&
           strcmp(binding->description->rules.items[rule]->subject, name) == 0;
}

ms_error *ms_binding_offer_types(ms_binding *binding, ms_nearest *nearest)
{
    MS_AUTO(ms_array_free) ms_name_list names = {0};
    ms_nearest bare = {ms_without_type_keyword(nearest->wanted), nearest->best, nearest->distance};
    size_t next = 0;
    for (ms_module *module; (module = next_module(binding, &next));) {
        if (is_worth_searching(module))
            MS_TRY(ms_module_type_names(module, &names));
    }
    MS_EACH (name, &names)
        if (!strchr(ms_without_type_keyword(*name), ' '))
            ms_nearest_offer(&bare, ms_without_type_keyword(*name));
    nearest->best = bare.best;
    nearest->distance = bare.distance;
    return NULL;
}

/* A shipped description names its own library's types, and its mistakes are shown to nobody. */
static bool is_shipped(const ms_binding *binding)
{
    return binding->description->source.kind == MS_DESCRIPTION_SHIPPED;
}

ms_error *ms_binding_search_type(ms_binding *binding, const ms_type *near, const char *name,
                                 const ms_type **out, bool *is_ambiguous)
{
    *out = NULL;
    *is_ambiguous = false;
    size_t next = 0;
    for (ms_module *module; (module = next_module(binding, &next));) {
        if (!*out && (module == binding->home || !is_shipped(binding)))
            MS_TRY(ms_module_find_type(module, name, out, is_ambiguous));
    }
    const ms_type *chosen = NULL;
    if (*is_ambiguous)
        MS_TRY(ms_binding_choose_namesake(binding, near, name, &chosen));
    *is_ambiguous &= !chosen;
    *out = chosen ? chosen : *out;
    return NULL;
}

ms_error *ms_binding_find_type(ms_binding *binding, const ms_type *near, const char *name,
                               const ms_type **out)
{
    bool is_ambiguous = false;
    *out = NULL;
    MS_TRY(ms_error_except(ms_types_builtin(binding->types, name, binding->platform, out),
                           MS_ERROR_NOT_FOUND));
    if (!*out)
        MS_TRY(ms_binding_search_type(binding, near, name, out, &is_ambiguous));
    if (is_ambiguous)
        return ms_fail("the program has several different types named '%s'", name);
    if (*out)
        return NULL;
    ms_nearest nearest = {name};
    if (!is_shipped(binding))
        MS_TRY(ms_binding_offer_types(binding, &nearest));
    return ms_nearest_suggest(&nearest,
                              ms_fail_as(MS_ERROR_NOT_FOUND, "no type is named '%s'", name));
}

ms_error *ms_binding_complete(ms_binding *binding, const ms_type **type)
{
    const ms_type *found = NULL;
    if ((*type)->is_opaque && (*type)->declaration)
        MS_TRY(ms_find_definition(binding->scope->companions, *type, &found));
    else if ((*type)->is_opaque && (*type)->is_looked_up)
        found = ms_type_pointee(*type);
    *type = found ? found : *type;
    return NULL;
}

static ms_error *check_parameters(const ms_binding *binding, const ms_type *made)
{
    for (size_t i = 0; i < binding->description->rules.count; i++)
        if (binding->description->rules.items[i]->parameters.count &&
            ms_binding_is_about(binding, i, made))
            return NULL;
    return ms_fail("no rule gives '%s' %u parameter%s, as list<T>.first would",
                   made->declared->name, made->argument_count, ms_plural(made->argument_count));
}

ms_error *ms_binding_instantiate(ms_binding *binding, const ms_type *const *arguments,
                                 unsigned count, const ms_type **type)
{
    const ms_type *declared = ms_type_declared(*type);
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_text_add(&name, declared->name);
    for (unsigned i = 0; i < count; i++)
        ms_text_format(&name, "%s%s%s", i ? ", " : "<", arguments[i]->name,
                       i + 1 < count ? "" : ">");
    MS_TRY(ms_text_check(&name));
    for (const ms_instance *known = binding->instances; known; known = known->next) {
        *type = known->type;
        if (strcmp(known->type->name, name.data) == 0)
            return NULL;
    }
    if (!ms_type_is_record(declared) || name.length > INSTANCE_NAME_LIMIT)
        return ms_fail("'%.60s' %s", name.data,
                       ms_type_is_record(declared) ? "grows without end"
                                                   : "has parameters, but is no struct or union");
    ms_arena *arena = ms_types_arena(binding->types);
    ms_type made = *declared;
    ms_instance *added = ms_arena_alloc(arena, sizeof *added);
    made.name = ms_arena_string(arena, name.data);
    made.canonical = NULL;
    made.declared = declared;
    made.scope = binding->scope;
    made.argument_count = count;
    if (!(made.arguments = ms_arena_alloc(arena, count * sizeof *made.arguments)) || !added)
        return &ms_no_memory;
    for (unsigned i = 0; i < count; i++)
        made.arguments[i].type = arguments[i];
    MS_TRY(check_parameters(binding, &made));
    MS_TRY(ms_types_add(binding->types, &made, type));
    *added = (ms_instance){*type, binding->instances};
    binding->instances = added;
    return NULL;
}

/* With `nearest`, offers each enumerator to that. */
static bool find_enumerator(const ms_type *type, const char *name, unsigned depth,
                            ms_nearest *nearest, ms_program_name *out)
{
    for (uint32_t i = 0; type && i < type->enumerator_count; i++) {
        const char *own = type->enumerators[i].name;
        if (nearest)
            ms_nearest_offer(nearest, own);
        if (own && strcmp(own, name) == 0) {
            *out = (ms_program_name){type, .value = type->enumerators[i].value};
            return true;
        }
    }
    for (uint32_t i = 0; type && depth && i < type->member_count; i++)
        if (find_enumerator(type->members[i].type, name, depth - 1, nearest, out))
            return true;
    return false;
}

static ms_error *take_symbol(ms_binding *binding, ms_module *module, const ms_symbol *symbol,
                             ms_program_name *out)
{
    if (symbol->kind == MS_SYMBOL_TLS)
        return ms_fail("'%s' is a thread-local, which a rule cannot read", symbol->name);
    *out = (ms_program_name){NULL, module, symbol->range.start};
    if (symbol->kind == MS_SYMBOL_DATA)
        MS_TRY(ms_module_symbol_type(module, symbol, &out->type));
    if (out->type)
        return NULL;
    /* Like a function, an array stands for its address. */
    MS_TRY(ms_types_builtin(binding->types, "u8", binding->platform, &out->type));
    return ms_types_array_of(binding->types, out->type, ms_range_size(symbol->range), &out->type);
}

static ms_error *find_global(ms_binding *binding, ms_module *module, const char *name,
                             ms_program_name *out)
{
    MS_AUTO(ms_array_free) ms_symbol_list found = {0}, copies = {0};
    MS_TRY(ms_module_lookup(module, name, &found));
    if (found.count > 1)
        return ms_fail("%s has several globals named '%s'", module->name, name);
    if (!found.count)
        return NULL;
    /* An executable that uses a library's variable has the copy that counts. */
    const ms_companions *all = binding->scope->companions;
    if (found.items[0]->is_exported && all->count)
        MS_TRY(ms_module_lookup(all->items[0], name, &copies));
    return copies.count == 1 && copies.items[0]->is_exported
               ? take_symbol(binding, all->items[0], copies.items[0], out)
               : take_symbol(binding, module, found.items[0], out);
}

ms_error *ms_binding_find_name(ms_binding *binding, const ms_type *owner, const char *name,
                               ms_program_name *out)
{
    *out = (ms_program_name){0};
    find_enumerator(owner, name, ENUM_DEPTH, NULL, out);
    size_t next = 0;
    for (ms_module *module; (module = next_module(binding, &next));) {
        const ms_type *type = NULL;
        bool is_ambiguous = false;
        if (out->type || (module != binding->home && is_shipped(binding)))
            return NULL;
        MS_TRY(find_global(binding, module, name, out));
        if (!out->type && is_worth_searching(module))
            MS_TRY(ms_module_find_enum(module, name, &type, &is_ambiguous));
        if (is_ambiguous)
            return ms_fail("%s has enumerators of different values named '%s'", module->name, name);
        find_enumerator(type, name, 0, NULL, out);
    }
    return NULL;
}

void ms_offer_members(ms_nearest *nearest, const ms_type *record)
{
    for (uint32_t i = 0; record && i < record->member_count; i++) {
        if (record->members[i].name)
            ms_nearest_offer(nearest, record->members[i].name);
        else
            ms_offer_members(nearest, record->members[i].type);
    }
}

ms_error *ms_binding_offer_names(ms_binding *binding, const ms_type *owner, ms_nearest *nearest)
{
    MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
    ms_program_name unused;
    find_enumerator(owner, nearest->wanted, ENUM_DEPTH, nearest, &unused);
    if (nearest->best || is_shipped(binding))
        return NULL;
    MS_TRY(ms_module_symbols(binding->home, &symbols));
    MS_EACH (symbol, &symbols)
        if ((*symbol)->kind == MS_SYMBOL_DATA)
            ms_nearest_offer(nearest, (*symbol)->name);
    return NULL;
}
