/*
 * Writes just past the end of a buffer. On the host plugin a buffer is a block from malloc, which
 * mostly has a few spare bytes at its end. They are nobody's, so only an overrun changes them.
 * Nothing is written here, and on a real device nothing is found.
 */
#include "plugin/agent/openmp.h"

/* glibc keeps a block's size, with flags in its low bits, in the word before it. */
enum {
    WORD = sizeof(uint64_t),
    ALIGNMENT = 2 * WORD,
    SIZE_FLAGS = 7,
    HAS_OWN_MAPPING = 2,
    MOST_SPARE = 2 * ALIGNMENT + WORD,
    MOST_SPARE_IF_MAPPED = 4096 + ALIGNMENT,
};

/* 0 unless the word fits a block of just this size. */
static uint64_t count_spare(uint64_t header, uint64_t size)
{
    bool is_mapped = header & HAS_OWN_MAPPING;
    uint64_t block = header & ~(uint64_t)SIZE_FLAGS;
    uint64_t spare = block - (is_mapped ? ALIGNMENT : WORD) - size;
    return block % ALIGNMENT == 0 && spare < (is_mapped ? MOST_SPARE_IF_MAPPED : MOST_SPARE) ? spare
                                                                                             : 0;
}

/* A section may end where the rest of its mapping begins. */
static bool ends_its_block(const agent_buffer *buffer)
{
    uint64_t host = omp_host_of(buffer);
    return !host || omp.mapped(host + buffer->size, agent_device_of(buffer)) !=
                        buffer->address + buffer->size;
}

void omp_margins_take(const agent_job *job, omp_margins *out)
{
    out->count = 0;
    for (uint32_t i = 0; i < job->wire.buffer_count && out->count < AGENT_COUNT(out->items); i++) {
        const agent_buffer *buffer = &job->buffers[i];
        omp_margin *margin = &out->items[out->count];
        uint64_t header;
        if (buffer->request || (buffer->flags & MS_BUFFER_GLOBAL) || buffer->address % ALIGNMENT ||
            strncmp(buffer->space, omp_runtime.name, strlen(omp_runtime.name)) != 0)
            continue;
        if (!agent_peek(buffer->address - WORD, &header, WORD))
            return;
        uint64_t spare = count_spare(header, buffer->size);
        margin->buffer = buffer;
        margin->size = spare < sizeof margin->bytes ? spare : sizeof margin->bytes;
        out->count += spare && ends_its_block(buffer) &&
                      agent_peek(buffer->address + buffer->size, margin->bytes, margin->size);
    }
}

void omp_margins_check(agent_job *job, const omp_margins *margins)
{
    for (const omp_margin *margin = margins->items; margin < margins->items + margins->count;
         margin++) {
        const agent_buffer *buffer = margin->buffer;
        uint8_t now[sizeof margin->bytes];
        if (agent_peek(buffer->address + buffer->size, now, margin->size) &&
            memcmp(now, margin->bytes, margin->size) != 0)
            agent_leave_out(job,
                            "it wrote past the end of %s, which has %llu bytes on the device; "
                            "what lies beyond is not covered",
                            buffer->name, (unsigned long long)buffer->size);
    }
}
