#include "core/file/records.h"

enum {
    IS_WRITABLE = 1,
    IS_EXECUTABLE = 2,
    HAS_CONTENTS = 4,
};

_Static_assert(MS_SYMBOL_FUNCTION == 1 && MS_SYMBOL_TLS == 2, "these numbers are in files");

static void put_header(ms_text *out, const ms_module *module)
{
    ms_wire_put_string(out, module->name);
    ms_wire_put_string(out, module->path);
    ms_wire_put_string(out, module->build_id);
    ms_wire_put_platform(out, module->platform);
    ms_wire_put_range(out, module->span);
    ms_wire_put(out, module->dynamic);
    ms_wire_put(out, module->tls_size);
    ms_wire_put(out, module->tls_align);
    ms_wire_put(out, module->is_loader);
    ms_wire_put(out, module->sections.count);
    MS_EACH (section, &module->sections) {
        size_t start = out->length;
        ms_wire_put_range(out, section->range);
        ms_wire_put_string(out, section->name);
        ms_wire_put(out, section->writable * IS_WRITABLE | section->executable * IS_EXECUTABLE |
                             section->has_contents * HAS_CONTENTS);
        ms_wire_put_record(out, start);
    }
}

static void get_header(ms_wire_reader *in, ms_module *module)
{
    module->name = ms_wire_get_string(in);
    module->path = ms_wire_get_string(in);
    module->build_id = ms_wire_get_string(in);
    module->platform = ms_wire_get_platform(in);
    module->span = ms_wire_get_range(in);
    module->dynamic = ms_wire_get(in);
    module->tls_size = ms_wire_get(in);
    module->tls_align = ms_wire_get(in);
    module->is_loader = ms_wire_get_up_to(in, 1);
    module->sections.items = ms_wire_get_array(in, sizeof(ms_section), &module->sections.count);
    uint64_t floor = 0;
    MS_EACH (section, &module->sections) {
        ms_wire_reader record = ms_wire_get_record(in);
        section->range = ms_wire_get_range(&record);
        section->name = ms_wire_get_string(&record);
        uint64_t flags = ms_wire_get(&record);
        section->writable = flags & IS_WRITABLE;
        section->executable = flags & IS_EXECUTABLE;
        section->has_contents = flags & HAS_CONTENTS;
        ms_wire_expect(in, section->range.start >= floor, "sections overlap or are out of order");
        floor = section->range.end;
    }
}

static ms_error *put_symbol(ms_text *out, const ms_catalog *catalog, ms_module *module,
                            const ms_symbol *symbol)
{
    const ms_type *type;
    MS_AUTO(ms_array_free) ms_name_list aliases = {0};
    MS_TRY(ms_module_symbol_type(module, symbol, &type));
    MS_TRY(ms_symbol_aliases(symbol, &aliases));
    size_t start = out->length;
    ms_wire_put_range(out, symbol->range);
    ms_wire_put_string(out, symbol->name);
    ms_wire_put_string(out, symbol->file);
    ms_wire_put(out, symbol->kind);
    ms_wire_put(out, symbol->is_exported);
    ms_put_type(out, catalog, type);
    ms_wire_put(out, aliases.count);
    MS_EACH (alias, &aliases)
        ms_wire_put_string(out, *alias);
    ms_wire_put_record(out, start);
    return NULL;
}

static void get_symbol(ms_wire_reader in, const ms_tables *tables, ms_tabled_symbol *out)
{
    out->symbol.range = ms_wire_get_range(&in);
    out->symbol.name = ms_wire_get_string(&in);
    out->symbol.file = ms_wire_get_string_or_null(&in);
    out->symbol.kind = (ms_symbol_kind)ms_wire_get_up_to(&in, MS_SYMBOL_TLS);
    out->symbol.is_exported = ms_wire_get_up_to(&in, 1);
    out->type = ms_get_type(&in, tables);
    const char **aliases = ms_wire_get_array(&in, sizeof *aliases, &out->alias_count);
    for (size_t i = 0; i < out->alias_count; i++)
        aliases[i] = ms_wire_get_string(&in);
    out->aliases = aliases;
    uint64_t size = ms_range_size(out->symbol.range);
    ms_wire_expect(&in, size && (!out->type || out->type->size == size),
                   "a symbol does not fit its type");
}

ms_error *ms_put_module(ms_text *out, const ms_catalog *catalog, const ms_listed_module *listed)
{
    put_header(out, listed->module);
    ms_wire_put(out, listed->symbols.count);
    MS_EACH (symbol, &listed->symbols)
        MS_TRY(put_symbol(out, catalog, listed->module, *symbol));
    ms_wire_put(out, listed->named_types.count);
    MS_EACH (named, &listed->named_types) {
        size_t start = out->length;
        ms_wire_put_string(out, named->name);
        ms_put_type(out, catalog, named->type);
        ms_wire_put(out, named->ambiguous);
        ms_wire_put_record(out, start);
    }
    ms_wire_put_string(out, listed->module->soname);
    ms_wire_put_string(out, listed->module->debug_problem);
    ms_wire_put(out, listed->module->constants_digest);
    const ms_literals *literals = catalog->has_text_views || ms_module_has_rust_code(listed->module)
                                      ? ms_module_literals(listed->module)
                                      : &(ms_literals){0};
    ms_wire_put(out, literals->address);
    size_t start = out->length;
    if (literals->size)
        ms_text_add_bytes(out, literals->bytes, literals->size);
    ms_wire_put_record(out, start);
    return NULL;
}

ms_error *ms_get_module(ms_wire_reader *in, ms_tables *tables)
{
    ms_module header = {0}, *module;
    ms_module_tables found = {&header};
    get_header(in, &header);
    ms_tabled_symbol *symbols = ms_wire_get_array(in, sizeof *symbols, &found.symbol_count);
    for (size_t i = 0; i < found.symbol_count && !*in->problem; i++)
        get_symbol(ms_wire_get_record(in), tables, &symbols[i]);
    ms_named_type *named = ms_wire_get_array(in, sizeof *named, &found.named_type_count);
    for (size_t i = 0; i < found.named_type_count && !*in->problem; i++) {
        ms_wire_reader record = ms_wire_get_record(in);
        named[i].name = ms_wire_get_string(&record);
        named[i].type = ms_get_type(&record, tables);
        named[i].ambiguous = ms_wire_get_up_to(&record, 1);
        ms_wire_expect(in, named[i].type && !named[i].type->is_opaque,
                       "a named type is incomplete");
    }
    if (in->at < in->end) {
        header.soname = ms_wire_get_string(in);
        header.debug_problem = ms_wire_get_string_or_null(in);
        header.constants_digest = ms_wire_get(in);
    }
    if (in->at < in->end) {
        header.literals.address = ms_wire_get(in);
        ms_wire_reader bytes = ms_wire_get_record(in);
        header.literals.bytes = bytes.at;
        header.literals.size = (uint64_t)(bytes.end - bytes.at);
    }
    MS_TRY(ms_wire_check(in));
    found.symbols = symbols;
    found.named_types = named;
    MS_TRY(ms_tables_scope(tables, &found.scope));
    MS_TRY(ms_module_set_add_tables(tables->module_set, &found, &module));
    return ms_tables_add_module(tables, module);
}

ms_module *ms_get_module_number(ms_wire_reader *in, const ms_tables *tables)
{
    uint64_t number = ms_wire_get(in);
    bool exists = ms_wire_expect(in, tables->modules && number < tables->modules->count,
                                 "a module does not exist");
    return exists && tables->modules ? tables->modules->items[number] : NULL;
}
