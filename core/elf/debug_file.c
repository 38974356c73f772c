/*
 * Separate debug files: those that the debugger has, and those in the usual places. One is used
 * only if it matches. None is ever fetched.
 */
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

void ms_elf_note_debug_problem(ms_module *module, const char *format, ...)
{
    if (module->debug_problem)
        return;
    MS_AUTO(ms_text_free) ms_text text = {0};
    va_list args;
    va_start(args, format);
    ms_text_vformat(&text, format, args);
    va_end(args);
    module->debug_problem = ms_arena_string(&module->contents->arena, ms_text_string(&text));
}

/* For a file with neither a build id nor a link, this is all that can be checked. */
static bool has_sections_of(const ms_module *module, Elf *elf)
{
    size_t found = 0;
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *at = NULL; (at = ms_elf_next_section(elf, at, &header, &name));) {
        const ms_section *own = MS_FIND(&module->sections, header.sh_addr);
        found += header.sh_flags & SHF_ALLOC && own && own->range.start == header.sh_addr &&
                 ms_range_size(own->range) == header.sh_size && strcmp(own->name, name) == 0;
    }
    return found && found == module->sections.count;
}

static bool try_debug_file(ms_module *module, const char *path)
{
    ms_module_contents *contents = module->contents;
    MS_AUTO(ms_elf_source_release) ms_elf_source source = MS_NO_SOURCE;
    MS_AUTO(ms_elf_reader_close) ms_elf_reader reader = {0};
    if (!path || !open_elf(path, &source, &reader) ||
        ms_elf_source_is(&contents->source, &source.identity))
        return false;
    if (*module->build_id      ? !has_build_id(reader.elf, module->build_id)
        : contents->debug_link ? !has_checksum(&source, contents->debug_link_crc)
                               : !has_sections_of(module, reader.elf)) {
        ms_elf_note_debug_problem(module, "'%s' is the debug file of another build", path);
        return false;
    }
    contents->debug_file = source;
    contents->debug_file.fd = -1;
    module->debug_problem = NULL;
    return true;
}

void ms_elf_find_folder(const char *path, char out[PATH_MAX])
{
    char *slash = path && realpath(path, out) ? strrchr(out, '/') : NULL;
    *(slash ? slash : out) = '\0';
}

static const char *build_id_path(ms_arena *arena, const char *root, const char *folder,
                                 const char *id)
{
    return strlen(id) > 2
               ? ms_arena_format(arena, "%s%s/.build-id/%.2s/%s.debug", root, folder, id, id + 2)
               : NULL;
}

/* Looks where GDB looks by default. */
static bool search_under(ms_module *module, const char *root)
{
    ms_arena *arena = &module->contents->arena;
    if (try_debug_file(module, build_id_path(arena, root, DEBUG_ROOT, module->build_id)))
        return true;
    const char *link = module->contents->debug_link;
    if (!link || !module->contents->source.path)
        return false;
    char folder[PATH_MAX];
    ms_elf_find_folder(*root ? NULL : module->path, folder);
    if (!*folder)
        snprintf(folder, sizeof folder, "%.*s", (int)(module->name - module->path), module->path);
    return try_debug_file(module, ms_arena_format(arena, "%s%s/%s", root, folder, link)) ||
           try_debug_file(module, ms_arena_format(arena, "%s%s/.debug/%s", root, folder, link)) ||
           try_debug_file(module,
                          ms_arena_format(arena, "%s" DEBUG_ROOT "%s/%s", root, folder, link));
}

static void find_debug_file(ms_module *module)
{
    ms_module_contents *contents = module->contents;
    MS_EACH (offered, &contents->offered)
        if (try_debug_file(module, offered->path))
            return;
    if (search_under(module, "") || (contents->root && search_under(module, contents->root)))
        return;
    if (contents->debug_link && !ms_elf_is_system_path(module->path))
        ms_elf_note_debug_problem(module,
                                  "its debug file, %s, was not found; give that to the debugger",
                                  contents->debug_link);
}

ms_error *ms_module_offer_debug_file(ms_module *module, const char *path)
{
    ms_module_contents *contents = module->contents;
    ms_elf_source offer = MS_NO_SOURCE;
    if (contents->has_own_dwarf || contents->dwarf || stat(path, &offer.identity) != 0 ||
        ms_elf_source_is(&contents->source, &offer.identity) ||
        ms_elf_source_is(&contents->debug_file, &offer.identity))
        return NULL;
    MS_EACH (earlier, &contents->offered)
        if (ms_elf_source_is(earlier, &offer.identity))
            return NULL;
    if (!(offer.path = ms_arena_string(&contents->arena, path)))
        return &ms_no_memory;
    MS_TRY(MS_APPEND(&contents->offered, offer));
    if (!contents->tried.debug_file)
        return NULL;
    module->debug_problem = NULL;
    return try_debug_file(module, offer.path) ? ms_elf_read_again(contents) : NULL;
}

const char *ms_debug_file_path(ms_arena *arena, const char *build_id)
{
    return build_id_path(arena, "", DEBUG_ROOT, build_id);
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
    /* Debug folders and debuginfod's caches keep it in the same way as the file that needs it. */
    const char *wanted = ms_text_string(&hex), *shared = strstr(name, "/.dwz/");
    const char *inner = path ? strstr(path, "/.build-id/") : NULL;
    const char *store = inner ? ms_arena_format(&arena, "%.*s", (int)(inner - path), path) : NULL;
    char own[PATH_MAX];
    ms_elf_find_folder(path, own);
    const char *places[] = {ms_arena_format(&arena, "%s/%s", folder, name),
                            build_id_path(&arena, "", DEBUG_ROOT, wanted),
                            store ? build_id_path(&arena, "", store, wanted) : NULL,
                            store && shared ? ms_arena_format(&arena, "%s%s", store, shared) : NULL,
                            ms_arena_format(&arena, "%s/../%s/debuginfo", own, wanted)};
    for (size_t i = 0; i < MS_COUNT(places); i++) {
        bool found =
            places[i] && open_elf(places[i], source, out) && has_build_id(out->elf, wanted);
        ms_elf_source_release(source);
        source->path = name; /* the arena is about to go */
        if (found)
            return true;
        ms_elf_reader_close(out);
    }
    return false;
}
