#include "core/device/shortcuts.h"

/* A larger section is a program's arrays, and pointers to functions come before those. */
#define SECTION_LIMIT (UINT64_C(16) << 20)

enum {
    BATCH = 4096, /* words */
};

static ms_error *replace(ms_target *target, ms_shortcut shortcut, ms_shortcuts *made)
{
    MS_TRY(MS_APPEND(made, shortcut));
    return target->memory->ops->write(target->memory, shortcut.place, &shortcut.stand_in,
                                      sizeof shortcut.stand_in);
}

/* A runtime's own tables are left alone: it hands out and compares what is in them. */
static ms_error *search(const ms_capture *capture, const ms_loaded_module *loaded, ms_range range,
                        const ms_shortcuts *wanted, ms_shortcuts *made)
{
    ms_range span = {UINT64_MAX, 0};
    MS_EACH (each, wanted)
        span = (ms_range){ms_min(span.start, each->function), ms_max(span.end, each->function + 1)};
    uint64_t words[BATCH];
    for (uint64_t at = ms_align_down(range.start + 7, 8); at + 8 <= range.end; at += sizeof words) {
        size_t count = ms_min((range.end - at) / 8, BATCH);
        if (!ms_space_read(capture->reader, at, words, count * 8))
            continue;
        for (size_t i = 0; i < count; i++) {
            if (!ms_range_has(span, words[i]) || ms_range_has(loaded->range, words[i]))
                continue;
            MS_EACH (each, wanted)
                if (each->function == words[i])
                    MS_TRY(replace(capture->setup.target,
                                   (ms_shortcut){each->function, each->stand_in, at + 8 * i},
                                   made));
        }
    }
    return NULL;
}

ms_error *ms_shortcuts_make(const ms_capture *capture, ms_range agent, const ms_shortcuts *wanted,
                            ms_shortcuts *made)
{
    MS_EACH (loaded, &capture->snapshot->modules) {
        if (loaded->is_jit || loaded->module->is_loader || ms_range_overlaps(loaded->range, agent))
            continue;
        MS_EACH (section, &loaded->module->sections) {
            ms_range range = ms_range_shift(section->range, loaded->bias);
            range.end = range.start + ms_min(ms_range_size(range), SECTION_LIMIT);
            if (section->writable)
                MS_TRY(search(capture, loaded, range, wanted, made));
        }
    }
    return NULL;
}

void ms_shortcuts_undo(ms_shortcuts *made, ms_target *target)
{
    MS_EACH (each, made) {
        uint64_t now;
        if (ms_space_read(target->memory, each->place, &now, sizeof now) && now == each->stand_in)
            ms_error_free(target->memory->ops->write(target->memory, each->place, &each->function,
                                                     sizeof each->function));
    }
    made->count = 0;
}
