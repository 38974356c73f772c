/* What is known of the memory on OpenMP devices: mappings, and blocks from omp_target_alloc. */
#include "plugin/agent/openmp.h"

/*
 * An identity is the distance between host and device copy or, with this bit, the number of an
 * allocation. A remembered buffer's `argument` is the epoch in which a hook saw it made.
 */
#define MIRRORED (UINT64_C(1) << 62)
#define ALLOCATED (UINT64_C(1) << 63)

agent_buffer omp_mirror(int device, uint64_t host, uint64_t size)
{
    /* The runtime prints an error if it is asked about a null pointer. */
    agent_buffer buffer = {
        .host = host, .base = host, .address = host ? omp.mapped(host, device) : 0};
    agent_set_space(&buffer, &omp_runtime, device);
    buffer.identity = (host - buffer.address) % MIRRORED + MIRRORED;
    if (buffer.address && size && omp.mapped(host + size - 1, device) == buffer.address + size - 1)
        buffer.size = size;
    return buffer;
}

uint64_t omp_host_of(const agent_buffer *buffer)
{
    return buffer->identity & ALLOCATED ? 0 : (buffer->address + buffer->identity) % MIRRORED;
}

bool omp_read(const agent_buffer *buffer, void *bytes, size_t size)
{
    return AGENT_DIRECT(omp.copy)(agent_address(bytes), buffer->address, size, 0, 0,
                                  omp.initial_device(), agent_device_of(buffer)) == 0;
}

bool omp_locate(agent_buffer *buffer)
{
    agent_buffer holder;
    /* Only a hook can tell that such a block was freed. */
    if (buffer->identity & ALLOCATED)
        return agent_recall(&omp_runtime, agent_match_holder, buffer, NULL, &holder) &&
               holder.argument == memsnap_agent.settings.epoch;
    agent_buffer now = omp_mirror(agent_device_of(buffer), omp_host_of(buffer), buffer->size);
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

/* The largest known buffer that matches and still exists. A negative device is any. */
static bool find_largest(int device, agent_match *match, const void *key, agent_buffer *out)
{
    agent_buffer known;
    out->size = 0;
    for (size_t cursor = 0; agent_recall(&omp_runtime, match, key, &cursor, &known);)
        if (known.size > out->size && (device < 0 || agent_device_of(&known) == device) &&
            omp_locate(&known))
            *out = known;
    /* While the hooks were off, it may have been written to, or mapped anew. */
    if (out->size && out->argument != memsnap_agent.settings.epoch)
        out->allocation = out->is_uninitialised = 0;
    return out->size;
}

static bool match_pointer(const agent_buffer *known, const void *key)
{
    uint64_t pointer = *(const uint64_t *)key;
    return pointer - known->address < known->size ||
           (known->host && (known->base == pointer || pointer - known->host < known->size));
}

bool omp_find_pointee(int device, uint64_t pointer, agent_buffer *out)
{
    if (!pointer)
        return false;
    if (find_largest(device, match_pointer, &pointer, out))
        return true;
    if (device < 0 || !omp.mapped(pointer, device))
        return false;
    *out = omp_mirror(device, pointer, 1);
    out->size = measure(device, pointer, out->address);
    agent_remember(out);
    return true;
}

bool omp_find_holder(const agent_buffer *part, agent_buffer *out)
{
    return find_largest(-1, agent_match_holder, part, out);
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

bool omp_has_storage(const omp_map *map, int32_t index)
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

agent_buffer omp_describe(int device, const omp_map *map, int32_t index)
{
    agent_buffer buffer = {0};
    if (!(map->types[index] & (OMP_LITERAL | OMP_PRIVATE)))
        buffer = omp_mirror(device, map->starts[index], map->sizes[index]);
    buffer.base = map->bases[index];
    if (map->types[index] & OMP_POINTER_AND_OBJECT)
        agent_peek(map->bases[index], &buffer.base, sizeof buffer.base);
    take_name(&buffer, map, index);
    return buffer;
}

static bool is_mapping(const omp_map *map, int32_t index)
{
    return !(map->types[index] & (OMP_LITERAL | OMP_PRIVATE | OMP_ATTACH)) && map->starts[index] &&
           map->sizes[index];
}

typedef struct host_range {
    int device;
    uint64_t start, size;
} host_range;

static bool match_host_range(const agent_buffer *known, const void *key)
{
    const host_range *range = key;
    return known->host && known->host < range->start + range->size &&
           range->start < known->host + known->size && agent_device_of(known) == range->device;
}

/* The runtime maps these only as it first uses the device, and they have their initial values. */
static bool is_global(uint64_t host)
{
    omp_entry entry;
    for (size_t i = 0; omp_variable_at(i, &entry); i++)
        if (host - entry.address < entry.size)
            return true;
    return false;
}

void omp_find_new(int device, const omp_map *map, bool *is_new)
{
    for (int32_t i = 0; i < map->count; i++) {
        is_new[i] =
            is_mapping(map, i) && !omp.mapped(map->starts[i], device) && !is_global(map->starts[i]);
        /* An earlier mapping of it has ended, and this one may get the same address. */
        if (is_new[i])
            agent_forget(&omp_runtime, match_host_range,
                         &(host_range){device, map->starts[i], map->sizes[i]});
    }
}

/* The first item that contains this one, which may be itself. The runtime allocates for that. */
static int32_t owner_of(const omp_map *map, const bool *is_new, int32_t index)
{
    for (int32_t i = 0; i < index; i++)
        if (is_new[i] && map->starts[index] - map->starts[i] < map->sizes[i])
            return i;
    return index;
}

/* A struct's own entry never says `to`: those of its members do. */
bool omp_is_sent(const omp_map *map, int32_t index)
{
    for (int32_t i = 0; i < map->count; i++)
        if ((map->types[i] & OMP_TO) && is_mapping(map, i) &&
            map->starts[i] - map->starts[index] < map->sizes[index])
            return true;
    return false;
}

/* Whether a buffer was seen where omp_may_be_pointer would otherwise rule one out. */
static bool has_unusual_addresses;

/* Above 4 GiB, Linux puts heaps, stacks and libraries in the upper half of a program's range. */
static bool is_unusual(uint64_t address)
{
    return address >> 32 && address < agent_address(&has_unusual_addresses) / 2;
}

bool omp_may_be_pointer(uint64_t word)
{
    return word >= 0x10000 && !(word >> 48) &&
           (!is_unusual(word) || __atomic_load_n(&has_unusual_addresses, __ATOMIC_RELAXED));
}

static void remember_as_seen(agent_buffer *buffer)
{
    if (is_unusual(buffer->address) || is_unusual(buffer->host))
        __atomic_store_n(&has_unusual_addresses, true, __ATOMIC_RELAXED);
    buffer->argument = memsnap_agent.settings.epoch;
    if (!buffer->name[0] && buffer->allocation)
        AGENT_SET(buffer->name, "buffer%u", buffer->allocation);
    agent_remember(buffer);
}

void omp_note_mapped(int device, const omp_map *map, const bool *is_new)
{
    uint32_t allocations[map->count + 1];
    for (int32_t i = 0; i < map->count; i++) {
        allocations[i] = 0;
        if (!is_mapping(map, i))
            continue;
        agent_buffer buffer = omp_describe(device, map, i), holder;
        /* For use_device_ptr, the runtime has just overwritten the base. */
        if (map->types[i] & OMP_RETURNS_POINTER)
            buffer.base += buffer.host - buffer.address;
        if (!buffer.size)
            continue;
        if (is_new[i]) {
            int32_t owner = owner_of(map, is_new, i);
            allocations[i] = owner == i ? agent_count_allocation(buffer.size) : allocations[owner];
            buffer.allocation = allocations[i];
            buffer.is_uninitialised = !omp_is_sent(map, i);
        } else if (omp_find_holder(&buffer, &holder)) {
            buffer.allocation = holder.allocation;
            buffer.is_uninitialised = holder.is_uninitialised;
        }
        if (omp_has_storage(map, i))
            remember_as_seen(&buffer);
    }
}

void omp_note_sent(int device, const omp_map *map, uint64_t bits)
{
    for (int32_t i = 0; i < map->count; i++)
        if ((map->types[i] & bits) == bits && is_mapping(map, i))
            agent_note_copy(&omp_runtime, match_host_range,
                            &(host_range){device, map->starts[i], map->sizes[i]});
}

static bool match_device_range(const agent_buffer *known, const void *key)
{
    const agent_buffer *range = key;
    return known->address < range->address + range->size &&
           range->address < known->address + known->size;
}

void omp_note_written(uint64_t address, uint64_t size)
{
    if (size)
        agent_note_copy(&omp_runtime, match_device_range,
                        &(agent_buffer){.address = address, .size = size});
}

void omp_note_allocated(int device, uint64_t address, uint64_t size)
{
    agent_buffer buffer = {.address = address,
                           .size = size,
                           .handle = address,
                           .allocation = agent_count_allocation(size),
                           .is_uninitialised = true};
    buffer.identity = ALLOCATED | buffer.allocation;
    agent_set_space(&buffer, &omp_runtime, device);
    remember_as_seen(&buffer);
}
