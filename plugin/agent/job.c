/* A job's buffers, notes and staging memory. */
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "plugin/agent/free_memory.h"
#include "plugin/agent/internal.h"

enum {
    PAGE = 4096,
    ALWAYS_ROOM = 64 << 20, /* staging memory that is taken without asking how much is free */
};

void agent_set_text(char *field, size_t size, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    (void)vsnprintf(field, size, format, args);
    va_end(args);
}

/* Remarks may fill only half the room, so that they never crowd out what was left out. */
__attribute__((format(printf, 3, 0))) static void add_line(agent_job *job, bool is_left_out,
                                                           const char *format, va_list args)
{
    char line[400] = {MS_NOTE_LEFT_OUT};
    (void)vsnprintf(line + is_left_out, sizeof line - 1, format, args);
    ms_wire_job *wire = &job->wire;
    size_t room = is_left_out ? sizeof wire->notes : sizeof wire->notes / 2;
    if (!memmem(wire->notes, wire->notes_size, line, strlen(line)) &&
        wire->notes_size + strlen(line) + 1 < room)
        wire->notes_size += (uint32_t)snprintf(wire->notes + wire->notes_size,
                                               sizeof wire->notes - wire->notes_size, "%s\n", line);
}

void agent_note(agent_job *job, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_line(job, false, format, args);
    va_end(args);
}

void agent_leave_out(agent_job *job, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_line(job, true, format, args);
    va_end(args);
}

bool agent_fail(agent_job *job, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!agent_has_failed(job))
        (void)vsnprintf(job->wire.failure, sizeof job->wire.failure, format, args);
    va_end(args);
    return false;
}

agent_job *agent_job_create(void)
{
    agent_job *job = agent_map(sizeof *job);
    if (job)
        agent_job_clear(job);
    return job;
}

void agent_job_clear(agent_job *job)
{
    job->wire = (ms_wire_job){.staging_file = -1,
                              .requests = agent_address(job->requests),
                              .buffers = agent_address(job->buffers),
                              .scalars = agent_address(job->scalars)};
}

void agent_job_drop_staging(agent_job *job)
{
    if (job->staging && !job->is_abandoned)
        munmap(job->staging, job->staging_size);
    job->staging = NULL;
    job->staging_size = 0;
    job->is_abandoned = false;
}

void agent_job_free(agent_job *job)
{
    agent_job_drop_staging(job);
    munmap(job, sizeof *job);
}

static void append(agent_job *job, const agent_buffer *buffer)
{
    if (job->wire.buffer_count == MS_JOB_BUFFERS) {
        agent_leave_out(job, "there are more than %d buffers; the rest are left out",
                        MS_JOB_BUFFERS);
        return;
    }
    agent_buffer *added = &job->buffers[job->wire.buffer_count++];
    *added = *buffer;
    added->before = added->after = 0;
}

void agent_add(agent_job *job, const agent_buffer *buffer)
{
    if (!buffer->size)
        return;
    for (uint32_t i = 0; i < job->wire.buffer_count; i++)
        if (agent_match_holder(&job->buffers[i], buffer))
            return;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < job->wire.buffer_count; i++)
        if ((job->buffers[i].request || !agent_match_holder(buffer, &job->buffers[i])) &&
            kept++ != i)
            job->buffers[kept - 1] = job->buffers[i];
    job->wire.buffer_count = kept;
    append(job, buffer);
}

void agent_add_scalar(agent_job *job, uint32_t argument, const char *name, const char *type,
                      const void *bytes, size_t size)
{
    if (job->wire.scalar_count == MS_JOB_SCALARS) {
        agent_note(job, "only the first %d arguments that are no buffers are kept", MS_JOB_SCALARS);
        return;
    }
    ms_wire_scalar *added = &job->scalars[job->wire.scalar_count++];
    *added = (ms_wire_scalar){.argument = argument, .size = (uint32_t)size};
    AGENT_SET(added->name, "%s", name);
    AGENT_SET(added->type, "%s", type);
    memcpy(added->bytes, bytes, size < sizeof added->bytes ? size : sizeof added->bytes);
}

void agent_limit(agent_job *job, agent_buffer *buffer)
{
    uint64_t limit = memsnap_agent.settings.size_limit;
    if (buffer->size <= limit)
        return;
    agent_leave_out(
        job,
        "%s has %.4g MiB up to the end of its allocation, which may be a pool: only the "
        "first %.4g MiB are covered; 'memsnap set device-limit SIZE' changes that",
        buffer->name, (double)buffer->size / (1 << 20), (double)limit / (1 << 20));
    buffer->size = limit;
}

static bool resolve(agent_job *job, uint32_t index)
{
    AGENT_EACH_RUNTIME(each)
    {
        agent_buffer found = {0};
        if (agent_bind(*each) && (*each)->resolve(job, &job->requests[index], &found)) {
            found.request = index + 1;
            append(job, &found);
            return true;
        }
    }
    return false;
}

void agent_job_resolve(agent_job *job)
{
    if (!(job->wire.flags & MS_JOB_ALL))
        job->wire.buffer_count = 0;
    bool is_resolved = false;
    for (uint32_t i = 0; i < job->wire.request_count; i++)
        if (!is_resolved || !(job->requests[i].flags & MS_REQUEST_FALLBACK))
            is_resolved = resolve(job, i);
    AGENT_EACH_RUNTIME(each)
    if ((job->wire.flags & MS_JOB_ALL) && agent_bind(*each))
        agent_add_known(job, *each);
}

static uint64_t room_for(const agent_buffer *buffer)
{
    return (buffer->size + PAGE - 1) / PAGE * PAGE;
}

/* The room for one copy of the buffers that fit, taken in order. */
static uint64_t fit_buffers(const agent_job *job, uint64_t limit)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < job->wire.buffer_count; i++)
        if (room_for(&job->buffers[i]) <= limit - size)
            size += room_for(&job->buffers[i]);
    return size;
}

bool agent_job_reserve(agent_job *job, unsigned copies)
{
    uint64_t wanted = job->copy_size = fit_buffers(job, UINT64_MAX);
    /* The kernel would grant any amount, and end the program once it was filled. */
    if (wanted * copies > job->staging_size && wanted * copies > ALWAYS_ROOM)
        job->copy_size = fit_buffers(job, (agent_free_memory() + job->staging_size) / 2 / copies);
    if (job->copy_size < wanted)
        agent_leave_out(job, "some buffers were not copied, since copies may take only half of the "
                             "host's free memory; name fewer with --device, or lower 'memsnap set "
                             "device-limit'");
    uint64_t size = job->copy_size * copies;
    if (size <= job->staging_size && !job->is_abandoned)
        return true;
    agent_job_drop_staging(job);
    if (!size)
        return true;
    job->staging = agent_map_shared(size, job->runtime ? &job->wire.staging_file : NULL);
    job->wire.staging = agent_address(job->staging);
    if (!job->staging)
        return agent_fail(job, "there is no room for %.4g MiB of copies; name fewer buffers",
                          (double)size / (1 << 20));
    job->staging_size = size;
    return true;
}

/* The second copies lie after all the first ones. */
void agent_job_stage(agent_job *job, bool after)
{
    uint64_t used = 0;
    for (uint32_t i = 0; i < job->wire.buffer_count && !agent_has_failed(job); i++) {
        agent_buffer *buffer = &job->buffers[i];
        if (room_for(buffer) > job->copy_size - used)
            continue;
        uint8_t *place = job->staging + (after ? job->copy_size : 0) + used;
        const agent_runtime *runtime = agent_runtime_of(buffer);
        if (runtime && buffer->size && runtime->copy(job, buffer, place, false))
            *(after ? &buffer->after : &buffer->before) = agent_address(place);
        used += room_for(buffer);
    }
}
