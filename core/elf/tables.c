#include "core/elf/internal.h"
#include "core/elf/source_names.h"

/* Replaces a string, unless it is null, with the module's own copy. */
static ms_error *keep(ms_module *module, const char **string)
{
    if (*string && !(*string = ms_arena_string(&module->contents->arena, *string)))
        return &ms_no_memory;
    return NULL;
}

static ms_error *copy_header(ms_module *module, const ms_module *header)
{
    ms_module copy = *header;
    copy.path = module->path;
    copy.soname = header->soname ? header->soname : header->name;
    copy.contents = module->contents;
    copy.sections = module->sections;
    *module = copy;
    MS_TRY(keep(module, &module->name));
    MS_TRY(keep(module, &module->build_id));
    MS_TRY(keep(module, &module->soname));
    MS_TRY(keep(module, &module->debug_problem));
    ms_literals *literals = &module->literals;
    if (literals->size && !(literals->bytes = ms_arena_copy(&module->contents->arena,
                                                            literals->bytes, literals->size)))
        return &ms_no_memory;
    MS_EACH (original, &header->sections) {
        ms_section section = *original;
        MS_TRY(keep(module, &section.name));
        MS_TRY(MS_APPEND(&module->sections, section));
    }
    return NULL;
}

/* The entries must have room, since definitions point into them. */
static ms_error *copy_symbol(ms_module *module, const ms_tabled_symbol *from)
{
    ms_module_contents *contents = module->contents;
    ms_definition *copy = ms_arena_alloc(&contents->arena, sizeof *copy);
    if (!copy)
        return &ms_no_memory;
    *copy = (ms_definition){.symbol = from->symbol,
                            .aliases = contents->entries.items + contents->entries.count,
                            .alias_count = 1 + from->alias_count,
                            .type = from->type,
                            .is_typed = true};
    contents->has_own_dwarf |= from->type != NULL;
    MS_TRY(keep(module, &copy->symbol.name));
    MS_TRY(keep(module, &copy->symbol.file));
    ms_elf_entry entry = {.range = from->symbol.range,
                          .name = copy->symbol.name,
                          .definition = copy,
                          .kind = from->symbol.kind,
                          .is_global = from->symbol.is_exported};
    MS_TRY(MS_APPEND(&contents->entries, entry));
    for (size_t i = 0; i < from->alias_count; i++) {
        entry.name = from->aliases[i];
        MS_TRY(keep(module, &entry.name));
        MS_TRY(MS_APPEND(&contents->entries, entry));
    }
    return MS_APPEND(&contents->definitions, copy);
}

static ms_error *format_key(const char *name, ms_text *key)
{
    ms_take_type_keyword(&name);
    ms_format_type_key(key, name + (ms_starts_with(name, "::") ? 2 : 0));
    return ms_text_check(key);
}

static ms_error *copy_named_type(ms_module *module, const ms_named_type *from)
{
    MS_AUTO(ms_text_free) ms_text key = {0};
    MS_TRY(format_key(from->name, &key));
    ms_keyed_type copy = {ms_text_string(&key), *from};
    MS_TRY(keep(module, &copy.key));
    MS_TRY(keep(module, &copy.answer.name));
    module->contents->has_own_dwarf = true;
    return MS_APPEND(&module->contents->named_types, copy);
}

static int compare_keys(const void *left, const void *right)
{
    const ms_keyed_type *a = left, *b = right;
    int order = strcmp(a->key, b->key);
    return order ? order : strcmp(a->answer.name, b->answer.name);
}

ms_error *ms_elf_copy_tables(ms_module *module, const ms_module_tables *tables)
{
    ms_module_contents *contents = module->contents;
    memset(&contents->tried, true, sizeof contents->tried);
    contents->scope = tables->scope ? tables->scope : contents->scope;
    MS_TRY(copy_header(module, tables->header));
    size_t names = tables->symbol_count;
    for (size_t i = 0; i < tables->symbol_count; i++)
        names += tables->symbols[i].alias_count;
    MS_TRY(MS_RESERVE(&contents->entries, names));
    for (size_t i = 0; i < tables->symbol_count; i++)
        MS_TRY(copy_symbol(module, &tables->symbols[i]));
    for (size_t i = 0; i < tables->named_type_count; i++)
        MS_TRY(copy_named_type(module, &tables->named_types[i]));
    MS_SORT(&contents->named_types, compare_keys);
    return ms_elf_build_spans(contents);
}

/* How well a recorded type matches a looked-up name that has the same key; 0 if not at all. */
static int suitability(const ms_named_type *answer, const char *question)
{
    if (strcmp(answer->name, question) == 0)
        return 3;
    const char *own = answer->type->name;
    int wanted = ms_take_type_keyword(&question), kind = ms_take_type_keyword(&own);
    bool is_typedef = answer->type->canonical != answer->type;
    if (!wanted)
        return 1 + is_typedef;
    return !is_typedef && (!kind || kind == wanted);
}

ms_error *ms_elf_find_tabled_type(const ms_module *module, const char *name, ms_named_type *out)
{
    *out = (ms_named_type){0};
    const ms_keyed_type *types = module->contents->named_types.items;
    size_t count = module->contents->named_types.count, low = 0;
    if (!count)
        return NULL;
    MS_AUTO(ms_text_free) ms_text text = {0};
    MS_TRY(format_key(name, &text));
    const char *key = ms_text_string(&text);
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(types[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (int best = 0; low < count && strcmp(types[low].key, key) == 0; low++) {
        int rank = suitability(&types[low].answer, name);
        if (rank > best) {
            best = rank;
            *out = types[low].answer;
        }
    }
    return NULL;
}

ms_error *ms_symbol_aliases(const ms_symbol *symbol, ms_name_list *out)
{
    const ms_definition *definition = (const ms_definition *)symbol;
    const char *previous = symbol->name;
    for (size_t i = 0; i < definition->alias_count; i++) {
        const char *name = definition->aliases[i].name;
        bool is_mangled = ms_starts_with(name, "_Z") || ms_starts_with(name, "_R");
        if (strcmp(name, symbol->name) != 0 && strcmp(name, previous) != 0 &&
            !(is_mangled && symbol->kind == MS_SYMBOL_FUNCTION))
            MS_TRY(MS_APPEND(out, name));
        previous = name;
    }
    return NULL;
}
