/* The tables in which clang lists a program's kernels and device variables. */
#include "plugin/agent/openmp.h"

typedef struct entry_list {
    omp_entry *items;
    size_t count, size;
} entry_list;

/* Under agent_lock. */
static struct {
    entry_list variables, kernels;
    entry_list by_address; /* the kernels as a hash table, less than half full */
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
        entry_list *list = entry.size ? &entries.variables : &entries.kernels;
        if (entry.address && agent_peek(agent_address(entry.name), &first, 1) &&
            agent_reserve(&list->items, &list->size, list->count + 1, sizeof entry))
            list->items[list->count++] = entry;
    }
}

/* The slot that holds this kernel, or else the empty one that would. */
static omp_entry *slot_of(uint64_t region)
{
    const entry_list *table = &entries.by_address;
    size_t at = (region * UINT64_C(0x9e3779b97f4a7c15) >> 32) % table->count;
    while (table->items[at].address && table->items[at].address != region)
        at = (at + 1) % table->count;
    return &table->items[at];
}

static void follow_libraries(uint64_t epoch)
{
    entry_list *table = &entries.by_address;
    if (epoch == entries.epoch)
        return;
    entries.epoch = epoch;
    entries.variables.count = entries.kernels.count = table->count = 0;
    for (size_t i = 0; i < AGENT_COUNT(sections); i++)
        agent_each_section(sections[i], take_entries, NULL);
    size_t slots = 2 * entries.kernels.count + 1;
    if (!agent_reserve(&table->items, &table->size, slots, sizeof *table->items))
        return;
    table->count = slots;
    memset(table->items, 0, slots * sizeof *table->items);
    for (size_t i = 0; i < entries.kernels.count; i++)
        *slot_of(entries.kernels.items[i].address) = entries.kernels.items[i];
}

bool omp_variable_at(size_t index, omp_entry *out)
{
    uint64_t epoch = index ? 0 : agent_library_epoch();
    agent_lock();
    if (epoch)
        follow_libraries(epoch);
    bool exists = index < entries.variables.count;
    if (exists)
        *out = entries.variables.items[index];
    agent_unlock();
    return exists;
}

const char *omp_kernel_name(uint64_t region)
{
    uint64_t epoch = agent_library_epoch();
    agent_lock();
    follow_libraries(epoch);
    const char *name = entries.by_address.count ? slot_of(region)->name : NULL;
    agent_unlock();
    return name ? name : "target region";
}
