/* What a mapping's name says about its file. */
#include <string.h>

#include "core/target/target.h"

static size_t path_length(const char *name)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(name), kept = length - ms_min(length, strlen(mark));
    return kept && strcmp(name + kept, mark) == 0 ? kept : length;
}

const char *ms_mapped_path(const char *name, ms_arena *arena)
{
    return ms_arena_format(arena, "%.*s", (int)path_length(name), name);
}

bool ms_mapping_is_deleted(const ms_mapping *mapping)
{
    return mapping->name[path_length(mapping->name)] != '\0';
}
