/*
 * What memsnap knows about each processor and its ABI. A processor is one file in this folder that
 * fills in an ms_arch, and one line in arch.c. No other code tests which processor it has.
 */
#pragma once

#include "core/base/platform.h"
#include "core/base/ranges.h"

enum {
    MS_ARGUMENT_REGISTER_LIMIT = 8,
    MS_GENERAL_REGISTER_LIMIT = 32,
    MS_INSTRUCTION_LIMIT = 11, /* the longest instruction that can be displaced */
    MS_STUB_SIZE = 32,
};

/* A calling convention, with registers by the debuggers' names. */
typedef struct ms_abi {
    const char *link; /* the register with the return address; null if a call pushes it */
    const char *result;
    const char *arguments[MS_ARGUMENT_REGISTER_LIMIT + 1]; /* ending with null */
} ms_abi;

/* Consecutive DWARF register numbers. */
typedef struct ms_register_numbers {
    uint16_t first, count;
} ms_register_numbers;

/* Registers of one size, named either by a list or by a prefix and their index in the bank. */
typedef struct ms_register_bank {
    ms_register_numbers numbers;
    uint8_t size; /* 0 for the size of a pointer */
    const char *prefix;
    const char *const *names;
} ms_register_bank;

/* The general registers of one frame, by DWARF number. */
typedef struct ms_register_set {
    uint32_t known; /* a bit for each */
    uint64_t values[MS_GENERAL_REGISTER_LIMIT];
} ms_register_set;

/*
 * A way past a breakpoint that does not stop at it: the stub runs a copy of the function's first
 * instruction, and jumps to its second.
 */
typedef struct ms_displaced {
    uint8_t stub[MS_STUB_SIZE];
    size_t length;    /* of the instruction; 0 if it cannot be moved */
    bool is_undoable; /* it changes only the stack pointer, and what no callee relies on */
} ms_displaced;

/* Zero or null means "none" or "not known", except where a comment says otherwise. */
typedef struct ms_arch {
    uint16_t machine;              /* ELF's e_machine */
    const char *debugger_names[4]; /* prefixes of LLDB's triples and of GDB's architectures */

    bool has_sse2; /* so some hash tables look at 16 control bytes at once */

    /* C types. */
    bool char_is_unsigned;
    ms_float_format long_double; /* if it is wider than a double */
    bool aligns_int64_to_4;

    /* Registers. Those that hold a float in another format than memory does are left out. */
    ms_register_bank banks[4];
    ms_register_numbers preserved[4]; /* by a callee */
    int stack_pointer;                /* its DWARF number; -1 if no registers are known */
    /* The saved frame pointer and return address may lie anywhere in a frame, not just at its end.
     */
    bool frame_record_floats;
    /* Corrects the registers that libdw's unwinder gave a caller. */
    void (*mend_unwound)(ms_register_set *caller, const ms_register_set *callee,
                         bool is_interrupted);

    /* Calls and code. */
    const ms_abi *abi;
    unsigned red_zone;             /* bytes below the stack pointer that a function may use */
    bool has_thumb_bit;            /* bit 0 of any code address selects an instruction set */
    bool has_odd_function_symbols; /* bit 0 of a function symbol's value may do so */
    /* `code` is the MS_INSTRUCTION_LIMIT bytes at `address`. */
    ms_displaced (*displace)(ms_platform platform, uint64_t address, const uint8_t *code);
    /*
     * In an unoptimised function's code: the end of the first store to the word that lies `offset`
     * bytes from its canonical frame address.
     */
    size_t (*find_frame_store)(const uint8_t *code, size_t size, int64_t offset);
    struct {
        uint32_t four, eight;
    } absolute_relocations; /* their ELF types, by size in bytes */

    /* Thread-local storage. */
    bool tls_is_below_pointer; /* ELF's variant II: the pointer is the descriptor's start */
    const char *thread_pointer_register; /* only with variant II */

    struct {
        unsigned malloc_alignment; /* 0 for two words */
        /* Indexes of words in the thread descriptor; 0 if glibc keeps them in globals. */
        unsigned canary_word, pointer_guard_word;
        unsigned pointer_rotation; /* bits by which a mangled pointer is rotated left */
        unsigned jmp_buf_sp_word;
    } glibc;

    /* Linux's numbers, for programs with pointers of this size. */
    struct {
        uint8_t pointer_size;
        uint16_t userfaultfd, close;
    } system_calls;

    /* Hardware watchpoints. */
    unsigned watchpoint_count; /* only if it is the same on every model */
    bool traps_after_store;

    /* The models that have this register have their devices at fixed addresses. */
    struct {
        const char *marker_register;
        ms_range ranges[2];
    } devices;
} ms_arch;

/* Never null: an unknown processor gets the most common C types, and nothing else. */
const ms_arch *ms_arch_of(ms_platform platform);
/* From a triple of LLDB's or an architecture of GDB's, which may be null. Never null. */
const ms_arch *ms_arch_named(const char *name);

typedef struct ms_register {
    char name[8]; /* as the debuggers have it */
    uint8_t size;
} ms_register;

/* By its DWARF number. False if it is not known. */
bool ms_arch_register(ms_platform platform, uint64_t number, ms_register *out);
bool ms_arch_preserves(ms_platform platform, uint64_t number);

/* Without the Thumb bit. */
uint64_t ms_arch_code_address(ms_platform platform, uint64_t address);

/* Where a glibc thread descriptor holds the stack canary, or the pointer guard; 0 if not there. */
uint64_t ms_arch_canary_address(ms_platform platform, uint64_t descriptor);
uint64_t ms_arch_pointer_guard_address(ms_platform platform, uint64_t descriptor);
/* Undoes glibc's mangling of the pointers in a jmp_buf or an atexit list. */
uint64_t ms_arch_demangle_pointer(ms_platform platform, uint64_t mangled, uint64_t guard);
