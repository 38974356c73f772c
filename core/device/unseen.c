#include "core/device/unseen.h"

#include "core/device/host_regions.h"

enum {
    FRAME_LIMIT = 64,
    IDLE_STOP_LIMIT = 32, /* stops that tell nothing new, after which it watches no longer */
};

typedef struct runtime {
    const char *work, *way_out;
    const char *const *functions; /* a call of one shows that it is in use */
    const char *cuda_plugin;      /* with this library, it launches through CUDA's driver */
} runtime;

#define FUNCTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const runtime runtimes[] = {
    {"OpenMP target regions through GCC's libgomp", "; build it with clang and -fopenmp-targets",
     FUNCTIONS("GOMP_target_ext", "GOMP_target"), "libgomp-plugin-nvptx"},
    {"OpenACC regions", "", FUNCTIONS("GOACC_parallel_keyed", "GOACC_parallel"),
     "libgomp-plugin-nvptx"},
    /* Programs look most of Vulkan's functions up in the driver, but never the first of these. */
    {"work through Vulkan", "", FUNCTIONS("vkCreateDevice", "vkCmdDispatch", "vkQueueSubmit")},
    {"kernels through HIP", "",
     FUNCTIONS("hipLaunchKernel", "hipModuleLaunchKernel", "hipExtModuleLaunchKernel",
               "hipGraphLaunch")},
    {"kernels through HSA", "", FUNCTIONS("hsa_queue_create")},
    {"kernels through Level Zero", "", FUNCTIONS("zeCommandListAppendLaunchKernel")},
    {"compute shaders through OpenGL", "", FUNCTIONS("glDispatchCompute")},
};

/* What these call is part of their own work, which is traced or has a sentence of its own. */
static const char *const outer_libraries[] = {
    "libomptarget", "libOpenCL", "libpocl",     "libamdocl", "libRusticlOpenCL", "libMesaOpenCL",
    "libclvk",      "libigdrcl", "libintelocl", "libcuda.",  "libamdhip64",      "libgomp-plugin",
};

struct ms_unseen {
    ms_unseen_listener listener;
    /* Only two, since LLDB lists them among the user's. */
    ms_breakpoint at_start, at_use;

    uint64_t process_id;
    bool is_used[MS_COUNT(runtimes)];
    unsigned idle_stops;
    ms_host_regions regions;
};

static void follow_process(ms_unseen *self, ms_target *target)
{
    if (self->process_id == target->process_id)
        return;
    self->process_id = target->process_id;
    ms_host_regions_clear(&self->regions, target);
    if (self->idle_stops >= IDLE_STOP_LIMIT)
        target->control->enable_breakpoint(target, self->at_use, true);
    self->idle_stops = 0;
    memset(self->is_used, 0, sizeof self->is_used);
}

static bool is_outer_library(const ms_mapping *mapping)
{
    for (size_t i = 0; mapping && i < MS_COUNT(outer_libraries); i++)
        if (ms_starts_with(ms_base_name(mapping->name), outer_libraries[i]))
            return true;
    return false;
}

static ms_error *check_nested(ms_target *target, bool *out)
{
    MS_AUTO(ms_arena_free) ms_arena arena = {0};
    MS_AUTO(ms_array_free) ms_mappings mappings = {0};
    MS_AUTO(ms_array_free) ms_raw_frames frames = {0};
    MS_TRY(target->inspector->mappings(target, &arena, &mappings));
    MS_TRY(target->inspector->frames(target, target->thread, FRAME_LIMIT, &frames));
    for (size_t i = 1; i < frames.count; i++)
        *out |= frames.items[i].pc != frames.items[0].pc &&
                is_outer_library(MS_FIND(&mappings, frames.items[i].pc));
    return NULL;
}

static bool on_load(void *context, const ms_hit *hit)
{
    ms_unseen *self = context;
    follow_process(self, hit->target);
    ms_error *error = self->listener.on_load(self->listener.context, hit);
    self->regions.is_incomplete |= error != NULL;
    ms_error_free(error);
    return false;
}

/* The names are those of each runtime in turn, and then one that a library calls as it loads. */
static bool on_use(void *context, const ms_hit *hit)
{
    ms_unseen *self = context;
    size_t used = 0;
    for (size_t names = 0; used < MS_COUNT(runtimes); used++) {
        for (const char *const *name = runtimes[used].functions; *name; name++)
            names++;
        if (hit->name_index < names)
            break;
    }
    if (used == MS_COUNT(runtimes))
        return on_load(self, hit);
    follow_process(self, hit->target);
    bool is_idle = self->is_used[used];
    if (!is_idle)
        ms_error_free(check_nested(hit->target, &is_idle));
    if (!is_idle)
        self->is_used[used] = true;
    else if (++self->idle_stops == IDLE_STOP_LIMIT)
        hit->target->control->enable_breakpoint(hit->target, self->at_use, false);
    return false;
}

static ms_error *add_breakpoints(ms_unseen *self, ms_target *target)
{
    ms_breakpoint_request request = {.functions = FUNCTIONS("__libc_start_main"),
                                     .handler = on_load,
                                     .context = self,
                                     .are_exported = true};
    MS_TRY(target->control->add_breakpoint(target, &request, &self->at_start));
    MS_AUTO(ms_array_free) MS_ARRAY(const char *) names = {0};
    for (size_t i = 0; i < MS_COUNT(runtimes); i++)
        for (const char *const *name = runtimes[i].functions; *name; name++)
            MS_TRY(MS_APPEND(&names, *name));
    MS_TRY(MS_APPEND(&names, "__tgt_register_lib"));
    MS_TRY(MS_APPEND(&names, NULL));
    request = (ms_breakpoint_request){
        .functions = names.items, .handler = on_use, .context = self, .are_exported = true};
    return target->control->add_breakpoint(target, &request, &self->at_use);
}

ms_error *ms_unseen_create(ms_target *target, const ms_unseen_listener *listener, ms_unseen **out)
{
    ms_unseen *self = calloc(1, sizeof *self);
    if (!self)
        return &ms_no_memory;
    *self = (ms_unseen){*listener, .process_id = target->process_id};
    ms_error *error = add_breakpoints(self, target);
    if (error)
        ms_unseen_free(self, target);
    else
        *out = self;
    return error;
}

void ms_unseen_free(ms_unseen *unseen, ms_target *target)
{
    if (!unseen)
        return;
    if (target && unseen->at_start)
        target->control->remove_breakpoint(target, unseen->at_start);
    if (target && unseen->at_use)
        target->control->remove_breakpoint(target, unseen->at_use);
    ms_host_regions_clear(&unseen->regions, target);
    free(unseen);
}

ms_error *ms_unseen_look(ms_unseen *unseen, ms_target *target, const ms_snapshot *layout)
{
    follow_process(unseen, target);
    MS_EACH (loaded, &layout->modules)
        MS_TRY(ms_host_regions_watch(&unseen->regions, target, loaded, unseen->listener.wants,
                                     unseen->listener.context));
    return NULL;
}

static bool has_library(const ms_snapshot *layout, const char *name)
{
    MS_EACH (loaded, &layout->modules)
        if (ms_starts_with(loaded->module->name, name))
            return true;
    return false;
}

void ms_unseen_format(const ms_unseen *unseen, const ms_snapshot *layout, ms_text *out)
{
    for (size_t i = 0; i < MS_COUNT(runtimes); i++) {
        const runtime *used = &runtimes[i];
        if (unseen->is_used[i] &&
            !(layout && used->cuda_plugin && has_library(layout, used->cuda_plugin) &&
              has_library(layout, "libcuda.")))
            ms_text_format(out, "the program ran %s, which memsnap does not trace%s\n", used->work,
                           used->way_out);
    }
    ms_host_regions_format(&unseen->regions, out);
}
