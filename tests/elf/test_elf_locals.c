/* Locals of code that runs in this process, with registers from the C++ runtime's unwinder. */
#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include "core/elf/dwarf/locals.h"
#include "tests/elf/workshop.h"

static const struct {
    const char *name;
    int number;
} preserved[] = {
#ifdef __x86_64__
    {"rbx", 3}, {"rbp", 6}, {"r12", 12}, {"r13", 13}, {"r14", 14}, {"r15", 15},
#define STACK_POINTER "rsp"
#else
    {"x19", 19}, {"x20", 20}, {"x21", 21}, {"x22", 22}, {"x23", 23}, {"x29", 29},
#define STACK_POINTER "sp"
#endif
};

typedef struct {
    uint64_t pc, sp, registers[MS_COUNT(preserved)];
} caller;

static ms_module *module;
static uint64_t bias;
static unsigned probes;

static _Unwind_Reason_Code find_caller(struct _Unwind_Context *context, void *argument)
{
    caller *found = argument;
    if (_Unwind_GetIP(context) != found->pc)
        return _URC_NO_REASON;
    found->sp = _Unwind_GetCFA(context);
    for (size_t i = 0; i < MS_COUNT(preserved); i++)
        found->registers[i] = _Unwind_GetGR(context, preserved[i].number);
    return _URC_END_OF_STACK;
}

static bool read_register(void *context, const char *name, uint64_t *out)
{
    const caller *frame = context;
    for (size_t i = 0; i < MS_COUNT(preserved); i++) {
        *out = frame->registers[i];
        if (strcmp(name, preserved[i].name) == 0)
            return true;
    }
    *out = frame->sp;
    return strcmp(name, STACK_POINTER) == 0;
}

static ms_error *read_own(ms_space *space, uint64_t address, void *bytes, size_t size, size_t *got)
{
    (void)space;
    memcpy(bytes, (void *)address, *got = size); /* NOLINT(performance-no-int-to-ptr) */
    return NULL;
}

static ms_space own_memory = {&(const ms_space_ops){read_own}, {.pointer_size = sizeof(void *)}};

static uint64_t value_of(const ms_local *local, const char *name)
{
    const char *field = strchr(name, '.');
    ms_member part = {.type = local->type};
    if (field && !strchr(local->name, '.'))
        part = member_named(local->type, field + 1);
    uint64_t value = local->where;
    if (local->place == MS_LOCAL_IN_MEMORY)
        assert_true(
            ms_space_read_unsigned(&own_memory, value + part.offset, part.type->size, &value));
    return value;
}

static const ms_local *find_local(const ms_locals *locals, const char *name)
{
    MS_EACH (local, &locals->variables) {
        size_t length = strlen(local->name);
        if (ms_starts_with(name, local->name) && (!name[length] || name[length] == '.') &&
            local->place != MS_LOCAL_UNAVAILABLE)
            return local;
    }
    fail_msg("%s is not available", name);
    return NULL;
}

static void probe(const char *functions, const char *name, const void *address,
                  unsigned long number)
{
    caller found = {.pc = (uintptr_t)__builtin_return_address(0)};
    _Unwind_Backtrace(find_caller, &found);
    ms_frame_state frame = {found.pc - 1, bias, 0, &own_memory, read_register, &found};
    MS_AUTO(ms_locals_free) ms_locals locals = {0};
    assert_ok(ms_module_locals(module, &frame, &locals));
    MS_AUTO(ms_text_free) ms_text chain = {0};
    MS_EACH (function, &locals.functions)
        ms_text_format(&chain, "%s%s", chain.length ? " " : "", *function);
    assert_string_equal(ms_text_string(&chain), functions);
    assert_string_equal(locals.file, "frames.c");

    const ms_local *local = find_local(&locals, name);
    assert_int_equal(local->function, locals.functions.count - 1);
    assert_int_equal(local->is_static, strcmp(name, "calls") == 0);
    if (address) {
        assert_int_equal(local->place, MS_LOCAL_IN_MEMORY);
        assert_int_equal(local->where, (uintptr_t)address);
        assert_int_equal(local->type->size, number);
    } else {
        assert_int_equal(value_of(local, name), number);
    }
    probes++;
}

static void locals_are_where_the_program_says(void **state)
{
    shell("%s -shared -fPIC $F/frames.c -o frames.so", (char *)*state);
    module = open_module("frames.so");
    MS_AUTO_FREE char *path = realpath("frames.so", NULL); /* dlopen goes by the name */
    void *handle = dlopen(path, RTLD_NOW);
    assert_non_null(handle);
    struct link_map *map;
    assert_int_equal(dlinfo(handle, RTLD_DI_LINKMAP, &map), 0);
    bias = map->l_addr;
    long (*run)(__typeof__(probe) *, int) = dlsym(handle, "run");
    probes = 0;
    run(probe, 3);
    assert_int_equal(probes, 13);
    dlclose(handle);
}

static size_t count_in_memory(uint64_t pc)
{
    caller registers = {.sp = 0x7000, .registers = {0x7100, 0x7100, [5] = 0x7100}};
    ms_frame_state frame = {.pc = pc, .read_register = read_register, .context = &registers};
    MS_AUTO(ms_locals_free) ms_locals locals = {0};
    assert_ok(ms_module_locals(module, &frame, &locals));
    size_t count = 0;
    MS_EACH (local, &locals.variables)
        count += local->place == MS_LOCAL_IN_MEMORY && !local->is_static;
    return count;
}

static void clang_has_no_frame_in_the_prologue(void **state)
{
    shell("%s -shared -fPIC $F/frames.c -o frames.so", (char *)*state);
    module = open_module("frames.so");
    uint64_t entry = nm_address("frames.so", "plain");
    assert_int_equal(count_in_memory(entry), 0);
    assert_int_equal(count_in_memory(ms_module_body_start(module, entry)), 3);
}

static void the_body_starts_where_gdb_stops(void **state)
{
    shell("%s -shared -fPIC $F/frames.c -o frames.so", (char *)*state);
    assert_int_equal(
        ms_module_body_start(open_module("frames.so"), nm_address("frames.so", "plain")),
        shell_number("gdb -nx -batch -ex 'break plain' frames.so | grep -o '0x[0-9a-f]*'"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        build_test(locals_are_where_the_program_says, "gcc -g"),
        build_test(locals_are_where_the_program_says, "gcc -g -O2"),
        build_test(locals_are_where_the_program_says, "gcc -g -O2 -flto"),
        build_test(locals_are_where_the_program_says, "gcc -g -O2 -gsplit-dwarf"),
        build_test(locals_are_where_the_program_says, "gcc -gdwarf-4 -O2 -gsplit-dwarf"),
        build_test(locals_are_where_the_program_says, "clang-14 -gdwarf-4"),
        build_test(locals_are_where_the_program_says, "clang-19 -gdwarf-4 -O2"),
        build_test(locals_are_where_the_program_says, "clang-19 -g"),
        build_test(locals_are_where_the_program_says, "clang-19 -g -O2"),
        build_test(locals_are_where_the_program_says, "clang-19 -g -O2 -ffunction-sections"),
        build_test(locals_are_where_the_program_says, "clang-19 -g -O2 -gsplit-dwarf"),
        build_test(clang_has_no_frame_in_the_prologue, "clang-19 -g"),
        build_test(clang_has_no_frame_in_the_prologue, "clang-19 -g -fomit-frame-pointer"),
        build_test(the_body_starts_where_gdb_stops, "gcc -g"),
        build_test(the_body_starts_where_gdb_stops, "gcc -g -gsplit-dwarf"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
