/* The text of /proc/PID/maps. */
#include "core/linux/process.h"
#include "tests/fuzz/fuzz.h"

static void run(fuzz_input input)
{
    MS_AUTO_FREE char *text = fuzz_string(input);
    MS_AUTO(ms_arena_free) ms_arena arena = {0};
    MS_AUTO(ms_array_free) ms_mappings mappings = {0};
    if (!fuzz_ok(ms_parse_mappings(text, &arena, &mappings)))
        return;
    uint64_t floor = 0;
    MS_EACH (mapping, &mappings) {
        if (mapping->range.start < floor || mapping->range.end <= mapping->range.start)
            fuzz_fail("mappings are empty or out of order, so no search of them can be trusted");
        if (strchr(mapping->name, '\n'))
            fuzz_fail("a name runs into the next line");
        floor = mapping->range.end;
    }
}

const fuzz_target fuzz_mappings = {"mappings", run};
