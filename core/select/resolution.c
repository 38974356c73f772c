#include "core/select/resolution.h"
#include "core/value/runtime.h"
#include "core/value/shaped.h"

/* Passes reads on, and remembers whether one fell short. */
typedef struct {
    ms_space space;
    ms_space *inner;
    bool fell_short;
} watched_space;

static ms_error *read_watched(ms_space *space, uint64_t address, void *bytes, size_t size,
                              size_t *got)
{
    watched_space *self = (watched_space *)space;
    MS_TRY(self->inner->ops->read(self->inner, address, bytes, size, got));
    self->fell_short |= *got < size;
    return NULL;
}

static void find_target(const ms_scope *scope, ms_resolution *answer)
{
    MS_LEND_LAYOUT(scope->memory, scope->layout);
    ms_runtime_object object;
    ms_part body;
    ms_held_array held;
    ms_cursor cursor;
    if (!ms_type_is_runtime_reference(answer->resolved.object.type) ||
        !ms_runtime_follow(scope->memory, answer->resolved.range.start, &object))
        return;
    answer->target = object.part;
    if (!ms_runtime_body(&object.part, &body))
        return;
    if (ms_value_held_array(body.type->value_type, scope->memory, body.address, &held))
        answer->elements = held.part.address;
    else if (ms_cursor_start(&cursor, body.type->value_type, scope->memory, body.address))
        answer->elements = cursor.first;
}

static ms_error *resolve_one(const ms_scope *scope, ms_resolution *answer)
{
    ms_resolved *out = &answer->resolved;
    MS_AUTO(ms_selection_free) ms_selection strings = {0};
    MS_TRY(ms_resolve(scope, answer->what, &strings, out));
    out->object.name = NULL; /* it was in `strings` */
    if (!out->has_address)
        return ms_fail("it is a value, or is kept in a register, so it has no address");
    find_target(scope, answer);
    if (strings.notes.count && !(answer->note = strdup(strings.notes.items[0])))
        return &ms_no_memory;
    return NULL;
}

ms_error *ms_resolve_each(const ms_scope *scope, const char *const *words, size_t count,
                          ms_resolutions *out)
{
    static const ms_space_ops ops = {.read = read_watched};
    out->layout = scope->layout;
    for (size_t i = 0; i < count; i++) {
        watched_space memory = {{&ops, scope->memory->platform, scope->memory->concurrent},
                                scope->memory};
        ms_scope watched = *scope;
        watched.memory = &memory.space;
        MS_TRY(MS_APPEND(&out->answers, (ms_resolution){words[i]}));
        ms_resolution *answer = &out->answers.items[out->answers.count - 1];
        ms_error *error = resolve_one(&watched, answer);
        if (error && (error->code == MS_ERROR_NO_MEMORY || error->code == MS_ERROR_INTERRUPTED))
            return error;
        answer->error = error;
        answer->is_unread = error && memory.fell_short;
        out->failures += error != NULL;
    }
    return NULL;
}

void ms_resolutions_free(ms_resolutions *resolutions)
{
    MS_EACH (answer, &resolutions->answers) {
        ms_error_free(answer->error);
        free(answer->note);
    }
    ms_array_free(&resolutions->answers);
}
