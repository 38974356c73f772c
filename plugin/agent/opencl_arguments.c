/*
 * The arguments of OpenCL kernels. Their values cannot be queried, so they are recorded as they are
 * set. What the runtime says of each parameter is asked for once and kept beside the value.
 */
#include "plugin/agent/opencl.h"

enum {
    SLOTS = 1 << 16,
    PROBES = 8,
};

typedef struct slot {
    void *kernel;
    uint32_t index, epoch;
    ocl_argument argument;
} slot;

/* Under agent_lock. A cache: what drops out of it is reported as unknown. */
static slot *slots;
static size_t slots_size;

static slot *find_slot(void *kernel, uint32_t index)
{
    size_t home = (agent_address(kernel) * UINT64_C(0x9e3779b97f4a7c15) >> 40) + index;
    for (size_t i = 0; i < PROBES; i++) {
        slot *each = &slots[(home + i * 257) % SLOTS];
        if (!each->kernel || (each->kernel == kernel && each->index == index))
            return each;
    }
    return &slots[home % SLOTS];
}

/* The record of an argument, which is empty if there was none. Call agent_unlock after it. */
static ocl_argument *lock_argument(void *kernel, uint32_t index)
{
    static ocl_argument nowhere;
    agent_lock();
    if (!slots && !agent_reserve(&slots, &slots_size, SLOTS, sizeof *slots)) {
        nowhere = (ocl_argument){0};
        return &nowhere;
    }
    slot *found = find_slot(kernel, index);
    uint32_t epoch = memsnap_agent.settings.epoch;
    if (found->kernel != kernel || found->index != index || found->epoch != epoch)
        *found = (slot){kernel, index, epoch};
    return &found->argument;
}

void ocl_set_argument(void *kernel, uint32_t index, ocl_value_kind kind, const void *bytes,
                      size_t size)
{
    ocl_value *value = &lock_argument(kernel, index)->value;
    value->kind = kind;
    value->size = size;
    if (bytes)
        memcpy(value->bytes, bytes, size < sizeof value->bytes ? size : sizeof value->bytes);
    agent_unlock();
}

uint64_t ocl_value_word(const ocl_value *value)
{
    uint64_t word = 0;
    if ((value->kind == OCL_BYTES || value->kind == OCL_SHARED) && value->size == sizeof word)
        memcpy(&word, value->bytes, sizeof word);
    return word;
}

uint64_t ocl_argument_word(void *kernel, uint32_t index)
{
    uint64_t word = ocl_value_word(&lock_argument(kernel, index)->value);
    agent_unlock();
    return word;
}

#define ARGUMENT_INFO(kernel, index, what, out)                                                    \
    (ocl.argument_info(kernel, index, what, sizeof *(out), out, NULL) == 0)

/* PoCL renames OpenCL's built-in functions with macros, which catch a parameter such as `step` too.
 */
static void undo_renaming(char *name)
{
    static const char prefix[] = "_cl_";
    size_t length = sizeof prefix - 1;
    if (strncmp(name, prefix, length) == 0)
        memmove(name, name + length, strlen(name + length) + 1);
}

static ocl_parameter ask_about(void *kernel, uint32_t index)
{
    ocl_parameter found = {.is_asked = true};
    if (!ARGUMENT_INFO(kernel, index, OCL_KERNEL_ARG_ADDRESS_QUALIFIER, &found.region))
        found.region = 0;
    if (!found.region || !ARGUMENT_INFO(kernel, index, OCL_KERNEL_ARG_NAME, &found.name))
        found.name[0] = 0;
    if (!found.region || !ARGUMENT_INFO(kernel, index, OCL_KERNEL_ARG_TYPE_NAME, &found.type))
        found.type[0] = 0;
    undo_renaming(found.name);
    found.program = ocl_program_of(kernel);
    return found;
}

void ocl_get_argument(void *kernel, uint32_t index, ocl_argument *out)
{
    *out = *lock_argument(kernel, index);
    agent_unlock();
    if (out->parameter.is_asked)
        return;
    out->parameter = ask_about(kernel, index);
    lock_argument(kernel, index)->parameter = out->parameter;
    agent_unlock();
}

static void start_argument(void *kernel, void *original, uint32_t index)
{
    ocl_argument argument = {0};
    if (original) {
        argument = *lock_argument(original, index);
        agent_unlock();
    }
    *lock_argument(kernel, index) = argument;
    agent_unlock();
}

void ocl_start_kernel(void *kernel, void *original)
{
    uint32_t count = 0;
    if (!kernel || !OCL_GET(ocl.kernel_info, kernel, OCL_KERNEL_NUM_ARGS, &count))
        return;
    for (uint32_t i = 0; i < count; i++)
        start_argument(kernel, original, i);
    start_argument(kernel, original, OCL_INDIRECT_POINTERS);
}
