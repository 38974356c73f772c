/*
 * A graph is one launch, compared over every buffer known. The driver cannot be asked what is in an
 * executable graph, so its buffers are made known when it is instantiated or updated.
 */
#include <sys/mman.h>

#include "plugin/agent/cuda.h"

typedef struct seen_graph {
    void *executable;
    bool is_complete; /* all that its nodes name is known */
} seen_graph;

/* Under agent_lock. */
static AGENT_TABLE(seen_graph) graphs;
static uint32_t epoch;

static bool remember_graph(void *graph);

static bool remember_kernel(const drv_kernel_node *node)
{
    void *handle = node->function ? node->function : node->kernel;
    return handle &&
           drv_remember_buffers(&(drv_launch){drv_describe(handle), .parameters = node->parameters,
                                              .extra = node->extra});
}

/* Ordinary host memory is no buffer, here as with a kernel. */
static bool remember_destination(uint64_t pointer)
{
    agent_buffer buffer;
    if (drv_know_allocation(pointer, &buffer))
        drv_note_write(pointer);
    return true;
}

static bool remember_node(void *node)
{
    union {
        drv_kernel_node kernel;
        drv_copy_3d copy;
        uint64_t fill[DRV_MEMSET_NODE_WORDS];
        void *child;
    } it;
    const drv_graph_queries *ask = &drv.graph;
    int type;
    if (ask->type(node, &type))
        return false;
    switch (type) {
    case DRV_GRAPH_NODE_TYPE_KERNEL:
        return ask->kernel && !ask->kernel(node, &it.kernel) && remember_kernel(&it.kernel);
    case DRV_GRAPH_NODE_TYPE_MEMCPY:
        return ask->copy && !ask->copy(node, &it.copy) && remember_destination(it.copy.to_device) &&
               remember_destination(it.copy.to_host);
    case DRV_GRAPH_NODE_TYPE_MEMSET:
        return ask->fill && !ask->fill(node, it.fill) && remember_destination(it.fill[0]);
    case DRV_GRAPH_NODE_TYPE_GRAPH:
        return ask->child && !ask->child(node, &it.child) && remember_graph(it.child);
    default:
        /* The earlier kinds touch no device memory. */
        return type < DRV_GRAPH_NODE_TYPE_MEM_ALLOC;
    }
}

static bool remember_graph(void *graph)
{
    AGENT_TABLE(void *) nodes = {0};
    if (!drv.graph.nodes || !drv.graph.type || drv.graph.nodes(graph, NULL, &nodes.count))
        return false;
    if (!nodes.count)
        return true;
    if (!agent_reserve(&nodes.items, &nodes.size, nodes.count, sizeof(void *)))
        return false;
    bool is_listed = !drv.graph.nodes(graph, nodes.items, &nodes.count), is_complete = is_listed;
    for (size_t i = 0; is_listed && i < nodes.count; i++)
        is_complete &= remember_node(nodes.items[i]);
    munmap(nodes.items, nodes.size);
    return is_complete;
}

/* Under agent_lock. A graph may have been changed while the hooks were off. */
static seen_graph *find(const void *executable)
{
    if (epoch != memsnap_agent.settings.epoch)
        graphs.count = 0;
    epoch = memsnap_agent.settings.epoch;
    for (size_t i = graphs.count; i-- > 0;)
        if (graphs.items[i].executable == executable)
            return &graphs.items[i];
    return NULL;
}

static void take_graph(void *executable, void *graph)
{
    int mode = drv_relax();
    seen_graph seen = {executable, remember_graph(graph)};
    drv_restore(mode);
    agent_lock();
    seen_graph *old = find(executable);
    if (old)
        *old = seen;
    else
        AGENT_APPEND(&graphs, seen);
    agent_unlock();
}

static void take_change(const void *executable, bool is_complete)
{
    agent_lock();
    seen_graph *seen = find(executable);
    if (seen)
        seen->is_complete &= is_complete;
    agent_unlock();
}

/* (&executable, graph, ...) */
uint64_t drv_on_instantiate(agent_call *call)
{
    uint64_t result = agent_proceed(call);
    if ((int)result == 0)
        take_graph(*(void **)DRV_ARGUMENT(0), DRV_ARGUMENT(1));
    return result;
}

/* (executable, graph, ...) */
uint64_t drv_on_update_graph(agent_call *call)
{
    uint64_t result = agent_proceed(call);
    if ((int)result == 0)
        take_graph(DRV_ARGUMENT(0), DRV_ARGUMENT(1));
    return result;
}

/* (executable, node, parameters, ...) */
uint64_t drv_on_update_node(agent_call *call)
{
    uint64_t result = agent_proceed(call);
    if ((int)result != 0)
        return result;
    const char *hook = call->slot->hook;
    int mode = drv_relax();
    bool is_complete = false;
    if (strstr(hook, "KernelNodeSetParams_v2"))
        is_complete = remember_kernel(DRV_ARGUMENT(2));
    else if (strstr(hook, "Memcpy"))
        is_complete = remember_destination(((const drv_copy_3d *)DRV_ARGUMENT(2))->to_device);
    else if (strstr(hook, "Memset"))
        is_complete = remember_destination(*(const uint64_t *)DRV_ARGUMENT(2));
    drv_restore(mode);
    take_change(DRV_ARGUMENT(0), is_complete);
    return result;
}

void drv_add_graph(agent_job *job, void *executable)
{
    agent_add_known(job, &agent_cuda);
    agent_lock();
    const seen_graph *seen = find(executable);
    bool is_complete = seen && seen->is_complete;
    agent_unlock();
    if (!seen)
        agent_leave_out(job, "this graph was instantiated before the trace began, so it may use "
                             "buffers that are not known; start the trace earlier, or name them "
                             "with --device");
    else if (!is_complete)
        agent_leave_out(job,
                        "this graph has nodes whose memory cannot be told, such as allocations "
                        "and conditions; name the buffers with --device");
}
