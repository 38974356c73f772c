#include "core/elf/core_unwind.h"

#include <elfutils/libdwfl.h>
#include <errno.h>

#include "core/base/swallowed.h"
#include "core/base/text.h"

struct ms_unwinder {
    Dwfl *session;
    ms_platform platform;
};

/* The files were all opened by path, and nothing is to be fetched from a symbol server. */
static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word crc, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)crc,
        (void)found;
    return -1;
}

ms_error *ms_unwinder_create(const ms_core_file *core, const ms_images *images, ms_unwinder **out)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debug_file};
    MS_AUTO_FREE ms_unwinder *unwinder = malloc(sizeof *unwinder);
    if (!unwinder || !(unwinder->session = dwfl_begin(&callbacks)))
        return &ms_no_memory;
    unwinder->platform = core->platform;
    /* Whatever else fails here means fewer frames. */
    errno = 0;
    MS_EACH (image, images)
        if (!dwfl_report_elf(unwinder->session, image->path, image->path, -1, image->address,
                             true) &&
            errno == ENOMEM)
            ms_swallowed_note_error(&ms_no_memory);
    dwfl_report_end(unwinder->session, NULL, NULL);
    if (core->threads.count)
        dwfl_core_file_attach(unwinder->session, core->elf);
    *out = MS_TAKE(unwinder);
    return NULL;
}

void ms_unwinder_free(ms_unwinder *unwinder)
{
    dwfl_end(unwinder->session);
    free(unwinder);
}

typedef struct {
    Dwfl *session;
    ms_platform platform;
    uint64_t tid;
    size_t limit;
    ms_unwound_frames *frames;
    ms_error *error;
} walk;

/* Without it, libdw follows frame pointers. */
static bool has_cfi(Dwfl *session, const ms_unwound_frame *frame)
{
    Dwarf_Addr pc = frame->pc - !frame->is_interrupted, bias = 0;
    Dwfl_Module *module = dwfl_addrmodule(session, pc);
    MS_AUTO_FREE Dwarf_Frame *row = NULL;
    Dwarf_CFI *table = dwfl_module_eh_cfi(module, &bias);
    if (dwarf_cfi_addrframe(table, pc - bias, &row) == 0)
        return true;
    table = dwfl_module_dwarf_cfi(module, &bias);
    return dwarf_cfi_addrframe(table, pc - bias, &row) == 0;
}

static int take_frame(Dwfl_Frame *state, void *context)
{
    walk *w = context;
    ms_unwound_frame frame = {0};
    if (!dwfl_frame_pc(state, &frame.pc, &frame.is_interrupted))
        return DWARF_CB_ABORT;
    for (unsigned i = 0; i < MS_GENERAL_REGISTER_LIMIT; i++)
        if (dwfl_frame_reg(state, i, &frame.registers.values[i]) == 0)
            frame.registers.known |= 1U << i;
    const ms_arch *arch = ms_arch_of(w->platform);
    if (arch->stack_pointer < 0 || !(frame.registers.known & 1U << arch->stack_pointer))
        return DWARF_CB_ABORT;
    frame.sp = frame.registers.values[arch->stack_pointer];

    ms_unwound_frame *callee = w->frames->count ? &w->frames->items[w->frames->count - 1] : NULL;
    if (callee) {
        /* Only a signal handler can have a stack of its own. */
        if (!frame.is_interrupted &&
            (frame.sp < callee->sp || (frame.sp == callee->sp && frame.pc == callee->pc)))
            return DWARF_CB_ABORT;
        callee->cfa = arch->frame_record_floats && !has_cfi(w->session, callee) ? 0 : frame.sp;
        if (arch->mend_unwound)
            arch->mend_unwound(&frame.registers, &callee->registers, frame.is_interrupted);
    }
    if (w->frames->count == w->limit)
        return DWARF_CB_ABORT;
    w->error = MS_APPEND(w->frames, frame);
    return w->error ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* Unwinds the wanted thread. It never stops the walk, since libdw would leak its cursor. */
static int take_thread(Dwfl_Thread *thread, void *context)
{
    walk *w = context;
    if ((uint64_t)dwfl_thread_tid(thread) == w->tid && !w->frames->count && !w->error)
        dwfl_thread_getframes(thread, take_frame, w);
    return DWARF_CB_OK;
}

ms_error *ms_unwind(ms_unwinder *unwinder, uint64_t tid, size_t limit, ms_unwound_frames *out)
{
    walk w = {unwinder->session, unwinder->platform, tid, limit, out};
    errno = 0;
    dwfl_getthreads(unwinder->session, take_thread, &w);
    return errno == ENOMEM && dwfl_errno() ? &ms_no_memory : w.error;
}

bool ms_unwound_register(const ms_unwinder *unwinder, const ms_unwound_frame *frame,
                         const char *name, uint64_t *out)
{
    if (strcmp(name, "sp") == 0 || strcmp(name, "pc") == 0) {
        *out = name[0] == 's' ? frame->sp : frame->pc;
        return true;
    }
    for (unsigned i = 0; i < MS_GENERAL_REGISTER_LIMIT; i++) {
        ms_register numbered;
        if (frame->registers.known & 1U << i &&
            ms_arch_register(unwinder->platform, i, &numbered) &&
            strcmp(numbered.name, name) == 0) {
            *out = frame->registers.values[i];
            return true;
        }
    }
    return false;
}

const char *ms_unwinder_source_line(ms_unwinder *unwinder, uint64_t pc, ms_arena *arena)
{
    errno = 0;
    Dwfl_Line *line = dwfl_getsrc(unwinder->session, pc);
    if (!line && errno == ENOMEM)
        ms_swallowed_note_error(&ms_no_memory);
    int number = 0;
    const char *file = line ? dwfl_lineinfo(line, NULL, &number, NULL, NULL, NULL) : NULL;
    return file && number ? ms_arena_format(arena, "%s:%d", ms_base_name(file), number) : NULL;
}
