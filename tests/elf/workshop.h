/* A library and a scratch folder for one test, which compiles what it needs there. */
#pragma once

#include "core/elf/module.h"
#include "tests/unit/support/check.h"

extern ms_module_set *module_set;

int open_workshop(void **state);
int close_workshop(void **state);

#define workshop_test(function)                                                                    \
    cmocka_unit_test_setup_teardown(function, open_workshop, close_workshop)
/* One test for each compiler command line, which it gets as its state. */
#define build_test(function, command)                                                              \
    {                                                                                              \
#function ": " command, function, open_workshop, close_workshop, (char[])                  \
        {                                                                                          \
            command                                                                                \
        }                                                                                          \
    }

/* Runs a shell command in the scratch folder, with $F as the fixtures' folder. It must succeed. */
void shell(const char *format, ...) MS_PRINTF(1, 2);
/* The hexadecimal number that a shell command prints. */
uint64_t shell_number(const char *format, ...) MS_PRINTF(1, 2);
/* What nm says of a linkage name. */
uint64_t nm_address(const char *file, const char *name);

ms_module *open_module(const char *path);
size_t count_symbols(ms_module *module, const char *name);
/* There must be exactly one. */
const ms_symbol *symbol_named(ms_module *module, const char *name);
/* "" if there is none. */
const char *name_at(ms_module *module, uint64_t address);
const ms_type *type_of(ms_module *module, const char *symbol);
/* Null if there is none. It must not be ambiguous. */
const ms_type *type_named(ms_module *module, const char *name);
ms_member member_named(const ms_type *record, const char *name);
