/*
 * Which modules a process has: those that the debugger lists, once they have been checked, and
 * those that only the memory map shows, because the debugger could not find their files.
 */
#include "core/capture/internal.h"
#include "core/elf/identity.h"
#include "core/linux/mapped_file.h"
#include "core/snapshot/names.h"

enum {
    /* How many mappings may lie between a module's first page and its code. */
    CODE_SEARCH_LIMIT = 16,
};

typedef struct {
    ms_capture *capture;
    ms_arena strings;
    ms_images images;
    MS_ARRAY(const ms_image *) unplaced; /* the images that did not become modules */
    ms_ranges taken;                     /* the modules' addresses */
    uint32_t last_order;
} listing;

static void free_listing(listing *l)
{
    ms_arena_free(&l->strings);
    ms_array_free(&l->images);
    ms_array_free(&l->unplaced);
    ms_array_free(&l->taken);
}

static bool find_bias(const ms_module *module, const ms_image *image, uint64_t *out)
{
    *out = image->address;
    if (!image->section)
        return true;
    MS_EACH (section, &module->sections) {
        if (strcmp(section->name, image->section) == 0) {
            *out = image->address - section->range.start;
            return true;
        }
    }
    return false;
}

static ms_error *note_no_names(ms_capture *capture, const ms_image *image,
                               const ms_module_file *file)
{
    ms_snapshot *snapshot = capture->snapshot;
    const char *name = ms_base_name(image->path);
    if (ms_capture_is_bare(capture))
        MS_TRY(ms_gaps_add_text(&snapshot->gaps, MS_GAP_NO_MODULE_FILE, MS_PART_GLOBALS,
                                "the data of %s was left out, as there is neither its file nor a "
                                "memory map to say where that is",
                                name));
    if (image->is_elsewhere)
        return ms_snapshot_note(
            snapshot,
            "no names for %s: it is only on the target; give the debugger a copy, in its sysroot",
            name);
    return ms_snapshot_note(
        snapshot, "no names for %s: '%s' %s; give the debugger a copy of the one that is loaded%s",
        name, image->path,
        file->outcome == MS_MODULE_FILE_DIFFERS       ? "has been rebuilt or replaced"
        : file->outcome == MS_MODULE_FILE_UNCONFIRMED ? "cannot be shown to be what is in memory"
                                                      : "is gone or cannot be read",
        capture->is_local && geteuid() ? ", or debug as root" : "");
}

/* A map that names no files, as LLDB's of a core, would not show that this one is missing. */
static ms_error *name_mappings(ms_snapshot *snapshot, ms_range range, const char *path)
{
    for (size_t i = MS_SEEK(&snapshot->mappings, range.start);
         i < snapshot->mappings.count && snapshot->mappings.items[i].range.start < range.end; i++)
        if (*snapshot->mappings.items[i].name != '/')
            MS_TRY(ms_snapshot_set(snapshot, &snapshot->mappings.items[i].name, path));
    return NULL;
}

static ms_error *add_module(listing *l, const ms_image *image, const ms_module_file *file,
                            uint32_t order)
{
    ms_snapshot *snapshot = l->capture->snapshot;
    if (!file->module) {
        if (file->range.start < file->range.end)
            MS_TRY(ms_ranges_add(&l->taken, file->range));
        if (l->capture->setup.target->link == MS_LINK_CORE)
            MS_TRY(name_mappings(snapshot, file->range, image->path));
        return note_no_names(l->capture, image, file);
    }
    if (image->debug_path)
        MS_TRY(ms_module_offer_debug_file(file->module, image->debug_path));
    ms_loaded_module loaded = {ms_range_shift(file->module->span, file->bias), file->module,
                               file->bias, image->is_executable ? 0 : order};
    if (loaded.range.start >= loaded.range.end)
        return NULL;
    if (snapshot->mappings.count)
        loaded.range = (ms_range){ms_align_down(loaded.range.start, MS_PAGE_SIZE),
                                  ms_next_boundary(loaded.range.end - 1, MS_PAGE_SIZE, UINT64_MAX)};
    MS_TRY(ms_ranges_add(&l->taken, loaded.range));
    return MS_APPEND(&snapshot->modules, loaded);
}

/* LLDB can list the loader twice, under two paths, and GDB a module and its debug file. */
static bool is_listed(const listing *l, uint64_t start)
{
    if (MS_FIND(&l->taken, start))
        MS_EACH (earlier, &l->capture->snapshot->modules)
            if (earlier->range.start == start)
                return true;
    return false;
}

/* For an image whose file cannot be read here. A library's bias is where its first page is. */
static uint64_t find_first_page(const ms_mappings *mappings, const ms_image *image)
{
    const ms_mapping *mapping = image->section ? MS_FIND(mappings, image->address) : NULL;
    while (mapping && mapping > mappings->items && *mapping->name &&
           strcmp(mapping[-1].name, mapping->name) == 0)
        mapping--;
    return mapping ? mapping->range.start : image->address;
}

static bool is_unmapped(const ms_mappings *mappings, ms_range range)
{
    size_t next = MS_SEEK(mappings, range.start);
    return mappings->count &&
           (next == mappings->count || mappings->items[next].range.start >= range.end);
}

static ms_error *note_misread(ms_capture *capture, const ms_module_claim *claim)
{
    ms_range range = ms_range_shift(claim->module->span, claim->bias);
    return range.start < range.end ? ms_ranges_add(&capture->misread, range) : NULL;
}

static ms_error *add_image(listing *l, const ms_image *image)
{
    ms_capture *capture = l->capture;
    const ms_mappings *mappings = &capture->snapshot->mappings;
    ms_module_claim claim = {image->path};
    if (!image->is_elsewhere)
        MS_TRY(ms_error_except(ms_module_set_open(capture->snapshot->module_set, image->path,
                                                  image->build_id, &claim.module),
                               MS_ERROR_OTHER));
    if (claim.module && find_bias(claim.module, image, &claim.bias)) {
        claim.start = claim.module->span.start + claim.bias;
        if (mappings->count)
            claim.start = ms_align_down(claim.start, MS_PAGE_SIZE);
    } else if (claim.module || capture->is_local) {
        return MS_APPEND(&l->unplaced, image);
    } else if (image->path[0] == '/' || image->is_elsewhere) {
        claim.start = find_first_page(mappings, image);
    } else {
        return NULL; /* the vdso and JIT code have no file */
    }

    ms_module_file file = {MS_MODULE_NOT_THERE};
    /* GDB leaves a program at its link-time address if it sees that the process has another. One
     * that it has moved may be absent from a core that holds little. */
    bool must_be_mapped = !claim.bias || capture->setup.target->link != MS_LINK_CORE;
    bool is_misplaced = claim.module &&
                        (capture->is_local || (image->is_executable && must_be_mapped)) &&
                        is_unmapped(mappings, ms_range_shift(claim.module->span, claim.bias));
    if (is_misplaced && !capture->is_local)
        file.outcome = MS_MODULE_FILE_DIFFERS;
    else if (is_misplaced || is_listed(l, claim.start))
        return MS_APPEND(&l->unplaced, image);
    else
        MS_TRY(ms_find_module_file(capture, &claim, &file));
    if (claim.module && (!file.module || !ms_modules_are_one_build(file.module, claim.module)))
        MS_TRY(note_misread(capture, &claim));
    if (file.outcome == MS_MODULE_NOT_THERE || (file.range.end && is_listed(l, file.range.start)))
        return MS_APPEND(&l->unplaced, image);
    if (file.module && claim.module && claim.module->is_debug_file)
        MS_TRY(ms_module_offer_debug_file(file.module, image->path));
    return add_module(l, image, &file, (uint32_t)(image - l->images.items) + 1);
}

static bool may_start_module(const ms_mappings *mappings, const ms_mapping *first)
{
    if (!first->file.inode || first->offset || !(first->flags & MS_PRIVATE))
        return false;
    size_t count = ms_min(CODE_SEARCH_LIMIT, (size_t)(mappings->items + mappings->count - first));
    for (size_t i = 0; i < count; i++)
        if (first[i].flags & MS_EXECUTABLE && ms_file_ids_equal(first[i].file, first->file))
            return true;
    return false;
}

static ms_error *add_unlisted(listing *l, const ms_mapping *mapping)
{
    ms_capture *capture = l->capture;
    ms_image image = {ms_mapped_path(mapping->name, &l->strings)};
    if (!image.path)
        return &ms_no_memory;
    ms_module_file file;
    MS_TRY(
        ms_find_module_file(capture, &(ms_module_claim){image.path, mapping->range.start}, &file));
    if (file.outcome == MS_MODULE_NOT_THERE)
        return NULL;
    uint32_t order = ++l->last_order;
    MS_EACH (listed, &l->unplaced) {
        uint64_t address = (*listed)->address;
        if ((*listed)->section ? ms_range_has(file.range, address) : address == file.bias) {
            image.debug_path = (*listed)->debug_path;
            order = (uint32_t)(*listed - l->images.items) + 1;
        }
    }
    image.is_executable =
        !ms_snapshot_executable(capture->snapshot) && ms_is_process_program(capture->tid, mapping);
    return add_module(l, &image, &file, order);
}

/* GDB lists a debug file from add-symbol-file as if it were a module. */
static ms_error *offer_as_debug_file(const listing *l, const ms_image *image)
{
    MS_EACH (loaded, &l->capture->snapshot->modules) {
        bool is_its_own = image->build_id ? strcmp(image->build_id, loaded->module->build_id) == 0
                                          : ms_range_has(loaded->range, image->address);
        if (is_its_own && strcmp(ms_base_name(image->path), loaded->module->name) != 0)
            MS_TRY(ms_module_offer_debug_file(loaded->module, image->path));
    }
    return NULL;
}

ms_error *ms_capture_modules(ms_capture *capture)
{
    ms_target *target = capture->setup.target;
    const ms_mappings *mappings = &capture->snapshot->mappings;
    MS_AUTO(free_listing) listing l = {capture};
    MS_TRY(target->inspector->images(target, &l.strings, &l.images));
    l.last_order = (uint32_t)l.images.count;
    MS_EACH (image, &l.images) {
        MS_TRY(ms_work_poll(capture->setup.work));
        MS_TRY(add_image(&l, image));
    }
    MS_EACH (mapping, mappings) {
        if (!capture->is_local || !may_start_module(mappings, mapping) ||
            MS_FIND(&l.taken, mapping->range.start))
            continue;
        MS_TRY(ms_work_poll(capture->setup.work));
        MS_TRY(add_unlisted(&l, mapping));
    }
    MS_EACH (image, &l.unplaced)
        if ((*image)->section)
            MS_TRY(offer_as_debug_file(&l, *image));
    MS_TRY(ms_snapshot_link_modules(capture->snapshot));
    MS_TRY(ms_capture_jit_modules(capture));
    MS_SORT(&capture->snapshot->modules, ms_range_compare);
    return NULL;
}

bool ms_capture_find_symbol(const ms_capture *capture, const char *name, uint64_t *out)
{
    /* Only the C library's symbols are wanted, and asking every module would load all of theirs. */
    MS_EACH (loaded, &capture->snapshot->modules) {
        ms_module *module = loaded->module;
        bool is_libc = ms_module_runs_threads(module) || module->is_loader ||
                       (loaded->order == 0 && capture->snapshot->modules.count == 1);
        ms_range range;
        if (is_libc && ms_module_linkage_symbol(module, name, &range)) {
            *out = range.start + loaded->bias;
            return true;
        }
    }
    return false;
}

ms_error *ms_list_running_modules(ms_target *target, ms_module_set *module_set, ms_store *store,
                                  ms_snapshot **out)
{
    MS_AUTO(ms_snapshot_drop_draft) ms_snapshot *layout = NULL;
    MS_AUTO(ms_array_free) ms_images images = {0};
    MS_TRY(ms_snapshot_create(module_set, store, target->memory->platform, &layout));
    MS_TRY(target->inspector->images(target, &layout->arena, &images));
    MS_EACH (image, &images) {
        ms_loaded_module loaded = {
            .bias = image->address,
            .order = image->is_executable ? 0 : (uint32_t)layout->modules.count + 1};
        MS_TRY(ms_error_except(
            ms_module_set_open(module_set, image->path, image->build_id, &loaded.module),
            MS_ERROR_OTHER));
        if (loaded.module)
            MS_TRY(MS_APPEND(&layout->modules, loaded));
    }
    *out = MS_TAKE(layout);
    return NULL;
}
