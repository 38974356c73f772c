#include "core/elf/identity.h"

#include <xxhash.h>

#include "core/base/file.h"
#include "core/elf/internal.h"

enum {
    /* Of each segment. It keeps a large file over a slow link affordable. */
    DIGESTED_LIMIT = 256 << 10,
    NOTE_HEADER_SIZE = 16,
    BUILD_ID_LIMIT = 64,
};

/* Reads from `memory`, or from the file if that is null. Returns 0 if a part cannot be read. */
static uint64_t digest_constants(const ms_module_contents *contents, ms_space *memory,
                                 uint64_t bias)
{
    MS_AUTO_FREE uint8_t *bytes = malloc(DIGESTED_LIMIT);
    if (!bytes) {
        ms_swallowed_note_no_memory();
        return 0;
    }
    uint64_t digest = 0;
    for (size_t i = 0; i < contents->head.load_count; i++) {
        const ms_elf_load *load = &contents->head.loads[i];
        uint64_t skip = load->offset ? 0 : MS_ELF_HEADER_SIZE;
        if (load->is_writable || load->file_size <= skip)
            continue;
        size_t size = ms_min(load->file_size - skip, DIGESTED_LIMIT);
        if (memory ? !ms_space_read(memory, bias + load->address + skip, bytes, size)
                   : !ms_pread_all(contents->source.fd, bytes, size, load->offset + skip))
            return 0;
        digest = XXH3_64bits_withSeed(bytes, size, digest);
    }
    return digest;
}

static uint64_t find_build_id_note(const ms_module *module)
{
    MS_EACH (section, &module->sections)
        if (strcmp(section->name, ".note.gnu.build-id") == 0)
            return section->range.start;
    return 0;
}

void ms_elf_read_evidence(ms_module *module)
{
    ms_module_contents *contents = module->contents;
    const ms_elf_source *source = &contents->source;
    _Alignas(8) uint8_t page[MS_ELF_HEAD_SIZE];
    size_t size = ms_min(sizeof page, (uint64_t)source->identity.st_size);
    if (source->image || !ms_pread_all(source->fd, page, size, 0))
        return;
    ms_elf_head_parse(page, size, &contents->head);
    if (!*module->build_id && !contents->has_text_relocations)
        module->constants_digest = digest_constants(contents, NULL, 0);
}

/* Anything but a build id's note there proves nothing: firmware is often flashed without it. */
static ms_module_likeness match_note(const ms_module *module, ms_space *memory, uint64_t bias)
{
    uint8_t note[NOTE_HEADER_SIZE + BUILD_ID_LIMIT];
    size_t size = strlen(module->build_id) / 2;
    uint64_t address = find_build_id_note(module);
    if (!address || !size || size > BUILD_ID_LIMIT ||
        !ms_space_read(memory, bias + address, note, NOTE_HEADER_SIZE + size) ||
        ms_decode_unsigned(module->platform, note + 8, 4) != NT_GNU_BUILD_ID ||
        memcmp(note + 12, "GNU", 4) != 0)
        return MS_MATCH_UNKNOWN;
    MS_AUTO(ms_text_free) ms_text hex = {0};
    ms_text_add_hex(&hex, note + NOTE_HEADER_SIZE, size, 0);
    if (hex.failed)
        ms_swallowed_note_no_memory();
    return strcmp(ms_text_string(&hex), module->build_id) == 0 ? MS_MATCH_BUILD_ID
                                                               : MS_MATCH_OTHER_BUILD;
}

/* A debug file keeps the addresses of its segments, but not their sizes or their bytes. */
static bool is_laid_out_alike(const ms_elf_head *loaded, const ms_elf_head *debug)
{
    for (size_t i = 0; i < MS_HEAD_LOAD_LIMIT; i++)
        if (loaded->loads[i].address != debug->loads[i].address)
            return false;
    return loaded->entry == debug->entry;
}

ms_module_likeness ms_module_match(const ms_module *module, ms_space *memory, uint64_t bias,
                                   const ms_elf_head *head, bool is_whole)
{
    const ms_module_contents *contents = module->contents;
    if (head && *head->build_id)
        return strcmp(head->build_id, module->build_id) == 0 ? MS_MATCH_BUILD_ID
                                                             : MS_MATCH_OTHER_BUILD;
    if (head && !module->is_debug_file && !ms_elf_heads_agree(head, &contents->head))
        return MS_MATCH_OTHER_BUILD;
    if (head && module->is_debug_file && !is_laid_out_alike(head, &contents->head))
        return MS_MATCH_OTHER_BUILD;
    if (!head)
        return match_note(module, memory, bias);
    if (*module->build_id) {
        ms_module_likeness match = match_note(module, memory, bias);
        if (match != MS_MATCH_UNKNOWN)
            return match;
        /* The note lies past the first page, which is all that a core has. */
        return is_whole ? MS_MATCH_OTHER_BUILD : MS_MATCH_LAYOUT;
    }
    if (module->is_debug_file)
        return MS_MATCH_LAYOUT;
    uint64_t loaded =
        is_whole && module->constants_digest ? digest_constants(contents, memory, bias) : 0;
    return !loaded || loaded == module->constants_digest ? MS_MATCH_BYTES : MS_MATCH_OTHER_BUILD;
}

bool ms_module_code_is_at(const ms_module *module, ms_space *memory, uint64_t bias)
{
    const ms_module_contents *contents = module->contents;
    uint8_t in_file[MS_ELF_HEAD_SIZE], loaded[sizeof in_file];
    bool has_code = false;
    for (size_t i = 0; i < contents->head.load_count && !module->is_debug_file; i++) {
        const ms_elf_load *load = &contents->head.loads[i];
        uint64_t end = load->is_executable ? ms_min(load->file_size, DIGESTED_LIMIT) : 0;
        for (uint64_t at = load->offset ? 0 : MS_ELF_HEADER_SIZE; at < end; at += sizeof loaded) {
            size_t size = ms_min(sizeof loaded, end - at);
            if (!ms_space_read(memory, bias + load->address + at, loaded, size) ||
                !ms_pread_all(contents->source.fd, in_file, size, load->offset + at) ||
                memcmp(loaded, in_file, size) != 0)
                return false;
            has_code = true;
        }
    }
    return has_code;
}

bool ms_module_read_code(const ms_module *module, uint64_t address, void *out, size_t size)
{
    const ms_module_contents *contents = module->contents;
    MS_AUTO(ms_elf_reader_close) ms_elf_reader reader = {0};
    for (size_t i = 0; i < contents->head.load_count && !module->is_debug_file; i++) {
        const ms_elf_load *load = &contents->head.loads[i];
        uint64_t at = address - load->address;
        if (load->is_executable && at < load->file_size && size <= load->file_size - at)
            return ms_elf_reader_open(&contents->source, &reader) && reader.source &&
                   ms_pread_all(reader.fd, out, size, load->offset + at);
    }
    return false;
}

const ms_elf_head *ms_module_head(const ms_module *module)
{
    return &module->contents->head;
}

ms_file_id ms_module_file_id(const ms_module *module)
{
    const struct stat *file = &module->contents->source.identity;
    return (ms_file_id){file->st_dev, file->st_ino};
}

bool ms_module_lies_at(const ms_module *module, const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && ms_elf_source_is(&module->contents->source, &file);
}

bool ms_module_file_is_intact(const ms_module *module)
{
    const ms_elf_source *source = &module->contents->source;
    struct stat file;
    if (source->fd < 0)
        return source->path && ms_module_lies_at(module, source->path);
    return fstat(source->fd, &file) == 0 && ms_elf_source_is(source, &file);
}

bool ms_modules_are_one_build(const ms_module *a, const ms_module *b)
{
    if (a == b || *a->build_id || *b->build_id)
        return strcmp(a->build_id, b->build_id) == 0;
    const ms_module_contents *x = a->contents, *y = b->contents;
    if (a->constants_digest && b->constants_digest && a->constants_digest != b->constants_digest)
        return false;
    if (x->head.load_count && y->head.load_count && !a->is_debug_file && !b->is_debug_file)
        return ms_elf_heads_agree(&x->head, &y->head);
    return ms_range_compare(&a->span, &b->span) == 0 && a->dynamic == b->dynamic;
}
