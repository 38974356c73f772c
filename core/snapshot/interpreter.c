#include "core/snapshot/interpreter.h"

const ms_loaded_module *ms_cpython_module(const ms_snapshot *snapshot)
{
    ms_range unused;
    MS_EACH (loaded, &snapshot->modules)
        if (!loaded->is_jit &&
            (!loaded->order || ms_starts_with(loaded->module->name, "libpython")) &&
            ms_module_linkage_symbol(loaded->module, "PyObject_SetArenaAllocator", &unused))
            return loaded;
    return NULL;
}
