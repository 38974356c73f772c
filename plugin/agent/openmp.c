/*
 * OpenMP offload, through LLVM's libomptarget. A target region maps its data, runs and unmaps in
 * one call, so the agent maps the same data around it first, exactly as an enclosing `target data`
 * would. That works on every device, and leaves the buffers there to be read on both sides.
 */
#include "plugin/agent/openmp.h"

omp_functions omp;
static int request_device;

static int choose_device(int64_t asked)
{
    int device = asked == -1 ? omp.default_device() : (int)asked;
    return device >= 0 && device < omp.device_count() ? device : -1;
}

static omp_map map_of_kernel(const omp_kernel *kernel)
{
    return (omp_map){kernel->count, kernel->bases, kernel->starts, kernel->sizes,
                     kernel->types, kernel->names, kernel->mappers};
}

static void remap(omp_mapper *mapper, const agent_call *call, int device, const omp_map *map)
{
    AGENT_DIRECT(mapper)
    (agent_pointer(call->arguments[0]), device, map->count, map->bases, map->starts, map->sizes,
     map->types, map->names, map->mappers);
}

/* If the region did not run on the device, nothing there may be copied over the host's data. */
static void unmap_untouched(const agent_call *call, int device, omp_map map)
{
    uint64_t types[map.count + 1];
    for (int32_t i = 0; i < map.count; i++)
        types[i] = map.types[i] & ~(uint64_t)OMP_FROM;
    map.types = types;
    remap(omp.end, call, device, &map);
}

/*
 * The runtime does not count a second mapping through a `declare mapper`. It would copy the struct
 * again, over the pointers that it has attached, so here such an item asks for no copies.
 */
static uint64_t launch_mapped(const agent_call *call, omp_kernel *kernel, const omp_map *map)
{
    uint64_t types[map->count + 1];
    for (int32_t i = 0; i < map->count; i++) {
        types[i] = map->types[i];
        if (map->mappers && map->mappers[i])
            types[i] &= ~(uint64_t)(OMP_TO | OMP_FROM | OMP_ALWAYS);
    }
    kernel->types = types;
    uint64_t result = agent_proceed(call);
    kernel->types = map->types;
    return result;
}

static uint64_t run_region(agent_job *job, agent_call *call, int device, omp_kernel *kernel)
{
    /* A copy, since the runtime overwrites the count. */
    const omp_map map = map_of_kernel(kernel);
    bool is_new[map.count + 1];
    omp_find_new(device, &map, is_new);
    remap(omp.begin, call, device, &map);
    omp_add_region(job, device, &map, is_new);
    agent_launch_before(job);
    omp_margins margins;
    omp_margins_take(job, &margins);

    /* A `nowait` region is a task of its own already, so it can be waited for here. */
    if (kernel->version >= 2)
        kernel->flags &= ~(uint64_t)OMP_NO_WAIT;
    uint64_t result = launch_mapped(call, kernel, &map);
    if ((int)result) {
        agent_fail(job, "it could not run on the device, so it runs on the host");
        unmap_untouched(call, device, map);
        return result;
    }
    omp_margins_check(job, &margins);
    agent_launch_after(job);
    remap(omp.end, call, device, &map);
    return result;
}

/* Without `num_teams`, the runtime chooses the grid, and does not say. */
static void take_grid(ms_wire_job *wire, const agent_call *call, const omp_kernel *kernel)
{
    int32_t teams = (int32_t)call->arguments[2], threads = (int32_t)call->arguments[3];
    if (!teams)
        return;
    wire->dimensions = 1;
    wire->grid[0] = teams < 0 ? 1 : (uint64_t)teams; /* -1 is a region without `teams` */
    wire->block[0] = threads < 0 ? 0 : (uint64_t)threads;
    for (uint32_t i = 1; kernel->version >= 2 && i < 3; i++)
        if (kernel->teams[i] > 1 || kernel->threads[i] > 1)
            wire->dimensions = i + 1;
    for (uint32_t i = 1; i < wire->dimensions; i++) {
        wire->grid[i] = kernel->teams[i] ? kernel->teams[i] : 1;
        wire->block[i] = kernel->threads[i] ? kernel->threads[i] : 1;
    }
}

/* Even a region that is not traced may fill a buffer that was uninitialised. */
static void note_always_sent(int64_t asked, const omp_map *map)
{
    uint64_t types = 0;
    for (int32_t i = 0; i < map->count; i++)
        types |= map->types[i];
    if (types & OMP_ALWAYS)
        omp_note_sent(choose_device(asked), map, OMP_ALWAYS | OMP_TO);
}

/* __tgt_target_kernel(location, device, teams, threads, region, kernel) */
static uint64_t on_kernel(agent_call *call)
{
    omp_kernel *kernel = agent_pointer(call->arguments[5]);
    const omp_map map = map_of_kernel(kernel);
    note_always_sent((int64_t)call->arguments[1], &map);
    agent_job *job = agent_launch_begin(call, omp_kernel_name(call->arguments[4]));
    if (!job)
        return agent_proceed(call);
    take_grid(&job->wire, call, kernel);
    int device = choose_device((int64_t)call->arguments[1]);
    if (device < 0)
        agent_fail(job, "it runs on the host, where 'memsnap trace FUNCTION' can follow it");
    else if (kernel->count > OMP_ENTRY_LIMIT)
        agent_fail(job, "it maps more than %d items", OMP_ENTRY_LIMIT);
    uint64_t result =
        agent_has_failed(job) ? agent_proceed(call) : run_region(job, call, device, kernel);
    agent_launch_end(job);
    return result;
}

/* __tgt_target_data_begin_mapper(location, device, count, bases, starts, sizes, types, names) */
static omp_map map_of_call(const agent_call *call)
{
    const uint64_t *a = call->arguments;
    return (omp_map){(int32_t)a[2],       agent_pointer(a[3]), agent_pointer(a[4]),
                     agent_pointer(a[5]), agent_pointer(a[6]), agent_pointer(a[7])};
}

static uint64_t on_map(agent_call *call)
{
    const omp_map map = map_of_call(call);
    int device = choose_device((int64_t)call->arguments[1]);
    if (device < 0 || map.count > OMP_ENTRY_LIMIT)
        return agent_proceed(call);
    bool is_new[map.count + 1];
    omp_find_new(device, &map, is_new);
    uint64_t result = agent_proceed(call);
    omp_note_sent(device, &map, OMP_ALWAYS | OMP_TO);
    omp_note_mapped(device, &map, is_new);
    return result;
}

static uint64_t on_update(agent_call *call)
{
    const omp_map map = map_of_call(call);
    omp_note_sent(choose_device((int64_t)call->arguments[1]), &map, OMP_TO);
    return agent_proceed(call);
}

/* omp_target_memcpy(to, from, size, to_offset, ...). Its `rect` and `async` forms call it. */
static uint64_t on_copy(agent_call *call)
{
    omp_note_written(call->arguments[0] + call->arguments[3], call->arguments[2]);
    return agent_proceed(call);
}

/* omp_target_memset(to, value, size, ...) */
static uint64_t on_fill(agent_call *call)
{
    omp_note_written(call->arguments[0], call->arguments[2]);
    return agent_proceed(call);
}

/* omp_target_alloc(size, device) */
static uint64_t on_allocate(agent_call *call)
{
    uint64_t address = agent_proceed(call);
    int device = choose_device((int)call->arguments[1]);
    if (address && device >= 0)
        omp_note_allocated(device, address, call->arguments[0]);
    return address;
}

static uint64_t on_free(agent_call *call)
{
    if (call->arguments[0])
        agent_forget(&omp_runtime, agent_match_handle, &call->arguments[0]);
    return agent_proceed(call);
}

static bool resolve_on(int device, const agent_buffer *request, agent_buffer *out)
{
    if (request->size && (*out = omp_mirror(device, request->address, request->size)).size) {
        agent_buffer holder;
        if (omp_find_holder(out, &holder)) {
            out->argument = holder.argument;
            out->allocation = holder.allocation;
            out->is_uninitialised = holder.is_uninitialised;
        }
        agent_remember(out);
        return true;
    }
    if (!omp_find_pointee(device, request->address, out))
        return false;
    /* Only a part of it is on the device. */
    uint64_t start = request->address - out->address < out->size ? out->address : out->host;
    uint64_t skipped = request->address > start ? request->address - start : 0;
    uint64_t end = start + out->size;
    if (request->size && request->address + request->size < end)
        end = request->address + request->size;
    out->address += skipped;
    out->host = start + skipped;
    out->size = end > out->host ? end - out->host : 0;
    return out->size;
}

static bool resolve(agent_job *job, const agent_buffer *request, agent_buffer *out)
{
    int usual = job->runtime ? omp.default_device() : request_device;
    for (int count = omp.device_count(), i = 0; i < count; i++)
        if (resolve_on((usual + i) % count, request, out))
            return true;
    return false;
}

static bool copy(agent_job *job, const agent_buffer *buffer, void *bytes, bool to_device)
{
    if (to_device ? AGENT_DIRECT(omp.copy)(buffer->address, agent_address(bytes), buffer->size, 0,
                                           0, agent_device_of(buffer), omp.initial_device()) == 0
                  : omp_read(buffer, bytes, buffer->size))
        return true;
    agent_note(job, "omp_target_memcpy failed on %s", buffer->name);
    return false;
}

static void prepare(void)
{
    request_device = omp.default_device();
}

static void list(agent_job *job)
{
    int device = choose_device(job->runtime ? -1 : request_device);
    if (device >= 0)
        omp_add_globals(job, device);
}

const agent_runtime omp_runtime = {
    .name = "openmp",
    .hooks = (const agent_hook[]){{{"__tgt_target_kernel", .launches = true}, on_kernel},
                                  {{"__tgt_target_data_begin_mapper"}, on_map},
                                  {{"__tgt_target_data_begin_nowait_mapper"}, on_map},
                                  {{"__tgt_target_data_update_mapper"}, on_update},
                                  {{"__tgt_target_data_update_nowait_mapper"}, on_update},
                                  {{"omp_target_memcpy"}, on_copy},
                                  {{"omp_target_memset"}, on_fill},
                                  {{"omp_target_alloc"}, on_allocate},
                                  {{"omp_target_free"}, on_free},
                                  {{NULL}}},
    .imports = (const agent_import[]){{"__tgt_target_data_begin_mapper", &omp.begin},
                                      {"__tgt_target_data_end_mapper", &omp.end},
                                      {"omp_get_num_devices", &omp.device_count},
                                      {"omp_get_default_device", &omp.default_device},
                                      {"omp_get_initial_device", &omp.initial_device},
                                      {"omp_get_mapped_ptr", &omp.mapped},
                                      {"omp_target_memcpy", &omp.copy},
                                      {NULL}},
    .is_bound = &(bool){false},
    .resolve = resolve,
    .locate = omp_locate,
    .copy = copy,
    .prepare = prepare,
    .list = list,
};
AGENT_RUNTIME(omp_runtime);
