#include "core/report/fields.h"

#include <inttypes.h>

#include "core/diff/pair/pair.h"
#include "core/value/preview.h"
#include "core/value/runtime.h"

enum {
    OBJECT_WIDTH = 4096,
};

const char *ms_kind_name(ms_change_kind kind)
{
    return kind == MS_ADDED ? "added" : kind == MS_REMOVED ? "removed" : "modified";
}

const char *ms_change_type_name(const ms_change *change)
{
    const ms_type *type =
        change->group->kind == MS_MODIFIED ? change->type : change->group->place.object.type;
    return type ? type->name : NULL;
}

ms_marks ms_group_marks(const ms_group *group)
{
    return (ms_marks){group->is_guess, group->is_fresh && group->kind == MS_MODIFIED,
                      group->is_paired_by_place, group->place.object.is_type_guessed};
}

ms_marks ms_change_marks(const ms_change *change)
{
    ms_marks marks = ms_group_marks(change->group);
    marks.is_fresh |= change->is_fresh;
    marks.is_guess &= change->range.end > change->group->known_end;
    return marks;
}

void ms_marks_add(ms_marks *all, ms_marks more)
{
    all->is_guess |= more.is_guess;
    all->is_type_guessed |= more.is_type_guessed;
    all->is_fresh |= more.is_fresh;
    all->is_paired_by_place |= more.is_paired_by_place;
}

void ms_format_legend(ms_text *out, const ms_diff *diff, ms_marks used)
{
    if (used.is_paired_by_place)
        ms_text_add(out, "? marks a guess: at a name, or at old bytes that were paired only by "
                         "place\n");
    else if (used.is_type_guessed)
        ms_text_add(out, "? marks a guess, such as a buffer's type that its kernel only hints at; "
                         "-t NAME=TYPE sets it\n");
    else if (used.is_guess)
        ms_text_add(out, "? marks a name that rests on a guess, such as a length from a block's "
                         "size\n");
    if (!used.is_fresh)
        return;
    ms_text_add(out, "(new) marks what was not there in ");
    ms_text_add_name(out, diff->old_name);
    ms_text_add(out, ", so the old values are leftovers\n");
}

ms_error *ms_write_hex(ms_sink *out, const ms_memory *memory, ms_range range, ms_work *work)
{
    for (uint64_t at = range.start; at < range.end && !out->error;) {
        size_t size;
        const uint8_t *bytes = ms_memory_peek(memory, at, &size);
        if (!bytes)
            return ms_fail("cannot read %s memory at 0x%" PRIx64 " again", memory->name, at);
        size = ms_min(size, range.end - at);
        ms_text_add_hex(&out->pending, bytes, size, 0);
        ms_sink_drain(out);
        at += size;
        if (at < range.end)
            MS_TRY(ms_work_poll(work));
    }
    return NULL;
}

bool ms_change_value(ms_text *out, const ms_change *change, bool old_side)
{
    const ms_diff_space *space = change->group->space;
    ms_values values;
    ms_memory_space memory;
    ms_datum shown;
    const ms_memory *side = old_side ? space->old : space->new;
    if (ms_change_format_object(change, old_side, OBJECT_WIDTH, out))
        return true;
    if (ms_change_values(change, &values))
        ms_format_scalar(out, old_side ? &values.old : &values.new);
    else if (change->type && ms_change_shows(change, old_side, &memory, &shown))
        ms_exact_datum(out, memory.memory, &shown);
    else if (change->is_whole)
        ms_exact_value(out, old_side ? &space->diff->old->host : space->new, change->type,
                       old_side ? ms_old_address(space, change->range.start) : change->range.start);
    else if (change->type && ms_type_is_text(change->type))
        ms_memory_read_text(out, side, ms_memory_unpadded(side, change->type, change->range),
                            UINT64_MAX);
    else
        return false;
    return true;
}

void ms_format_added_value(ms_text *out, const ms_group *group)
{
    enum {
        WIDTH = 48,
    };
    const ms_object *object = &group->place.object;
    if (group->kind != MS_ADDED || group->class != MS_CLASS_GLOBAL || !object->type)
        return;
    ms_preview(out, group->space->new, object->type, object->range.start, WIDTH);
}

void ms_format_area(ms_text *out, const ms_group *group)
{
    const ms_place *place = &group->place;
    const char *mapping = place->mapping ? place->mapping->name : "";
    if (place->thread)
        ms_text_format(out, "thread %u ", place->thread->id.number);
    if (group->kind != MS_MODIFIED && place->thread) {
        ms_text_add(out, "stack");
        return;
    }
    static const char *const fixed[] = {
        [MS_AREA_UNMAPPED] = "memory",       [MS_AREA_THREAD_CONTROL] = "descriptor",
        [MS_AREA_RSEQ] = "rseq area",        [MS_AREA_STACK] = "stack",
        [MS_AREA_DEAD_STACK] = "dead stack", [MS_AREA_DEBUGGER] = "the debugger's pages"};
    switch (place->area) {
    case MS_AREA_MODULE:
        ms_text_format(out, "%s%s%s", place->module->module->name, place->section ? "`" : "",
                       place->section ? place->section->name : "");
        break;
    case MS_AREA_TLS:
        ms_text_format(out, "thread-locals of %s",
                       place->module ? place->module->module->name : "?");
        break;
    case MS_AREA_HEAP:
        ms_text_add(out, group->heap.block.start || place->module ||
                                 ms_type_is_of_runtime(place->object.type) ||
                                 strcmp(mapping, "[heap]") == 0
                             ? "heap"
                         : *mapping ? mapping
                                    : "anonymous memory");
        break;
    case MS_AREA_MAPPED:
        ms_text_add(out,
                    *mapping && !ms_starts_with(mapping, "/dev/zero") ? mapping : "shared memory");
        break;
    case MS_AREA_DEVICE:
        ms_text_add(out, group->space->name);
        break;
    default:
        ms_text_add(out, fixed[place->area]);
    }
}
