#include "core/restore/objects.h"

#include <inttypes.h>

#include "core/alloc/allocator.h"
#include "core/select/runtime.h"
#include "core/value/reachable.h"

enum {
    WIDTH = 32, /* of a value in an error */
};

#define WAY_OUT "; name a part of it that can go back, such as an array or one element"

typedef struct {
    ms_restore *plan;
    const ms_snapshot *saved;
    ms_work *work;
    ms_memory_space old, new;
    ms_runtime *before, *now;
    ms_blocks blocks; /* of the present */
    ms_ranges writes;
} planner;

static void free_planner(planner *p)
{
    ms_blocks_free(&p->blocks);
    ms_array_free(&p->writes);
}

/* Constants, functions and classes are not among what a WHAT reaches, so their bytes are not asked.
 */
static bool still_lives(planner *p, uint64_t pointer)
{
    ms_runtime_object was, is;
    const ms_block *block = ms_blocks_find(&p->blocks, pointer);
    return (block ? block->state == MS_BLOCK_USED
                  : ms_snapshot_module_at(p->plan->present, pointer) != NULL) &&
           p->before->ops->object(p->before, &p->old.space, pointer, &was) &&
           p->now->ops->object(p->now, &p->new.space, pointer, &is) &&
           was.part.type == is.part.type && was.part.address == is.part.address;
}

static ms_error *refuse_freed(planner *p, const char *name, uint64_t pointer)
{
    MS_AUTO(ms_text_free) ms_text value = {0};
    ms_runtime_object was;
    if (p->before->ops->object(p->before, &p->old.space, pointer, &was) && was.part.type)
        ms_runtime_format(&p->old.space, &was.part, WIDTH, &value);
    return ms_fail("'%s' held %s, which has been freed since, and only the interpreter can make an "
                   "object" WAY_OUT,
                   name, value.length ? value.data : "an object");
}

static ms_error *plan_reference(planner *p, const char *name, uint64_t address)
{
    uint64_t old = 0, new = 0;
    ms_space_read_pointer(&p->old.space, address, &old);
    ms_space_read_pointer(&p->new.space, address, &new);
    ms_runtime_object unused;
    if (!old || !p->now->ops->object(p->now, &p->new.space, new, &unused))
        return ms_fail("a variable, an attribute or a key in '%s' has been added or deleted since, "
                       "which only the interpreter can undo" WAY_OUT,
                       name);
    if (!still_lives(p, old))
        return refuse_freed(p, name, old);
    if (MS_FIND(&p->writes, address))
        return NULL;
    MS_TRY(MS_APPEND(&p->plan->counts, (ms_count_change){p->now->ops->count_address(old),
                                                         p->now->ops->count_address(new)}));
    return ms_ranges_add(&p->writes, (ms_range){address, address + p->now->reference->size});
}

/* `end` gets where the answer stops being the same. */
static ms_error *check_other(planner *p, const char *name, uint64_t address, uint64_t *end)
{
    const ms_block *block = ms_blocks_find(&p->blocks, address);
    ms_range holds = block ? block->range : (ms_range){0};
    ms_runtime_change change = {&p->old.space, &p->new.space, address, holds, true};
    if (block && p->now->ops->is_noise(p->now, &change, &holds)) {
        *end = holds.end;
        return NULL;
    }
    return ms_fail("an object in '%s' has changed its size or its keys, or was replaced (at "
                   "0x%" PRIx64 "), which only the interpreter can undo" WAY_OUT,
                   name, address);
}

static ms_error *plan_changes(planner *p, const char *name, const ms_reachable *reachable)
{
    MS_AUTO(ms_delta_free) ms_delta delta = {0};
    MS_AUTO(ms_array_free) ms_ranges others = {0};
    uint64_t word = p->now->reference->size;
    MS_EACH (pointer, &reachable->objects)
        if (!still_lives(p, *pointer))
            return refuse_freed(p, name, *pointer);
    MS_TRY(ms_ranges_add_difference(&others, &reachable->all, &reachable->numbers));
    MS_TRY(ms_delta_scan(&delta, &p->saved->host, &p->plan->present->host, &others, p->work));
    if (delta.unreadable.count)
        return ms_fail("part of '%s' is gone or cannot be read", name);
    for (uint64_t at = 0, end = 0;
         (at = ms_delta_next(&delta, (ms_range){at, UINT64_MAX})) < UINT64_MAX; at = end) {
        MS_TRY(ms_work_poll(p->work));
        end = ms_align_down(at, word) + word;
        MS_TRY(MS_FIND(&reachable->references, at) ? plan_reference(p, name, end - word)
                                                   : check_other(p, name, at, &end));
    }
    return ms_ranges_unite(&p->writes, &reachable->numbers);
}

/* Whether the WHAT is an item of a tuple or an attribute of a class, which nothing may assign to.
 */
static ms_error *is_fixed(planner *p, const ms_object *object, ms_arena *arena, bool *out)
{
    ms_object holder = {.type = object->type};
    ms_runtime_object target;
    *out = false;
    MS_TRY(ms_object_name_holder(p->before, object, arena, &holder.name));
    if (!holder.name)
        return NULL;
    MS_TRY(ms_object_find_again(p->saved, &holder, arena, &holder));
    *out = ms_type_is_runtime_reference(holder.type) &&
           ms_runtime_follow(&p->old.space, holder.range.start, &target) &&
           (target.nature == MS_OBJECT_CLASS || target.nature == MS_OBJECT_IMMUTABLE);
    return NULL;
}

static ms_error *plan_object(planner *p, const ms_object *object)
{
    MS_AUTO(ms_arena_free) ms_arena arena = {0};
    MS_AUTO(ms_reachable_free) ms_reachable reachable = {.wants_parts = true};
    ms_object old, new;
    bool is_constant;
    MS_TRY(ms_object_find_again(p->saved, object, &arena, &old));
    MS_TRY(ms_object_find_again(p->plan->present, object, &arena, &new));
    if (!old.type || !new.type)
        return ms_fail("'%s' does not exist %s", object->name,
                       old.type ? "now" : "in the snapshot");
    ms_part start = ms_object_part(&old);
    MS_TRY(ms_reachable_add(&reachable, &p->old.space, &start, p->work));
    if (reachable.is_cut)
        return ms_fail("'%s' holds too many objects" WAY_OUT, object->name);
    MS_TRY(is_fixed(p, &old, &arena, &is_constant));
    ms_ranges own = {&old.range, 1, 1};
    if (is_constant)
        MS_TRY(ms_ranges_subtract(&reachable.references, &own));
    /* A dict moves its entries when it grows. */
    uint64_t was = 0, is = 1;
    if (ms_range_compare(&old, &new) != 0) {
        if (ms_type_is_runtime_reference(old.type) && ms_type_is_runtime_reference(new.type)) {
            ms_space_read_pointer(&p->old.space, old.range.start, &was);
            ms_space_read_pointer(&p->new.space, new.range.start, &is);
        }
        if (was != is)
            return ms_fail("'%s' is another object now, and what holds it has moved", object->name);
        MS_TRY(ms_ranges_subtract(&reachable.all, &own));
    }
    return plan_changes(p, object->name, &reachable);
}

ms_error *ms_restore_plan_objects(ms_restore *plan, const ms_snapshot *saved,
                                  const ms_objects *objects, ms_work *work, ms_ranges *ranges)
{
    if (!ms_objects_have_runtime(objects))
        return NULL;
    MS_AUTO(free_planner)
    planner p = {plan, saved, work, ms_memory_as_space(&saved->host),
                 ms_memory_as_space(&plan->present->host)};
    if (!(p.before = ms_runtime_of(&p.old.space)) || !(p.now = ms_runtime_of(&p.new.space)))
        return ms_fail("the snapshot does not hold the interpreter's objects");
    MS_TRY(ms_blocks_read(&p.blocks, plan->present, NULL, work));
    MS_TRY(ms_ranges_remove_runtime_objects(ranges, objects));
    MS_EACH (object, objects)
        if (ms_object_is_of_runtime(object))
            MS_TRY(plan_object(&p, object));
    MS_TRY(ms_ranges_unite(&plan->vetted, &p.writes));
    return ms_ranges_unite(ranges, &p.writes);
}

bool ms_restore_hits_object(const ms_snapshot *whole, ms_range block)
{
    ms_memory_space memory = ms_memory_as_space(&whole->host);
    ms_runtime *runtime = ms_runtime_of(&memory.space);
    ms_runtime_object object;
    uint64_t pointer;
    return runtime && runtime->ops->is_object(runtime, &memory.space, block, &pointer) &&
           runtime->ops->object(runtime, &memory.space, pointer, &object) && !object.is_foreign;
}

/* The last reference to an object stays counted, since only the interpreter can free it. */
static ms_error *add_to_count(ms_restore *plan, ms_space *to, uint64_t address, int step)
{
    uint8_t bytes[sizeof address];
    size_t size = to->platform.pointer_size;
    uint64_t count;
    if (!ms_space_read_pointer(to, address, &count))
        return ms_fail("the reference count at 0x%" PRIx64 " cannot be read", address);
    if (step < 0 && count == 1) {
        plan->leaked++;
        return NULL;
    }
    ms_encode_unsigned(to->platform, count + (uint64_t)step, bytes, size);
    return to->ops->write(to, address, bytes, size);
}

ms_error *ms_restore_apply_counts(ms_restore *plan, ms_space *to, bool is_after)
{
    MS_EACH (change, &plan->counts)
        MS_TRY(add_to_count(plan, to, is_after ? change->loses : change->gains, is_after ? -1 : 1));
    return NULL;
}
