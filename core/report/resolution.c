#include "core/report/resolution.h"

#include <inttypes.h>

#include "core/base/json.h"

/* Null for plain bytes, and for a bitfield, whose object is the struct around it. */
static const char *type_name(const ms_resolved *resolved)
{
    const ms_object *object = &resolved->object;
    bool is_whole = resolved->range.start == object->range.start && !resolved->bits.size;
    return is_whole && object->type ? object->type->name : NULL;
}

static void write_place(ms_sink *out, const ms_resolved *resolved)
{
    ms_sink_format(out, "0x%" PRIx64 "+%" PRIu64, resolved->range.start,
                   ms_range_size(resolved->range));
    if (resolved->bits.size)
        ms_sink_format(out, "  %u bits from bit %u", (unsigned)resolved->bits.size,
                       (unsigned)resolved->bits.offset);
    if (type_name(resolved)) {
        ms_sink_add(out, "  ");
        ms_sink_add_name(out, type_name(resolved));
    }
}

void ms_write_resolutions(ms_sink *out, const ms_resolutions *found)
{
    MS_EACH (answer, &found->answers) {
        ms_sink_add_name(out, answer->what);
        ms_sink_add(out, answer->error ? "  leads nowhere: " : "  ");
        if (answer->error)
            ms_sink_add_name(out, answer->error->message);
        else
            write_place(out, &answer->resolved);
        if (answer->target.type) {
            ms_sink_add(out, ", which leads to the ");
            ms_sink_add_name(out, answer->target.type->name);
            ms_sink_format(out, " in 0x%" PRIx64 "+%" PRIu64, answer->target.address,
                           answer->target.type->size);
        }
        if (answer->note) {
            ms_sink_add(out, "\nnote: ");
            ms_sink_add_name(out, answer->note);
        }
        ms_sink_add(out, "\n");
    }
}

static void write_answer(ms_json *json, const ms_resolution *answer)
{
    static const char *const languages[MS_LANGUAGE_COUNT] = {[MS_LANGUAGE_RUST] = "rust",
                                                             [MS_LANGUAGE_FORTRAN] = "fortran",
                                                             [MS_LANGUAGE_PYTHON] = "python"};
    const ms_resolved *resolved = &answer->resolved;
    ms_json_string(json, "what", answer->what);
    if (answer->error) {
        ms_json_string(json, "error", answer->error->message);
        ms_json_bool(json, "unread", answer->is_unread);
        return;
    }
    ms_json_address(json, "address", resolved->range.start);
    ms_json_unsigned(json, "size", ms_range_size(resolved->range));
    ms_json_string(json, "type", type_name(resolved));
    if (type_name(resolved) && resolved->object.type->language != MS_LANGUAGE_C)
        ms_json_string(json, "language", languages[resolved->object.type->language]);
    if (answer->target.type) {
        ms_json_address(json, "target", answer->target.address);
        ms_json_unsigned(json, "target_size", answer->target.type->size);
        ms_json_string(json, "target_type", answer->target.type->name);
    }
    if (answer->elements)
        ms_json_address(json, "elements", answer->elements);
    if (resolved->bits.size) {
        ms_json_unsigned(json, "bit_offset", resolved->bits.offset);
        ms_json_unsigned(json, "bit_size", resolved->bits.size);
    }
}

void ms_write_resolutions_json(ms_sink *out, const ms_resolutions *found)
{
    const ms_snapshot *layout = found->layout;
    const ms_thread *thread = ms_snapshot_thread(layout, layout->thread);
    ms_json json = {out, MS_JSON_LINES};
    ms_json_begin_object(&json, NULL);
    ms_json_unsigned(&json, "thread", layout->thread);
    ms_json_unsigned(&json, "frame", layout->frame);
    ms_json_unsigned(&json, "frames", thread ? thread->frames.count : 0);
    ms_json_string(&json, "saved", layout->what ? layout->what : "");
    ms_json_begin_array(&json, "answers");
    MS_EACH (answer, &found->answers) {
        ms_json_break(&json);
        ms_json_begin_object(&json, NULL);
        write_answer(&json, answer);
        ms_json_end(&json);
    }
    ms_json_end_to(&json, 0);
    ms_sink_add(out, "\n");
}
