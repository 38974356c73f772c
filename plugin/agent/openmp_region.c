/* The arguments of a target region, and the memory that it reaches through them. */
#include <sys/mman.h>
#include <unistd.h>

#include "plugin/agent/openmp.h"

enum {
    SCAN_LIMIT = 16384, /* bytes of a buffer that are searched for pointers to other buffers */
    WORD = sizeof(uint64_t),
};

typedef struct region {
    agent_job *job;
    int device;
    const omp_map *map;
    const bool *is_new;
    uint32_t argument; /* the parameter that the present item belongs to */
} region;

static bool is_in_address_range(uint64_t word)
{
    return word >= 0x10000 && !(word >> 48);
}

/*
 * Whether anything is mapped there, as it is where a GPU's driver has reserved addresses. Below
 * 4 GiB a count would too often pass for an address.
 */
static bool is_address(uint64_t word)
{
    uint64_t page = word & -(uint64_t)getpagesize();
    return word >> 32 && is_in_address_range(word) && msync(agent_pointer(page), 1, MS_ASYNC) == 0;
}

static void add(const region *r, agent_buffer *buffer)
{
    buffer->argument = r->argument;
    agent_add(r->job, buffer);
}

/* The kernel's own name for a pointer suits it better than the name that it was mapped under. */
static bool add_pointee(const region *r, uint64_t pointer, const agent_buffer *named)
{
    agent_buffer buffer;
    if (!omp_find_pointee(r->device, pointer, &buffer))
        return false;
    bool is_on_device = pointer - buffer.address < buffer.size;
    uint64_t start = is_on_device ? buffer.address : buffer.host;
    if (named && pointer <= start) {
        memcpy(buffer.name, named->name, sizeof buffer.name);
        buffer.flags = named->flags;
        buffer.base = pointer;
        buffer.host = start;
    }
    add(r, &buffer);
    return true;
}

/* Among leftovers in memory that nothing was copied to, only the start of a buffer is believed. */
static void add_pointees(const region *r, const uint64_t *words, size_t count, bool has_leftovers)
{
    agent_buffer found;
    for (size_t i = 0; i < count; i++)
        if (omp_may_be_pointer(words[i]) && (!i || words[i] != words[i - 1]) &&
            omp_find_pointee(r->device, words[i], &found) &&
            (!has_leftovers || words[i] == found.address || words[i] == found.base))
            add(r, &found);
}

static size_t words_to_scan(uint64_t start, uint64_t size)
{
    return start % WORD ? 0 : (size < SCAN_LIMIT ? size : SCAN_LIMIT) / WORD;
}

/* Pointers in one buffer lead to others, which the region does not mention. */
static void add_attached(region *r)
{
    uint64_t words[SCAN_LIMIT / WORD];
    for (uint32_t i = 0; i < r->job->wire.buffer_count; i++) {
        const agent_buffer *buffer = &r->job->buffers[i];
        size_t count = words_to_scan(buffer->address, buffer->size);
        uint64_t host = omp_host_of(buffer);
        r->argument = buffer->argument;
        if (count &&
            (host ? agent_peek(host, words, count * WORD) : omp_read(buffer, words, count * WORD)))
            add_pointees(r, words, count, buffer->is_uninitialised);
    }
}

/* "y[0:n]", but not "y[3]", "grid[1][0:n]" or a member that lies inside its struct. */
static bool is_plain_section(const omp_map *map, int32_t index, const char *name)
{
    const char *bracket = strchr(name, '[');
    return (OMP_PARENT(map->types[index]) < 0 || (map->types[index] & OMP_POINTER_AND_OBJECT)) &&
           (!map->names || (bracket && bracket == strrchr(name, '[') && strchr(bracket, ':')));
}

static void add_mapped(const region *r, int32_t index, agent_buffer *buffer)
{
    agent_buffer holder;
    if (r->is_new[index]) {
        buffer->is_uninitialised = !omp_is_sent(r->map, index);
    } else if (omp_find_holder(buffer, &holder)) {
        buffer->allocation = holder.allocation;
        buffer->is_uninitialised = holder.is_uninitialised;
        /* Through a section of a larger mapping, the kernel reaches all of that. */
        if (holder.size > buffer->size && buffer->base <= holder.host &&
            is_plain_section(r->map, index, buffer->name)) {
            buffer->name[strcspn(buffer->name, "[")] = 0;
            buffer->host = holder.host;
            buffer->address = holder.address;
            buffer->size = holder.size;
        }
    }
    add(r, buffer);
}

/* For a pointer that leads to no buffer. One to the end of a buffer is only a bound. */
static void leave_out_unknown(const region *r, uint64_t pointer, const char *name)
{
    agent_buffer ended;
    if (!omp_find_pointee(r->device, pointer - 1, &ended))
        agent_leave_out(r->job,
                        "%s leads to memory that is not covered: it is neither mapped nor from an "
                        "omp_target_alloc during the trace",
                        name);
}

static const char *source_name(const agent_buffer *item)
{
    return item->flags & MS_BUFFER_SOURCE ? item->name : "";
}

/* A number, or a pointer that the runtime passes on as it is. */
static void add_literal(const region *r, int32_t index, const agent_buffer *item)
{
    uint64_t value = r->map->starts[index], size = r->map->sizes[index];
    size = size && size < WORD ? size : WORD;
    if (size == WORD && is_in_address_range(value) && add_pointee(r, value, item))
        return;
    if (size == WORD && is_address(value))
        leave_out_unknown(r, value, item->name);
    else
        agent_add_scalar(r->job, r->argument, source_name(item), "", &value, size);
}

/* A struct or a lambda. Its addresses are no part of its value: they differ from run to run. */
static void add_private(const region *r, int32_t index, const agent_buffer *item)
{
    uint64_t words[MS_SCALAR_SIZE / WORD] = {0}, size = r->map->sizes[index];
    const void *bytes = agent_pointer(r->map->starts[index]);
    if (!(r->map->types[index] & OMP_TO) || !bytes)
        return;
    memcpy(words, bytes, size < sizeof words ? size : sizeof words);
    agent_buffer found;
    for (size_t i = 0; i < AGENT_COUNT(words) && i < size / WORD; i++) {
        bool is_known =
            is_in_address_range(words[i]) && omp_find_pointee(r->device, words[i], &found);
        if (!is_known && !is_address(words[i]))
            continue;
        if (!is_known)
            leave_out_unknown(r, words[i], item->name);
        words[i] = 0;
    }
    agent_add_scalar(r->job, r->argument, source_name(item), "", words, size);
}

static void add_item(const region *r, int32_t index)
{
    const omp_map *map = r->map;
    agent_buffer item = omp_describe(r->device, map, index);
    if (!item.name[0])
        AGENT_SET(item.name, "arg%d", index);
    if (map->types[index] & OMP_LITERAL)
        add_literal(r, index, &item);
    else if (map->types[index] & OMP_PRIVATE)
        add_private(r, index, &item);
    else if (!omp_has_storage(map, index) || !map->starts[index])
        return;
    else if (item.size)
        add_mapped(r, index, &item);
    else if (map->sizes[index])
        agent_leave_out(r->job,
                        "%s has no copy on the device, as with unified shared memory, so it is not "
                        "covered; name it as a WHAT to compare it on the host",
                        item.name);
    else if (!add_pointee(r, map->starts[index], &item) && !strchr(item.name, ':'))
        leave_out_unknown(r, map->starts[index], item.name);
}

/* A struct or a lambda that is passed by value takes its pointers along. */
static void add_carried(const region *r, int32_t index)
{
    const omp_map *map = r->map;
    if ((map->types[index] & (OMP_PRIVATE | OMP_LITERAL | OMP_TO)) == (OMP_PRIVATE | OMP_TO))
        add_pointees(r, agent_pointer(map->starts[index]),
                     words_to_scan(map->starts[index], map->sizes[index]), false);
}

static void each_item(region *r, void (*visit)(const region *, int32_t))
{
    uint32_t parameters = 0;
    for (int32_t i = 0; i < r->map->count; i++) {
        if (r->map->types[i] & OMP_PARAMETER)
            r->argument = parameters++;
        visit(r, i);
    }
}

void omp_add_region(agent_job *job, int device, const omp_map *map, const bool *is_new)
{
    region r = {job, device, map, is_new};
    each_item(&r, add_item);
    each_item(&r, add_carried);
    omp_add_globals(job, device);
    add_attached(&r);
}

void omp_add_globals(agent_job *job, int device)
{
    omp_entry entry;
    for (size_t i = 0; omp_variable_at(i, &entry); i++) {
        agent_buffer buffer = omp_mirror(device, entry.address, entry.size);
        AGENT_SET(buffer.name, "%s", entry.name);
        buffer.flags = MS_BUFFER_GLOBAL;
        agent_add(job, &buffer);
    }
}
