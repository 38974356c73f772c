/* The buffers seen so far. */
#include <stdio.h>
#include <stdlib.h>

#include "plugin/agent/internal.h"
#include "plugin/agent/known.h"

enum {
    KNOWN_LIMIT = 4 * MS_JOB_BUFFERS,
    HINT_BITS = 14,
};

static struct {
    agent_buffer *items;
    size_t count, size;
    uint32_t serial, allocation_count;
    uint64_t allocations;
    size_t uninitialised_count;
    /* By the hash of a handle, the serial of the newest buffer that has it. Checked before use. */
    uint32_t hints[1 << HINT_BITS];
} known;

bool agent_has_uninitialised(void)
{
    return __atomic_load_n(&known.uninitialised_count, __ATOMIC_RELAXED);
}

static uint32_t *hint_for(uint64_t handle)
{
    return &known.hints[handle * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HINT_BITS)];
}

/* The table is in the order of serial numbers. */
static size_t count_before(uint64_t serial)
{
    size_t low = 0;
    for (size_t high = known.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (known.items[middle].serial < serial)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The newest buffer with this handle, or null if only a search can tell. */
static agent_buffer *hinted(uint64_t handle)
{
    uint32_t serial = *hint_for(handle);
    size_t i = count_before(serial);
    return i < known.count && known.items[i].serial == serial && known.items[i].handle == handle
               ? &known.items[i]
               : NULL;
}

static void name_by_number(agent_buffer *buffer)
{
    AGENT_SET(buffer->name, "buffer%u", buffer->allocation ? buffer->allocation : buffer->serial);
}

uint32_t agent_count_allocation(uint64_t size)
{
    agent_lock();
    uint32_t number = ++known.allocation_count;
    known.allocations = (known.allocations + size + 1) * UINT64_C(0x9e3779b97f4a7c15);
    agent_unlock();
    return number;
}

uint64_t agent_allocations(void)
{
    return __atomic_load_n(&known.allocations, __ATOMIC_RELAXED);
}

void agent_set_space(agent_buffer *buffer, const agent_runtime *runtime, int device)
{
    AGENT_SET(buffer->space, "%s:%d", runtime->name, device);
}

int agent_device_of(const agent_buffer *buffer)
{
    return (int)strtol(strchr(buffer->space, ':') + 1, NULL, 10);
}

static bool belongs_to(const agent_buffer *buffer, const agent_runtime *runtime)
{
    size_t length = strlen(runtime->name);
    return strncmp(buffer->space, runtime->name, length) == 0 && buffer->space[length] == ':';
}

const agent_runtime *agent_runtime_of(const agent_buffer *buffer)
{
    AGENT_EACH_RUNTIME(each)
    if (belongs_to(buffer, *each) && agent_bind(*each))
        return *each;
    return NULL;
}

bool agent_match_holder(const agent_buffer *outer, const void *key)
{
    const agent_buffer *inner = key;
    return inner->address >= outer->address &&
           inner->address + inner->size <= outer->address + outer->size &&
           inner->identity == outer->identity && strcmp(inner->space, outer->space) == 0;
}

bool agent_match_handle(const agent_buffer *buffer, const void *key)
{
    return buffer->handle == *(const uint64_t *)key;
}

static bool is_replaced(const agent_buffer *old, const agent_buffer *new)
{
    return (old->address < new->address + new->size) && (new->address < old->address + old->size) &&
           (old->identity != new->identity) && strcmp(old->space, new->space) == 0;
}

static void remove_at(size_t index)
{
    known.uninitialised_count -= known.items[index].is_uninitialised != 0;
    known.count--;
    memmove(known.items + index, known.items + index + 1,
            (known.count - index) * sizeof *known.items);
}

static bool is_same(const agent_buffer *old, const agent_buffer *new)
{
    return old->size == new->size && old->handle == new->handle &&agent_match_holder(old, new);
}

/* If it is not known yet, this makes way for it. */
static agent_buffer *find_same(const agent_buffer *buffer)
{
    agent_buffer *same = hinted(buffer->handle);
    if (same && is_same(same, buffer))
        return same;
    for (size_t i = known.count; i-- > 0;)
        if (is_replaced(&known.items[i], buffer))
            remove_at(i);
    for (size_t i = known.count; i-- > 0;)
        if (is_same(&known.items[i], buffer))
            return &known.items[i];
    return NULL;
}

static void remember(agent_buffer *buffer)
{
    agent_buffer *same = find_same(buffer);
    if (same && !buffer->name[0]) {
        *buffer = *same;
        return;
    }
    buffer->serial = same ? same->serial : ++known.serial;
    if (!buffer->name[0])
        name_by_number(buffer);
    if (!same && known.count == KNOWN_LIMIT)
        remove_at(0);
    if (same) {
        known.uninitialised_count -= same->is_uninitialised != 0;
        *same = *buffer;
    } else if (agent_reserve(&known.items, &known.size, known.count + 1, sizeof *known.items)) {
        known.items[known.count++] = *buffer;
        *hint_for(buffer->handle) = buffer->serial;
    } else {
        return;
    }
    known.uninitialised_count += buffer->is_uninitialised != 0;
}

void agent_remember(agent_buffer *buffer)
{
    agent_lock();
    remember(buffer);
    agent_unlock();
}

/* The cursor is a serial number, which stays good while the table changes. */
bool agent_recall(const agent_runtime *runtime, agent_match *match, const void *key, size_t *cursor,
                  agent_buffer *out)
{
    agent_lock();
    size_t i = cursor && *cursor ? count_before(*cursor) : known.count;
    const agent_buffer *newest =
        match == agent_match_handle && !cursor ? hinted(*(const uint64_t *)key) : NULL;
    if (newest)
        i = (size_t)(newest - known.items) + 1;
    bool found = false;
    while (!found && i-- > 0)
        found = (!match || match(&known.items[i], key)) && belongs_to(&known.items[i], runtime);
    if (found)
        *out = known.items[i];
    if (found && cursor)
        *cursor = out->serial;
    agent_unlock();
    return found;
}

void agent_forget(const agent_runtime *runtime, agent_match *match, const void *key)
{
    agent_lock();
    for (size_t i = known.count; i-- > 0;)
        if (match(&known.items[i], key) && belongs_to(&known.items[i], runtime))
            remove_at(i);
    agent_unlock();
}

void agent_note_copy(const agent_runtime *runtime, agent_match *match, const void *key)
{
    agent_lock();
    for (size_t i = known.count; known.uninitialised_count && i-- > 0;) {
        if (known.items[i].is_uninitialised && match(&known.items[i], key) &&
            belongs_to(&known.items[i], runtime)) {
            known.items[i].is_uninitialised = false;
            known.uninitialised_count--;
        }
    }
    agent_unlock();
}

static bool match_serial(const agent_buffer *buffer, const void *key)
{
    return buffer->serial == *(const uint32_t *)key;
}

void agent_add_known(agent_job *job, const agent_runtime *runtime)
{
    if (runtime->list)
        runtime->list(job);
    agent_buffer buffer;
    for (size_t cursor = 0; agent_recall(runtime, NULL, NULL, &cursor, &buffer);) {
        if (!runtime->locate(&buffer)) {
            agent_forget(runtime, match_serial, &buffer.serial);
            continue;
        }
        /* Two kernels may each have called a different buffer "out". */
        for (uint32_t i = 0; i < job->wire.buffer_count && !buffer.host; i++)
            if (strcmp(job->buffers[i].name, buffer.name) == 0)
                name_by_number(&buffer);
        if (job->runtime && runtime->may_pool)
            agent_limit(job, &buffer);
        agent_add(job, &buffer);
    }
}
