#include <xxhash.h>

#include "core/base/hash.h"
#include "core/capture/internal.h"
#include "core/elf/identity.h"
#include "core/linux/mapped_file.h"

typedef struct ms_module_answer {
    uint64_t question;
    ms_module_file file;
    UT_hash_handle hh;
} answer;

typedef enum {
    NO_FILE,
    OTHER_BUILD,
    UNCHECKED, /* or it has only some of what the file would give */
    SAME_BYTES,
    PROVEN,
} file_rank;

typedef struct {
    ms_capture *capture;
    const ms_module_claim *claim;
    const ms_mapping *mapping; /* of its first page; may be null */
    const char *mapped_path;
    ms_elf_head head;
    uint64_t bias;
    ms_module *best;
    file_rank rank; /* of `best` */
} search;

void ms_module_memo_free(ms_module_memo *memo)
{
    HASH_CLEAR(hh, memo->answers);
    ms_arena_free(&memo->arena);
}

static bool is_mapped_file(const ms_capture *capture, const ms_mapping *mapping,
                           const ms_module *module)
{
    return capture->is_local && mapping && mapping->file.inode &&
           ms_file_ids_equal(mapping->file, ms_module_file_id(module)) &&
           ms_module_file_is_intact(module);
}

/* Equal bytes do not outweigh the kernel's word that the file was replaced: names may differ. */
static bool is_replacement(const search *s, const ms_module *module)
{
    return s->capture->is_local && ms_mapping_is_deleted(s->mapping) &&
           ms_module_lies_at(module, s->mapped_path);
}

static file_rank rank_of(const search *s, const ms_module *module)
{
    ms_capture *capture = s->capture;
    if (is_mapped_file(capture, s->mapping, module))
        return PROVEN;
    ms_match match = ms_module_match(module, capture->careful, s->bias, &s->head,
                                     capture->setup.target->link != MS_LINK_CORE);
    if (match == MS_MATCH_OTHER_BUILD || (match == MS_MATCH_BYTES && is_replacement(s, module)))
        return OTHER_BUILD;
    if (module->is_debug_file || match == MS_MATCH_UNKNOWN || !ms_module_file_is_intact(module))
        return UNCHECKED;
    return match == MS_MATCH_BYTES ? SAME_BYTES : PROVEN;
}

static void consider(search *s, ms_module *module, bool is_certain)
{
    file_rank rank = !module ? NO_FILE : is_certain ? PROVEN : rank_of(s, module);
    if (rank > s->rank) {
        s->rank = rank;
        s->best = module;
    }
}

static ms_error *consider_file(search *s, const ms_module_place *place, bool is_certain)
{
    ms_module *module = NULL;
    if (s->rank < PROVEN)
        MS_TRY(
            ms_error_except(ms_module_set_open_at(s->capture->snapshot->module_set, place, &module),
                            MS_ERROR_OTHER));
    consider(s, module, is_certain);
    return NULL;
}

static ms_error *consider_mapped_files(search *s, ms_arena *arena)
{
    ms_capture *capture = s->capture;
    MS_TRY(consider_file(s, &(ms_module_place){s->mapped_path, s->mapped_path}, false));
    if (!capture->is_local || s->rank == PROVEN)
        return NULL;
    MS_AUTO(ms_array_free) ms_ways_to_file ways = {0};
    const char *root = ms_process_root(capture->tid, arena);
    MS_TRY(root ? ms_find_ways_to_file(capture->tid, s->mapping, arena, &ways) : &ms_no_memory);
    /* The debugger's name for it is the one that the user sees, unless that is a descriptor's. */
    const char *path = ms_starts_with(s->claim->path, "/proc/") ? s->mapped_path : s->claim->path;
    MS_EACH (way, &ways)
        MS_TRY(consider_file(s, &(ms_module_place){path, way->path, root}, way->is_certain));
    return NULL;
}

/* A debug file has the sections and the names, though not the bytes or the unwinding tables. */
static ms_error *consider_debug_file(search *s, ms_arena *arena)
{
    const char *way = s->rank < UNCHECKED ? ms_debug_file_path(arena, s->head.build_id) : NULL;
    return way ? consider_file(s, &(ms_module_place){s->claim->path, way}, false) : NULL;
}

/* Whether the file is mapped as the loader would map it, and not just to be read. */
static bool is_loaded(const search *s)
{
    bool has_code = false, runs_code = false;
    for (size_t i = 0; i < s->head.load_count; i++) {
        const ms_elf_load *load = &s->head.loads[i];
        uint64_t address = s->bias + load->address;
        const ms_mapping *mapping = MS_FIND(&s->capture->snapshot->mappings, address);
        if (!load->file_size)
            continue;
        /* Code may have been moved to anonymous huge pages. */
        if (!mapping || (mapping->file.inode &&
                         (!ms_file_ids_equal(mapping->file, s->mapping->file) ||
                          mapping->offset + (address - mapping->range.start) != load->offset)))
            return false;
        has_code |= load->is_executable;
        runs_code |= load->is_executable && mapping->flags & MS_EXECUTABLE;
    }
    return runs_code || !has_code;
}

/* Firmware has no first page, a core may lack it, and a program's own loader may leave it out. */
static ms_module_file judge_without_head(const search *s, bool is_readable)
{
    const ms_module_claim *claim = s->claim;
    ms_capture *capture = s->capture;
    if (capture->is_local && (!claim->module || (is_readable && s->mapping->file.inode)))
        return (ms_module_file){MS_MODULE_NOT_THERE};
    if (!claim->module)
        return (ms_module_file){MS_MODULE_FILE_MISSING};
    if (ms_module_match(claim->module, capture->reader, claim->bias, NULL, false) ==
        MS_MATCH_OTHER_BUILD)
        return (ms_module_file){MS_MODULE_FILE_DIFFERS};
    return (ms_module_file){MS_MODULE_FOUND, claim->module, claim->bias};
}

static ms_error *search_for_file(search *s, ms_module_file *out)
{
    ms_capture *capture = s->capture;
    ms_module_set *module_set = capture->snapshot->module_set;
    const ms_module_claim *claim = s->claim;
    /* The usual answer for a remote process costs one short read. */
    if (claim->module && !claim->module->is_debug_file && ms_module_file_is_intact(claim->module) &&
        s->mapping &&
        ms_module_match(claim->module, capture->reader, claim->bias, NULL, false) ==
            MS_MATCH_BUILD_ID) {
        *out = (ms_module_file){MS_MODULE_FOUND, claim->module, claim->bias};
        return NULL;
    }
    _Alignas(8) uint8_t page[MS_ELF_HEAD_SIZE];
    bool is_readable = s->mapping && !ms_mapping_is_device(s->mapping) &&
                       ms_space_read(capture->careful, s->claim->start, page, sizeof page);
    if (!is_readable || !ms_elf_head_parse(page, sizeof page, &s->head)) {
        *out = judge_without_head(s, is_readable);
        return NULL;
    }
    s->bias = ms_elf_head_bias(&s->head, s->claim->start);
    *out = (ms_module_file){MS_MODULE_NOT_THERE, .bias = s->bias};
    if (capture->is_local && !s->claim->module && !is_loaded(s))
        return NULL;

    MS_AUTO(ms_arena_free) ms_arena arena = {0};
    if (!(s->mapped_path = ms_mapped_path(s->mapping->name, &arena)))
        return &ms_no_memory;
    consider(s, s->claim->module, false);
    /* A copy that the user chose may have debug info that the mapped file lacks. */
    bool is_chosen = s->rank == SAME_BYTES && !ms_module_lies_at(s->best, s->mapped_path);
    if (!is_chosen && *s->mapped_path == '/')
        MS_TRY(consider_mapped_files(s, &arena));
    consider(s, ms_module_set_find_build(module_set, s->head.build_id), false);
    MS_TRY(consider_debug_file(s, &arena));
    if (s->rank >= UNCHECKED)
        out->module = s->best;
    out->outcome = out->module          ? MS_MODULE_FOUND
                   : s->rank == NO_FILE ? MS_MODULE_FILE_MISSING
                                        : MS_MODULE_FILE_DIFFERS;
    const ms_elf_load *last = &s->head.loads[s->head.load_count - 1];
    out->range = (ms_range){s->claim->start, s->bias + last->address + last->file_size};
    return NULL;
}

/*
 * Another build can be loaded at the same address, from the same path and even the same inode. A
 * remote process is asked about that only if its map gives no inodes, since each read is a packet.
 */
static bool still_holds(const search *s, const ms_module_file *file)
{
    ms_capture *capture = s->capture;
    if (!s->mapping || capture->setup.target->link == MS_LINK_CORE)
        return file->outcome == MS_MODULE_FOUND;
    if (!capture->is_local && s->mapping->file.inode)
        return true;
    if (!file->module)
        return capture->is_local;
    if (capture->is_local && !ms_module_file_is_intact(file->module))
        return false;
    return ms_module_match(file->module, capture->reader, file->bias, NULL, false) !=
           MS_MATCH_OTHER_BUILD;
}

static uint64_t question_of(const search *s)
{
    static const ms_mapping none = {.name = ""};
    const ms_mapping *mapping = s->mapping ? s->mapping : &none;
    uint64_t parts[] = {s->capture->setup.target->process_id,
                        s->claim->start,
                        (uintptr_t)s->claim->module,
                        mapping->range.end,
                        mapping->file.device,
                        mapping->file.inode,
                        XXH3_64bits(mapping->name, strlen(mapping->name))};
    return XXH3_64bits(parts, sizeof parts);
}

ms_error *ms_find_module_file(ms_capture *capture, const ms_module_claim *claim,
                              ms_module_file *out)
{
    const ms_mapping *mapping = MS_FIND(&capture->snapshot->mappings, claim->start);
    if (claim->module && is_mapped_file(capture, mapping, claim->module)) {
        *out = (ms_module_file){MS_MODULE_FOUND, claim->module, claim->bias};
        return NULL;
    }
    search s = {capture, claim, mapping};
    ms_module_memo *memo = &capture->setup.memo->modules;
    uint64_t question = question_of(&s), swallowed = ms_swallowed_count();
    answer *known;
    HASH_FIND(hh, memo->answers, &question, sizeof question, known);
    if (known && still_holds(&s, &known->file)) {
        *out = known->file;
        return NULL;
    }
    MS_TRY(search_for_file(&s, out));
    if (known)
        HASH_DEL(memo->answers, known);
    /* A search that ran out of memory or descriptors is to be made again. */
    if (swallowed != ms_swallowed_count())
        return NULL;
    if (!known && !(known = ms_arena_alloc(&memo->arena, sizeof *known)))
        return &ms_no_memory;
    *known = (answer){question, *out};
    HASH_ADD(hh, memo->answers, question, sizeof question, known);
    return ms_hash_check(&known->hh);
}
