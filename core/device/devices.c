#include "core/device/devices.h"

#include <stdio.h>

#include "core/capture/fill.h"
#include "core/device/requests.h"
#include "core/device/staged.h"

/* The most that the agent copies in one call, and so adds to the program's memory. */
#define BATCH_SIZE (UINT64_C(64) << 20)

typedef struct device_space {
    ms_space space;
    ms_agent *agent;
    ms_capture *capture;
    ms_objects objects; /* sorted */
    ms_range batch;     /* the range that the last call asked for */
    ms_space *staged;   /* the bytes that it returned */
    bool has_failed;
} device_space;

/* Asks for the parts of the objects in `wanted`, and cuts that down to what fits in one call. */
static ms_error *fetch(device_space *device, ms_range *wanted, ms_job *job)
{
    MS_AUTO(ms_array_free) ms_wire_buffers requests = {0};
    uint64_t room = BATCH_SIZE;
    MS_EACH (object, &device->objects) {
        ms_range part = ms_range_clip(object->range, *wanted);
        if (!ms_range_size(part))
            continue;
        if (ms_range_size(part) > room || requests.count == MS_JOB_BUFFERS - 1)
            part.end = wanted->end = part.start + ms_min(ms_range_size(part), room ? room : 1);
        room -= ms_min(room, ms_range_size(part));
        ms_wire_buffer wire = {
            .address = part.start, .size = ms_range_size(part), .identity = object->identity};
        (void)snprintf(wire.space, sizeof wire.space, "%s", object->space);
        (void)snprintf(wire.name, sizeof wire.name, "%s", object->name ? object->name : "a buffer");
        MS_TRY(MS_APPEND(&requests, wire));
    }
    ms_space_drop(&device->staged);
    device->staged = NULL;
    device->batch = (ms_range){0};
    return ms_agent_request(device->agent, device->capture->setup.target, MS_JOB_READ, 0, &requests,
                            job);
}

static ms_error *load_batch(device_space *device, uint64_t address)
{
    MS_AUTO(ms_job_free) ms_job job = {0};
    ms_range wanted = {address, UINT64_MAX};
    ms_staged *staged;
    MS_TRY(fetch(device, &wanted, &job));
    MS_TRY(ms_job_take_notes(&job, device->capture->snapshot));
    MS_TRY(ms_staged_create(&job, device->objects.items->space, false, &staged));
    device->staged = &staged->space;
    device->batch = wanted;
    device->has_failed = job.wire.failure[0];
    return NULL;
}

static ms_error *device_read(ms_space *space, uint64_t address, void *bytes, size_t size,
                             size_t *got)
{
    device_space *device = (device_space *)space;
    for (*got = 0; *got < size && !device->has_failed;) {
        uint64_t at = address + *got;
        if (!ms_range_has(device->batch, at))
            MS_TRY(load_batch(device, at));
        size_t wanted = ms_min(size - *got, device->batch.end - at), part;
        MS_TRY(
            device->staged->ops->read(device->staged, at, (uint8_t *)bytes + *got, wanted, &part));
        *got += part;
        if (part < wanted)
            break;
    }
    return NULL;
}

static ms_error *explain(const ms_job *job, const char *otherwise)
{
    const char *reason = *job->wire.failure ? job->wire.failure : job->wire.notes;
    reason += *reason == MS_NOTE_LEFT_OUT;
    return *reason ? ms_fail("%.*s", (int)strcspn(reason, "\n"), reason) : ms_fail("%s", otherwise);
}

/* Reading first checks that the buffer is the same one, waits for the device, and makes room. */
static ms_error *device_write(ms_space *space, uint64_t address, const void *bytes, size_t size)
{
    device_space *device = (device_space *)space;
    ms_target *target = device->capture->setup.target;
    for (ms_range part = {0, address}; part.end < address + size;) {
        MS_AUTO(ms_job_free) ms_job job = {0};
        part = (ms_range){part.end, address + size};
        MS_TRY(fetch(device, &part, &job));
        const ms_wire_buffer *buffer = job.buffers.items;
        if (job.buffers.count != 1 || !buffer->before || buffer->size != ms_range_size(part))
            return explain(&job, "that is not within the device buffer");
        MS_TRY(target->memory->ops->write(target->memory, buffer->before,
                                          (const uint8_t *)bytes + (part.start - address),
                                          buffer->size));
        MS_TRY(ms_agent_request(device->agent, target, MS_JOB_WRITE, 0, NULL, &job));
        if (*job.wire.failure)
            return explain(&job, "");
    }
    return NULL;
}

static void device_destroy(ms_space *space)
{
    device_space *device = (device_space *)space;
    ms_space_drop(&device->staged);
    ms_array_free(&device->objects);
    free(device);
}

/* All of `objects` that are in the same space as the first. */
static ms_error *open_space(ms_agent *agent, ms_capture *capture, const ms_object *objects,
                            size_t count, device_space **out)
{
    static const ms_space_ops ops = {
        .read = device_read, .write = device_write, .destroy = device_destroy};
    device_space *device = calloc(1, sizeof *device);
    if (!device)
        return &ms_no_memory;
    *device = (device_space){{&ops, capture->reader->platform}, agent, capture};
    ms_error *error = NULL;
    for (const ms_object *object = objects; !error && object < objects + count; object++)
        if (object->space && strcmp(object->space, ms_object_space(objects)) == 0)
            error = MS_APPEND(&device->objects, *object);
    MS_SORT(&device->objects, ms_range_compare);
    if (!error)
        error = ms_agent_load(agent, capture->setup.target);
    if (!error && ms_starts_with(ms_object_space(objects), "opencl"))
        error = ms_devices_hint_queues(agent, capture);
    if (error)
        device_destroy(&device->space);
    else
        *out = device;
    return error;
}

ms_error *ms_devices_open(ms_agent *agent, ms_capture *capture, const ms_object *object,
                          ms_space **out)
{
    device_space *device;
    MS_TRY(open_space(agent, capture, object, 1, &device));
    *out = &device->space;
    return NULL;
}

static ms_error *capture_space(ms_agent *agent, ms_capture *capture, const ms_object *objects,
                               size_t count, const ms_snapshot *base)
{
    device_space *device;
    MS_TRY(open_space(agent, capture, objects, count, &device));
    MS_AUTO(ms_space_drop) ms_space *space = &device->space;
    MS_AUTO(ms_array_free) ms_ranges ranges = {0};
    ms_snapshot *snapshot = capture->snapshot;
    MS_EACH (object, &device->objects)
        MS_TRY(ms_ranges_add(&ranges, object->range));
    ms_memory *memory;
    MS_TRY(ms_snapshot_add_device(snapshot, objects->space, space->platform, &memory));
    ms_fill fill = {.space = space,
                    .ranges = &ranges,
                    .base = base ? ms_snapshot_memory(base, objects->space) : NULL};
    return ms_memory_fill(memory, &fill, capture->setup.work);
}

ms_error *ms_devices_capture(ms_agent *agent, ms_capture *capture, const ms_objects *objects,
                             const ms_snapshot *base)
{
    ms_snapshot *snapshot = capture->snapshot;
    for (size_t i = 0; i < objects->count; i++) {
        const ms_object *object = &objects->items[i];
        if (!object->space)
            continue;
        MS_TRY(ms_objects_add(&snapshot->objects, &snapshot->arena, object));
        if (!ms_snapshot_memory(snapshot, object->space))
            MS_TRY(capture_space(agent, capture, object, objects->count - i, base));
    }
    return NULL;
}

static ms_error *scope_of(void *capture, ms_scope *out)
{
    *out = ms_capture_scope(capture);
    return NULL;
}

ms_error *ms_devices_select(ms_agent *agent, ms_capture *capture, const ms_words *words, bool all,
                            ms_selection *out)
{
    ms_target *target = capture->setup.target;
    ms_scope scope = ms_capture_scope(capture);
    MS_AUTO(ms_device_requests_free) ms_device_requests requests = {0};
    MS_AUTO(ms_job_free) ms_job job = {0};
    MS_TRY(ms_device_requests_make(&scope, words, out->element, &requests));
    MS_TRY(ms_agent_load(agent, target));
    MS_TRY(
        ms_agent_request(agent, target, MS_JOB_CLAIM, all ? MS_JOB_ALL : 0, &requests.wire, &job));
    if (*job.wire.failure)
        return explain(&job, "");
    MS_TRY(ms_job_take_notes(&job, capture->snapshot));
    MS_AUTO(ms_name_cache_free) ms_name_cache cache = {0};
    const ms_what types = {.named_types = out->named_types};
    ms_namer namer = {&cache,
                      capture->setup.module_set,
                      scope.memory->platform,
                      "",
                      out->element,
                      scope_of,
                      capture,
                      &types};
    MS_TRY(ms_device_requests_name(&requests, &job, &namer, &out->arena, &out->objects));
    ms_error *unused = ms_check_named_types_used(&cache, &types);
    if (!unused || !all)
        return unused;
    /* Its buffer may be yet to come. */
    ms_error *error = ms_snapshot_note(capture->snapshot, "%s", unused->message);
    ms_error_free(unused);
    return error;
}

ms_error *ms_devices_select_again(ms_agent *agent, ms_capture *capture, const ms_objects *earlier,
                                  ms_selection *out)
{
    MS_AUTO(ms_selection_free) ms_selection now = {0};
    MS_TRY(ms_devices_select(agent, capture, &(ms_words){0}, true, &now));
    MS_EACH (object, &now.objects) {
        uint64_t kept = 0;
        MS_EACH (old, earlier) {
            if (!old->space || old->identity != object->identity ||
                !ms_range_has(object->range, old->range.start) ||
                strcmp(old->space, object->space) != 0)
                continue;
            ms_object again = *old;
            again.is_uninitialised = object->is_uninitialised;
            MS_TRY(ms_objects_add(&out->objects, &out->arena, &again));
            kept += ms_range_size(old->range);
        }
        if (kept < ms_range_size(object->range))
            MS_TRY(ms_objects_add(&out->objects, &out->arena, object));
    }
    return NULL;
}
