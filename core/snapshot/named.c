#include "core/snapshot/named.h"

static void free_entry(const ms_named_snapshot *entry)
{
    free((void *)entry->name);
    ms_snapshot_release(entry->snapshot);
}

void ms_snapshots_free(ms_snapshots *list)
{
    MS_EACH (entry, list)
        free_entry(entry);
    ms_array_free(list);
}

ms_error *ms_snapshots_add(ms_snapshots *list, const char *name, const ms_snapshot *snapshot)
{
    MS_TRY(MS_RESERVE(list, list->count + 1));
    const char *copy = strdup(name);
    if (!copy)
        return &ms_no_memory;
    list->items[list->count++] = (ms_named_snapshot){copy, ms_snapshot_retain(snapshot)};
    return NULL;
}

void ms_snapshots_remove(ms_snapshots *list, size_t index)
{
    ms_named_snapshot *entry = list->items + index;
    free_entry(entry);
    memmove(entry, entry + 1, (--list->count - index) * sizeof *entry);
}

const ms_named_snapshot *ms_snapshots_find(const ms_snapshots *list, const char *name)
{
    MS_EACH (entry, list)
        if (strcmp(entry->name, name) == 0)
            return entry;
    return NULL;
}

const ms_snapshot *ms_snapshots_latest(const ms_snapshots *list)
{
    return list->count ? list->items[list->count - 1].snapshot : NULL;
}

void ms_snapshots_format_names(const ms_snapshots *list, ms_text *out)
{
    MS_EACH (entry, list)
        ms_text_format(out, "%s%s", entry == list->items ? "" : ", ", entry->name);
}
