/* Entries of LLVM 20's layout in LLVM 19's section, listed by the agent's own reader. */
#include <stdio.h>

#include "plugin/agent/openmp.h"

static char region;
static int counter[3];

static struct {
    uint64_t reserved;
    uint16_t version, kind;
    uint32_t flags;
    void *address;
    const char *name;
    uint64_t size, data;
    void *other_address;
} entries[] __attribute__((used, retain, section("omp_offloading_entries"))) = {
    {.version = 1, .kind = 1, .address = &region, .name = "kernel"},
    {.version = 1, .kind = 1, .address = counter, .name = "counter", .size = sizeof counter},
};

int main(void)
{
    omp_entry entry;
    puts(omp_kernel_name(agent_address(&region)));
    for (size_t i = 0; omp_variable_at(i, &entry); i++)
        printf("%s %d\n", entry.name, (int)entry.size);
    return 0;
}
