#include "core/target/callers.h"

#include <inttypes.h>

#include "core/base/file.h"
#include "core/base/hash.h"
#include "core/target/control.h"

enum {
    FRAME_LIMIT = 256,
};

typedef struct ms_described_caller {
    UT_hash_handle hh;
    uint64_t address;
    const ms_code_place *places;
    const char **sites; /* one for each place, made when it is first asked for */
    size_t count;
} described;

/* Rust's standard library is compiled into the program, under the paths that it was built at. */
static bool is_in_rusts_library(const char *file)
{
    static const char *const folders[] = {"library/core/src/", "library/alloc/src/",
                                          "library/std/src/", "/rust/deps/", "/hashbrown"};
    for (size_t i = 0; file && i < MS_COUNT(folders); i++)
        if (strstr(file, folders[i]))
            return true;
    return false;
}

bool ms_code_place_is_own(const ms_code_place *place)
{
    return place->line && !is_in_rusts_library(place->file) && !ms_is_system_path(place->file) &&
           !ms_is_system_path(place->module);
}

void ms_caller_cache_free(ms_caller_cache *cache)
{
    HASH_CLEAR(hh, cache->entries);
    ms_arena_free(&cache->arena);
}

/*
 * A target region's name ends with its pragma's line. The call that launches it may have that of a
 * clause, or in optimised clang code none, and then the code after it has the file.
 */
static ms_error *place_region(ms_caller_cache *cache, ms_target *target, uint64_t address,
                              const char *kernel, ms_code_place *place)
{
    const char *colon = strrchr(kernel, ':');
    uint32_t line = colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0;
    MS_AUTO(ms_array_free) ms_code_places after = {0};
    if (!line)
        return NULL;
    MS_TRY(target->stepper->describe_code(target, address, &cache->arena, &after));
    place->file = place->file ? place->file : after.items->file;
    place->line = place->file ? line : 0;
    return NULL;
}

static ms_error *describe(ms_caller_cache *cache, ms_target *target, uint64_t address,
                          const char *kernel, described **out)
{
    HASH_FIND(hh, cache->entries, &address, sizeof address, *out);
    if (*out)
        return NULL;
    if (!target)
        return ms_fail_as(MS_ERROR_NOT_FOUND, "the caller at 0x%" PRIx64 " is new", address);
    MS_AUTO(ms_array_free) ms_code_places places = {0};
    MS_TRY(target->stepper->describe_code(target, address - 1, &cache->arena, &places));
    MS_TRY(place_region(cache, target, address, kernel, places.items));
    described entry = {
        .address = address,
        .places = ms_arena_copy(&cache->arena, places.items, places.count * sizeof *places.items),
        .sites = ms_arena_alloc(&cache->arena, places.count * sizeof(const char *)),
        .count = places.count};
    described *added = *out = ms_arena_copy(&cache->arena, &entry, sizeof entry);
    if (!added || !added->places || !added->sites)
        return &ms_no_memory;
    HASH_ADD(hh, cache->entries, address, sizeof address, added);
    return ms_hash_check(&added->hh);
}

static bool is_in(const ms_code_place *place, const char *const *files, size_t count)
{
    for (size_t i = 0; place->file && i < count; i++)
        if (strcmp(ms_base_name(place->file), files[i]) == 0)
            return true;
    return false;
}

/* OpenCL's C++ bindings, of which many programs keep a copy among their own sources. */
static bool is_binding(const ms_code_place *place)
{
    static const char *const files[] = {"cl.hpp", "cl2.hpp", "opencl.hpp"};
    return is_in(place, files, MS_COUNT(files));
}

/* What nvcc and Clang put between `kernel<<<...>>>` and the runtime, in the user's own module. */
static bool is_launch_stub(const ms_code_place *place)
{
    static const char *const files[] = {"cuda_runtime.h", "device_functions.h", "host_runtime.h"};
    return is_in(place, files, MS_COUNT(files)) ||
           (place->file && strstr(ms_base_name(place->file), ".cudafe1.")) ||
           (place->function && strstr(place->function, "__device_stub_"));
}

/* Whether the two are one function's name, whatever their template arguments and parameters. */
static bool is_named(const ms_code_place *place, const char *kernel)
{
    size_t length = strcspn(kernel, "<(");
    const char *name = memrchr(kernel, ':', length);
    name = name ? name + 1 : kernel;
    length -= (size_t)(name - kernel);
    const char *function = place->function ? place->function : "";
    const char *found = length ? memmem(function, strlen(function), name, length) : NULL;
    return found && (found == function || strchr(": ", found[-1])) && strchr("<(", found[length]);
}

ms_error *ms_caller_find(ms_caller_cache *cache, ms_target *target, const uint64_t *addresses,
                         size_t count, const char *kernel, ms_caller *out)
{
    *out = (ms_caller){0};
    bool follows_stub = false;
    for (size_t i = 0; i < count && addresses[i]; i++) {
        described *entry;
        MS_TRY(describe(cache, target, addresses[i], i ? "" : kernel, &entry));
        for (unsigned j = 0; j < entry->count; j++) {
            const ms_code_place *place = &entry->places[j];
            bool is_stub = is_launch_stub(place);
            bool is_skipped = is_stub || (follows_stub && is_named(place, kernel));
            follows_stub = is_stub;
            if (is_skipped || is_binding(place) || !place->file || !ms_code_place_is_own(place))
                continue;
            if (!entry->sites[j])
                entry->sites[j] = ms_arena_format(&cache->arena, "%s:%" PRIu32,
                                                  ms_base_name(place->file), place->line);
            *out = (ms_caller){addresses[i], j, entry->sites[j]};
            return out->site ? NULL : &ms_no_memory;
        }
    }
    return NULL;
}

void ms_caller_show(ms_target *target, ms_caller caller)
{
    MS_AUTO(ms_array_free) ms_raw_frames frames = {0};
    if (caller.address)
        ms_error_free(target->inspector->frames(target, target->thread, FRAME_LIMIT, &frames));
    size_t shown = 0;
    while (shown < frames.count &&
           (frames.items[shown].pc != caller.address || frames.items[shown].is_virtual))
        shown++;
    if (shown == frames.count)
        return;
    for (unsigned i = 0;
         i < caller.inlined && frames.items[shown].is_inlined && shown + 1 < frames.count; i++)
        shown++;
    if (shown)
        target->control->show_frame(target, (uint32_t)shown);
}
