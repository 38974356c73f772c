/* Which memory a CUDA kernel can reach: the driver is asked about every word of its parameters. */
#include <stdlib.h>

#include "plugin/agent/cuda.h"

enum {
    POINTER_LIMIT = 512,
    PARAMETER_LIMIT = 32768,
};

typedef struct found_pointer {
    uint64_t value;
    uint32_t argument, offset;
    bool is_whole; /* the parameter is this pointer, and not a struct around it */
} found_pointer;

typedef struct found_pointers {
    found_pointer items[POINTER_LIMIT];
    size_t count;
    bool overflowed;
} found_pointers;

/* Under agent_lock: the names that cudart has registered. */
static struct {
    char (*items)[sizeof(((agent_buffer *)0)->name)];
    size_t count, size;
} expected;

/*
 * A range of virtual memory is only reserved. What can be read is the unbroken row of mappings
 * around the pointer: an allocator that grows a range piece by piece lets one array span several.
 */
static void keep_mapped(uint64_t pointer, agent_buffer *range)
{
    void *context = drv_context_of(range);
    if (!context || drv.push_context(context))
        return;
    uint64_t low = pointer + 1, high = pointer, limit = range->address + range->size, start;
    size_t size;
    while (low > range->address && !drv.address_range(&start, &size, low - 1) && start < low)
        low = start;
    while (high < limit && !drv.address_range(&start, &size, high) && start + size > high)
        high = start + size;
    drv.pop_context(&context);
    if (low >= high || low < range->address || high > limit)
        return;
    range->address = low;
    range->size = high - low;
    /* Each mapping has an identity of its own, and the first stands for the row. */
    drv.pointer_attributes(1, (int[]){DRV_POINTER_ATTRIBUTE_BUFFER_ID},
                           (void *[]){&range->identity}, low);
}

bool drv_find_allocation(uint64_t pointer, agent_buffer *out)
{
    *out = (agent_buffer){0};
    unsigned type = 0;
    int device = 0;
    int attributes[] = {DRV_POINTER_ATTRIBUTE_MEMORY_TYPE,      DRV_POINTER_ATTRIBUTE_CONTEXT,
                        DRV_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   DRV_POINTER_ATTRIBUTE_BUFFER_ID,
                        DRV_POINTER_ATTRIBUTE_RANGE_START_ADDR, DRV_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&type, &out->handle, &device, &out->identity, &out->address, &out->size};
    if (!pointer || drv.pointer_attributes(AGENT_COUNT(values), attributes, values, pointer) ||
        !type || pointer - out->address >= out->size)
        return false;
    keep_mapped(pointer, out);
    agent_set_space(out, &agent_cuda, device < 0 ? 0 : device);
    return true;
}

static bool describe_global(const char *name, uint64_t address, uint64_t size, agent_buffer *out)
{
    if (!size || !drv_find_allocation(address, out))
        return false;
    out->address = address;
    out->size = size;
    out->flags = MS_BUFFER_GLOBAL;
    AGENT_SET(out->name, "%s", name);
    return true;
}

void drv_remember_global(const char *name, uint64_t address, uint64_t size)
{
    agent_buffer buffer;
    if (describe_global(name, address, size, &buffer))
        agent_remember(&buffer);
}

void drv_expect_global(const char *name)
{
    agent_lock();
    if (agent_reserve(&expected.items, &expected.size, expected.count + 1, sizeof *expected.items))
        agent_set_text(expected.items[expected.count++], sizeof *expected.items, "%s", name);
    agent_unlock();
}

static bool match_global(const agent_buffer *known, const void *key)
{
    (void)key;
    return known->flags & MS_BUFFER_GLOBAL;
}

static bool expected_name(size_t index, char *out)
{
    agent_lock();
    bool exists = index < expected.count;
    if (exists)
        memcpy(out, expected.items[index], sizeof *expected.items);
    agent_unlock();
    return exists;
}

static void find_globals(const drv_launch *launch)
{
    const drv_kernel_queries *queries = launch->queries;
    void *module = NULL;
    if (queries && queries->module && queries->global && queries->module(&module, launch->kernel))
        module = NULL;
    char name[sizeof *expected.items];
    for (size_t i = 0; module && expected_name(i, name); i++) {
        uint64_t address;
        size_t size;
        if (AGENT_DIRECT(queries->global)(&address, &size, module, name) == 0)
            drv_remember_global(name, address, size);
    }
}

static void add_globals(agent_job *job)
{
    agent_buffer buffer;
    for (size_t cursor = 0; agent_recall(&agent_cuda, match_global, NULL, &cursor, &buffer);)
        if (agent_cuda.locate(&buffer))
            agent_add(job, &buffer);
}

static void scan(found_pointers *found, const uint8_t *bytes, size_t size, uint32_t argument)
{
    for (size_t at = 0; at + 8 <= size; at += 8) {
        found_pointer pointer = {
            .argument = argument, .offset = (uint32_t)at, .is_whole = size == 8};
        agent_buffer allocation;
        memcpy(&pointer.value, bytes + at, 8);
        if (!drv_find_allocation(pointer.value, &allocation))
            continue;
        if (found->count < POINTER_LIMIT)
            found->items[found->count++] = pointer;
        else
            found->overflowed = true;
    }
}

/* False if the parameters cannot be told apart, or even counted. */
static bool scan_parameters(found_pointers *found, const drv_launch *launch)
{
    const uint8_t *packed = NULL;
    size_t packed_size = 0;
    for (void **item = launch->extra; item && item[0]; item += 2) {
        if (agent_address(item[0]) == DRV_LAUNCH_PARAM_BUFFER_POINTER)
            packed = item[1];
        else if (agent_address(item[0]) == DRV_LAUNCH_PARAM_BUFFER_SIZE && item[1])
            packed_size = *(const size_t *)item[1];
    }
    if (!launch->queries || !launch->queries->parameter) {
        if (packed)
            scan(found, packed, packed_size, 0);
        return !launch->parameters;
    }
    size_t offset, size;
    for (uint32_t i = 0; i < PARAMETER_LIMIT; i++) {
        int error = launch->queries->parameter(launch->kernel, i, &offset, &size);
        /*
         * That error marks the end of the parameters, but a kernel that is given any must have a
         * first.
         */
        if (error)
            return error == DRV_ERROR_INVALID_VALUE && (i || !packed_size);
        if (launch->parameters && launch->parameters[i])
            scan(found, launch->parameters[i], size, i);
        else if (packed && offset + size <= packed_size)
            scan(found, packed + offset, size, i);
    }
    return true;
}

/* Records which kernel's parameter the buffer was. That gives its type when a graph changes it. */
static bool remember_use(const drv_launch *launch, const found_pointer *pointer,
                         agent_buffer *whole)
{
    if (!drv_find_allocation(pointer->value, whole))
        return false;
    agent_remember(whole);
    if (whole->flags & (MS_BUFFER_POOL | MS_BUFFER_GLOBAL))
        return true;
    if (pointer->value != whole->address) {
        whole->flags = MS_BUFFER_POOL;
    } else if (pointer->is_whole && strncmp(launch->name, "_Z", 2) == 0) {
        whole->flags = MS_BUFFER_ARGUMENT;
        whole->argument = pointer->argument;
        whole->base = agent_address(launch->name);
    }
    agent_remember(whole);
    return true;
}

/* A pointer's buffer reaches to the next pointer in the same allocation, or to its end. */
static void add_pointer(agent_job *job, const drv_launch *launch, const found_pointers *found,
                        const found_pointer *pointer)
{
    agent_buffer whole;
    if (!remember_use(launch, pointer, &whole))
        return;
    uint64_t end = whole.address + whole.size;
    bool is_first = true;
    for (const found_pointer *other = found->items; other < found->items + found->count; other++) {
        if (other->value > pointer->value && other->value < end)
            end = other->value;
        is_first &= other->value < whole.address || other->value >= pointer->value;
    }
    agent_buffer buffer = whole;
    buffer.address = pointer->value;
    buffer.size = end - pointer->value;
    if (pointer->is_whole && strncmp(launch->name, "_Z", 2) == 0) {
        buffer.flags = MS_BUFFER_ARGUMENT;
        buffer.argument = pointer->argument;
        buffer.base = 0;
    }
    buffer.flags &= MS_BUFFER_ARGUMENT;
    if (pointer->is_whole)
        AGENT_SET(buffer.name, "arg%u", pointer->argument);
    else
        AGENT_SET(buffer.name, "arg%u_%u", pointer->argument, pointer->offset);
    agent_limit(job, &buffer);
    agent_add(job, &buffer);

    /* Negative indexes reach what lies before the pointer. */
    if (is_first && whole.size <= memsnap_agent.settings.size_limit) {
        whole.size = pointer->value - whole.address;
        agent_add(job, &whole);
    } else if (is_first && pointer->value > whole.address) {
        agent_leave_out(job, "%s points into a large pool, and what lies before it is not covered",
                        buffer.name);
    }
}

void drv_remember_buffers(const drv_launch *launch)
{
    found_pointers found = {0};
    scan_parameters(&found, launch);
    find_globals(launch);
    agent_buffer whole;
    for (size_t i = 0; i < found.count; i++)
        remember_use(launch, &found.items[i], &whole);
}

void drv_add_buffers(agent_job *job, const drv_launch *launch)
{
    found_pointers found = {0};
    find_globals(launch);
    if (!scan_parameters(&found, launch)) {
        agent_leave_out(job,
                        "the driver does not describe this kernel's parameters (none before 12.4 "
                        "does), so this covers the buffers allocated or used since tracing began");
        agent_add_known(job, &agent_cuda);
        return;
    }
    if (found.overflowed)
        agent_leave_out(job, "only the first %d pointers among its parameters are covered",
                        POINTER_LIMIT);
    add_globals(job);
    for (size_t i = 0; i < found.count; i++)
        add_pointer(job, launch, &found, &found.items[i]);
}
