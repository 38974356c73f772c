/* The part of OpenCL 1.2 that the agent uses, so that it builds without OpenCL's headers. */
#pragma once

#include "core/device/opencl_protocol.h"
#include "plugin/agent/agent.h"
#include "plugin/agent/known.h"

enum {
    OCL_PLATFORM_NAME = 0x0902,
    OCL_DEVICE_EXTENSIONS = 0x1030,
    OCL_DEVICE_PLATFORM = 0x1031,
    OCL_CONTEXT_DEVICES = 0x1081,
    OCL_QUEUE_CONTEXT = 0x1090,
    OCL_QUEUE_DEVICE = 0x1091,
    OCL_QUEUE_PROPERTIES = 0x1093,
    OCL_MEM_OBJECT_BUFFER = 0x10F0,
    OCL_MEM_OBJECT_PIPE = 0x10F7, /* the kinds of image lie between these two */
    OCL_MEM_TYPE = 0x1100,
    OCL_MEM_FLAGS = 0x1101,
    OCL_MEM_SIZE = 0x1102,
    OCL_MEM_CONTEXT = 0x1106,
    OCL_MEM_ASSOCIATED_MEMOBJECT = 0x1107,
    OCL_MEM_OFFSET = 0x1108,
    OCL_PROGRAM_DEVICES = 0x1163,
    OCL_PROGRAM_SOURCE = 0x1164,
    OCL_PROGRAM_BUILD_OPTIONS = 0x1182,
    OCL_KERNEL_FUNCTION_NAME = 0x1190,
    OCL_KERNEL_NUM_ARGS = 0x1191,
    OCL_KERNEL_PROGRAM = 0x1194,
    OCL_KERNEL_ARG_ADDRESS_QUALIFIER = 0x1196,
    OCL_KERNEL_ARG_TYPE_NAME = 0x1198,
    OCL_KERNEL_ARG_NAME = 0x119A,
    OCL_KERNEL_ARG_ADDRESS_GLOBAL = 0x119B,
    OCL_KERNEL_ARG_ADDRESS_CONSTANT = 0x119D,
    OCL_KERNEL_EXEC_INFO_SVM_PTRS = 0x11B6,
    OCL_EVENT_COMMAND_QUEUE = 0x11D0,
    OCL_EVENT_COMMAND_TYPE = 0x11D1,
    OCL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
    OCL_COMMAND_USER = 0x1204,

    OCL_COMPLETE = 0,
    OCL_INVALID_VALUE = -30,
    OCL_INVALID_BUILD_OPTIONS = -43,
    OCL_INVALID_COMPILER_OPTIONS = -66,
    OCL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0,
    OCL_MEM_READ_WRITE = 1 << 0,
    OCL_MEM_HOST_WRITE_ONLY = 1 << 7,
    OCL_MEM_HOST_READ_ONLY = 1 << 8,
    OCL_MEM_HOST_NO_ACCESS = 1 << 9,
};

#define OCL_DEVICE_LIMIT 64

typedef int ocl_query(void *object, uint32_t what, size_t size, void *out, size_t *needed);
typedef int ocl_action(void *object);
typedef int ocl_transfer(void *queue, void *memory, uint32_t blocking, size_t offset, size_t size,
                         void *bytes, uint32_t wait_count, void *const *waits, void **event);

typedef struct ocl_functions {
    int (*platforms)(uint32_t limit, void **out, uint32_t *count);
    ocl_query *platform_info, *device_info, *context_info, *queue_info, *memory_info, *kernel_info,
        *event_info, *program_info;
    int (*build_info)(void *program, void *device, uint32_t what, size_t size, void *out,
                      size_t *needed);
    int (*argument_info)(void *kernel, uint32_t index, uint32_t what, size_t size, void *out,
                         size_t *needed);
    ocl_action *flush, *retain_event, *release_event, *release_memory, *release_queue;
    ocl_transfer *read, *write;
    int (*copy)(void *queue, void *from, void *to, size_t from_offset, size_t to_offset,
                size_t size, uint32_t wait_count, void *const *waits, void **event);
    int (*mark)(void *queue, uint32_t wait_count, void *const *waits, void **event);
    void *(*create_buffer)(void *context, uint64_t flags, size_t size, void *host, int *error);
    void *(*create_queue)(void *context, void *device, uint64_t properties, int *error);
    int (*on_destruction)(void *memory, void (*notify)(void *memory, void *data), void *data);
} ocl_functions;

extern ocl_functions ocl;
extern const agent_runtime ocl_runtime;

#define OCL_GET(query, object, what, out) ((query)(object, what, sizeof *(out), out, NULL) == 0)

/* Whether a word is the handle of some OpenCL object, which makes it safe to ask about. */
bool ocl_is_object(uint64_t word);
/* The first device of a context, or null. */
void *ocl_device_of(void *context);
bool ocl_is_platform(void *device, const char *name);

/* opencl_programs.c */

typedef struct ocl_program {
    const ms_wire_program *source; /* null if it has none */
    bool is_unasked;               /* it has argument info only because the agent asked */
} ocl_program;

ocl_program ocl_program_of(void *kernel);
uint64_t ocl_on_build(agent_call *call);
uint64_t ocl_on_compile(agent_call *call);
uint64_t ocl_on_link(agent_call *call);
uint64_t ocl_on_build_info(agent_call *call);

/* opencl_buffers.c */

/* False unless the word is the handle of a buffer. */
bool ocl_describe(uint64_t handle, agent_buffer *out);
bool ocl_is_image_or_pipe(uint64_t handle);
void ocl_note_new_buffer(uint64_t handle, bool has_contents);
/* Something that the trace does not compare may have written to this buffer, if it is one. */
void ocl_note_write(uint64_t handle);
/* While the hooks were off, any buffer may have been written. */
void ocl_note_missed_calls(void);
bool ocl_copy(agent_job *job, const agent_buffer *buffer, void *bytes, bool to_device);

/* opencl_launch.c */

uint64_t ocl_on_range_launch(agent_call *call);
uint64_t ocl_on_task_launch(agent_call *call);

/* opencl_arguments.c */

typedef enum {
    OCL_NOT_SEEN, /* it was set before the trace, if at all */
    OCL_BYTES,
    OCL_NO_BYTES, /* a size of local memory, or a null buffer */
    OCL_SHARED,   /* a pointer to shared virtual memory */
} ocl_value_kind;

typedef struct ocl_value {
    ocl_value_kind kind;
    size_t size;
    uint8_t bytes[MS_SCALAR_SIZE];
} ocl_value;

/* What the runtime says of a parameter. Without argument info, the rest is 0 and empty. */
typedef struct ocl_parameter {
    bool is_asked;
    ocl_program program; /* known even so */
    uint32_t region;     /* OCL_KERNEL_ARG_ADDRESS_* */
    char name[sizeof((agent_buffer *)0)->name], type[sizeof((agent_buffer *)0)->type];
} ocl_parameter;

typedef struct ocl_argument {
    ocl_value value;
    ocl_parameter parameter;
} ocl_argument;

/* The index of an argument that stands for the pointers given to clSetKernelExecInfo. */
#define OCL_INDIRECT_POINTERS UINT32_MAX

/* A new kernel may have the handle of an old one. `original` is what it is a clone of, or null. */
void ocl_start_kernel(void *kernel, void *original);
void ocl_set_argument(void *kernel, uint32_t index, ocl_value_kind kind, const void *bytes,
                      size_t size);
void ocl_get_argument(void *kernel, uint32_t index, ocl_argument *out);
/* Both give 0 unless the value has the size of a handle. */
uint64_t ocl_value_word(const ocl_value *value);
uint64_t ocl_argument_word(void *kernel, uint32_t index);

/* opencl_queues.c */

void ocl_remember_queue(void *queue);
void ocl_remember_user_event(void *event);
/* Waits for a command, and releases its event. `what` starts the failure if time runs out. */
bool ocl_await(agent_job *job, void *queue, void *event, const char *what);
/* Waits for all that a launch on this queue would wait for, unless that cannot end by itself. */
bool ocl_drain(agent_job *job, void *queue, uint32_t wait_count, void *const *waits);
/* Whether its commands run in order, and nothing that only the program can end may hold them up. */
bool ocl_is_flowing(void *queue, uint32_t wait_count, void *const *waits);
/*
 * On such a queue, a launch and its copies need only one wait. While this thread has a batch open,
 * ocl_await_later keeps the event for ocl_await_batch; otherwise it waits at once.
 */
void ocl_set_batching(bool is_on);
bool ocl_await_later(agent_job *job, void *event, const char *what);
/* If it fails, none of the job's copies is valid. */
bool ocl_await_batch(agent_job *job);
/* Drains every known queue of the context. */
bool ocl_drain_context(agent_job *job, void *context);
