#include <inttypes.h>

#include "core/report/blame.h"
#include "core/report/encode.h"

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

/* Opens a record in the list that `out` ends within. */
static void open_record(ms_text *out)
{
    ms_text_add(out, out->length && out->data[out->length - 1] == '[' ? "{" : ", {");
}

static void add_string(ms_text *out, const char *key, const char *value)
{
    ms_text_format(out, "%s\"%s\": ", out->length && out->data[out->length - 1] == '{' ? "" : ", ",
                   key);
    ms_json_string(out, value);
}

static void add_place(ms_text *out, const ms_code_place *place)
{
    add_string(out, "function", place ? place->function : NULL);
    add_string(out, "file", place ? place->file : NULL);
    ms_text_format(out, ", \"line\": %u", place ? place->line : 0);
}

static void add_writer(ms_text *out, const ms_call_path *path)
{
    add_place(out, path ? &path->places.items[path->own] : NULL);
    add_string(out, "in", path && path->own ? path->places.items[0].function : NULL);
    ms_text_format(out, ", \"unseen\": %s", truth(!path));
}

static void add_watched(ms_text *out, const ms_watched *watched)
{
    open_record(out);
    add_string(out, "path", watched->name);
    add_string(out, "ended", watched->ended);
    ms_text_format(out,
                   ", \"address\": \"0x%" PRIx64 "\", \"size\": %" PRIu64 ", \"changes\": %" PRIu64
                   ", \"writers\": [",
                   watched->range.start, ms_range_size(watched->range), watched->changes);
    MS_EACH (writer, &watched->writers) {
        open_record(out);
        add_writer(out, writer->last.path);
        ms_text_format(out, ", \"count\": %" PRIu64 ", \"threads\": [", writer->count);
        MS_EACH (thread, &writer->threads)
            ms_text_format(out, "%s%u", thread == writer->threads.items ? "" : ", ", *thread);
        ms_text_add(out, "]}");
    }
    ms_text_add(out, "]}");
}

static void add_field(void *context, const ms_written_field *field)
{
    ms_text *out = context;
    open_record(out);
    add_string(out, "path", field->path);
    add_string(out, "type", field->type ? field->type->name : NULL);
    add_string(out, "old", field->old);
    add_string(out, "new", field->new);
    ms_text_add(out, "}");
}

static ms_error *add_write(ms_text *out, const ms_write *write)
{
    open_record(out);
    add_string(out, "object", write->watched->name);
    add_writer(out, write->path);
    ms_text_format(out,
                   ", \"index\": %" PRIu64
                   ", \"thread\": %u, \"raced\": %s, \"wide\": %s, \"changes\": [",
                   write->index, write->thread, truth(write->is_raced), truth(write->is_wide));
    MS_TRY(ms_write_each_field(write, add_field, out));
    ms_text_add(out, "], \"backtrace\": [");
    for (size_t i = 0; write->path && i < write->path->places.count; i++) {
        open_record(out);
        add_place(out, &write->path->places.items[i]);
        ms_text_add(out, "}");
    }
    ms_text_add(out, "]}");
    return NULL;
}

ms_error *ms_blame_print_json(const ms_blame *blame, uint64_t limit, ms_sink *out)
{
    ms_text *text = &out->pending;
    uint64_t omitted = blame->writes - ms_min(limit, blame->log.count);
    ms_text_format(
        text, "{\"schema\": 1, \"omitted\": %" PRIu64 ", \"lost\": %" PRIu64 ", \"objects\": [",
        omitted, blame->lost);
    MS_EACH (watched, &blame->watched)
        add_watched(text, *watched);
    ms_text_add(text, "], \"writes\": [");
    for (uint64_t index = omitted + 1; index <= blame->writes; index++)
        MS_TRY(add_write(text, ms_blame_write(blame, index)));
    ms_text_add(text, "]}\n");
    return NULL;
}
