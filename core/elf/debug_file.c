/* Separate debug files, looked for where GDB looks, and used only if they match. Never fetched. */
#include <elfutils/libdwelf.h>
#include <stdio.h>

#include "core/base/file.h"
#include "core/elf/internal.h"

#define DEBUG_ROOT "/usr/lib/debug"

static bool has_build_id(Elf *elf, const char *wanted)
{
    MS_AUTO(ms_text_free) ms_text hex = {0};
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    if (size > 0)
        ms_text_add_hex(&hex, id, (size_t)size, 0);
    return strcmp(ms_text_string(&hex), wanted) == 0;
}

static bool has_checksum(const ms_elf_source *source, uint32_t wanted)
{
    uint32_t table[256], crc = UINT32_MAX;
    for (uint32_t i = 0; i < 256; i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    uint8_t block[16384];
    for (uint64_t at = 0, end = (uint64_t)source->identity.st_size; at < end; at += sizeof block) {
        size_t size = ms_min(sizeof block, end - at);
        if (!ms_pread_all(source->fd, block, size, at))
            return false;
        for (size_t i = 0; i < size; i++)
            crc = crc >> 8 ^ table[(crc ^ block[i]) & 0xff];
    }
    return ~crc == wanted;
}

static bool open_elf(const char *path, ms_elf_source *source, ms_elf_reader *reader)
{
    *source = MS_NO_SOURCE;
    ms_error *error = ms_elf_source_open(path, source);
    bool opened = !error && ms_elf_reader_open(source, reader);
    ms_error_free(error);
    return opened;
}

static bool try_debug_file(ms_module *module, const char *path)
{
    ms_module_contents *contents = module->contents;
    MS_AUTO(ms_elf_source_release) ms_elf_source source = MS_NO_SOURCE;
    MS_AUTO(ms_elf_reader_close) ms_elf_reader reader = {0};
    if (!path || !open_elf(path, &source, &reader) ||
        ms_elf_source_is(&contents->source, &source.identity))
        return false;
    if (*module->build_id ? !has_build_id(reader.elf, module->build_id)
                          : !has_checksum(&source, contents->debug_link_crc))
        return false;
    contents->debug_file = source;
    contents->debug_file.fd = -1;
    return true;
}

void ms_elf_find_folder(const char *path, char out[PATH_MAX])
{
    char *slash = path && realpath(path, out) ? strrchr(out, '/') : NULL;
    *(slash ? slash : out) = '\0';
}

static const char *build_id_path(ms_arena *arena, const char *id)
{
    return strlen(id) > 2
               ? ms_arena_format(arena, DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2)
               : NULL;
}

static bool find_debug_file(ms_module *module)
{
    ms_arena *arena = &module->contents->arena;
    if (try_debug_file(module, build_id_path(arena, module->build_id)))
        return true;
    const char *link = module->contents->debug_link;
    if (!link || !module->contents->source.path)
        return false;
    char folder[PATH_MAX];
    ms_elf_find_folder(module->path, folder);
    return try_debug_file(module, ms_arena_format(arena, "%s/%s", folder, link)) ||
           try_debug_file(module, ms_arena_format(arena, "%s/.debug/%s", folder, link)) ||
           try_debug_file(module, ms_arena_format(arena, DEBUG_ROOT "%s/%s", folder, link));
}

const ms_elf_source *ms_elf_debug_source(ms_module *module)
{
    ms_module_contents *contents = module->contents;
    if (contents->has_own_dwarf)
        return &contents->source;
    if (!contents->tried.debug_file)
        find_debug_file(module);
    contents->tried.debug_file = true;
    return contents->debug_file.path ? &contents->debug_file : NULL;
}

bool ms_elf_open_supplement(Dwarf *dwarf, const char *path, ms_elf_source *source,
                            ms_elf_reader *out)
{
    const char *name;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id);
    if (size <= 0)
        return false;
    MS_AUTO(ms_text_free) ms_text hex = {0};
    ms_text_add_hex(&hex, id, (size_t)size, 0);
    char folder[PATH_MAX];
    ms_elf_find_folder(*name != '/' ? path : NULL, folder);

    MS_AUTO(ms_arena_free) ms_arena arena = {0};
    const char *places[] = {ms_arena_format(&arena, "%s/%s", folder, name),
                            build_id_path(&arena, ms_text_string(&hex))};
    for (size_t i = 0; i < MS_COUNT(places); i++) {
        bool found = places[i] && open_elf(places[i], source, out) &&
                     has_build_id(out->elf, ms_text_string(&hex));
        ms_elf_source_release(source);
        source->path = name; /* the arena is about to go */
        if (found)
            return true;
        ms_elf_reader_close(out);
    }
    return false;
}
