/* The table of processors. Expected values are those of each processor's ELF ABI supplement. */
#include <elf.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "core/arch/arch.h"
#include "tests/unit/support/check.h"

static const ms_platform x86_64 = {EM_X86_64, 8}, x86_32 = {EM_386, 4}, aarch64 = {EM_AARCH64, 8},
                         arm = {EM_ARM, 4}, riscv32 = {EM_RISCV, 4}, powerpc = {EM_PPC, 4, true},
                         powerpc64 = {EM_PPC64, 8, true};

static void test_debuggers_names(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        uint16_t machine;
    } cases[] = {{"x86_64-pc-linux-gnu", EM_X86_64},
                 {"i386:x86-64", EM_X86_64},
                 {"i386:x64-32", EM_X86_64},
                 {"i386", EM_386},
                 {"i386:intel", EM_386},
                 {"i686-pc-linux", EM_386},
                 {"aarch64", EM_AARCH64},
                 {"arm64-apple-ios", EM_AARCH64},
                 {"armv7", EM_ARM},
                 {"thumbv7m-none-eabi", EM_ARM},
                 {"powerpc:common", EM_PPC},
                 {"rs6000:6000", EM_PPC},
                 {"powerpc:common64", EM_PPC64},
                 {"powerpc64le-linux", EM_PPC64},
                 {"riscv:rv32", EM_RISCV},
                 {"s390x-ibm-linux", EM_S390},
                 {"avr", EM_NONE},
                 {"", EM_NONE},
                 {NULL, EM_NONE}};
    for (size_t i = 0; i < MS_COUNT(cases); i++)
        assert_int_equal(ms_arch_named(cases[i].name)->machine, cases[i].machine);
}

static void check_register(ms_platform platform, uint64_t number, const char *name, unsigned size,
                           bool is_preserved)
{
    ms_register found;
    assert_true(ms_arch_register(platform, number, &found));
    assert_string_equal(found.name, name);
    assert_int_equal(found.size, size);
    assert_int_equal(ms_arch_preserves(platform, number), is_preserved);
}

static void test_registers(void **state)
{
    (void)state;
    check_register(x86_64, 1, "rdx", 8, false);
    check_register(x86_64, 15, "r15", 8, true);
    check_register(x86_64, 32, "xmm15", 8, false);
    check_register(x86_32, 2, "edx", 4, false);
    check_register(x86_32, 7, "edi", 4, true);
    check_register(aarch64, 18, "x18", 8, false);
    check_register(aarch64, 29, "x29", 8, true);
    check_register(aarch64, 79, "d15", 8, true);
    check_register(aarch64, 80, "d16", 8, false);
    check_register(arm, 11, "r11", 4, true);
    check_register(arm, 12, "r12", 4, false);
    check_register(arm, 95, "s31", 4, true);
    check_register(arm, 272, "d16", 8, false);
    check_register(riscv32, 27, "s11", 4, true);
    check_register(riscv32, 28, "t3", 4, false);
    check_register(powerpc, 12, "r12", 4, false);
    check_register(powerpc64, 31, "r31", 8, true);
    ms_register found;
    assert_false(ms_arch_register(x86_64, 33, &found)); /* st0 */
    assert_false(ms_arch_register(x86_64, UINT64_MAX, &found));
}

static void test_stack_pointers(void **state)
{
    (void)state;
    const struct {
        ms_platform platform;
        const char *name;
    } cases[] = {{x86_64, "rsp"}, {x86_32, "esp"}, {aarch64, "sp"},  {arm, "sp"},
                 {riscv32, "sp"}, {powerpc, "r1"}, {powerpc64, "r1"}};
    for (size_t i = 0; i < MS_COUNT(cases); i++) {
        ms_platform platform = cases[i].platform;
        check_register(platform, (uint64_t)ms_arch_of(platform)->stack_pointer, cases[i].name,
                       platform.pointer_size, true);
    }
}

/* Whichever processors there are: a field that is left out must not pass for an answer. */
static void test_every_table_is_consistent(void **state)
{
    (void)state;
    for (uint16_t machine = 0; machine < EM_NUM; machine++) {
        ms_platform platform = {machine, 8};
        const ms_arch *arch = ms_arch_of(platform);
        ms_register found;
        assert_int_equal(arch->stack_pointer >= 0, ms_arch_register(platform, 0, &found));
        assert_true(arch->stack_pointer < MS_GENERAL_REGISTER_LIMIT);
        for (uint64_t number = 0; number < 300; number++)
            assert_true(!ms_arch_preserves(platform, number) ||
                        ms_arch_register(platform, number, &found));
        assert_true(!arch->thread_pointer_register || arch->tls_is_below_pointer);
        assert_true(!arch->has_thumb_bit || arch->has_odd_function_symbols);
    }
}

static void test_an_unknown_processor(void **state)
{
    (void)state;
    const ms_platform avr = {EM_AVR, 2};
    assert_null(ms_arch_of(avr)->abi);
    assert_int_equal(ms_arch_of(avr)->stack_pointer, -1);
    assert_int_equal(ms_arch_canary_address(avr, 0x1000), 0);
    assert_int_equal(ms_arch_code_address(avr, 0x101), 0x101);
}

static void test_addresses(void **state)
{
    (void)state;
    assert_int_equal(ms_arch_code_address(arm, 0x101), 0x100);
    assert_int_equal(ms_arch_code_address(x86_64, 0x101), 0x101);
    assert_int_equal(ms_arch_canary_address(x86_32, 0x1000), 0x1014);
    assert_int_equal(ms_arch_pointer_guard_address(x86_32, 0x1000), 0x1018);
    assert_int_equal(ms_arch_canary_address(x86_32, 0), 0);
    assert_int_equal(ms_arch_canary_address(aarch64, 0x1000), 0);
    /* 0x80000001 xor 0xf0, rotated left by 9 in 32 bits. */
    assert_int_equal(ms_arch_demangle_pointer(x86_32, 0x1e300, 0xf0), 0x80000001);
}

#ifdef __x86_64__
/* Each function is followed at offset 32 by a word that holds 7. All give 7 for an argument of 7.
 */
static void check_stub(const char *code, size_t size, size_t first_length)
{
    uint8_t *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(page, MAP_FAILED);
    memcpy(page, code, size);
    page[32] = 7;
    ms_displaced displaced = ms_arch_of(x86_64)->displace(x86_64, (uintptr_t)page, page);
    assert_int_equal(displaced.length, first_length);
    memcpy(page + 64, displaced.stub, sizeof displaced.stub);
    page[0] = 0xcc;
    long (*function)(long) = (long (*)(long))(page + 64);
    if (first_length)
        assert_int_equal(function(7), 7);
    munmap(page, 4096);
}

#define CHECK_STUB(code, length) check_stub(code, sizeof(code) - 1, length)
#define SEVEN_IF_EQUAL "\x48\x0f\x44\xc7\xc3" /* cmove rax, rdi; ret */

static void test_displaced_instructions_run(void **state)
{
    (void)state;
    CHECK_STUB("\x57\x58\xc3", 1);                                 /* push rdi; pop rax */
    CHECK_STUB("\x48\x89\xf8\xc3", 3);                             /* mov rax, rdi */
    CHECK_STUB("\x48\x83\xec\x08\x48\x89\xf8\x59\xc3", 4);         /* sub rsp, 8 */
    CHECK_STUB("\x48\x8b\x05\x19\0\0\0\xc3", 7);                   /* mov rax, [rip + 25] */
    CHECK_STUB("\x4c\x8b\x15\x19\0\0\0\x4c\x89\xd0\xc3", 7);       /* mov r10, [rip + 25] */
    CHECK_STUB("\x81\x3d\x16\0\0\0\x07\0\0\0" SEVEN_IF_EQUAL, 10); /* cmp dword [rip + 22], 7 */
    CHECK_STUB("\xe9\0\0\0\0\xc3", 0);                             /* jmp */
}

static uint64_t host_word(uint64_t address)
{
    return *(const uint64_t *)address; // NOLINT(performance-no-int-to-ptr)
}

/* Against the C library and the headers of the host. */
static void test_glibc_and_linux(void **state)
{
    (void)state;
    const ms_arch *arch = ms_arch_of(x86_64);
    uint64_t descriptor = (uint64_t)pthread_self(), canary, guard, sp;
    __asm__("mov %%fs:0x28, %0; mov %%fs:0x30, %1" : "=r"(canary), "=r"(guard));
    assert_int_equal(host_word(ms_arch_canary_address(x86_64, descriptor)), canary);
    assert_int_equal(host_word(ms_arch_pointer_guard_address(x86_64, descriptor)), guard);

    jmp_buf buffer;
    (void)setjmp(buffer);
    __asm__ volatile("mov %%rsp, %0" : "=r"(sp) : : "memory");
    uint64_t saved = host_word((uintptr_t)buffer + UINT64_C(8) * arch->glibc.jmp_buf_sp_word);
    assert_int_equal(ms_arch_demangle_pointer(x86_64, saved, guard), sp);

    assert_int_equal(arch->system_calls.userfaultfd, SYS_userfaultfd);
    assert_int_equal(arch->system_calls.close, SYS_close);
    assert_int_equal(arch->glibc.malloc_alignment, _Alignof(max_align_t));
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_debuggers_names),
        cmocka_unit_test(test_registers),
        cmocka_unit_test(test_stack_pointers),
        cmocka_unit_test(test_every_table_is_consistent),
        cmocka_unit_test(test_an_unknown_processor),
        cmocka_unit_test(test_addresses),
#ifdef __x86_64__
        cmocka_unit_test(test_displaced_instructions_run),
        cmocka_unit_test(test_glibc_and_linux),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
