#include "core/device/host_regions.h"

#include "core/device/describe.h"
#include "core/elf/prefixed.h"

/*
 * A region is "__omp_offloading_DEVICE_FILE_FUNCTION_lLINE". That function is inlined in optimised
 * code, but those for its teams and threads remain, as "REGION[_debug__].omp_outlined...".
 */
#define REGION "__omp_offloading_"
#define OUTLINED ".omp_outlined"
#define DEBUG_TWIN "_debug__"

enum {
    ENTRY_LIMIT = 4096,
    NAMES_SHOWN = 3,
};

/* A place that only a region's copy on the host reaches. */
typedef struct ms_host_entry {
    const char *region;
    uint64_t address;
    ms_breakpoint breakpoint; /* 0 once the region has run */
} entry;

static bool on_entry(void *context, const ms_hit *hit)
{
    ms_host_regions *self = context;
    const char *region = NULL;
    MS_EACH (each, &self->entries)
        if (each->breakpoint && each->address == hit->pc)
            region = each->region;
    if (!region)
        return false;
    MS_EACH (each, &self->entries) {
        if (each->breakpoint && strcmp(each->region, region) == 0) {
            hit->target->control->remove_breakpoint(hit->target, each->breakpoint);
            each->breakpoint = 0;
        }
    }
    ms_error *error = MS_APPEND(&self->ran, region);
    self->is_incomplete |= error != NULL;
    ms_error_free(error);
    return false;
}

/* The length of the region's name at the start of a symbol's. */
static size_t region_length(const char *symbol)
{
    size_t length = strcspn(symbol, "."), twin = strlen(DEBUG_TWIN);
    return length > twin && ms_starts_with(symbol + length - twin, DEBUG_TWIN) ? length - twin
                                                                               : length;
}

static int compare_regions(const void *left, const void *right)
{
    const char *a = ((const ms_prefixed *)left)->name, *b = ((const ms_prefixed *)right)->name;
    size_t length = region_length(a), other = region_length(b);
    return length == other ? memcmp(a, b, length) : MS_ORDER(length, other);
}

/* 0 for the region's own function, 1 for those that it starts, and so on. */
static unsigned depth_of(const char *symbol)
{
    unsigned depth = 0;
    for (const char *at = symbol; (at = strstr(at, OUTLINED)); at++)
        depth++;
    return depth;
}

static int compare_symbols(const void *left, const void *right)
{
    const ms_prefixed *a = left, *b = right;
    int order = compare_regions(a, b);
    order = order ? order : MS_ORDER(depth_of(a->name), depth_of(b->name));
    return order ? order : MS_ORDER(strlen(a->name), strlen(b->name));
}

static bool has_region(const ms_prefixed_list *sorted, const char *name)
{
    return sorted->count && bsearch(&(ms_prefixed){name}, sorted->items, sorted->count,
                                    sizeof *sorted->items, compare_regions);
}

/* An inlined region with neither teams nor threads has no symbol but ".REGION.region_id". */
static ms_error *add_inlined(ms_module *module, ms_prefixed_list *places)
{
    MS_AUTO(ms_array_free) ms_prefixed_list ids = {0}, copies = {0};
    MS_TRY(ms_module_symbols_starting(module, "." REGION, &ids));
    bool lacks_any = false;
    MS_EACH (id, &ids)
        lacks_any |= !has_region(places, id->name + 1);
    if (lacks_any)
        MS_TRY(ms_module_inlined_starting(module, REGION, &copies));
    size_t kept = 0;
    MS_EACH (copy, &copies)
        if (!copy->name[region_length(copy->name)] && !has_region(places, copy->name))
            copies.items[kept++] = *copy;
    for (size_t i = 0; i < kept; i++)
        MS_TRY(MS_APPEND(places, copies.items[i]));
    return NULL;
}

/* The outermost functions of each region. Those of a device's image are exported. */
static ms_error *find_places(ms_module *module, ms_prefixed_list *out)
{
    MS_AUTO(ms_array_free) ms_prefixed_list symbols = {0};
    MS_TRY(ms_module_symbols_starting(module, REGION, &symbols));
    MS_SORT(&symbols, compare_symbols);
    const ms_prefixed *first = NULL;
    MS_EACH (symbol, &symbols) {
        if (!first || compare_regions(first, symbol) != 0)
            first = symbol;
        bool is_outermost = depth_of(symbol->name) == depth_of(first->name) &&
                            (depth_of(first->name) || strcmp(symbol->name, first->name) == 0);
        if (is_outermost && !first->is_exported)
            MS_TRY(MS_APPEND(out, *symbol));
    }
    return add_inlined(module, out);
}

/* This spares reading the symbols of every library. */
static bool may_have_regions(const ms_loaded_module *loaded)
{
    MS_EACH (section, &loaded->module->sections)
        if (strcmp(section->name, "omp_offloading_entries") == 0 ||
            strcmp(section->name, "llvm_offload_entries") == 0)
            return ms_module_imports(loaded->module, "__tgt_register_lib");
    return loaded->order == 0 && !loaded->is_jit;
}

static bool is_code(const ms_module *module, uint64_t address)
{
    const ms_section *section = MS_FIND(&module->sections, address);
    return section && section->executable;
}

ms_error *ms_host_regions_watch(ms_host_regions *regions, ms_target *target,
                                const ms_loaded_module *loaded, ms_kernel_filter *wants,
                                void *context)
{
    MS_EACH (seen, &regions->modules)
        if (seen->module == loaded->module && seen->bias == loaded->bias)
            return NULL;
    MS_TRY(MS_APPEND(&regions->modules, *loaded));
    MS_AUTO(ms_array_free) ms_prefixed_list places = {0};
    if (may_have_regions(loaded))
        MS_TRY(find_places(loaded->module, &places));
    MS_EACH (place, &places) {
        entry added = {
            ms_arena_format(&regions->names, "%.*s", (int)region_length(place->name), place->name),
            place->address + loaded->bias};
        if (!added.region)
            return &ms_no_memory;
        if (!is_code(loaded->module, place->address) || !wants(context, added.region))
            continue;
        if (regions->entries.count == ENTRY_LIMIT) {
            regions->is_incomplete = true;
            break;
        }
        ms_breakpoint_request request = {
            .address = added.address, .handler = on_entry, .context = regions};
        MS_TRY(MS_RESERVE(&regions->entries, regions->entries.count + 1));
        MS_TRY(target->control->add_breakpoint(target, &request, &added.breakpoint));
        MS_TRY(MS_APPEND(&regions->entries, added));
    }
    return NULL;
}

void ms_host_regions_clear(ms_host_regions *regions, ms_target *target)
{
    MS_EACH (each, &regions->entries)
        if (target && each->breakpoint)
            target->control->remove_breakpoint(target, each->breakpoint);
    ms_array_free(&regions->entries);
    ms_array_free(&regions->modules);
    ms_array_free(&regions->ran);
    ms_arena_free(&regions->names);
    *regions = (ms_host_regions){0};
}

void ms_host_regions_format(const ms_host_regions *regions, ms_text *out)
{
    size_t count = regions->ran.count;
    if (count)
        ms_text_format(out, "%zu OpenMP target region%s ran on the host, and %s not compared there",
                       count, count == 1 ? "" : "s", count == 1 ? "was" : "were");
    for (size_t i = 0; i < ms_min(count, NAMES_SHOWN); i++) {
        ms_text_add(out, i ? ", " : ": ");
        ms_kernel_display_name(regions->ran.items[i], out);
    }
    if (count > NAMES_SHOWN)
        ms_text_format(out, " and %zu more", count - NAMES_SHOWN);
    if (count)
        ms_text_add(out, "; 'memsnap trace FUNCTION' can follow the host\n");
    if (regions->is_incomplete)
        ms_text_add(out, "not every OpenMP target region could be watched for running on the "
                         "host; --match chooses fewer\n");
}
