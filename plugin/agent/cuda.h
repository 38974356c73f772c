/* The part of CUDA's driver API that the agent uses, so that it builds without the toolkit. */
#pragma once

#include "plugin/agent/agent.h"

enum {
    DRV_ERROR_INVALID_VALUE = 1,
    DRV_ERROR_NOT_READY = 600,
    DRV_ERROR_STREAM_CAPTURE_IMPLICIT = 906,

    DRV_POINTER_ATTRIBUTE_CONTEXT = 1,
    DRV_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
    DRV_POINTER_ATTRIBUTE_BUFFER_ID = 7,
    DRV_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
    DRV_POINTER_ATTRIBUTE_RANGE_START_ADDR = 11,
    DRV_POINTER_ATTRIBUTE_RANGE_SIZE = 12,

    DRV_STREAM_CAPTURE_MODE_RELAXED = 2,
    DRV_GET_PROC_ADDRESS_LEGACY_STREAM = 1,
    DRV_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM = 2,
    DRV_STREAM_PER_THREAD = 2,
    DRV_LAUNCH_PARAM_BUFFER_POINTER = 1,
    DRV_LAUNCH_PARAM_BUFFER_SIZE = 2,
    DRV_LAUNCH_CONFIG_STREAM_OFFSET = 32,
};

typedef int drv_parameter_query(void *kernel, size_t index, size_t *offset, size_t *size);
typedef int drv_global_query(uint64_t *address, size_t *size, void *module, const char *name);

/* A launch takes a function or a kernel, which each have queries of their own. */
typedef struct drv_kernel_queries {
    int (*name)(const char **out, void *kernel);
    drv_parameter_query *parameter;
    int (*module)(void **out, void *kernel);
    drv_global_query *global;
} drv_kernel_queries;

typedef struct drv_functions {
    int (*pointer_attributes)(unsigned count, int *attributes, void **out, uint64_t pointer);
    int (*address_range)(uint64_t *start, size_t *size, uint64_t pointer);
    int (*read)(void *to, uint64_t from, size_t size);
    int (*write)(uint64_t to, const void *from, size_t size);
    int (*read_async)(void *to, uint64_t from, size_t size, void *stream);
    int (*query_stream)(void *stream);
    int (*is_capturing)(void *stream, int *status);
    int (*exchange_capture_mode)(int *mode);
    int (*current_context)(void **out);
    int (*current_device)(int *out);
    int (*push_context)(void *context);
    int (*pop_context)(void **out);
    int (*synchronize)(void);
    int (*error_name)(int error, const char **out);
    int (*version)(int *out);
    int (*find_entry)(const char *name, void **out, int version, uint64_t flags, int *status);
    drv_kernel_queries function, kernel;
} drv_functions;

extern drv_functions drv;
extern const agent_runtime agent_cuda;

/* The context that a buffer's memory is reached through, or null. */
void *drv_context_of(const agent_buffer *buffer);

/* The allocation that a pointer lies in. False for any other word. */
bool drv_find_allocation(uint64_t pointer, agent_buffer *out);
/* A `__device__` variable, by a name that the program has used. */
void drv_remember_global(const char *name, uint64_t address, uint64_t size);
void drv_expect_global(const char *name);

/* One launch's kernel and parameters, which come in one of two forms. */
typedef struct drv_launch {
    void *kernel, *stream;
    void **parameters, **extra;
    bool is_opaque; /* its parameters cannot be seen */
    const char *name;
    const drv_kernel_queries *queries; /* null if the driver is too old to describe a kernel */
} drv_launch;

/* Adds what the parameters point at, and the module's variables. */
void drv_add_buffers(agent_job *job, const drv_launch *launch);
void drv_remember_buffers(const drv_launch *launch);
