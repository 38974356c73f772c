#include "core/report/blame.h"

#include <inttypes.h>

#include "core/base/json.h"

enum {
    FUNCTION_WIDTH = 100,
    WRITERS_SHOWN = 12,
    CALLERS_SHOWN = 3,
    THREADS_SHOWN = 6,
};

#define UNSEEN "the kernel, a device, another process or the debugger"

typedef struct {
    ms_text *out;
    bool has_whole_paths;
    const char *separator;
} field_formatter;

static void add_value(ms_text *out, const ms_type *type, const char *value)
{
    const char *quote = type && ms_type_is_text(type) ? "\"" : "";
    ms_text_add(out, quote);
    ms_text_add_escaped(out, value, strlen(value), *quote);
    ms_text_add(out, quote);
}

static void add_field(void *context, const ms_written_field *field)
{
    field_formatter *p = context;
    const char *name = p->has_whole_paths ? field->path : field->suffix;
    ms_text_add(p->out, p->separator);
    ms_text_add_name(p->out, name);
    ms_text_add(p->out, *name ? " " : "");
    add_value(p->out, field->type, field->old);
    ms_text_add(p->out, " -> ");
    add_value(p->out, field->type, field->new);
    p->separator = ", ";
}

static ms_error *add_change(ms_text *out, const ms_write *write, bool has_whole_paths)
{
    MS_TRY(ms_write_each_field(write, add_field, &(field_formatter){out, has_whole_paths, ""}));
    ms_text_add(out, write->is_raced  ? " (another thread may share in it)"
                     : write->is_wide ? " (one wide store, or partly unseen)"
                                      : "");
    return NULL;
}

/*
 * Adds the name without C++ parameters. They would fill the line, and the source line tells
 * overloads apart.
 */
static void add_function(ms_text *out, const ms_code_place *place)
{
    const char *name = place->function ? place->function : "?", *end = strrchr(name, ')');
    for (int depth = 0; end && end > name; end--)
        if (!(depth += (*end == ')') - (*end == '(')))
            break;
    size_t length = end && end > name ? (size_t)(end - name) : strlen(name);
    ms_text_add_escaped(out, name, ms_min(length, FUNCTION_WIDTH), false);
    ms_text_add(out, length > FUNCTION_WIDTH ? "..." : "");
}

static void add_place(ms_text *out, const ms_code_place *place)
{
    add_function(out, place);
    const char *file = place->file && place->line ? place->file : place->module;
    if (!file)
        return;
    ms_text_add(out, " (");
    ms_text_add_name(out, ms_base_name(file));
    if (file == place->file)
        ms_text_format(out, ":%u", place->line);
    ms_text_add(out, ")");
}

void ms_call_path_print(const ms_call_path *path, ms_sink *out)
{
    for (size_t i = path->own; i < path->places.count; i++) {
        ms_sink_add(out, i == path->own ? "  at   " : "  from ");
        add_place(&out->pending, &path->places.items[i]);
        ms_sink_add(out, "\n");
    }
}

static void add_writer(ms_text *out, const ms_call_path *path)
{
    if (!path) {
        ms_text_add(out, "no watchpoint saw it: " UNSEEN);
        return;
    }
    add_place(out, &path->places.items[path->own]);
    if (path->own) {
        ms_text_add(out, " in ");
        add_function(out, &path->places.items[0]);
    }
}

static void add_callers(ms_text *out, const ms_call_path *path, bool has_others, unsigned width)
{
    if (!path || path->own + 1 == path->places.count)
        return;
    const char *ending = has_others ? ", among others\n" : "\n";
    size_t start = out->length;
    ms_text_format(out, "%9sfrom ", "");
    for (size_t i = 1; i <= CALLERS_SHOWN && path->own + i < path->places.count; i++) {
        size_t length = out->length;
        ms_text_add(out, i > 1 ? " < " : "");
        add_place(out, &path->places.items[path->own + i]);
        if (i > 1 && width && out->length - start + strlen(ending) > width) {
            ms_text_truncate(out, length);
            break;
        }
    }
    ms_text_add(out, ending);
}

static ms_error *format_writer(ms_text *out, const ms_writer *writer, unsigned width)
{
    ms_text_format(out, "%7s  ", ms_count(writer->count).text);
    add_writer(out, writer->last.path);
    if (writer->threads.count)
        ms_text_format(out, ", thread%s", ms_plural(writer->threads.count));
    for (size_t i = 0; i < writer->threads.count && i < THREADS_SHOWN; i++)
        ms_text_format(out, "%s %u", i ? "," : "", writer->threads.items[i]);
    ms_text_add(out, writer->threads.count > THREADS_SHOWN ? ", ...\n" : "\n");
    add_callers(out, writer->last.path, writer->has_other_paths, width);
    ms_text_format(out, "%9s#%" PRIu64 "%s: ", "", writer->last.index,
                   writer->count > 1 ? ", its last" : "");
    MS_TRY(add_change(out, &writer->last, false));
    ms_text_add(out, "\n");
    return NULL;
}

static int compare_writers(const void *a, const void *b)
{
    const ms_writer *x = a, *y = b;
    return x->count != y->count ? MS_ORDER(y->count, x->count)
                                : MS_ORDER(x->last.index, y->last.index);
}

static ms_error *format_watched(ms_text *out, ms_watched *watched, bool all, unsigned width)
{
    size_t count = watched->writers.count, shown = all ? count : ms_min(count, WRITERS_SHOWN);
    ms_text_add_name(out, watched->name);
    if (count)
        ms_text_format(out, ": %s change%s by %zu writer%s", ms_count(watched->changes).text,
                       ms_plural(watched->changes), count, ms_plural(count));
    else
        ms_text_add(out, ": no change");
    ms_text_format(out, "%s%s\n", watched->ended ? ", until " : " so far",
                   watched->ended ? watched->ended : "");
    MS_SORT(&watched->writers, compare_writers);
    /*
     * If there are too many, leave out the middle: the rarest writer is often the one the user
     * wants.
     */
    for (size_t i = 0; i < count; i++) {
        if (i < shown / 2 || count - i <= shown - shown / 2)
            MS_TRY(format_writer(out, &watched->writers.items[i], width));
        else if (i == shown / 2)
            ms_text_format(out, "%9s... and %zu more (-A lists all)\n", "", count - shown);
    }
    /* A bare address has had many owners, and only the last can have left it as it is. */
    const ms_write *last = NULL;
    MS_EACH (writer, &watched->writers)
        if (!last || writer->last.index > last->index)
            last = &writer->last;
    if (!last || count < 2 || watched->object.type)
        return NULL;
    ms_text_format(out, "  The last change, #%" PRIu64 ": ", last->index);
    add_writer(out, last->path);
    ms_text_add(out, "\n");
    add_callers(out, last->path, false, width);
    return NULL;
}

static void warn_of_lost(const ms_blame *blame, ms_sink *out)
{
    if (blame->lost)
        ms_sink_format(out, "warning: %s write%s could not be recorded\n",
                       ms_count(blame->lost).text, ms_plural(blame->lost));
}

ms_error *ms_blame_print_writers(const ms_blame *blame, bool all, ms_sink *out)
{
    MS_EACH (watched, &blame->watched)
        MS_TRY(format_watched(&out->pending, *watched, all, out->width));
    warn_of_lost(blame, out);
    return NULL;
}

ms_error *ms_blame_print_log(const ms_blame *blame, uint64_t limit, ms_sink *out)
{
    uint64_t earlier = blame->writes - ms_min(limit, blame->log.count);
    if (earlier)
        ms_sink_format(out, "... %s earlier change%s\n", ms_count(earlier).text,
                       ms_plural(earlier));
    if (!blame->writes)
        ms_sink_add(out, "No change so far.\n");
    for (uint64_t index = earlier + 1; index <= blame->writes; index++) {
        const ms_write *write = ms_blame_write(blame, index);
        ms_sink_format(out, "#%-4" PRIu64 " ", index);
        MS_TRY(add_change(&out->pending, write, true));
        ms_sink_add(out, "  ");
        add_writer(&out->pending, write->path);
        if (write->path)
            ms_sink_format(out, ", thread %u", write->thread);
        ms_sink_add(out, "\n");
        /* The program's call of a library function is often in a wrapper, as for free. */
        if (write->path && write->path->own)
            add_callers(&out->pending, write->path, false, out->width);
    }
    warn_of_lost(blame, out);
    return NULL;
}

ms_error *ms_blame_print_unseen(const ms_blame *blame, uint64_t since, ms_sink *out)
{
    for (uint64_t index = since + 1; index <= blame->writes; index++) {
        const ms_write *write = ms_blame_write(blame, index);
        if (!write || write->path)
            continue;
        ms_sink_add(out, "blame: ");
        MS_TRY(add_change(&out->pending, write, true));
        ms_sink_add(out, ", and no watchpoint saw it: " UNSEEN "\n");
    }
    return NULL;
}

static void write_json_place(ms_json *json, const ms_code_place *place)
{
    ms_json_string(json, "function", place ? place->function : NULL);
    ms_json_string(json, "file", place ? place->file : NULL);
    ms_json_unsigned(json, "line", place ? place->line : 0);
}

static void write_json_writer(ms_json *json, const ms_call_path *path)
{
    write_json_place(json, path ? &path->places.items[path->own] : NULL);
    ms_json_string(json, "in", path && path->own ? path->places.items[0].function : NULL);
    ms_json_bool(json, "unseen", !path);
}

static void write_json_watched(ms_json *json, const ms_watched *watched)
{
    ms_json_begin_object(json, NULL);
    ms_json_string(json, "path", watched->name);
    ms_json_string(json, "ended", watched->ended);
    ms_json_address(json, "address", watched->range.start);
    ms_json_unsigned(json, "size", ms_range_size(watched->range));
    ms_json_unsigned(json, "changes", watched->changes);
    ms_json_begin_array(json, "writers");
    MS_EACH (writer, &watched->writers) {
        ms_json_begin_object(json, NULL);
        write_json_writer(json, writer->last.path);
        ms_json_unsigned(json, "count", writer->count);
        ms_json_begin_array(json, "threads");
        MS_EACH (thread, &writer->threads)
            ms_json_unsigned(json, NULL, *thread);
        ms_json_end(json);
        ms_json_end(json);
    }
    ms_json_end(json);
    ms_json_end(json);
}

static void write_json_field(void *context, const ms_written_field *field)
{
    ms_json *json = context;
    ms_json_begin_object(json, NULL);
    ms_json_string(json, "path", field->path);
    ms_json_string(json, "type", field->type ? field->type->name : NULL);
    ms_json_string(json, "old", field->old);
    ms_json_string(json, "new", field->new);
    ms_json_end(json);
}

static ms_error *write_json_record(ms_json *json, const ms_write *write)
{
    ms_json_begin_object(json, NULL);
    ms_json_string(json, "object", write->watched->name);
    write_json_writer(json, write->path);
    ms_json_unsigned(json, "index", write->index);
    ms_json_unsigned(json, "thread", write->thread);
    ms_json_bool(json, "raced", write->is_raced);
    ms_json_bool(json, "wide", write->is_wide);
    ms_json_begin_array(json, "changes");
    MS_TRY(ms_write_each_field(write, write_json_field, json));
    ms_json_end(json);
    ms_json_begin_array(json, "backtrace");
    for (size_t i = 0; write->path && i < write->path->places.count; i++) {
        ms_json_begin_object(json, NULL);
        write_json_place(json, &write->path->places.items[i]);
        ms_json_end(json);
    }
    ms_json_end(json);
    ms_json_end(json);
    return NULL;
}

ms_error *ms_blame_print_json(const ms_blame *blame, uint64_t limit, ms_sink *out)
{
    ms_json json = {out, MS_JSON_ONE_LINE};
    uint64_t omitted = blame->writes - ms_min(limit, blame->log.count);
    ms_json_begin_object(&json, NULL);
    ms_json_unsigned(&json, "schema", 1);
    ms_json_unsigned(&json, "omitted", omitted);
    ms_json_unsigned(&json, "lost", blame->lost);
    ms_json_begin_array(&json, "objects");
    MS_EACH (watched, &blame->watched)
        write_json_watched(&json, *watched);
    ms_json_end(&json);
    ms_json_begin_array(&json, "writes");
    for (uint64_t index = omitted + 1; index <= blame->writes; index++)
        MS_TRY(write_json_record(&json, ms_blame_write(blame, index)));
    ms_json_end_to(&json, 0);
    ms_sink_add(out, "\n");
    return NULL;
}
