/*
 * What the driver says about a kernel, kept by its handle. Some of that can be learnt only from a
 * call that fails, which the driver logs and cuda-gdb reports.
 */
#include "plugin/agent/cuda.h"

enum {
    SLOT_BITS = 15,
    KERNEL_LIMIT = 3 << (SLOT_BITS - 2),
};

typedef struct cached_kernel {
    drv_kernel kernel;
    bool has_layout;
    int layout_error;
    size_t first_parameter, parameter_count;
} cached_kernel;

/* Under agent_lock. */
static struct {
    uint64_t era;
    AGENT_TABLE(uint16_t) slots; /* a hash table of places in `kernels`, from 1 */
    AGENT_TABLE(cached_kernel) kernels;
    AGENT_TABLE(drv_parameter) parameters;
} cache;

static uint32_t unloads;

uint64_t drv_era(void)
{
    return (uint64_t)memsnap_agent.settings.epoch << 32 |
           __atomic_load_n(&unloads, __ATOMIC_RELAXED);
}

uint64_t drv_on_unload(agent_call *call)
{
    __atomic_add_fetch(&unloads, 1, __ATOMIC_RELAXED);
    return agent_proceed(call);
}

/* Null if there is no memory for the table. */
static uint16_t *slot_of(const void *handle)
{
    if (!agent_reserve(&cache.slots.items, &cache.slots.size, 1 << SLOT_BITS, sizeof(uint16_t)))
        return NULL;
    if (cache.kernels.count && (cache.era != drv_era() || cache.kernels.count == KERNEL_LIMIT)) {
        memset(cache.slots.items, 0, sizeof(uint16_t) << SLOT_BITS);
        cache.kernels.count = cache.parameters.count = 0;
    }
    cache.era = drv_era();
    size_t i = agent_address(handle) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);
    while (cache.slots.items[i] &&
           cache.kernels.items[cache.slots.items[i] - 1].kernel.handle != handle)
        i = (i + 1) % (1 << SLOT_BITS);
    return &cache.slots.items[i];
}

static cached_kernel *find(const void *handle)
{
    const uint16_t *slot = slot_of(handle);
    return slot && *slot ? &cache.kernels.items[*slot - 1] : NULL;
}

/* Only a failure tells a CUkernel from a CUfunction. Most programs use one kind throughout. */
static drv_kernel ask_for_name(void *handle)
{
    static bool was_function;
    bool is_function = __atomic_load_n(&was_function, __ATOMIC_RELAXED);
    for (int attempt = 0; attempt < 2; attempt++, is_function = !is_function) {
        drv_kernel kernel = {handle, .queries = is_function ? &drv.function : &drv.kernel};
        if (!kernel.queries->name || kernel.queries->name(&kernel.name, handle) || !kernel.name)
            continue;
        __atomic_store_n(&was_function, is_function, __ATOMIC_RELAXED);
        if (kernel.queries->module && kernel.queries->module(&kernel.module, handle))
            kernel.module = NULL;
        return kernel;
    }
    return (drv_kernel){handle, "kernel"};
}

drv_kernel drv_describe(void *handle)
{
    agent_lock();
    const cached_kernel *known = find(handle);
    drv_kernel kernel = known ? known->kernel : (drv_kernel){0};
    agent_unlock();
    if (known)
        return kernel;
    kernel = ask_for_name(handle);
    agent_lock();
    uint16_t *slot = slot_of(handle);
    if (slot && !*slot && AGENT_APPEND(&cache.kernels, (cached_kernel){kernel}))
        *slot = (uint16_t)cache.kernels.count;
    agent_unlock();
    return kernel;
}

/* Before driver 13.2, only a failure marks the end of the parameters. */
static int ask_for_layout(const drv_kernel *kernel, drv_layout *out)
{
    const drv_kernel_queries *queries = kernel->queries;
    if (!queries || !queries->parameter)
        return DRV_ERROR_NOT_SUPPORTED;
    size_t count, offset, size;
    bool is_counted = queries->count && queries->count(kernel->handle, &count) == 0;
    while (!is_counted || out->count < count) {
        int error = queries->parameter(kernel->handle, out->count, &offset, &size);
        if (error)
            return error == DRV_ERROR_INVALID_VALUE && !is_counted ? 0 : error;
        if (out->count == DRV_PARAMETER_LIMIT)
            return DRV_ERROR_NOT_SUPPORTED;
        out->items[out->count++] = (drv_parameter){(uint16_t)offset, (uint16_t)size};
    }
    return 0;
}

static void keep_layout(cached_kernel *known, const drv_layout *layout, int error)
{
    size_t first = cache.parameters.count;
    for (size_t i = 0; i < layout->count; i++)
        if (!AGENT_APPEND(&cache.parameters, layout->items[i]))
            return;
    *known = (cached_kernel){known->kernel, true, error, first, layout->count};
}

int drv_layout_of(const drv_kernel *kernel, drv_layout *out)
{
    agent_lock();
    cached_kernel *known = find(kernel->handle);
    cached_kernel copy = known ? *known : (cached_kernel){0};
    for (out->count = 0; out->count < copy.parameter_count; out->count++)
        out->items[out->count] = cache.parameters.items[copy.first_parameter + out->count];
    agent_unlock();
    if (copy.has_layout)
        return copy.layout_error;
    int error = ask_for_layout(kernel, out);
    agent_lock();
    if ((known = find(kernel->handle)))
        keep_layout(known, out, error);
    agent_unlock();
    return error;
}
