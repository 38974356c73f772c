#include "tests/elf/workshop.h"

#include <stdio.h>

ms_module_set *module_set;

static char folder[64];

int open_workshop(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/memsnap-elf-XXXXXX");
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    assert_int_equal(setenv("F", FIXTURES, 1), 0);
    assert_ok(ms_module_set_create(&module_set));
    return 0;
}

int close_workshop(void **state)
{
    (void)state;
    ms_module_set_free(module_set);
    assert_int_equal(chdir("/"), 0);
    shell("rm -r %s", folder);
    return 0;
}

static void run(ms_text *output, const char *format, va_list args)
{
    MS_AUTO(ms_text_free) ms_text command = {0};
    ms_text_vformat(&command, format, args);
    FILE *pipe = popen(ms_text_string(&command), "r"); /* NOLINT(cert-env33-c) */
    assert_non_null(pipe);
    char block[256];
    while (fgets(block, sizeof block, pipe))
        ms_text_add(output, block);
    if (pclose(pipe) != 0)
        fail_msg("this failed: %s", ms_text_string(&command));
}

void shell(const char *format, ...)
{
    MS_AUTO(ms_text_free) ms_text output = {0};
    va_list args;
    va_start(args, format);
    run(&output, format, args);
    va_end(args);
}

uint64_t shell_number(const char *format, ...)
{
    MS_AUTO(ms_text_free) ms_text output = {0};
    va_list args;
    va_start(args, format);
    run(&output, format, args);
    va_end(args);
    assert_true(output.length > 0);
    return strtoull(ms_text_string(&output), NULL, 16);
}

uint64_t nm_address(const char *file, const char *name)
{
    return shell_number("nm %s | grep ' %s$'", file, name);
}

ms_module *open_module(const char *path)
{
    ms_module *module;
    assert_ok(ms_module_set_open(module_set, path, NULL, &module));
    return module;
}

size_t count_symbols(ms_module *module, const char *name)
{
    MS_AUTO(ms_array_free) ms_symbol_list found = {0};
    assert_ok(ms_module_lookup(module, name, &found));
    return found.count;
}

const ms_symbol *symbol_named(ms_module *module, const char *name)
{
    MS_AUTO(ms_array_free) ms_symbol_list found = {0};
    assert_ok(ms_module_lookup(module, name, &found));
    if (found.count != 1)
        fail_msg("%zu symbols are named %s", found.count, name);
    return found.items[0];
}

const char *name_at(ms_module *module, uint64_t address)
{
    const ms_symbol *symbol;
    ms_range holds;
    assert_ok(ms_module_symbol_at(module, address, false, &symbol, &holds));
    assert_true(ms_range_has(holds, address));
    return symbol ? symbol->name : "";
}

const ms_type *type_of(ms_module *module, const char *symbol)
{
    const ms_type *type;
    assert_ok(ms_module_symbol_type(module, symbol_named(module, symbol), &type));
    if (!type)
        fail_msg("%s has no type", symbol);
    return type;
}

const ms_type *type_named(ms_module *module, const char *name)
{
    const ms_type *type;
    bool ambiguous;
    assert_ok(ms_module_find_type(module, name, &type, &ambiguous));
    assert_false(ambiguous);
    return type;
}

ms_member member_named(const ms_type *record, const char *name)
{
    ms_member member;
    if (!ms_type_find_member(record, name, &member))
        fail_msg("%s has no member %s", record->name, name);
    return member;
}
