/* The set of open modules, and the descriptors that they hold. */
#include <strings.h>
#include <sys/resource.h>
#include <xxhash.h>

#include "core/elf/dwarf/dwarf.h"
#include "core/elf/identity.h"

enum {
    MOST_HELD_FILES = 128,
};

typedef struct {
    XXH128_hash_t digest; /* of its name and its bytes */
    ms_module *module;
    UT_hash_handle hh;
} known_image;

struct ms_module_set {
    known_image *images; /* a REPL has thousands, and every capture opens them all */
    ms_types *types;
    MS_ARRAY(ms_module *) modules; /* oldest first */
};

static void free_module(ms_module *module)
{
    ms_module_contents *contents = module->contents;
    ms_dwarf_free(contents->dwarf);
    ms_elf_source_release(&contents->source);
    free(contents->source.image);
    ms_array_free(&contents->entries);
    MS_EACH (entries, &contents->retired_entries)
        free(*entries);
    ms_array_free(&contents->retired_entries);
    ms_array_free(&contents->offered);
    ms_array_free(&contents->imports);
    ms_array_free(&contents->unplaced);
    ms_array_free(&contents->definitions);
    ms_array_free(&contents->names.keys);
    ms_array_free(&contents->spans);
    ms_array_free(&contents->tls_spans);
    ms_array_free(&contents->named_types);
    ms_arena_free(&contents->arena);
    ms_array_free(&module->sections);
    free(module);
}
MS_DEFINE_DROP(ms_module, free_module)

static ms_error *create_module(ms_module_set *module_set, const char *path, ms_module **out)
{
    struct {
        ms_module module;
        ms_module_contents contents;
    } *both = calloc(1, sizeof *both);
    if (!both)
        return &ms_no_memory;
    both->contents.types = module_set->types;
    both->contents.source = both->contents.debug_file = MS_NO_SOURCE;
    ms_module *module = *out = &both->module;
    module->contents = &both->contents;
    both->contents.own_scope = (ms_type_scope){module, &both->contents.companions};
    both->contents.scope = &both->contents.own_scope;
    module->path = ms_arena_string(&both->contents.arena, path);
    if (!module->path)
        return &ms_no_memory;
    module->name = ms_base_name(module->path);
    return NULL;
}

static ms_error *adopt(ms_module_set *module_set, ms_module **module, ms_module **out)
{
    MS_TRY(MS_APPEND(&module_set->modules, *module));
    *out = MS_TAKE(*module);
    return NULL;
}

ms_error *ms_module_set_create(ms_module_set **out)
{
    MS_AUTO_FREE ms_module_set *module_set = calloc(1, sizeof *module_set);
    if (!module_set)
        return &ms_no_memory;
    MS_TRY(ms_types_create(&module_set->types));
    *out = MS_TAKE(module_set);
    return NULL;
}

void ms_module_set_free(ms_module_set *module_set)
{
    HASH_CLEAR(hh, module_set->images);
    MS_EACH (module, &module_set->modules)
        free_module(*module);
    ms_array_free(&module_set->modules);
    ms_types_free(module_set->types);
    free(module_set);
}

static void forget_symbols(ms_module_contents *contents)
{
    contents->entries.count = contents->imports.count = contents->unplaced.count = 0;
    contents->definitions.count = contents->spans.count = contents->tls_spans.count = 0;
    contents->answer_count = 0;
    contents->names.is_built = false;
    contents->tried.entries = contents->tried.definitions = contents->tried.variables = false;
}

ms_error *ms_elf_read_again(ms_module_contents *contents)
{
    /* Definitions point into the entries, and an address map may still hold some. */
    MS_TRY(MS_APPEND(&contents->retired_entries, contents->entries.items));
    contents->entries.items = NULL;
    contents->entries.capacity = 0;
    forget_symbols(contents);
    contents->tried.dwarf = false;
    return NULL;
}

void ms_module_set_recover(ms_module_set *module_set)
{
    MS_EACH (module, &module_set->modules) {
        ms_module_contents *contents = (*module)->contents;
        contents->tried.debug_file = contents->debug_file.path != NULL;
        contents->tried.dwarf = contents->dwarf != NULL;
        if (contents->dwarf)
            ms_dwarf_recover(contents->dwarf);
        /* If the file has gone, keep the tables: they cannot be read again. */
        MS_AUTO(ms_elf_reader_close) ms_elf_reader reader = {0};
        if (ms_elf_reader_open(&contents->source, &reader))
            forget_symbols(contents);
    }
}

ms_types *ms_module_set_types(ms_module_set *module_set)
{
    return module_set->types;
}

bool ms_elf_is_system_path(const char *path)
{
    return ms_starts_with(path, "/usr/lib") || ms_starts_with(path, "/lib");
}

/*
 * Holding a file keeps its names through a rebuild, but descriptors are the debugger's. So the
 * system's libraries, which are seldom replaced, get a small share, and a program always gets one.
 */
static void ration_descriptors(ms_module_set *module_set, ms_module *added)
{
    struct rlimit limit;
    uint64_t allowed = MOST_HELD_FILES;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        allowed = ms_min(allowed, limit.rlim_cur / 8);
    if (ms_elf_is_system_path(added->contents->source.path))
        allowed /= 4;

    size_t held = 0;
    ms_module *oldest = NULL;
    MS_EACH (module, &module_set->modules) {
        if ((*module)->contents->source.fd >= 0 && held++ == 0)
            oldest = *module;
    }
    if (held >= allowed)
        ms_elf_source_release(
            &(added->contents->is_program && oldest ? oldest : added)->contents->source);
}

static ms_error *open_source(ms_module *module, const ms_module_place *place)
{
    ms_module_contents *contents = module->contents;
    const char *way = ms_arena_string(&contents->arena, place->way);
    if (!way || (place->root && !(contents->root = ms_arena_string(&contents->arena, place->root))))
        return &ms_no_memory;
    return ms_elf_source_open(way, &contents->source);
}

/* A known file that is not held, and has left the path where it was found, gets this new way. */
static ms_error *keep_in_reach(ms_module_set *module_set, ms_module *module,
                               const ms_module_place *place)
{
    const ms_elf_source *source = &module->contents->source;
    if (source->fd >= 0 || strcmp(source->path, place->way) == 0 ||
        ms_module_file_is_intact(module))
        return NULL;
    MS_TRY(open_source(module, place));
    ration_descriptors(module_set, module);
    return NULL;
}

ms_error *ms_module_set_open_at(ms_module_set *module_set, const ms_module_place *place,
                                ms_module **out)
{
    struct stat file;
    if (stat(place->way, &file) == 0) {
        MS_EACH (known, &module_set->modules) {
            if (ms_elf_source_is(&(*known)->contents->source, &file)) {
                *out = *known;
                return keep_in_reach(module_set, *known, place);
            }
        }
    }
    MS_AUTO(ms_module_drop) ms_module *module = NULL;
    MS_TRY(create_module(module_set, place->path, &module));
    MS_TRY(open_source(module, place));
    MS_TRY(ms_elf_read_headers(module));
    ration_descriptors(module_set, module);
    return adopt(module_set, &module, out);
}

ms_module *ms_module_set_find_build(ms_module_set *module_set, const char *build_id)
{
    for (size_t i = *build_id ? module_set->modules.count : 0; i-- > 0;) {
        ms_module *module = module_set->modules.items[i];
        if (module->contents->source.path && strcasecmp(module->build_id, build_id) == 0)
            return module;
    }
    return NULL;
}

ms_error *ms_module_set_open(ms_module_set *module_set, const char *path, const char *build_id,
                             ms_module **out)
{
    ms_module *module = NULL;
    ms_error *error = ms_module_set_open_at(module_set, &(ms_module_place){path, path}, &module);
    if (build_id && *build_id &&
        (!module || (*module->build_id && strcasecmp(module->build_id, build_id) != 0))) {
        module = ms_module_set_find_build(module_set, build_id);
        if (module)
            ms_error_free(MS_TAKE(error));
        else if (!error)
            error = ms_fail("'%s' has been rebuilt since it was loaded; run the program again to "
                            "get its names",
                            path);
    }
    *out = module;
    return error;
}

ms_error *ms_module_set_open_image(ms_module_set *module_set, const char *name, const void *bytes,
                                   size_t size, ms_module **out)
{
    XXH128_hash_t digest = XXH3_128bits_withSeed(bytes, size, XXH3_64bits(name, strlen(name)));
    known_image *known;
    HASH_FIND(hh, module_set->images, &digest, sizeof digest, known);
    if (known) {
        *out = known->module;
        return NULL;
    }
    MS_AUTO(ms_module_drop) ms_module *module = NULL;
    MS_TRY(create_module(module_set, name, &module));
    ms_elf_source *source = &module->contents->source;
    source->image = malloc(size ? size : 1);
    if (!source->image)
        return &ms_no_memory;
    source->image_size = size;
    if (size)
        memcpy(source->image, bytes, size);
    ms_elf_relocate(source);
    MS_TRY(ms_elf_read_headers(module));
    if (!(known = ms_arena_alloc(&module->contents->arena, sizeof *known)))
        return &ms_no_memory;
    *known = (known_image){digest, module};
    MS_TRY(adopt(module_set, &module, out));
    HASH_ADD(hh, module_set->images, digest, sizeof digest, known);
    return ms_hash_check(&known->hh);
}

ms_error *ms_module_set_add_tables(ms_module_set *module_set, const ms_module_tables *tables,
                                   ms_module **out)
{
    MS_AUTO(ms_module_drop) ms_module *module = NULL;
    MS_TRY(create_module(module_set, tables->header->path, &module));
    MS_TRY(ms_elf_copy_tables(module, tables));
    return adopt(module_set, &module, out);
}
