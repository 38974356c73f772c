#include "core/snapshot/snapshot.h"

#include <time.h>

ms_error *ms_snapshot_create(ms_module_set *module_set, ms_store *store, ms_platform platform,
                             ms_snapshot **out)
{
    ms_snapshot *snapshot = calloc(1, sizeof *snapshot);
    if (!snapshot)
        return &ms_no_memory;
    snapshot->module_set = module_set;
    snapshot->location = snapshot->what = "";
    snapshot->time = time(NULL);
    snapshot->host = (ms_memory){
        .name = MS_HOST_SPACE, .platform = platform, .store = store, .layout = snapshot};
    *out = snapshot;
    return NULL;
}

const ms_snapshot *ms_snapshot_retain(const ms_snapshot *snapshot)
{
    ((ms_snapshot *)snapshot)->shares++;
    return snapshot;
}

static void destroy(ms_snapshot *snapshot)
{
    if (snapshot->runtime)
        snapshot->free_runtime(snapshot->runtime);
    ms_memory_free(&snapshot->host);
    MS_EACH (device, &snapshot->devices)
        ms_memory_free(device);
    MS_EACH (thread, &snapshot->threads) {
        ms_array_free(&thread->frames);
        ms_array_free(&thread->tls);
    }
    void *arrays[] = {&snapshot->asked,   &snapshot->skipped,        &snapshot->objects,
                      &snapshot->devices, &snapshot->mappings,       &snapshot->modules,
                      &snapshot->threads, &snapshot->debugger_pages, &snapshot->notes,
                      &snapshot->hints,   &snapshot->unselected_bits};
    for (size_t i = 0; i < MS_COUNT(arrays); i++)
        ms_array_free(arrays[i]);
    ms_gaps_free(&snapshot->gaps);
    ms_arena_free(&snapshot->arena);
    free(snapshot);
}

void ms_snapshot_release(const ms_snapshot *snapshot)
{
    ms_snapshot *counted = (ms_snapshot *)snapshot;
    if (counted->shares)
        counted->shares--;
    else
        destroy(counted);
}

void ms_snapshot_drop(const ms_snapshot *const *pointer)
{
    if (*pointer)
        ms_snapshot_release(*pointer);
}

void ms_snapshot_drop_draft(ms_snapshot *const *pointer)
{
    if (*pointer)
        ms_snapshot_release(*pointer);
}

ms_error *ms_snapshot_set(ms_snapshot *snapshot, const char **field, const char *value)
{
    const char *copy = ms_arena_string(&snapshot->arena, value);
    if (!copy)
        return &ms_no_memory;
    *field = copy;
    return NULL;
}

ms_error *ms_snapshot_note(ms_snapshot *snapshot, const char *format, ...)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    va_list args;
    va_start(args, format);
    ms_text_vformat(&text, format, args);
    va_end(args);
    MS_TRY(ms_text_check(&text));
    const char *note;
    MS_TRY(ms_snapshot_set(snapshot, &note, ms_text_string(&text)));
    return MS_APPEND(&snapshot->notes, note);
}

ms_error *ms_snapshot_add_device(ms_snapshot *snapshot, const char *space, ms_platform platform,
                                 ms_memory **out)
{
    ms_memory memory = {.platform = platform, .store = snapshot->host.store};
    MS_TRY(ms_snapshot_set(snapshot, &memory.name, space));
    MS_TRY(MS_APPEND(&snapshot->devices, memory));
    *out = &snapshot->devices.items[snapshot->devices.count - 1];
    return NULL;
}

const ms_memory *ms_snapshot_memory(const ms_snapshot *snapshot, const char *space)
{
    if (!space || strcmp(space, MS_HOST_SPACE) == 0)
        return &snapshot->host;
    MS_EACH (device, &snapshot->devices)
        if (strcmp(device->name, space) == 0)
            return device;
    return NULL;
}

const ms_thread *ms_snapshot_thread(const ms_snapshot *snapshot, uint32_t number)
{
    MS_EACH (thread, &snapshot->threads)
        if (thread->id.number == number)
            return thread;
    return NULL;
}

const ms_frame *ms_snapshot_selected_frame(const ms_snapshot *snapshot)
{
    const ms_thread *thread = ms_snapshot_thread(snapshot, snapshot->thread);
    if (thread)
        MS_EACH (frame, &thread->frames)
            if (frame->number == snapshot->frame)
                return frame;
    return NULL;
}

const ms_loaded_module *ms_snapshot_executable(const ms_snapshot *snapshot)
{
    MS_EACH (loaded, &snapshot->modules)
        if (loaded->order == 0)
            return loaded;
    return NULL;
}

const ms_loaded_module *ms_snapshot_module_at(const ms_snapshot *snapshot, uint64_t address)
{
    const ms_loaded_module *around = NULL;
    /* The spans of JIT modules interleave, so a section is better evidence than a span. */
    MS_EACH (loaded, &snapshot->modules) {
        if (!ms_range_has(loaded->range, address))
            continue;
        if (MS_FIND(&loaded->module->sections, address - loaded->bias))
            return loaded;
        around = loaded->is_jit ? around : loaded;
    }
    return around;
}

bool ms_snapshot_is_code(const ms_snapshot *snapshot, uint64_t address)
{
    /* A core's mappings may leave out the code of its modules. */
    const ms_loaded_module *loaded = ms_snapshot_module_at(snapshot, address);
    const ms_section *section =
        loaded ? MS_FIND(&loaded->module->sections, address - loaded->bias) : NULL;
    const ms_mapping *mapping = MS_FIND(&snapshot->mappings, address);
    return section ? section->executable : mapping && strcmp(mapping->name, "[vdso]") == 0;
}

static uint64_t memory_size(const ms_memory *memory)
{
    uint64_t size = 0;
    MS_EACH (extent, &memory->extents)
        if (extent->state != MS_EXTENT_UNREADABLE)
            size += ms_range_size(extent->range);
    return size;
}

uint64_t ms_snapshot_size(const ms_snapshot *snapshot)
{
    uint64_t size = memory_size(&snapshot->host);
    MS_EACH (device, &snapshot->devices)
        size += memory_size(device);
    return size;
}

bool ms_snapshot_has_registers(const ms_snapshot *snapshot)
{
    MS_EACH (thread, &snapshot->threads)
        if (!thread->registers.known)
            return false;
    return snapshot->threads.count;
}
