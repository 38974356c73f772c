/*
 * Which files a core's process had loaded, and where. A file on this machine is believed only if it
 * agrees with the copy of its first page that the core holds.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "core/base/file.h"
#include "core/file/core.h"

typedef struct {
    ms_core *core;
    const ms_core_options *options;
    ms_elf_head given; /* the executable in the options */
    bool has_executable;
} search;

static bool head_of_file(const char *path, ms_elf_head *out)
{
    _Alignas(8) uint8_t page[MS_ELF_HEAD_SIZE];
    struct stat status;
    /* A core can name devices, which opening would disturb. */
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    MS_AUTO(ms_close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : pread(fd, page, sizeof page, 0);
    if (size < 0)
        ms_swallowed_note_errno(path);
    return size > 0 && ms_elf_head_parse(page, (size_t)size, out);
}

static bool head_in_core(const ms_core *core, uint64_t address, ms_elf_head *out)
{
    _Alignas(8) uint8_t page[MS_ELF_HEAD_SIZE];
    return ms_space_read(core->held, address, page, sizeof page) &&
           ms_elf_head_parse(page, sizeof page, out);
}

/* Whether the file is mapped as the loader would map it, and not just to be read. */
static bool is_loaded(const ms_core *core, const ms_elf_head *head, uint64_t bias)
{
    for (size_t i = 0; i < head->load_count && core->file.files.count; i++) {
        uint64_t address = bias + head->loads[i].address;
        const ms_core_mapped_file *file = MS_FIND(&core->file.files, address);
        if (head->loads[i].file_size &&
            (!file || file->offset + (address - file->range.start) != head->loads[i].offset))
            return false;
    }
    return true;
}

static ms_error *add_verified(ms_core *core, const ms_image *image, const ms_elf_head *head)
{
    for (size_t i = 0; i < head->load_count; i++) {
        uint64_t start = image->address + head->loads[i].address;
        ms_core_constants constants = {
            {start, start + head->loads[i].file_size}, head->loads[i].offset, image->path};
        bool follows = !core->constants.count ||
                       core->constants.items[core->constants.count - 1].range.end <= start;
        if (!head->loads[i].is_writable && follows && start < constants.range.end)
            MS_TRY(MS_APPEND(&core->constants, constants));
    }
    MS_TRY(MS_APPEND(&core->verified, *image));
    return MS_APPEND(&core->images, *image);
}

MS_PRINTF(2, 3) static ms_error *note(ms_core *core, const char *format, ...)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    va_list args;
    va_start(args, format);
    ms_text_vformat(&text, format, args);
    va_end(args);
    const char *copy = ms_arena_string(&core->file.arena, ms_text_string(&text));
    return copy ? MS_APPEND(&core->notes, copy) : &ms_no_memory;
}

/* The module set may still have that build open, under another path. */
static ms_error *add_unverified(ms_core *core, ms_image *image, const ms_elf_head *loaded,
                                bool has_file)
{
    ms_module *module = ms_module_set_find_build(core->module_set, loaded->build_id);
    if (module) {
        image->path = module->path;
        image->build_id = module->build_id;
        ms_elf_head file;
        return head_of_file(image->path, &file) && ms_elf_heads_agree(loaded, &file)
                   ? add_verified(core, image, loaded)
                   : MS_APPEND(&core->images, *image);
    }
    if (!*image->path)
        return NULL;
    return note(core, "no names for %s: %s; give %s", image->path,
                has_file ? "the core was made with another build" : "it is not here",
                image->is_executable ? "--exe PROGRAM" : "--sysroot FOLDER");
}

static const char *local_path(const search *s, const char *path)
{
    ms_arena *arena = &s->core->file.arena;
    const char *root = s->options->sysroot, *own = ms_mapped_path(path, arena);
    const char *rooted = root && own ? ms_arena_format(arena, "%s%s", root, own) : NULL;
    return rooted && access(rooted, F_OK) == 0 ? rooted : own;
}

/* `path` is "" if the core has lost its list of files. */
static ms_error *consider(search *s, uint64_t start, const char *path)
{
    ms_core *core = s->core;
    ms_image image = {.path = *path ? local_path(s, path) : ""};
    if (!image.path)
        return &ms_no_memory;
    ms_elf_head loaded, file;
    bool is_in_core = head_in_core(core, start, &loaded),
         has_file = head_of_file(image.path, &file);
    const ms_core_mapped_file *entry = MS_FIND(&core->file.files, core->file.entry);
    image.is_executable =
        !s->has_executable && (entry ? strcmp(entry->path, path) == 0 : is_in_core);
    if (image.is_executable && s->options->executable) {
        image.path = s->options->executable;
        file = s->given;
        has_file = true;
    }
    if (!is_in_core && !has_file)
        return NULL;
    const ms_elf_head *head = is_in_core ? &loaded : &file;
    image.address = ms_elf_head_bias(head, start);
    if (!is_loaded(core, head, image.address))
        return NULL;
    s->has_executable |= image.is_executable;
    if (has_file && ms_elf_heads_agree(head, &file)) {
        if (!is_in_core && core->input->size >= core->file.full_size)
            MS_TRY(note(core, "the core does not say which build of %s it had", image.path));
        return add_verified(core, &image, head);
    }
    if (image.is_executable && s->options->executable)
        return ms_fail("'%s' is not the build of the program that made this core%s%s", image.path,
                       *head->build_id ? ", whose build id is " : "", head->build_id);
    return add_unverified(core, &image, head, has_file);
}

/* A core without a list of files or ELF headers, such as a microcontroller's. */
static ms_error *place_executable(const search *s)
{
    ms_core *core = s->core;
    ms_image image = {.path = s->options->executable,
                      .address = core->file.entry ? core->file.entry - s->given.entry : 0,
                      .is_executable = true};
    if (core->file.files.count)
        return ms_fail("'%s' is not laid out as the program that made this core", image.path);
    MS_TRY(note(core, "the core does not say which build of %s it had", image.path));
    return add_verified(core, &image, &s->given);
}

ms_error *ms_core_find_images(ms_core *core, const ms_core_options *options, ms_work *work)
{
    search s = {core, options};
    if (options->executable && access(options->executable, R_OK) != 0)
        return ms_fail_errno("cannot open '%s'", options->executable);
    if (options->executable && !head_of_file(options->executable, &s.given))
        return ms_fail("'%s' is not an ELF program", options->executable);
    MS_EACH (file, &core->file.files) {
        MS_TRY(ms_work_poll(work));
        if (!file->offset)
            MS_TRY(consider(&s, file->range.start, file->path));
    }
    MS_EACH (segment, &core->file.segments)
        if (!core->file.files.count && !(segment->flags & MS_WRITABLE))
            MS_TRY(consider(&s, segment->range.start, ""));
    return options->executable && !s.has_executable ? place_executable(&s) : NULL;
}
