#include "core/snapshot/namesakes.h"

#include <string.h>

static bool are_namesakes(const ms_loaded_module *a, const ms_loaded_module *b)
{
    return strcmp(a->module->name, b->module->name) == 0;
}

unsigned ms_namesake_number(const ms_snapshot *snapshot, const ms_loaded_module *loaded)
{
    unsigned count = 0, above = 0;
    MS_EACH (module, &snapshot->modules) {
        if (module == loaded || !are_namesakes(module, loaded))
            continue;
        count++;
        above += module > loaded;
    }
    return count ? above + 1 : 0;
}

void ms_format_module_name(ms_text *out, const ms_snapshot *snapshot,
                           const ms_loaded_module *loaded)
{
    unsigned number = ms_namesake_number(snapshot, loaded);
    ms_text_add(out, loaded->module->name);
    if (number)
        ms_text_format(out, "#%u", number);
}

bool ms_is_numbered_name_of(const ms_snapshot *snapshot, const ms_loaded_module *loaded,
                            const char *wanted)
{
    const char *name = loaded->module->name;
    if (!ms_starts_with(wanted, name) || wanted[strlen(name)] != '#')
        return false;
    char *end;
    unsigned long number = strtoul(wanted + strlen(name) + 1, &end, 10);
    /* "#1" still holds in a snapshot from before the second was loaded. */
    return !*end && number == ms_max(1, ms_namesake_number(snapshot, loaded));
}

static bool has_path(const ms_snapshot *snapshot, const char *path)
{
    MS_EACH (loaded, &snapshot->modules)
        if (strcmp(loaded->module->path, path) == 0)
            return true;
    return false;
}

/* A library is known by its path if both processes have that, and otherwise by its name. */
static bool is_alike(const ms_loaded_module *candidate, const ms_loaded_module *loaded,
                     bool by_path, const ms_snapshot *opposite)
{
    if (!candidate->order || !are_namesakes(candidate, loaded))
        return false;
    return by_path ? strcmp(candidate->module->path, loaded->module->path) == 0
                   : !has_path(opposite, candidate->module->path);
}

const ms_loaded_module *ms_module_counterpart(const ms_snapshot *own,
                                              const ms_loaded_module *loaded,
                                              const ms_snapshot *other)
{
    /* Executables pair whatever their names: a rebuilt one often has another. */
    if (loaded->order == 0)
        return ms_snapshot_executable(other);
    bool by_path = has_path(other, loaded->module->path);
    size_t above = 0;
    MS_EACH (module, &own->modules)
        above += module > loaded && is_alike(module, loaded, by_path, other);
    for (size_t i = other->modules.count; i-- > 0;)
        if (is_alike(&other->modules.items[i], loaded, by_path, own) && above-- == 0)
            return &other->modules.items[i];
    return NULL;
}
