#include "core/device/agent.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "core/linux/process.h"

enum {
    MESSAGE_LIMIT = 400,
    NAME_LIMIT = 1 << 16,
};

static ms_agent_file file;
static uint16_t own_machine;

/* Loads the agent into the debugger, to read its version and hooks. That needs no GPU runtime. */
static void try_file(const char *folder, int length)
{
    static char resolved[PATH_MAX];
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s/%s", length, folder, MS_AGENT_FILE);
    void *library = realpath(path, resolved) ? dlopen(resolved, RTLD_NOW | RTLD_LOCAL) : NULL;
    const ms_wire_agent *agent = library ? dlsym(library, "memsnap_agent") : NULL;
    Dl_info info;
    if (!agent || agent->magic != MS_AGENT_MAGIC || !dladdr(agent, &info))
        return;
    own_machine = ((const ElfW(Ehdr) *)info.dli_fbase)->e_machine;
    file.offset = (uintptr_t)agent - (uintptr_t)info.dli_fbase;
    *(void **)&file.hook = dlsym(library, "memsnap_agent_hook");
    file.path = file.hook ? resolved : NULL;
}

static void search_file(void)
{
    Dl_info info;
    char own[PATH_MAX];
    if (!dladdr(&file, &info) || !realpath(info.dli_fname, own))
        return;
    try_file(own, (int)(strrchr(own, '/') - own));
}

ms_error *ms_agent_find_file(const ms_agent_file **out)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!file.path)
        search_file();
    pthread_mutex_unlock(&lock);
    *out = &file;
    if (!file.path)
        return ms_fail("devices are reached through " MS_AGENT_FILE ", which is missing or of "
                       "another version; it belongs beside the plugin");
    return NULL;
}

ms_error *ms_agent_check_target(const ms_target *target)
{
    const ms_agent_file *found;
    if (target->link == MS_LINK_CORE || !target->control)
        return ms_fail("device memory can be read only from a live process");
    MS_TRY(ms_agent_find_file(&found));
    ms_platform platform = target->memory->platform;
    if (target->state == MS_PROCESS_STOPPED &&
        (platform.machine != own_machine || platform.pointer_size != sizeof(void *)))
        return ms_fail("the device agent was built for another processor than the program's");
    return NULL;
}

bool ms_agent_is_loaded(ms_agent *agent, ms_target *target)
{
    /* After an exec the process id is the same, but the agent is gone. */
    uint64_t magic = 0;
    if (agent->process_id != target->process_id ||
        (agent->address && !ms_space_read(target->memory, agent->address, &magic, sizeof magic)) ||
        magic != MS_AGENT_MAGIC)
        agent->address = 0;
    return agent->address;
}

ms_error *ms_agent_find_loader(ms_target *target, uint64_t *open, uint64_t *explain)
{
    *open = target->control->find_function(target, "dlopen");
    *explain = target->control->find_function(target, "dlerror");
    if (!*open || !*explain)
        return ms_fail("the program has no dlopen to load the device agent with: it is linked "
                       "statically, or has not reached main yet");
    return NULL;
}

ms_error *ms_agent_load_error(ms_target *target, uint64_t message)
{
    char text[MESSAGE_LIMIT] = {0};
    for (size_t i = 0; message && i + 1 < sizeof text && (!i || text[i - 1]); i++)
        ms_space_read(target->memory, message + i, &text[i], 1);
    return ms_fail("the program could not load the device agent: %s", *text ? text : file.path);
}

ms_error *ms_agent_adopt(ms_agent *agent, ms_target *target, uint64_t handle)
{
    /* A handle is the library's link_map, which starts with its load address. */
    uint64_t base;
    if (!ms_space_read_pointer(target->memory, handle, &base) ||
        !ms_space_read(target->memory, base + file.offset, &agent->fixed,
                       offsetof(ms_wire_agent, request_job)) ||
        agent->fixed.magic != MS_AGENT_MAGIC)
        return ms_fail("%s has changed since the plugin was loaded; restart the debugger",
                       file.path);
    agent->process_id = target->process_id;
    agent->address = base + file.offset;
    agent->loads++;
    agent->sent = (ms_wire_settings){0};
    agent->is_local = target->link == MS_LINK_NATIVE && !ms_process_doubt(target->pid);
    return NULL;
}

static ms_error *open_by_calls(ms_target *target, uint64_t open, uint64_t *handle)
{
    const ms_control *control = target->control;
    const ms_other_threads others = MS_OTHERS_RUN_IF_NEEDED;
    uint64_t allocate = control->find_function(target, "malloc");
    uint64_t release = control->find_function(target, "free");
    uint64_t size = strlen(file.path) + 1, path = 0, ignored;
    if (allocate && release)
        MS_TRY(control->call(target, others, allocate, &size, 1, &path));
    if (!path)
        return ms_fail("the program cannot allocate the memory to load the device agent");
    MS_TRY(target->memory->ops->write(target->memory, path, file.path, size));
    MS_TRY(control->call(target, others, open, (uint64_t[]){path, MS_AGENT_OPEN_FLAGS}, 2, handle));
    return control->call(target, others, release, &path, 1, &ignored);
}

ms_error *ms_agent_load(ms_agent *agent, ms_target *target)
{
    MS_TRY(ms_agent_check_target(target));
    if (ms_agent_is_loaded(agent, target))
        return NULL;
    uint64_t open, explain, handle, message;
    MS_TRY(ms_agent_find_loader(target, &open, &explain));
    MS_TRY(open_by_calls(target, open, &handle));
    if (handle)
        return ms_agent_adopt(agent, target, handle);
    MS_TRY(target->control->call(target, MS_OTHERS_RUN, explain, NULL, 0, &message));
    return ms_agent_load_error(target, message);
}

ms_error *ms_agent_write(const ms_agent *agent, ms_target *target, size_t offset, const void *bytes,
                         size_t size)
{
    return target->memory->ops->write(target->memory, agent->address + offset, bytes, size);
}

ms_error *ms_agent_configure(ms_agent *agent, ms_target *target)
{
    if (memcmp(&agent->sent, &agent->settings, sizeof agent->sent) == 0)
        return NULL;
    MS_TRY(ms_agent_write(agent, target, offsetof(ms_wire_agent, settings), &agent->settings,
                          sizeof agent->settings));
    agent->sent = agent->settings;
    return NULL;
}

ms_error *ms_agent_open_reader(const ms_agent *agent, ms_target *target, ms_space **out)
{
    MS_AUTO(ms_space_drop) ms_space *direct = NULL;
    uint64_t magic = 0;
    if (agent->is_local && !agent->debugger_reader) {
        MS_TRY(ms_process_open(target->pid, target->memory->platform, &(ms_ranges){0},
                               &(ms_mappings){0}, NULL, &direct));
        ms_space_read(direct, agent->address, &magic, sizeof magic);
    }
    *out = ms_space_retain(magic == MS_AGENT_MAGIC ? direct : target->memory);
    return NULL;
}

void *ms_agent_map_file(const ms_agent *agent, uint64_t pid, int64_t descriptor, size_t *size)
{
    if (!agent->is_local || agent->debugger_reader || descriptor <= 0)
        return NULL;
    char path[64];
    struct stat status;
    (void)snprintf(path, sizeof path, "/proc/%" PRIu64 "/fd/%" PRId64, pid, descriptor);
    MS_AUTO(ms_close_fd) int shared = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    /* If the file could shrink, a read of it could kill the debugger. */
    int seals = shared < 0 ? -1 : fcntl(shared, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(shared, &status) != 0)
        return NULL;
    *size = (size_t)status.st_size;
    void *bytes = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

void ms_job_free(ms_job *job)
{
    ms_array_free(&job->buffers);
    ms_array_free(&job->scalars);
    ms_space_drop(&job->reader);
    free(job->name);
    *job = (ms_job){0};
}

#define TERMINATE(field) ((field)[sizeof(field) - 1] = 0)

static ms_error *read_scalars(ms_job *job)
{
    size_t count = ms_min(job->wire.scalar_count, MS_JOB_SCALARS);
    MS_TRY(MS_RESERVE(&job->scalars, count));
    if (count && !ms_space_read(job->reader, job->wire.scalars, job->scalars.items,
                                count * sizeof(ms_wire_scalar)))
        return ms_fail("the device agent's memory is damaged");
    job->scalars.count = count;
    MS_EACH (scalar, &job->scalars) {
        TERMINATE(scalar->name);
        TERMINATE(scalar->type);
    }
    job->wire.dimensions = ms_min(job->wire.dimensions, MS_COUNT(job->wire.grid));
    return NULL;
}

/* Validates every field, since the program may have overwritten the agent's memory. */
ms_error *ms_job_read_through(ms_job *job, ms_space *reader, uint64_t address)
{
    ms_job_free(job);
    job->reader = ms_space_retain(reader);
    job->address = address;
    ms_wire_job *wire = &job->wire;
    bool valid = ms_space_read(job->reader, address, wire, sizeof *wire) &&
                 wire->buffer_count <= MS_JOB_BUFFERS && wire->notes_size < sizeof wire->notes;
    size_t name_size = valid ? ms_min(wire->name_size, NAME_LIMIT) : 0;
    job->name = calloc(1, name_size + 1);
    MS_TRY(job->name ? MS_RESERVE(&job->buffers, valid ? wire->buffer_count : 0) : &ms_no_memory);
    if (!valid || (name_size && !ms_space_read(job->reader, wire->name, job->name, name_size)) ||
        (wire->buffer_count && !ms_space_read(job->reader, wire->buffers, job->buffers.items,
                                              wire->buffer_count * sizeof(ms_wire_buffer))))
        return ms_fail("the device agent's memory is damaged");
    job->buffers.count = wire->buffer_count;
    wire->notes[wire->notes_size] = 0;
    TERMINATE(wire->failure);
    MS_EACH (buffer, &job->buffers) {
        TERMINATE(buffer->space);
        TERMINATE(buffer->name);
        TERMINATE(buffer->type);
        buffer->size = ms_min(buffer->size, UINT64_MAX - buffer->address);
    }
    return read_scalars(job);
}

ms_error *ms_job_read(ms_job *job, const ms_agent *agent, ms_target *target, uint64_t address)
{
    MS_AUTO(ms_space_drop) ms_space *reader = NULL;
    MS_TRY(ms_agent_open_reader(agent, target, &reader));
    return ms_job_read_through(job, reader, address);
}

ms_error *ms_job_answer(ms_job *job, ms_target *target, const ms_wire_buffers *requests)
{
    ms_space *memory = target->memory;
    size_t count = requests ? requests->count : 0;
    if (count > MS_JOB_BUFFERS)
        return ms_fail("at most %d device buffers can be named at once", MS_JOB_BUFFERS);
    job->wire.request_count = (uint32_t)count;
    if (count)
        MS_TRY(memory->ops->write(memory, job->wire.requests, requests->items,
                                  count * sizeof *requests->items));
    return memory->ops->write(memory, job->address, &job->wire,
                              offsetof(ms_wire_job, buffer_count));
}

static ms_error *serve(ms_agent *agent, ms_target *target, uint64_t *job)
{
    agent->settings.is_held = agent->settings.is_tracing;
    ms_error *error = ms_agent_configure(agent, target);
    if (!error)
        error = target->control->call(target, MS_OTHERS_RUN, agent->fixed.serve, NULL, 0, job);
    agent->settings.is_held = false;
    agent->missed_launches += target->control->take_ignored_hits(target);
    ms_error *release = ms_agent_configure(agent, target);
    if (error)
        ms_error_free(MS_TAKE(release));
    MS_TRY(error ? error : release);
    return *job ? NULL : ms_fail("the program is out of memory, or its device does not answer");
}

ms_error *ms_agent_request(ms_agent *agent, ms_target *target, ms_job_kind kind, uint32_t flags,
                           const ms_wire_buffers *requests, ms_job *out)
{
    uint64_t address = 0;
    ms_space_read_pointer(target->memory, agent->address + offsetof(ms_wire_agent, request_job),
                          &address);
    if (!address)
        MS_TRY(serve(agent, target, &address));
    MS_TRY(ms_job_read(out, agent, target, address));
    out->wire.kind = kind;
    out->wire.flags = flags;
    MS_TRY(ms_job_answer(out, target, requests));
    MS_TRY(serve(agent, target, &address));
    return ms_job_read(out, agent, target, address);
}
