/*
 * OpenMP offload, through LLVM's libomptarget. A target region maps its data, runs and unmaps in
 * one call, so the agent maps the same data around it first, exactly as an enclosing `target data`
 * would. That works on every device, and leaves the buffers there to be read on both sides.
 */
#include <stdio.h>

#include "plugin/agent/openmp.h"

enum {
    SCAN_LIMIT = 16384, /* bytes of a buffer that are searched for pointers to other buffers */
    ENTRY_LIMIT = 8192,
};

/* An identity is the distance between host and device copy or, with this bit, a serial number. */
#define MIRRORED (UINT64_C(1) << 62)
#define ALLOCATED (UINT64_C(1) << 63)

static struct {
    int (*device_count)(void);
    int (*default_device)(void);
    int (*initial_device)(void);
    uint64_t (*mapped)(uint64_t host, int device);
    int (*copy)(uint64_t to, uint64_t from, size_t size, size_t to_offset, size_t from_offset,
                int to_device, int from_device);
    omp_mapper *begin, *end;
} omp;

static const agent_runtime openmp;
static int request_device;

static int choose_device(int64_t asked)
{
    int device = asked == -1 ? omp.default_device() : (int)asked;
    return device >= 0 && device < omp.device_count() ? device : -1;
}

/* The device's copy of this host memory; of size 0 unless all of it is there. */
static agent_buffer mirror(int device, uint64_t host, uint64_t size)
{
    agent_buffer buffer = {.host = host, .base = host, .address = omp.mapped(host, device)};
    agent_set_space(&buffer, &openmp, device);
    buffer.identity = (host - buffer.address) % MIRRORED + MIRRORED;
    if (buffer.address && size && omp.mapped(host + size - 1, device) == buffer.address + size - 1)
        buffer.size = size;
    return buffer;
}

static bool locate(agent_buffer *buffer)
{
    agent_buffer holder;
    /* Only a hook can tell that such a block was freed. */
    if (buffer->identity & ALLOCATED)
        return agent_recall(&openmp, agent_match_holder, buffer, NULL, &holder) &&
               holder.argument == memsnap_agent.settings.epoch;
    agent_buffer now = mirror(agent_device_of(buffer),
                              (buffer->address + buffer->identity) % MIRRORED, buffer->size);
    return now.size && now.address == buffer->address;
}

/* Probes for a mapping's length: the runtime says only whether a byte is in one. */
static uint64_t measure(int device, uint64_t host, uint64_t address)
{
    uint64_t size = 1;
    for (uint64_t step = 1; step;) {
        if (omp.mapped(host + size + step - 1, device) == address + size + step - 1) {
            size += step;
            /* Steps stay small, so as not to leap the gap to a neighbour that is mapped alike. */
            step = step < 8 || step < size >> 18 ? 2 * step : step;
        } else {
            step /= 2;
        }
    }
    return size;
}

static bool match_pointer(const agent_buffer *known, const void *key)
{
    uint64_t pointer = *(const uint64_t *)key;
    return known->host ? known->base == pointer || pointer - known->host < known->size
                       : pointer - known->address < known->size;
}

/* What a host pointer, or one from omp_target_alloc, leads to. A negative device is any. */
static bool find_pointee(int device, uint64_t pointer, agent_buffer *out)
{
    agent_buffer known;
    out->size = 0;
    for (size_t cursor = 0; agent_recall(&openmp, match_pointer, &pointer, &cursor, &known);)
        if (known.size > out->size && (device < 0 || agent_device_of(&known) == device) &&
            locate(&known))
            *out = known;
    if (out->size || device < 0)
        return out->size;
    *out = mirror(device, pointer, 1);
    if (!out->size)
        return false;
    out->size = measure(device, pointer, out->address);
    agent_remember(out);
    return true;
}

/* ";y[0:n];saxpy.c;10;30;;" */
static void take_name(agent_buffer *buffer, const omp_map *map, int32_t index)
{
    const char *text = map->names ? map->names[index] : NULL;
    if (text && text[0] == ';' && strncmp(text, ";unknown;", 9) != 0) {
        AGENT_SET(buffer->name, "%.*s", (int)strcspn(text + 1, ";"), text + 1);
        buffer->flags = MS_BUFFER_SOURCE;
    }
}

static bool has_storage(const omp_map *map, int32_t index)
{
    if (map->types[index] & (OMP_LITERAL | OMP_PRIVATE | OMP_ATTACH))
        return false;
    /* An entry that spans the mapped members of a struct stands only for those. */
    for (int32_t i = index + 1; i < map->count; i++)
        if (OMP_PARENT(map->types[i]) == index && !(map->types[i] & OMP_POINTER_AND_OBJECT) &&
            map->names)
            return false;
    return true;
}

static agent_buffer describe(int device, const omp_map *map, int32_t index)
{
    agent_buffer buffer = mirror(device, map->starts[index], map->sizes[index]);
    buffer.base = map->bases[index];
    if (map->types[index] & OMP_POINTER_AND_OBJECT)
        agent_peek(map->bases[index], &buffer.base, sizeof buffer.base);
    take_name(&buffer, map, index);
    return buffer;
}

/* The kernel's own name for a pointer suits it better than the name that it was mapped under. */
static void add_pointee(agent_job *job, int device, uint64_t pointer, const agent_buffer *named)
{
    agent_buffer buffer;
    if (!pointer || !find_pointee(device, pointer, &buffer))
        return;
    if (named && pointer <= (buffer.host ? buffer.host : buffer.address)) {
        memcpy(buffer.name, named->name, sizeof buffer.name);
        buffer.flags = named->flags;
        buffer.base = pointer;
        buffer.host = buffer.host ? buffer.host : buffer.address;
    }
    agent_add(job, &buffer);
}

/* Adds what the pointers among the first words of some host memory lead to. */
static void add_pointees(agent_job *job, int device, uint64_t host, uint64_t size)
{
    uint64_t words[SCAN_LIMIT / 8];
    size_t count = (size < SCAN_LIMIT ? size : SCAN_LIMIT) / 8;
    if (host % 8 || !agent_peek(host, words, count * 8))
        return;
    for (size_t w = 0; w < count; w++)
        if (words[w] >= 0x10000 && !(words[w] >> 48) && (!w || words[w] != words[w - 1]))
            add_pointee(job, device, words[w], NULL);
}

static void add_entry(agent_job *job, int device, const omp_map *map, int32_t index)
{
    agent_buffer buffer = describe(device, map, index);
    if (!buffer.name[0])
        AGENT_SET(buffer.name, "arg%d", index);
    uint64_t value = map->starts[index];
    agent_buffer allocation;
    if (map->types[index] & OMP_LITERAL) {
        if (find_pointee(-1, value, &allocation) && !allocation.host)
            add_pointee(job, device, value, &buffer);
    } else if (has_storage(map, index)) {
        if (buffer.size)
            agent_add(job, &buffer);
        else
            add_pointee(job, device, value, &buffer);
    }
}

/* A struct's pointer members lead to mappings that the region does not mention. */
static void add_attached(agent_job *job, int device)
{
    for (uint32_t i = 0; i < job->wire.buffer_count; i++)
        if (!(job->buffers[i].identity & ALLOCATED))
            add_pointees(job, device, job->buffers[i].host, job->buffers[i].size);
}

static void add_globals(agent_job *job, int device)
{
    omp_entry entry;
    for (size_t i = 0; omp_entry_at(i, &entry); i++) {
        if (!entry.size)
            continue;
        agent_buffer buffer = mirror(device, entry.address, entry.size);
        AGENT_SET(buffer.name, "%s", entry.name);
        buffer.flags = MS_BUFFER_GLOBAL;
        agent_add(job, &buffer);
    }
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

static uint64_t run_region(agent_job *job, agent_call *call, int device, omp_kernel *kernel)
{
    /* A copy, since the runtime overwrites the count. */
    const omp_map map = {kernel->count, kernel->bases, kernel->starts, kernel->sizes,
                         kernel->types, kernel->names, kernel->mappers};
    remap(omp.begin, call, device, &map);
    for (int32_t i = 0; i < map.count; i++)
        add_entry(job, device, &map, i);
    /* A struct or a lambda that is passed by value takes its pointers along. */
    for (int32_t i = 0; i < map.count; i++)
        if ((map.types[i] & (OMP_PRIVATE | OMP_LITERAL)) == OMP_PRIVATE)
            add_pointees(job, device, map.starts[i], map.sizes[i]);
    add_globals(job, device);
    add_attached(job, device);
    agent_launch_before(job);

    /* A `nowait` region is a task of its own already, so it can be waited for here. */
    if (kernel->version >= 2)
        kernel->flags &= ~(uint64_t)OMP_NO_WAIT;
    uint64_t result = agent_proceed(call);
    if ((int)result) {
        agent_fail(job, "it could not run on the device, so it runs on the host");
        unmap_untouched(call, device, map);
        return result;
    }
    agent_launch_after(job);
    remap(omp.end, call, device, &map);
    return result;
}

/* __tgt_target_kernel(location, device, teams, threads, region, kernel) */
static uint64_t on_kernel(agent_call *call)
{
    agent_job *job = agent_launch_begin(call, omp_kernel_name(call->arguments[4]));
    if (!job)
        return agent_proceed(call);
    omp_kernel *kernel = agent_pointer(call->arguments[5]);
    int device = choose_device((int64_t)call->arguments[1]);
    if (device < 0)
        agent_fail(job, "it runs on the host, where 'memsnap trace FUNCTION' can follow it");
    else if (kernel->count > ENTRY_LIMIT)
        agent_fail(job, "it maps more than %d items", ENTRY_LIMIT);
    uint64_t result =
        agent_has_failed(job) ? agent_proceed(call) : run_region(job, call, device, kernel);
    agent_launch_end(job);
    return result;
}

/* __tgt_target_data_begin_mapper(location, device, count, bases, starts, sizes, types, names) */
static uint64_t on_map(agent_call *call)
{
    const uint64_t *a = call->arguments;
    const omp_map map = {(int32_t)a[2],       agent_pointer(a[3]), agent_pointer(a[4]),
                         agent_pointer(a[5]), agent_pointer(a[6]), agent_pointer(a[7])};
    uint64_t result = agent_proceed(call);
    int device = choose_device((int64_t)a[1]);
    for (int32_t i = 0; device >= 0 && i < map.count; i++) {
        /* For use_device_ptr, the runtime has just overwritten the base. */
        agent_buffer buffer = describe(device, &map, i);
        if (map.types[i] & OMP_RETURNS_POINTER)
            buffer.base += buffer.host - buffer.address;
        if (buffer.size && has_storage(&map, i))
            agent_remember(&buffer);
    }
    return result;
}

/* omp_target_alloc(size, device) */
static uint64_t on_allocate(agent_call *call)
{
    static uint64_t serial;
    agent_buffer buffer = {.address = agent_proceed(call), .size = call->arguments[0]};
    int device = choose_device((int)call->arguments[1]);
    buffer.handle = buffer.address;
    buffer.argument = memsnap_agent.settings.epoch;
    buffer.identity = ALLOCATED | __atomic_add_fetch(&serial, 1, __ATOMIC_RELAXED);
    agent_set_space(&buffer, &openmp, device);
    if (buffer.address && device >= 0)
        agent_remember(&buffer);
    return buffer.address;
}

static uint64_t on_free(agent_call *call)
{
    if (call->arguments[0])
        agent_forget(&openmp, agent_match_handle, &call->arguments[0]);
    return agent_proceed(call);
}

static bool resolve_on(int device, const agent_buffer *request, agent_buffer *out)
{
    if (request->size && (*out = mirror(device, request->address, request->size)).size) {
        agent_remember(out);
        return true;
    }
    if (!find_pointee(device, request->address, out))
        return false;
    /* Only a part of it is on the device. */
    uint64_t start = out->host ? out->host : out->address;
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
    int device = agent_device_of(buffer);
    int host = omp.initial_device();
    uint64_t staged = agent_address(bytes);
    if ((to_device ? omp.copy(buffer->address, staged, buffer->size, 0, 0, device, host)
                   : omp.copy(staged, buffer->address, buffer->size, 0, 0, host, device)) == 0)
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
        add_globals(job, device);
}

static const agent_runtime openmp = {
    .name = "openmp",
    .hooks = (const agent_hook[]){{{"__tgt_target_kernel", .launches = true}, on_kernel},
                                  {{"__tgt_target_data_begin_mapper"}, on_map},
                                  {{"__tgt_target_data_begin_nowait_mapper"}, on_map},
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
    .locate = locate,
    .copy = copy,
    .prepare = prepare,
    .list = list,
};
AGENT_RUNTIME(openmp);
