/* Where `__device__`, `__constant__` and `__managed__` variables are. Each is asked for once. */
#include <stdlib.h>

#include "plugin/agent/cuda.h"

/* A library has its own copy of each variable in every context. */
typedef struct loaded_module {
    void *handle, *context;
    bool is_complete;
} loaded_module;

typedef struct variable {
    agent_buffer buffer;  /* its size is 0 once it is gone */
    loaded_module module; /* null if only the program's own lookup has shown it */
} variable;

typedef struct module_search {
    const drv_kernel_queries *queries;
    loaded_module module;
} module_search;

/* Under agent_lock. */
static AGENT_TABLE(loaded_module) modules;
static AGENT_TABLE(variable) variables;
static uint64_t era;

static bool is_same_module(const loaded_module *a, const loaded_module *b)
{
    return a->handle == b->handle && a->context == b->context;
}

/*
 * nvcc puts a static variable in a namespace with a made-up name, which the host's shadow lacks and
 * another build does not share. "_ZN21_INTERNAL_0a1b2c_a_cu2ns1xE" becomes "ns::x".
 */
static void set_name(agent_buffer *buffer, const char *linkage)
{
    char plain[sizeof buffer->name] = "";
    bool is_nested = strncmp(linkage, "_ZN", 3) == 0, is_made_up = false;
    const char *at = linkage + (is_nested ? 3 : 0);
    while (is_nested && *at >= '1' && *at <= '9') {
        char *part;
        size_t length = strtoul(at, &part, 10), used = strlen(plain);
        length = strnlen(part, length);
        if (strncmp(part, "_INTERNAL_", 10) == 0 || strncmp(part, "_GLOBAL__N_", 11) == 0)
            is_made_up = true;
        else
            agent_set_text(plain + used, sizeof plain - used, "%s%.*s", used ? "::" : "",
                           (int)length, part);
        at = part + length;
    }
    AGENT_SET(buffer->name, "%s", is_made_up && strcmp(at, "E") == 0 ? plain : linkage);
}

static bool remember(const char *name, uint64_t address, uint64_t size, loaded_module module)
{
    variable added = {.module = module};
    if (!size || !drv_find_allocation(address, &added.buffer))
        return false;
    added.buffer.address = address;
    added.buffer.size = size;
    added.buffer.flags = MS_BUFFER_GLOBAL;
    set_name(&added.buffer, name);
    agent_remember(&added.buffer);

    agent_lock();
    variable *same = NULL;
    for (size_t i = 0; i < variables.count && !same; i++) {
        variable *old = &variables.items[i];
        if (old->buffer.address == address &&
            (!module.handle || !old->module.handle || is_same_module(&old->module, &module)))
            same = old;
    }
    if (same)
        *same = (variable){added.buffer, module.handle ? module : same->module};
    bool is_kept = same || AGENT_APPEND(&variables, added);
    agent_unlock();
    return is_kept;
}

static bool look_up(void *context, const char *name, bool is_managed)
{
    const module_search *search = context;
    drv_global_query *query = is_managed ? search->queries->managed : search->queries->global;
    uint64_t address;
    size_t size;
    return query && search->module.handle &&
           AGENT_DIRECT(query)(&address, &size, search->module.handle, name) == 0 &&
           remember(name, address, size, search->module);
}

static void forget_unloaded(void)
{
    if (era == drv_era())
        return;
    era = drv_era();
    modules.count = 0;
    size_t kept = 0;
    for (size_t i = 0; i < variables.count; i++)
        if (!variables.items[i].module.handle && variables.items[i].buffer.size)
            variables.items[kept++] = variables.items[i];
    variables.count = kept;
}

static loaded_module find_module(const drv_kernel *kernel)
{
    module_search search = {kernel->queries, {kernel->module}};
    drv.current_context(&search.module.context);
    agent_lock();
    forget_unloaded();
    size_t i = modules.count;
    while (i && !is_same_module(&modules.items[i - 1], &search.module))
        i--;
    if (i)
        search.module = modules.items[i - 1];
    agent_unlock();
    if (i || !kernel->queries)
        return search.module;
    search.module.is_complete = drv_each_variable(kernel->name, look_up, &search);
    agent_lock();
    if (kernel->module)
        AGENT_APPEND(&modules, search.module);
    agent_unlock();
    return search.module;
}

bool drv_remember_variables(const drv_kernel *kernel)
{
    return find_module(kernel).is_complete;
}

void drv_add_variables(agent_job *job, const drv_kernel *kernel)
{
    loaded_module module = find_module(kernel);
    if (!module.is_complete)
        agent_leave_out(job, "some variables of this kernel's module could not be found; one that "
                             "the program looks up, as with cudaGetSymbolAddress, is covered");
    variable each;
    for (size_t i = 0; AGENT_GET(&variables, i, &each); i++) {
        if (!each.buffer.size || (each.module.handle && !is_same_module(&each.module, &module)))
            continue;
        if (agent_cuda.locate(&each.buffer)) {
            agent_add(job, &each.buffer);
            continue;
        }
        agent_lock();
        if (i < variables.count && variables.items[i].buffer.serial == each.buffer.serial)
            variables.items[i].buffer.size = 0;
        agent_unlock();
    }
}

/* (&pointer, &size, module, name). Either result may be unwanted. */
uint64_t drv_on_variable(agent_call *call)
{
    uint64_t address = 0, size = 0;
    if (!call->arguments[0] != !call->arguments[1]) {
        call->arguments[0] = call->arguments[0] ? call->arguments[0] : agent_address(&address);
        call->arguments[1] = call->arguments[1] ? call->arguments[1] : agent_address(&size);
    }
    uint64_t result = agent_proceed(call);
    const char *name = DRV_ARGUMENT(3);
    if ((int)result == 0 && call->arguments[0] && !drv_is_compilers_own(name, strlen(name)))
        remember(name, *(const uint64_t *)DRV_ARGUMENT(0), *(const size_t *)DRV_ARGUMENT(1),
                 (loaded_module){0});
    return result;
}
