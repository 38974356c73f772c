/*
 * The part of CUDA's driver API that the agent uses, so that it builds without the toolkit, and
 * what the files of this runtime share.
 */
#pragma once

#include "plugin/agent/agent.h"

enum {
    DRV_ERROR_INVALID_VALUE = 1,
    DRV_ERROR_NOT_READY = 600,
    DRV_ERROR_NOT_SUPPORTED = 801,
    DRV_ERROR_STREAM_CAPTURE_IMPLICIT = 906,

    DRV_POINTER_ATTRIBUTE_CONTEXT = 1,
    DRV_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
    DRV_POINTER_ATTRIBUTE_BUFFER_ID = 7,
    DRV_POINTER_ATTRIBUTE_IS_MANAGED = 8,
    DRV_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
    DRV_POINTER_ATTRIBUTE_RANGE_START_ADDR = 11,
    DRV_POINTER_ATTRIBUTE_RANGE_SIZE = 12,
    DRV_POINTER_ATTRIBUTE_MAPPED = 13,
    DRV_MEMORYTYPE_DEVICE = 2,

    DRV_GRAPH_NODE_TYPE_KERNEL = 0,
    DRV_GRAPH_NODE_TYPE_MEMCPY = 1,
    DRV_GRAPH_NODE_TYPE_MEMSET = 2,
    DRV_GRAPH_NODE_TYPE_GRAPH = 4,
    DRV_GRAPH_NODE_TYPE_MEM_ALLOC = 10,
    DRV_MEMSET_NODE_WORDS = 5, /* of which the first is the destination */

    DRV_STREAM_CAPTURE_MODE_RELAXED = 2,
    DRV_GET_PROC_ADDRESS_LEGACY_STREAM = 1,
    DRV_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM = 2,
    DRV_STREAM_PER_THREAD = 2,
    DRV_LAUNCH_PARAM_BUFFER_POINTER = 1,
    DRV_LAUNCH_PARAM_BUFFER_SIZE = 2,
};

/* The start of a CUlaunchConfig. */
typedef struct drv_launch_config {
    unsigned grid[3], block[3], shared_memory;
    void *stream;
} drv_launch_config;

typedef struct drv_kernel_node {
    void *function;
    unsigned grid[3], block[3], shared_memory;
    void **parameters, **extra;
    void *kernel, *context;
} drv_kernel_node;

typedef struct drv_copy_2d {
    uint64_t before[10], to_host, to_device, after[4];
} drv_copy_2d;

typedef struct drv_copy_3d {
    uint64_t before[16], to_host, to_device, after[7];
} drv_copy_3d;

typedef int drv_parameter_query(void *kernel, size_t index, size_t *offset, size_t *size);
typedef int drv_global_query(uint64_t *address, size_t *size, void *module, const char *name);

/* A launch takes a function or a kernel, which each have queries of their own. */
typedef struct drv_kernel_queries {
    int (*name)(const char **out, void *kernel);
    drv_parameter_query *parameter;
    int (*count)(void *kernel, size_t *out);
    int (*module)(void **out, void *kernel);
    drv_global_query *global, *managed;
} drv_kernel_queries;

typedef struct drv_graph_queries {
    int (*nodes)(void *graph, void **out, size_t *count);
    int (*type)(void *node, int *out);
    int (*kernel)(void *node, drv_kernel_node *out);
    int (*copy)(void *node, drv_copy_3d *out);
    int (*fill)(void *node, uint64_t *out);
    int (*child)(void *node, void **out);
} drv_graph_queries;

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
    drv_graph_queries graph;
} drv_functions;

extern drv_functions drv;
extern const agent_runtime agent_cuda;

typedef uint64_t drv_hook(agent_call *call);
#define DRV_ARGUMENT(index) agent_pointer(call->arguments[index])

/* The context that a buffer's memory is reached through, or null. */
void *drv_context_of(const agent_buffer *buffer);

/* cuda_kernels.c */

enum {
    DRV_PARAMETER_LIMIT = 1024,
};

typedef struct drv_kernel {
    void *handle;
    const char *name;
    const drv_kernel_queries *queries; /* null if the driver is too old to describe a kernel */
    void *module;                      /* or library; null if the driver does not say */
} drv_kernel;

typedef struct drv_parameter {
    uint16_t offset, size;
} drv_parameter;

typedef struct drv_layout {
    size_t count;
    drv_parameter items[DRV_PARAMETER_LIMIT];
} drv_layout;

drv_kernel drv_describe(void *handle);
/* Returns the driver's error. */
int drv_layout_of(const drv_kernel *kernel, drv_layout *out);
/* Changes whenever the handle of a kernel or a module may have come to mean another. */
uint64_t drv_era(void);
drv_hook drv_on_unload;

/* cuda_buffers.c */

/* One launch's kernel and parameters, which come in one of two forms. */
typedef struct drv_launch {
    drv_kernel kernel; /* its handle is null for a graph */
    void *stream;
    void **parameters, **extra;
    const unsigned *grid, *block; /* null if they are not known */
    void *graph;
    bool is_opaque; /* its parameters cannot be seen */
} drv_launch;

/* The allocation that a pointer lies in. False for any other word. */
bool drv_find_allocation(uint64_t pointer, agent_buffer *out);
/* The same, which is also numbered and remembered. */
bool drv_know_allocation(uint64_t pointer, agent_buffer *out);
/* Adds what the parameters point at, the other arguments, and the module's variables. */
void drv_add_buffers(agent_job *job, const drv_launch *launch);
/* For a launch that is part of a graph. False if some of its memory could not be found. */
bool drv_remember_buffers(const drv_launch *launch);
drv_hook drv_on_allocate;

/* cuda_images.c */

/* Returns whether the variable was found. */
typedef bool drv_variable_visitor(void *context, const char *name, bool is_managed);
/* Visits those that share an image with the kernel. False if any is known to have been missed. */
bool drv_each_variable(const char *kernel, drv_variable_visitor *visit, void *context);
/* Whether it is a constant that the compiler or the toolkit's headers made. */
bool drv_is_compilers_own(const char *name, size_t length);
drv_hook drv_on_load_image, drv_on_load_file;

/* cuda_variables.c */

/* Adds the variables of the kernel's module, and those that only the program has looked up. */
void drv_add_variables(agent_job *job, const drv_kernel *kernel);
/* False if some could not be found. */
bool drv_remember_variables(const drv_kernel *kernel);
drv_hook drv_on_variable;

/* cuda_graphs.c */

void drv_add_graph(agent_job *job, void *executable);
drv_hook drv_on_instantiate, drv_on_update_graph, drv_on_update_node;

/* cuda_streams.c */

/* Stream 0 has two meanings, and the name of the function says which. */
void *drv_stream_of(const agent_call *call, void *stream);
bool drv_is_capturing(void *stream);
bool drv_is_any_capturing(void);
/*
 * Relaxes this thread's stream capture mode, and returns what to restore. In the default mode,
 * another thread's capture forbids this one's queries, and is spoiled by them.
 */
int drv_relax(void);
void drv_restore(int mode);
/* Work was queued on it that nothing here waits for. */
void drv_note_stream(void *stream);
void drv_await_other_streams(agent_job *job);
drv_hook drv_on_begin_capture, drv_on_end_capture, drv_on_destroy_stream, drv_on_destroy_context;

/* cuda_writes.c. The first three end the time in which a buffer counts as uninitialised. */

void drv_note_write(uint64_t pointer);
void drv_note_unseen_writes(void);
/* Allows for any time since its last call in which the hooks were off. */
void drv_note_missed_calls(void);
uint64_t drv_count_copies(void);
/* Notes the copies into the job's buffers since drv_count_copies returned `count`. */
void drv_note_copies_since(agent_job *job, uint64_t count);
drv_hook drv_on_copy, drv_on_wide_copy, drv_on_copy_2d, drv_on_copy_3d, drv_on_write_value,
    drv_on_unseen_writes;
