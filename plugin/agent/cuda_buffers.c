/* Which memory a CUDA kernel can reach: the driver is asked about every word of its parameters. */
#include "plugin/agent/cuda.h"

enum {
    POINTER_LIMIT = 512,
    LOWEST_POINTER = 1 << 16,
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
    agent_job *job; /* gets the arguments that are no pointers; may be null */
} found_pointers;

/* Unlike most, this query succeeds for any word. */
static unsigned attribute_of(uint64_t pointer, int attribute)
{
    unsigned value = 0;
    return drv.pointer_attributes(1, &attribute, (void *[]){&value}, pointer) ? 0 : value;
}

static bool is_cuda_pointer(uint64_t word)
{
    return word >= LOWEST_POINTER && attribute_of(word, DRV_POINTER_ATTRIBUTE_MEMORY_TYPE);
}

/* The first query spares the second a failure at the end of each row of mappings. */
static bool find_mapping(uint64_t pointer, uint64_t *start, size_t *size)
{
    return attribute_of(pointer, DRV_POINTER_ATTRIBUTE_MAPPED) &&
           !drv.address_range(start, size, pointer);
}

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
    while (low > range->address && find_mapping(low - 1, &start, &size) && start < low)
        low = start;
    while (high < limit && find_mapping(high, &start, &size) && start + size > high)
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

static void number(agent_buffer *buffer)
{
    buffer->allocation = agent_count_allocation(buffer->size);
    AGENT_SET(buffer->name, "buffer%u", buffer->allocation);
    agent_remember(buffer);
}

bool drv_know_allocation(uint64_t pointer, agent_buffer *out)
{
    if (!drv_find_allocation(pointer, out))
        return false;
    agent_remember(out);
    if (!out->allocation && !(out->flags & MS_BUFFER_GLOBAL))
        number(out);
    return true;
}

/* (&pointer, ...) */
uint64_t drv_on_allocate(agent_call *call)
{
    uint64_t result = agent_proceed(call);
    uint64_t pointer = (int)result == 0 ? *(const uint64_t *)DRV_ARGUMENT(0) : 0;
    agent_buffer buffer;
    if (!drv_find_allocation(pointer, &buffer))
        return result;
    if (buffer.address != pointer) {
        drv_know_allocation(pointer, &buffer);
        return result;
    }
    drv_note_missed_calls();
    /* The host writes to managed and pinned memory with no call that could be seen. */
    buffer.is_uninitialised =
        attribute_of(pointer, DRV_POINTER_ATTRIBUTE_MEMORY_TYPE) == DRV_MEMORYTYPE_DEVICE &&
        !attribute_of(pointer, DRV_POINTER_ATTRIBUTE_IS_MANAGED);
    number(&buffer);
    return result;
}

/* Pointers differ from run to run, so they are blanked in what is kept as an argument. */
static void scan(found_pointers *found, const uint8_t *bytes, size_t size, uint32_t argument)
{
    uint8_t kept[MS_SCALAR_SIZE];
    memcpy(kept, bytes, size < sizeof kept ? size : sizeof kept);
    bool has_pointer = false;
    for (size_t at = 0; at + 8 <= size; at += 8) {
        found_pointer pointer = {
            .argument = argument, .offset = (uint32_t)at, .is_whole = size == 8};
        memcpy(&pointer.value, bytes + at, 8);
        bool is_inside = is_cuda_pointer(pointer.value);
        /* The end of a range may lie just past its allocation. */
        if (!is_inside && !(found->count && is_cuda_pointer(pointer.value - 1)))
            continue;
        has_pointer = true;
        if (at < sizeof kept)
            memset(kept + at, 0, 8);
        if (is_inside && found->count < POINTER_LIMIT)
            found->items[found->count++] = pointer;
        else
            found->overflowed |= is_inside;
    }
    if (found->job && !(has_pointer && size == 8))
        agent_add_scalar(found->job, argument, "", "", kept, size);
}

/* Returns the driver's error if the parameters cannot be told apart, or even counted. */
static int scan_parameters(found_pointers *found, const drv_launch *launch)
{
    const uint8_t *packed = NULL;
    size_t packed_size = 0;
    for (void **item = launch->extra; item && item[0]; item += 2) {
        if (agent_address(item[0]) == DRV_LAUNCH_PARAM_BUFFER_POINTER)
            packed = item[1];
        else if (agent_address(item[0]) == DRV_LAUNCH_PARAM_BUFFER_SIZE && item[1])
            packed_size = *(const size_t *)item[1];
    }
    drv_layout layout;
    int error = drv_layout_of(&launch->kernel, &layout);
    if (!launch->parameters && (error || !layout.count)) {
        found->job = NULL;
        if (packed)
            scan(found, packed, packed_size, 0);
        return 0;
    }
    for (uint32_t i = 0; !error && i < layout.count; i++) {
        drv_parameter each = layout.items[i];
        if (launch->parameters && launch->parameters[i])
            scan(found, launch->parameters[i], each.size, i);
        else if (packed && (size_t)each.offset + each.size <= packed_size)
            scan(found, packed + each.offset, each.size, i);
    }
    return error;
}

/* Records which kernel's parameter the buffer was. That gives its type when a graph changes it. */
static bool remember_use(const drv_launch *launch, const found_pointer *pointer,
                         agent_buffer *whole)
{
    if (!drv_know_allocation(pointer->value, whole))
        return false;
    if (whole->flags & (MS_BUFFER_POOL | MS_BUFFER_GLOBAL))
        return true;
    if (pointer->value != whole->address) {
        whole->flags = MS_BUFFER_POOL;
    } else if (pointer->is_whole && strncmp(launch->kernel.name, "_Z", 2) == 0) {
        whole->flags = MS_BUFFER_ARGUMENT;
        whole->argument = pointer->argument;
        whole->base = agent_address(launch->kernel.name);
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
    /* A piece is not the allocation, and what is written through it is not traced to that. */
    if (end - pointer->value != whole.size) {
        drv_note_write(whole.address);
        whole.allocation = whole.is_uninitialised = 0;
    }
    agent_buffer buffer = whole;
    buffer.address = pointer->value;
    buffer.size = end - pointer->value;
    if (pointer->is_whole && strncmp(launch->kernel.name, "_Z", 2) == 0) {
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

bool drv_remember_buffers(const drv_launch *launch)
{
    found_pointers found = {0};
    bool is_complete = !scan_parameters(&found, launch) && !found.overflowed;
    agent_buffer whole;
    for (size_t i = 0; i < found.count; i++)
        remember_use(launch, &found.items[i], &whole);
    return drv_remember_variables(&launch->kernel) && is_complete;
}

static void explain_missing_layout(agent_job *job, int error)
{
    static const char instead[] = "this covers the buffers allocated or used since tracing began";
    if (drv.function.parameter)
        agent_leave_out(
            job, "the driver does not describe this kernel's parameters (CUDA error %d), so %s",
            error, instead);
    else
        agent_leave_out(job, "a driver before 12.4 does not describe a kernel's parameters, so %s",
                        instead);
}

void drv_add_buffers(agent_job *job, const drv_launch *launch)
{
    found_pointers found = {.job = job};
    int error = scan_parameters(&found, launch);
    if (error) {
        explain_missing_layout(job, error);
        drv_remember_variables(&launch->kernel);
        agent_add_known(job, &agent_cuda);
        return;
    }
    if (found.overflowed)
        agent_leave_out(job, "only the first %d pointers among its parameters are covered",
                        POINTER_LIMIT);
    drv_add_variables(job, &launch->kernel);
    for (size_t i = 0; i < found.count; i++)
        add_pointer(job, launch, &found, &found.items[i]);
}
