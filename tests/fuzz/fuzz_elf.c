/*
 * Programs and JIT objects: a real one, scribbled on in its headers, symbols and DWARF. The input
 * is a subject, how to open it, a value for every register, and then edits.
 */
#include <gelf.h>

#include "core/base/file.h"
#include "core/elf/dwarf/locals.h"
#include "tests/fuzz/scribble.h"

enum {
    PLACES_IN_A_FUNCTION = 6,
    TYPES_TO_CHECK = 5000,
};

typedef struct {
    ms_text file;
    fuzz_canvas canvas;
} sample;

static void add_part(sample *program, uint64_t offset, uint64_t size, int weight)
{
    while (weight--)
        fuzz_canvas_add(&program->canvas, (ms_range){0, size},
                        (uint8_t *)program->file.data + offset);
}

static void find_regions(sample *program)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(program->file.data, program->file.length);
    GElf_Ehdr header;
    GElf_Shdr section;
    if (!gelf_getehdr(elf, &header))
        fuzz_fail("a subject is no ELF file");
    /* DWARF is a stream of bytes, and a whole word of damage would end most walks at once. */
    program->canvas.word_size = 1;
    add_part(program, 0, header.e_ehsize + (uint64_t)header.e_phnum * header.e_phentsize, 1);
    add_part(program, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize, 2);
    for (Elf_Scn *at = NULL; gelf_getshdr(at = elf_nextscn(elf, at), &section);) {
        const char *name = elf_strptr(elf, header.e_shstrndx, section.sh_name);
        if (!(section.sh_flags & SHF_ALLOC))
            add_part(program, section.sh_offset, section.sh_size,
                     strcmp(name, ".debug_info") == 0 ? 12 : 1);
    }
    elf_end(elf);
}

/* Holds the builder to what types.h promises, which every reader relies on. */
static void check_type(const ms_type *type, unsigned depth, size_t *left)
{
    if (!type || !*left)
        return;
    --*left;
    if (depth > MS_TYPE_DEPTH_LIMIT + 1)
        fuzz_fail("'%s' lies too deep", type->name);
    for (uint32_t i = 0; i < type->member_count; i++) {
        const ms_member *member = &type->members[i];
        if (member->offset > type->size || ms_member_size(member) > type->size - member->offset)
            fuzz_fail("a member lies outside '%s'", type->name);
        check_type(member->type, depth + 1, left);
    }
    uint64_t size;
    if (type->kind == MS_TYPE_ARRAY) {
        if (__builtin_mul_overflow(type->count, type->element->size, &size) || size > type->size)
            fuzz_fail("an element lies outside '%s'", type->name);
        check_type(type->element, depth + 1, left);
    }
    for (uint32_t i = 0; i < type->argument_count; i++)
        ms_type_argument(type, i);
    if (type->kind == MS_TYPE_POINTER && depth < 3)
        check_type(ms_type_pointee(type), 3, left);
}

static bool read_register(void *value, const char *name, uint64_t *out)
{
    (void)name;
    *out = *(const uint64_t *)value;
    return true;
}

static ms_error *read_ones(ms_space *space, uint64_t address, void *bytes, size_t size, size_t *got)
{
    (void)space, (void)address;
    memset(bytes, 1, *got = size);
    return NULL;
}

static void place_locals(ms_module *module, ms_range function, uint64_t registers, size_t *left)
{
    static const ms_space_ops ops = {.read = read_ones};
    ms_space memory = {&ops, module->platform};
    ms_module_body_start(module, function.start);
    for (uint64_t i = 0; i < PLACES_IN_A_FUNCTION; i++) {
        MS_AUTO(ms_locals_free) ms_locals locals = {0};
        ms_frame_state frame = {.pc = function.start +
                                      ms_range_size(function) / PLACES_IN_A_FUNCTION * i,
                                .cfa = i & 1 ? registers : 0,
                                .memory = &memory,
                                .read_register = read_register,
                                .context = &registers,
                                .is_calling = i & 2};
        if (fuzz_ok(ms_module_locals(module, &frame, &locals)))
            MS_EACH (local, &locals.variables)
                check_type(local->type, 0, left);
    }
}

static void ask_of_symbol(ms_module *module, const ms_symbol *symbol, size_t *left)
{
    MS_AUTO(ms_array_free) ms_symbol_list namesakes = {0};
    const ms_symbol *owner;
    const ms_type *type;
    bool ambiguous;
    fuzz_ok(ms_module_lookup(module, symbol->name, &namesakes));
    fuzz_ok(ms_module_symbol_at(module, symbol->range.start, symbol->kind == MS_SYMBOL_TLS, &owner,
                                NULL));
    if (!fuzz_ok(ms_module_symbol_type(module, symbol, &type)) || !type)
        return;
    if (type->size != ms_range_size(symbol->range))
        fuzz_fail("'%s' and its type differ in size", symbol->name);
    check_type(type, 0, left);
    if (fuzz_ok(ms_module_find_type(module, type->name, &type, &ambiguous)))
        check_type(type, 0, left);
}

static void ask_everything(ms_module *module, uint64_t registers)
{
    MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
    size_t left = TYPES_TO_CHECK;
    fuzz_ok(ms_module_symbols(module, &symbols));
    MS_EACH (symbol, &symbols) {
        ask_of_symbol(module, *symbol, &left);
        if ((*symbol)->kind == MS_SYMBOL_FUNCTION)
            place_locals(module, (*symbol)->range, registers, &left);
    }
}

static void run(fuzz_input input)
{
    static sample samples[FUZZ_SUBJECT_LIMIT];
    unsigned subject = fuzz_take_subject(&input, "elf"), how = fuzz_take(&input, 1);
    uint64_t registers = fuzz_take(&input, 1) * UINT64_C(0x0101010101010101) >> (how >> 2);
    sample *program = &samples[subject];
    if (!program->file.length) {
        fuzz_must(ms_read_file(fuzz_subject_path(subject, "elf"), &program->file));
        find_regions(program);
    }
    MS_AUTO(ms_module_set_drop) ms_module_set *module_set = NULL;
    ms_module *module;
    fuzz_must(ms_module_set_create(&module_set));
    fuzz_scribble(&program->canvas, input);
    fuzz_write_file("in", program->file.data, program->file.length);
    bool opens = fuzz_ok(how & 1 ? ms_module_set_open(module_set, "in", NULL, &module)
                                 : ms_module_set_open_image(module_set, "jit", program->file.data,
                                                            program->file.length, &module));
    fuzz_canvas_restore(&program->canvas);
    if (opens)
        ask_everything(module, registers);
    if (how & 2)
        fuzz_run(fuzz_shared_session(), "size in --symbols --json -d all");
}

const fuzz_target fuzz_elf = {"elf", run, fuzz_mutate_edits};
