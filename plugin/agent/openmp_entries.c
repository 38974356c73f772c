/* The tables in which clang lists a program's kernels and device variables. */
#include "plugin/agent/openmp.h"

/* Under agent_lock. */
static struct {
    omp_entry *items;
    size_t count, size;
    uint64_t epoch;
} entries;

/* The section's new name and the records' new layout did not come together. */
static const char *const sections[] = {"omp_offloading_entries", "llvm_offload_entries"};

typedef struct entry_layout {
    size_t size, offset; /* of a record, and of the omp_entry in it */
} entry_layout;

static void take_entries(const uint8_t *start, size_t size, void *context)
{
    (void)context;
    /* Up to LLVM 19 a record starts with an address, and from then on with a word of zeros. */
    static const entry_layout narrow = {32, 0}, wide = {56, 16};
    const entry_layout *layout =
        size >= wide.size && memcmp(start, &(uint64_t){0}, sizeof(uint64_t)) == 0 ? &wide : &narrow;
    for (size_t at = 0; at + layout->size <= size; at += layout->size) {
        omp_entry entry;
        char first;
        memcpy(&entry, start + at + layout->offset, sizeof entry);
        if (entry.address && agent_peek(agent_address(entry.name), &first, 1) &&
            agent_reserve(&entries.items, &entries.size, entries.count + 1, sizeof entry))
            entries.items[entries.count++] = entry;
    }
}

bool omp_entry_at(size_t index, omp_entry *out)
{
    uint64_t epoch = index ? 0 : agent_library_epoch();
    agent_lock();
    if (epoch && epoch != entries.epoch) {
        entries.epoch = epoch;
        entries.count = 0;
        for (size_t i = 0; i < AGENT_COUNT(sections); i++)
            agent_each_section(sections[i], take_entries, NULL);
    }
    bool exists = index < entries.count;
    if (exists)
        *out = entries.items[index];
    agent_unlock();
    return exists;
}

const char *omp_kernel_name(uint64_t region)
{
    omp_entry entry;
    for (size_t i = 0; omp_entry_at(i, &entry); i++)
        if (entry.address == region)
            return entry.name;
    return "target region";
}
