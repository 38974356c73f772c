/*
 * OpenCL programs. Most runtimes describe a kernel's parameters only if a build option asks for it,
 * so the agent adds that option. It also keeps each program's source where the debugger can read
 * it.
 */
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plugin/agent/opencl.h"

#define ARGUMENT_INFO_OPTION "-cl-kernel-arg-info"

enum {
    KEPT_LIMIT = 256 << 20, /* bytes of all sources together */
    SOURCE_LIMIT = 8192,
};

typedef struct program_record {
    void *handle;
    uint32_t epoch;
    ocl_program program;
} program_record;

/* Under agent_lock. */
static AGENT_TABLE(program_record) programs;
static AGENT_TABLE(const ms_wire_program *) sources;
static size_t kept_size;

/* Bytes that grow, off the program's heap. */
typedef struct text {
    char *bytes;
    size_t length, size;
    bool has_failed;
} text;

static void free_text(text *used)
{
    if (used->bytes)
        munmap(used->bytes, used->size);
}

#define TEMPORARY __attribute__((cleanup(free_text)))

/* Zeroed room at the end, with a terminator after it. Null if there is none. */
static char *extend(text *to, size_t length)
{
    to->has_failed |= length > MS_PROGRAM_SIZE_LIMIT - to->length ||
                      !agent_reserve(&to->bytes, &to->size, to->length + length + 1, 1);
    if (to->has_failed)
        return NULL;
    to->length += length;
    return to->bytes + to->length - length;
}

static void add_bytes(text *to, const void *bytes, size_t length)
{
    char *room = extend(to, length);
    if (room)
        memcpy(room, bytes, length);
}

static void add_string(text *to, const char *string)
{
    add_bytes(to, string ? string : "", string ? strlen(string) : 0);
}

/* Adds a string that the runtime gives. False if it gave none, or an empty one. */
static bool add_answer(text *to, ocl_query *query, void *object, uint32_t what)
{
    size_t size = 0;
    char *room = query(object, what, 0, NULL, &size) == 0 && size ? extend(to, size) : NULL;
    if (!room)
        return false;
    bool is_given = query(object, what, size, room, NULL) == 0;
    size_t length = is_given ? strnlen(room, size) : 0;
    memset(room + length, 0, size - length);
    to->length -= size - length;
    return length;
}

static void add_build_options(text *to, void *program, void *device)
{
    size_t size = 0;
    __typeof__(ocl.build_info) query = AGENT_DIRECT(ocl.build_info);
    char *room = query(program, device, OCL_PROGRAM_BUILD_OPTIONS, 0, NULL, &size) == 0
                     ? extend(to, size)
                     : NULL;
    to->has_failed |=
        !room || (size && query(program, device, OCL_PROGRAM_BUILD_OPTIONS, size, room, NULL));
    if (room)
        to->length -= size - strnlen(room, size);
}

/* Ends the string before, if there is one, and starts the next. */
static void start_string(text *to, char letter)
{
    if (to->length > sizeof(ms_wire_program))
        extend(to, 1);
    else
        extend(to, sizeof(ms_wire_program) - to->length);
    add_bytes(to, &letter, 1);
}

/* Takes over the text, unless an equal one is kept already. Null if it cannot be kept. */
static const ms_wire_program *keep_source(text *source)
{
    if (!source->length || !extend(source, 1))
        return NULL;
    ms_wire_program *added = (ms_wire_program *)source->bytes;
    added->size = source->length - sizeof *added;
    const ms_wire_program *kept = NULL;
    agent_lock();
    for (size_t i = 0; i < sources.count && !kept; i++)
        if (sources.items[i]->size == added->size &&
            memcmp(sources.items[i], added, source->length) == 0)
            kept = sources.items[i];
    if (!kept && kept_size < KEPT_LIMIT && sources.count < SOURCE_LIMIT &&
        AGENT_APPEND(&sources, added)) {
        kept = added;
        kept_size += source->length;
        source->bytes = NULL;
    }
    agent_unlock();
    return kept;
}

/* The first of a program's devices, or null. */
static void *device_of(void *program, size_t *count)
{
    void *devices[OCL_DEVICE_LIMIT];
    size_t size = 0;
    if (ocl.program_info(program, OCL_PROGRAM_DEVICES, sizeof devices, devices, &size) != 0)
        size = 0;
    *count = size / sizeof *devices;
    return size ? devices[0] : NULL;
}

typedef struct header_list {
    uint32_t count;
    void *const *programs;
    const char *const *names;
} header_list;

/* With null options, they are asked for. */
static const ms_wire_program *copy_source(void *program, const char *options, header_list headers)
{
    /* Runtimes add these to every build. */
    static const char *const variables[] = {"POCL_EXTRA_BUILD_FLAGS", "OCLGRIND_BUILD_OPTIONS",
                                            "AMD_OCL_BUILD_OPTIONS",
                                            "AMD_OCL_BUILD_OPTIONS_APPEND"};
    TEMPORARY text source = {0};
    char folder[PATH_MAX];
    size_t device_count;
    void *device = device_of(program, &device_count);
    start_string(&source, MS_PROGRAM_OPTIONS);
    if (options)
        add_string(&source, options);
    else
        add_build_options(&source, program, device);
    for (size_t i = 0; i < AGENT_COUNT(variables); i++) {
        add_string(&source, " ");
        add_string(&source, getenv(variables[i]));
    }
    if (getcwd(folder, sizeof folder)) {
        start_string(&source, MS_PROGRAM_FOLDER);
        add_string(&source, folder);
    }
    if (device_count == 1) {
        start_string(&source, MS_PROGRAM_EXTENSIONS);
        source.has_failed |= !add_answer(&source, ocl.device_info, device, OCL_DEVICE_EXTENSIONS);
    }
    for (uint32_t i = 0; i < headers.count && headers.programs && headers.names; i++) {
        start_string(&source, MS_PROGRAM_HEADER_NAME);
        add_string(&source, headers.names[i]);
        start_string(&source, MS_PROGRAM_HEADER);
        add_answer(&source, ocl.program_info, headers.programs[i], OCL_PROGRAM_SOURCE);
    }
    start_string(&source, MS_PROGRAM_SOURCE);
    return add_answer(&source, ocl.program_info, program, OCL_PROGRAM_SOURCE) ? keep_source(&source)
                                                                              : NULL;
}

static program_record *find_record(void *handle)
{
    for (size_t i = programs.count; i-- > 0;)
        if (programs.items[i].handle == handle)
            return &programs.items[i];
    return NULL;
}

static void remember(void *handle, ocl_program program)
{
    program_record record = {handle, memsnap_agent.settings.epoch, program};
    agent_lock();
    program_record *old = find_record(handle);
    if (old)
        *old = record;
    else
        AGENT_APPEND(&programs, record);
    agent_unlock();
}

/* A handle may have gone to another program while the hooks were off. */
static bool recall(void *handle, ocl_program *out)
{
    agent_lock();
    const program_record *record = find_record(handle);
    bool is_known = record && record->epoch == memsnap_agent.settings.epoch;
    *out = is_known ? record->program : (ocl_program){0};
    agent_unlock();
    return is_known;
}

ocl_program ocl_program_of(void *kernel)
{
    void *handle;
    ocl_program found = {0};
    if (OCL_GET(ocl.kernel_info, kernel, OCL_KERNEL_PROGRAM, &handle) && !recall(handle, &found)) {
        found.source = copy_source(handle, NULL, (header_list){0});
        remember(handle, found);
    }
    return found;
}

/* Oclgrind always gives argument info, and PoCL does where there are no options. */
static bool needs_option(void *program, const char *options)
{
    size_t count;
    void *device = device_of(program, &count);
    return device && !(options && strstr(options, ARGUMENT_INFO_OPTION)) &&
           !ocl_is_platform(device, "Oclgrind") &&
           (options || !ocl_is_platform(device, "Portable Computing Language"));
}

/* (program, device count, devices, options, ...) */
static uint64_t build(agent_call *call, header_list headers, bool has_callback)
{
    void *handle = agent_pointer(call->arguments[0]);
    const char *options = agent_pointer(call->arguments[3]);
    if (!ocl_is_object(call->arguments[0]))
        return agent_proceed(call);
    TEMPORARY text longer = {0};
    agent_call changed = *call;
    ocl_program program = {copy_source(handle, options ? options : "", headers)};
    if (needs_option(handle, options)) {
        add_string(&longer, options);
        add_string(&longer, " " ARGUMENT_INFO_OPTION);
        program.is_unasked = !longer.has_failed;
    }
    if (program.is_unasked)
        changed.arguments[3] = agent_address(longer.bytes);
    remember(handle, program);
    uint64_t result = agent_proceed(&changed);
    /* OpenCL 1.1 has no such option. A callback must not be called twice. */
    if (!program.is_unasked || has_callback ||
        ((int)result != OCL_INVALID_BUILD_OPTIONS && (int)result != OCL_INVALID_COMPILER_OPTIONS))
        return result;
    remember(handle, (ocl_program){program.source});
    return agent_proceed(call);
}

/* clBuildProgram(program, device count, devices, options, callback, data) */
uint64_t ocl_on_build(agent_call *call)
{
    return build(call, (header_list){0}, call->arguments[4]);
}

/* clCompileProgram(the same four, header count, headers, their names, callback, data) */
uint64_t ocl_on_compile(agent_call *call)
{
    const uint64_t *a = call->arguments;
    return build(call, (header_list){(uint32_t)a[4], agent_pointer(a[5]), agent_pointer(a[6])},
                 a[7]);
}

/* clLinkProgram(context, device count, devices, options, input count, inputs, ...) */
uint64_t ocl_on_link(agent_call *call)
{
    TEMPORARY text source = {0};
    void *const *inputs = agent_pointer(call->arguments[5]);
    ocl_program linked = {0}, input;
    extend(&source, sizeof(ms_wire_program));
    for (uint32_t i = 0; inputs && i < (uint32_t)call->arguments[4]; i++) {
        if (recall(inputs[i], &input) && input.source)
            add_bytes(&source, input.source + 1, input.source->size);
        else /* An empty unit stands for one that has no source. */
            add_bytes(&source, (char[]){MS_PROGRAM_SOURCE, 0}, 2);
        linked.is_unasked |= input.is_unasked;
    }
    linked.source = keep_source(&source);
    uint64_t handle = agent_proceed(call);
    if (handle)
        remember(agent_pointer(handle), linked);
    return handle;
}

/* clGetProgramBuildInfo(program, device, what, room, out, size) gives the program's own options. */
uint64_t ocl_on_build_info(agent_call *call)
{
    const uint64_t *a = call->arguments;
    ocl_program program;
    if ((uint32_t)a[2] != OCL_PROGRAM_BUILD_OPTIONS || !recall(agent_pointer(a[0]), &program) ||
        !program.is_unasked)
        return agent_proceed(call);
    TEMPORARY text options = {0};
    add_build_options(&options, agent_pointer(a[0]), agent_pointer(a[1]));
    char *added = options.has_failed ? NULL : strstr(options.bytes, ARGUMENT_INFO_OPTION);
    if (!added)
        return agent_proceed(call);
    added[added > options.bytes ? -1 : 0] = 0;
    size_t size = strlen(options.bytes) + 1;
    if (a[4] && a[3] < size)
        return (uint64_t)OCL_INVALID_VALUE;
    if (a[4])
        memcpy(agent_pointer(a[4]), options.bytes, size);
    if (a[5])
        memcpy(agent_pointer(a[5]), &size, sizeof size);
    return 0;
}
