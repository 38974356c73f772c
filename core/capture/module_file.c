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
    PARTIAL, /* only its layout could be compared, or it has only some of what the file would give
              */
    SAME_BYTES,
    PROVEN,
} file_rank;

typedef struct {
    ms_capture *capture;
    const ms_module_claim *claim;
    uint64_t start;            /* the claim's, unless its first page is found elsewhere */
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
    ms_module_likeness match = ms_module_match(module, capture->careful, s->bias, &s->head,
                                               capture->setup.target->link != MS_LINK_CORE);
    if (match < MS_MATCH_LAYOUT || (match != MS_MATCH_BUILD_ID && is_replacement(s, module)))
        return OTHER_BUILD;
    if (module->is_debug_file || match == MS_MATCH_LAYOUT || !ms_module_file_is_intact(module))
        return PARTIAL;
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
    const char *way = s->rank < PARTIAL ? ms_debug_file_path(arena, s->head.build_id) : NULL;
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

static bool maps_a_file(const ms_mapping *mapping)
{
    return mapping && *mapping->name == '/';
}

/* Whether a loader maps the module's ELF header with the rest of it. */
static bool loads_its_head(const ms_module *module)
{
    const ms_elf_head *head = ms_module_head(module);
    return head->load_count && head->loads[0].offset < MS_ELF_HEAD_SIZE;
}

static bool is_claim_at_a_start(const search *s)
{
    return s->mapping && s->mapping->range.start == s->claim->start;
}

/* The mapping where the debugger's file has its last segment. */
static const ms_mapping *find_claimed_data(const search *s)
{
    const ms_module *module = s->claim->module;
    const ms_elf_head *head = ms_module_head(module);
    uint64_t last = head->load_count ? head->loads[head->load_count - 1].address : 0;
    return MS_FIND(&s->capture->snapshot->mappings,
                   s->claim->bias + (module->dynamic ? module->dynamic : last));
}

static bool read_head(ms_space *memory, uint64_t start, ms_elf_head *out)
{
    _Alignas(8) uint8_t page[MS_ELF_HEAD_SIZE];
    return ms_space_read(memory, start, page, sizeof page) &&
           ms_elf_head_parse(page, sizeof page, out);
}

/*
 * GDB takes a library whose dynamic section is some whole pages away from the loaded one's for
 * prelinked, and shifts it to make the two meet. So the loaded one is the file that is mapped
 * there. A local process needs no such search: its map is gone through for what the debugger
 * missed.
 */
static bool find_head(search *s)
{
    ms_capture *capture = s->capture;
    if (s->mapping && !ms_mapping_is_device(s->mapping) &&
        read_head(capture->careful, s->start, &s->head))
        return true;
    const ms_mapping *first = s->claim->module && !capture->is_local ? find_claimed_data(s) : NULL;
    if (!first || !maps_a_file(first) || ms_mapping_is_device(first))
        return false;
    while (first > capture->snapshot->mappings.items && strcmp(first[-1].name, first->name) == 0)
        first--;
    if (first->range.start == s->start ||
        !read_head(capture->careful, first->range.start, &s->head))
        return false;
    s->start = first->range.start;
    s->mapping = first;
    return true;
}

/* Flash is often written without headers or notes, and may be patched or copied on its way. */
static bool is_firmware(const search *s)
{
    const ms_module *module = s->claim->module;
    return !s->capture->is_local && !(module->dynamic && loads_its_head(module)) &&
           !maps_a_file(s->mapping) && !maps_a_file(find_claimed_data(s));
}

/* What a debugger reads where a core has nothing comes from the very file that is in question. */
static bool fits_core(const search *s)
{
    bool lists_files = false;
    MS_EACH (mapping, &s->capture->snapshot->mappings)
        lists_files |= maps_a_file(mapping);
    const ms_mapping *data = find_claimed_data(s);
    if (!lists_files || !s->mapping)
        return !lists_files || !data || maps_a_file(data);
    return is_claim_at_a_start(s) && maps_a_file(s->mapping) &&
           (!data || strcmp(data->name, s->mapping->name) == 0);
}

/* For a claim with no first page in the map: there is no map, or the program loaded it itself. */
static ms_module_outcome weigh_claim(const search *s)
{
    const ms_module_claim *claim = s->claim;
    ms_capture *capture = s->capture;
    ms_module_likeness match =
        ms_module_match(claim->module, capture->reader, claim->bias, NULL, false);
    if (match == MS_MATCH_OTHER_BUILD)
        return MS_MODULE_FILE_DIFFERS;
    if (is_firmware(s))
        return MS_MODULE_FOUND;
    if (capture->setup.target->link == MS_LINK_CORE)
        return fits_core(s) ? MS_MODULE_FOUND : MS_MODULE_FILE_UNCONFIRMED;
    if (match == MS_MATCH_BUILD_ID)
        return MS_MODULE_FOUND;
    ms_elf_head head;
    if (!s->mapping && read_head(capture->reader, ms_align_down(claim->start, MS_PAGE_SIZE), &head))
        return ms_module_match(claim->module, capture->reader, claim->bias, &head, false) >=
                       MS_MATCH_LAYOUT
                   ? MS_MODULE_FOUND
                   : MS_MODULE_FILE_DIFFERS;
    bool lacks_head = loads_its_head(claim->module) && maps_a_file(find_claimed_data(s));
    return !lacks_head && ms_module_code_is_at(claim->module, capture->reader, claim->bias)
               ? MS_MODULE_FOUND
               : MS_MODULE_FILE_UNCONFIRMED;
}

static ms_module_file judge_without_head(const search *s)
{
    const ms_module_claim *claim = s->claim;
    ms_module_outcome outcome = claim->module ? weigh_claim(s) : MS_MODULE_FILE_MISSING;
    if (outcome == MS_MODULE_FOUND)
        return (ms_module_file){outcome, claim->module, claim->bias};
    /* What is really there is left to be found in a local process's map. */
    bool is_elsewhere = s->capture->is_local && (!claim->module || maps_a_file(s->mapping) ||
                                                 maps_a_file(find_claimed_data(s)));
    return (ms_module_file){is_elsewhere ? MS_MODULE_NOT_THERE : outcome};
}

static ms_error *search_for_file(search *s, ms_module_file *out)
{
    ms_capture *capture = s->capture;
    ms_module_set *module_set = capture->snapshot->module_set;
    const ms_module_claim *claim = s->claim;
    /* The usual answer for a remote process costs one short read. */
    if (claim->module && !claim->module->is_debug_file && ms_module_file_is_intact(claim->module) &&
        is_claim_at_a_start(s) &&
        ms_module_match(claim->module, capture->reader, claim->bias, NULL, false) ==
            MS_MATCH_BUILD_ID) {
        *out = (ms_module_file){MS_MODULE_FOUND, claim->module, claim->bias};
        return NULL;
    }
    if (!find_head(s)) {
        *out = judge_without_head(s);
        return NULL;
    }
    s->bias = ms_elf_head_bias(&s->head, s->start);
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
    if (s->rank >= PARTIAL)
        out->module = s->best;
    out->outcome = out->module          ? MS_MODULE_FOUND
                   : s->rank == NO_FILE ? MS_MODULE_FILE_MISSING
                                        : MS_MODULE_FILE_DIFFERS;
    const ms_elf_load *last = &s->head.loads[s->head.load_count - 1];
    out->range = (ms_range){s->start, s->bias + last->address + last->file_size};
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
    ms_elf_head head;
    if (*file->module->build_id)
        return ms_module_match(file->module, capture->reader, file->bias, NULL, false) ==
               MS_MATCH_BUILD_ID;
    return read_head(capture->careful, s->start, &head) &&
           ms_module_match(file->module, capture->reader, file->bias, &head, false) >=
               MS_MATCH_LAYOUT;
}

static uint64_t question_of(const search *s)
{
    static const ms_mapping none = {.name = ""};
    const ms_mapping *mapping = s->mapping ? s->mapping : &none;
    uint64_t parts[] = {s->capture->setup.target->process_id,
                        s->start,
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
    if (claim->module && is_mapped_file(capture, mapping, claim->module) &&
        mapping->range.start == claim->start &&
        mapping->offset ==
            ms_align_down(ms_module_head(claim->module)->loads[0].offset, MS_PAGE_SIZE)) {
        *out = (ms_module_file){MS_MODULE_FOUND, claim->module, claim->bias};
        return NULL;
    }
    search s = {capture, claim, claim->start, mapping};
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
