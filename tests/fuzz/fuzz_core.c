/*
 * ELF cores: a real one, scribbled on in its headers, notes and memory, and sometimes cut short.
 * The input is a subject, how to open it, options and then edits.
 */
#include <fcntl.h>
#include <gelf.h>

#include "core/base/file.h"
#include "core/elf/core_file.h"
#include "tests/fuzz/scribble.h"

enum {
    /* Further into a note are only vector registers. */
    NOTE_START = 1024,
};

typedef struct {
    ms_text file;
    fuzz_canvas canvas;
    const ms_snapshot *sound;
} sample;

static void add_part(sample *core, uint64_t address, uint64_t offset, uint64_t size, int weight)
{
    while (weight--)
        fuzz_canvas_add(&core->canvas, (ms_range){address, address + size},
                        (uint8_t *)core->file.data + offset);
}

static void add_notes(sample *core, Elf *elf, const GElf_Phdr *segment)
{
    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_NHDR);
    GElf_Nhdr note;
    size_t name, contents;
    for (size_t at = 0, next; (next = gelf_getnote(data, at, &note, &name, &contents)); at = next) {
        if (note.n_namesz != sizeof "CORE")
            continue;
        add_part(core, 0, segment->p_offset + at, contents - at, note.n_type == NT_FILE);
        add_part(core, 0, segment->p_offset + contents, ms_min(note.n_descsz, NOTE_START),
                 note.n_type == NT_FILE ? 4 : 1 + (note.n_type == NT_PRSTATUS));
    }
}

static void find_regions(sample *core)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(core->file.data, core->file.length);
    GElf_Ehdr header;
    GElf_Phdr segment;
    if (!gelf_getehdr(elf, &header))
        fuzz_fail("a subject's core is no ELF file");
    core->canvas.word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    add_part(core, 0, 0, header.e_ehsize, 1);
    add_part(core, 0, header.e_phoff, (uint64_t)header.e_phnum * header.e_phentsize, 6);
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_NOTE)
            add_notes(core, elf, &segment);
        else if (segment.p_flags & PF_W)
            add_part(core, segment.p_vaddr, segment.p_offset, segment.p_filesz, 1);
        else if (segment.p_filesz && !memcmp(core->file.data + segment.p_offset, ELFMAG, SELFMAG))
            add_part(core, segment.p_vaddr, segment.p_offset, NOTE_START, 1);
    }
    elf_end(elf);
}

/* Null if it is refused. The caller releases it. */
static const ms_snapshot *import(const char *path, const char *executable)
{
    const char *words[] = {"import", path, "--as", "core", "--exe", executable};
    ms_session *session = fuzz_shared_session();
    if (!fuzz_run_words(session, MS_COUNT(words) - (executable ? 0 : 2), words))
        return NULL;
    ms_named_snapshot found;
    fuzz_must(ms_workspace_find(session->workspaces.items[0], "core", &found));
    return ms_snapshot_retain(found.snapshot);
}

static void run(fuzz_input input)
{
    static sample samples[FUZZ_SUBJECT_LIMIT];
    unsigned subject = fuzz_take_subject(&input, "post-core");
    unsigned how = fuzz_take(&input, 1), options = fuzz_take(&input, 1);
    sample *core = &samples[subject];
    if (!core->sound) {
        fuzz_must(ms_read_file(fuzz_subject_path(subject, "post-core"), &core->file));
        find_regions(core);
        if (!(core->sound = import(fuzz_subject_path(subject, "pre-core"), NULL)))
            fuzz_fail("a sound core is refused");
    }
    fuzz_scribble(&core->canvas, input);
    bool is_cut = (how & 7) == 7, is_old = how & 8, names_program = how & 16;
    size_t length = core->file.length;
    fuzz_write_file("core", core->file.data, length - is_cut * (length - 1) / 255 * options);
    fuzz_canvas_restore(&core->canvas);

    MS_AUTO(ms_snapshot_drop)
    const ms_snapshot *damaged =
        import("core", names_program ? fuzz_subject_path(subject, "exe") : NULL);
    if (!damaged)
        return;
    ms_session *session = fuzz_shared_session();
    fuzz_run(session, "show core");
    fuzz_diff(session, is_old ? damaged : core->sound, is_old ? core->sound : damaged, options);
    fuzz_run(session, "delete core");
}

const fuzz_target fuzz_core = {"core", run, fuzz_mutate_edits};
