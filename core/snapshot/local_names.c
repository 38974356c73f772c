#include "core/snapshot/local_names.h"

static const ms_local *innermost(const ms_frame *frame, const char *name)
{
    for (size_t i = 0; i < frame->local_count; i++)
        if (strcmp(frame->locals[i].name, name) == 0)
            return &frame->locals[i];
    return NULL;
}

const ms_local *ms_local_named(const ms_frame *frame, const char *name)
{
    const ms_local *exact = frame ? innermost(frame, name) : NULL;
    const char *mark = strrchr(name, '#');
    if (exact || !frame || !mark)
        return exact;
    char *end;
    size_t length = (size_t)(mark - name), number = strtoul(mark + 1, &end, 10);
    for (size_t i = frame->local_count; i-- > 0 && number && !*end;) {
        const char *own = frame->locals[i].name;
        if (strncmp(own, name, length) == 0 && !own[length] && --number == 0)
            return &frame->locals[i];
    }
    return NULL;
}

const char *ms_local_name(const ms_frame *frame, const ms_local *local, ms_arena *arena)
{
    if (innermost(frame, local->name) == local)
        return local->name;
    size_t number = 0;
    for (const ms_local *outer = local; outer < frame->locals + frame->local_count; outer++)
        number += strcmp(outer->name, local->name) == 0;
    return ms_arena_format(arena, "%s#%zu", local->name, number);
}
