/*
 * Says where a description does not fit. A program may keep stale objects that no rule makes sense
 * of, so nonsense gets its note only where something changed.
 */
#include <inttypes.h>

#include "core/diff/heap/heap.h"
#include "core/value/described/descriptions.h"

enum {
    CHANGE_LIMIT = 4096, /* that are looked at for a union with no case */
};

static ms_error *note_misfits(ms_diff *diff, const ms_description_list *all)
{
    MS_EACH (description, all) {
        const char *problem = NULL;
        if (ms_description_origin(*description)->kind != MS_DESCRIPTION_SHIPPED)
            MS_TRY(ms_description_find_problem(*description, diff->new, &problem));
        if (problem)
            MS_TRY(ms_diff_warn(diff, MS_WARNING_DESCRIPTION, "%s", problem));
    }
    return NULL;
}

static bool has_change(ms_diff *diff, ms_range range)
{
    return ms_delta_next(&diff->spaces.items->delta, range) < range.end;
}

static bool has_change_around(ms_diff *diff, uint64_t address)
{
    const ms_block *block = ms_blocks_find(&diff->heap->new.blocks, address);
    ms_place place;
    if (block || !address)
        return block && has_change(diff, block->range);
    ms_swallowed_note_error(ms_address_map_find(diff->new_map, address, &place));
    return has_change(diff,
                      place.object.name ? place.object.range : (ms_range){address, address + 1});
}

/* Each of these returns ms_stop once it has given the one note. */
static ms_error *note(ms_diff *diff, const char *place, const ms_text *name, const char *problem)
{
    MS_TRY(ms_text_check(name));
    MS_TRY(ms_diff_warn(diff, MS_WARNING_DESCRIPTION, "%s %s%s%s%s", ms_text_string(name), problem,
                        place ? " (" : "", place ? place : "", place ? ")" : ""));
    return &ms_stop;
}

static ms_error *note_fault(ms_diff *diff, const ms_graph_fault *fault)
{
    MS_AUTO(ms_text_free) ms_text name = {0}, problem = {0};
    ms_object member;
    /* A cycle may have been closed in any of the nodes. */
    bool is_broken_chain = fault->is_entry && !fault->pointer.value;
    if (!is_broken_chain && !has_change_around(diff, fault->pointer.value) &&
        !has_change_around(diff, fault->pointer.address))
        return NULL;
    if (fault->kind == MS_FAULT_FREED && !fault->is_entry)
        return NULL;
    MS_TRY(ms_graph_name_pointer(diff->heap->new.graph, fault->pointer, MS_PATH_SHORT, &name,
                                 &member));
    if (fault->kind == MS_FAULT_TOO_LONG)
        ms_text_format(&problem, "is not followed: its %s would run past the end of its block",
                       ms_size(fault->size).text);
    else if (fault->kind == MS_FAULT_FREED)
        ms_text_format(&problem, "leads into a free block, at 0x%" PRIx64, fault->pointer.value);
    else
        ms_text_add(&problem, is_broken_chain
                                  ? "has a cycle, a bad link, or a wrong count or size"
                                  : "is not followed: its length is negative or huge, or "
                                    "cannot be read");
    MS_TRY(ms_text_check(&problem));
    size_t count = diff->warnings.count;
    ms_error *noted = note(diff, fault->place, &name, problem.data);
    if (fault->is_entry && diff->warnings.count > count)
        MS_TRY(ms_advise_verify(&diff->warnings.items[count].advice));
    return noted;
}

static ms_error *note_no_case(ms_diff *diff, const ms_type *type, uint64_t address,
                              const ms_text *name)
{
    ms_space *space = &diff->heap->new.memory.space;
    return note(diff, ms_described_place(type, space, address), name,
                "has a tag with no case, and is shown as it is declared");
}

typedef struct {
    ms_diff *diff;
    unsigned count;
} search;

static ms_error *check_change(void *context, const ms_change *change)
{
    search *self = context;
    if (self->count++ == CHANGE_LIMIT)
        return &ms_stop;
    if (!change->type || change->noise ||
        !ms_described_has_no_case(change->type, &self->diff->heap->new.memory.space,
                                  change->range.start))
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_path_format(&name, change->path);
    return note_no_case(self->diff, change->type, change->range.start, &name);
}

static ms_error *skip_array(void *context, const ms_changed_array *array, bool *enter)
{
    (void)context;
    (void)array;
    *enter = false;
    return NULL;
}

static ms_error *check_group(search *self, const ms_group *group)
{
    ms_diff *diff = self->diff;
    if (group->kind != MS_MODIFIED || group->space != diff->spaces.items || group->parts ||
        group->class >= MS_FIRST_HIDDEN_CLASS || group->is_new_frame)
        return NULL;
    if (group->place.object.type)
        return ms_group_walk(diff, group, &(ms_visitor){check_change, skip_array, self});
    if (!group->heap.nodes.via || group->heap.container)
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_object pointer;
    MS_TRY(ms_graph_source(diff->heap->new.graph, group->heap.nodes.via, MS_PATH_SHORT, &name,
                           &pointer));
    return ms_described_has_no_case(pointer.type, &diff->heap->new.memory.space,
                                    pointer.range.start)
               ? note_no_case(diff, pointer.type, pointer.range.start, &name)
               : NULL;
}

static ms_error *note_nonsense(ms_diff *diff)
{
    const ms_heap_side *side = &diff->heap->new;
    search self = {diff};
    /* A snapshot of a WHAT lacks most of what rules read. */
    if (side->graph && diff->new->parts &MS_PART_HEAP) {
        const char *pool = side->blocks.unread_pool;
        if (pool)
            return ms_diff_warn(
                diff, MS_WARNING_DESCRIPTION,
                "no pool's slots are known: a count makes no sense, or a free list has "
                "a cycle or a bad link (%s)",
                pool);
        MS_EACH (fault, ms_graph_faults_of(side->graph))
            MS_TRY(note_fault(diff, fault));
    }
    MS_EACH (group, &diff->groups)
        MS_TRY(check_group(&self, group));
    return NULL;
}

ms_error *ms_diff_note_descriptions(ms_diff *diff)
{
    MS_AUTO(ms_array_free) ms_description_list all = {0};
    if (diff->options.raw || !diff->totals.changed)
        return NULL;
    MS_TRY(ms_descriptions_for(diff->new, &all));
    MS_TRY(note_misfits(diff, &all));
    return all.count ? ms_error_except(note_nonsense(diff), MS_ERROR_STOP) : NULL;
}
