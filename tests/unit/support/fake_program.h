/*
 * A 64-bit program made of types, globals and bytes, for testing names with no debugger. Declare
 * the globals, then change the bytes between snapshots. Failures fail the test.
 */
#pragma once

#include "core/diff/changes.h"
#include "core/elf/tables.h"

enum {
    FAKE_DATA = 0x10000, /* where its globals are, and FAKE_HEAP an anonymous mapping */
    FAKE_HEAP = 0x20000,
    FAKE_END = 0x21000,
};

typedef struct fake_program {
    ms_module_set *module_set;
    ms_store *store;
    ms_types *types;
    ms_module *module; /* made by the first snapshot */
    MS_ARRAY(ms_tabled_symbol) symbols;
    MS_ARRAY(const ms_snapshot *) snapshots;
    uint8_t bytes[FAKE_END - FAKE_DATA];
    ms_text text;
} fake_program;

/* A test whose state is a fresh fake_program. */
#define FAKE_PROGRAM_TEST(test)                                                                    \
    cmocka_unit_test_setup_teardown(test, fake_program_setup, fake_program_teardown)
int fake_program_setup(void **state);
int fake_program_teardown(void **state);

const ms_type *fake_builtin(fake_program *program, const char *name);
const ms_type *fake_array(fake_program *program, const ms_type *element, uint64_t count);
const ms_type *fake_pointer(fake_program *program, const ms_type *pointee);
/* Copies the members, which end with one that has no type. */
const ms_type *fake_record(fake_program *program, ms_type_kind kind, const char *name,
                           uint64_t size, const ms_member *members);
#define FAKE_STRUCT(program, name, size, ...)                                                      \
    fake_record(program, MS_TYPE_STRUCT, name, size, (ms_member[]){__VA_ARGS__, {0}})

/* Returns its address. */
uint64_t fake_global(fake_program *program, const char *name, const ms_type *type);
void fake_store(fake_program *program, uint64_t address, uint64_t value, size_t size);

/* The program owns it. */
const ms_snapshot *fake_snapshot(fake_program *program);

/* The caller frees it. */
ms_diff *fake_diff(const ms_snapshot *old, const ms_snapshot *new, const ms_diff_options *options);

/* The next two give text that holds until the next call. A line for each change: "s.x 0 -> 1". */
const char *fake_changes(fake_program *program, const ms_snapshot *old, const ms_snapshot *new,
                         bool raw);
/* The default view, without colour. */
const char *fake_report(fake_program *program, const ms_snapshot *old, const ms_snapshot *new);
/* The address that a WHAT stands for. */
ms_error *fake_resolve(const ms_snapshot *snapshot, const char *what, uint64_t *out);
