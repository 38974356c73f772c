#include "core/file/catalog.h"

#include "core/base/hash.h"
#include "core/elf/companions.h"
#include "core/file/views.h"

enum {
    /* From a module with more type names than this, only the reachable types are saved. */
    AFFORDABLE_TYPE_NAMES = 20000,
};

/* A member of a set of names. */
typedef struct ms_asked_name {
    UT_hash_handle hh;
} ms_asked_name;

uint32_t ms_catalog_type_number(const ms_catalog *catalog, const ms_type *type)
{
    type = type ? ms_type_declared(type) : NULL;
    return type && type->id < catalog->numbers.count ? catalog->numbers.items[type->id] : 0;
}

size_t ms_catalog_module_number(const ms_catalog *catalog, const ms_module *module)
{
    size_t number = 0;
    while (number < catalog->modules.count && catalog->modules.items[number].module != module)
        number++;
    return number;
}

static ms_error *add_type(ms_catalog *catalog, const ms_type *type)
{
    if (!type || ms_catalog_type_number(catalog, type))
        return NULL;
    /* A reader applies the descriptions for itself. */
    type = ms_type_declared(type);
    if (type->canonical != type)
        MS_TRY(add_type(catalog, type->canonical));
    MS_TRY(add_type(catalog, type->element));
    for (uint32_t i = 0; i < type->member_count; i++)
        MS_TRY(add_type(catalog, type->members[i].type));
    while (catalog->numbers.count <= type->id)
        MS_TRY(MS_APPEND(&catalog->numbers, 0));
    MS_TRY(MS_APPEND(&catalog->types, type));
    catalog->numbers.items[type->id] = (uint32_t)catalog->types.count;
    return NULL;
}

const ms_type *ms_catalog_definition(const ms_catalog *catalog, const ms_type *type)
{
    return type->id < catalog->definitions.count ? catalog->definitions.items[type->id] : NULL;
}

static ms_error *add_definition(ms_catalog *catalog, const ms_type *opaque)
{
    const ms_type *definition = opaque->is_looked_up ? ms_type_pointee(opaque) : NULL;
    MS_AUTO(ms_array_free) ms_companions modules = {0};
    MS_EACH (listed, &catalog->modules)
        MS_TRY(MS_APPEND(&modules, listed->module));
    if (opaque->declaration)
        MS_TRY(ms_find_definition(&modules, opaque, &definition));
    if (!definition)
        return NULL;
    while (catalog->definitions.count <= opaque->id)
        MS_TRY(MS_APPEND(&catalog->definitions, NULL));
    catalog->definitions.items[opaque->id] = definition;
    return add_type(catalog, definition);
}

static ms_error *add_name(ms_catalog *catalog, ms_asked_name **asked, const char *name,
                          bool *is_new)
{
    ms_asked_name *entry;
    HASH_FIND_STR(*asked, name, entry);
    *is_new = !entry;
    if (entry)
        return NULL;
    if (!(entry = ms_arena_alloc(&catalog->arena, sizeof *entry)))
        return &ms_no_memory;
    HASH_ADD_KEYPTR(hh, *asked, name, strlen(name), entry);
    return ms_hash_check(&entry->hh);
}

static ms_error *keep_answer(ms_catalog *catalog, ms_listed_module *listed, ms_named_type answer)
{
    bool is_new = false;
    if (answer.type)
        MS_TRY(add_name(catalog, &listed->answered, answer.name, &is_new));
    if (!is_new)
        return NULL;
    MS_TRY(add_type(catalog, answer.type));
    return MS_APPEND(&listed->named_types, answer);
}

static ms_error *record_answer(ms_catalog *catalog, ms_listed_module *listed, const char *name)
{
    ms_named_type answer = {.name = name};
    MS_TRY(ms_work_poll(catalog->work));
    MS_TRY(ms_module_find_type(listed->module, name, &answer.type, &answer.ambiguous));
    return keep_answer(catalog, listed, answer);
}

/* Whether to skip a module's named types. Nobody casts to the C library's, and it has thousands. */
static bool is_runtime(const ms_module *module)
{
    static const char *const prefixes[] = {"libm.so", "libstdc++.so", "libgcc_s.so"};
    for (size_t i = 0; i < MS_COUNT(prefixes); i++)
        if (ms_starts_with(module->soname, prefixes[i]))
            return true;
    return module->is_loader || ms_module_is_libc(module);
}

static ms_error *add_castable_types(ms_catalog *catalog, ms_listed_module *listed)
{
    MS_AUTO(ms_array_free) ms_name_list names = {0};
    if (!is_runtime(listed->module))
        MS_TRY(ms_module_type_names(listed->module, &names));
    for (size_t i = 0; i < names.count && names.count <= AFFORDABLE_TYPE_NAMES; i++)
        MS_TRY(record_answer(catalog, listed, names.items[i]));
    return NULL;
}

static ms_error *add_module(ms_catalog *catalog, ms_module *module)
{
    if (ms_catalog_module_number(catalog, module) < catalog->modules.count)
        return NULL;
    MS_TRY(MS_APPEND(&catalog->modules, (ms_listed_module){module}));
    ms_listed_module *listed = &catalog->modules.items[catalog->modules.count - 1];
    MS_TRY(ms_module_symbols(module, &listed->symbols));
    MS_EACH (symbol, &listed->symbols) {
        const ms_type *type;
        MS_TRY(ms_work_poll(catalog->work));
        MS_TRY(ms_module_symbol_type(module, *symbol, &type));
        MS_TRY(add_type(catalog, type));
        if (ms_starts_with((*symbol)->name, MS_VTABLE_PREFIX))
            MS_TRY(record_answer(catalog, listed, (*symbol)->name + strlen(MS_VTABLE_PREFIX)));
    }
    return add_castable_types(catalog, listed);
}

static ms_error *record_described_name(void *context, const char *name)
{
    ms_catalog *catalog = context;
    ms_named_type answer = {ms_arena_format(&catalog->arena, MS_ENUMERATOR_PREFIX "%s", name)};
    if (!answer.name)
        return &ms_no_memory;
    MS_EACH (listed, &catalog->modules) {
        if (is_runtime(listed->module))
            continue;
        MS_TRY(record_answer(catalog, listed, name));
        MS_TRY(ms_module_find_enum(listed->module, name, &answer.type, &answer.ambiguous));
        MS_TRY(keep_answer(catalog, listed, answer));
    }
    return NULL;
}

static ms_error *add_descriptions(ms_catalog *catalog, const ms_snapshot *snapshot)
{
    MS_AUTO(ms_array_free) ms_description_list all = {0};
    MS_TRY(ms_descriptions_for(snapshot, &all));
    MS_EACH (description, &all) {
        bool is_known = false;
        MS_EACH (known, &catalog->descriptions)
            is_known |= *known == *description;
        if (is_known)
            continue;
        MS_TRY(MS_APPEND(&catalog->descriptions, *description));
        MS_TRY(ms_description_each_name(*description, record_described_name, catalog));
    }
    return NULL;
}

ms_error *ms_catalog_add_snapshot(ms_catalog *catalog, const ms_snapshot *snapshot)
{
    MS_EACH (loaded, &snapshot->modules)
        MS_TRY(add_module(catalog, loaded->module));
    MS_TRY(add_descriptions(catalog, snapshot));
    MS_EACH (object, &snapshot->objects)
        MS_TRY(add_type(catalog, object->type));
    MS_EACH (thread, &snapshot->threads) {
        MS_EACH (block, &thread->tls)
            MS_TRY(add_module(catalog, block->module));
        MS_EACH (frame, &thread->frames)
            for (size_t i = 0; i < frame->local_count; i++)
                MS_TRY(add_type(catalog, frame->locals[i].type));
    }
    return ms_catalog_add_holders(catalog, snapshot);
}

static ms_error *follow_links(ms_catalog *catalog, const ms_type *type)
{
    if (type->kind == MS_TYPE_POINTER)
        MS_TRY(add_type(catalog, ms_type_pointee(type)));
    MS_TRY(add_type(catalog, ms_type_complete_object(type)));
    for (uint32_t i = 0; i < type->argument_count; i++)
        MS_TRY(add_type(catalog, ms_type_argument(type, i)));
    if (type->is_opaque && type->canonical == type)
        MS_TRY(add_definition(catalog, type));
    /* A path with a cast in it is checked by name. Older readers complete opaque types so too. */
    bool is_new = false;
    if (ms_type_is_record(type) || type->is_opaque)
        MS_TRY(add_name(catalog, &catalog->asked[type->is_opaque], type->name, &is_new));
    MS_EACH (listed, &catalog->modules)
        if (is_new && (type->is_opaque || !is_runtime(listed->module)))
            MS_TRY(record_answer(catalog, listed, type->name));
    return NULL;
}

ms_error *ms_catalog_close(ms_catalog *catalog)
{
    for (size_t i = catalog->written_types; i < catalog->types.count; i++) {
        MS_TRY(ms_work_poll(catalog->work));
        MS_TRY(follow_links(catalog, catalog->types.items[i]));
    }
    return ms_catalog_find_text_views(catalog);
}

void ms_catalog_free(ms_catalog *catalog)
{
    MS_EACH (listed, &catalog->modules) {
        HASH_CLEAR(hh, listed->answered);
        ms_array_free(&listed->symbols);
        ms_array_free(&listed->named_types);
    }
    HASH_CLEAR(hh, catalog->asked[false]);
    HASH_CLEAR(hh, catalog->asked[true]);
    ms_array_free(&catalog->modules);
    ms_array_free(&catalog->descriptions);
    ms_array_free(&catalog->types);
    ms_array_free(&catalog->numbers);
    ms_array_free(&catalog->holders);
    ms_array_free(&catalog->definitions);
    ms_arena_free(&catalog->arena);
}
