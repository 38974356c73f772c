#include "core/select/stale.h"
#include "core/select/runtime.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    FRAMES_TRIED = 64,
};

/* Whether the words lead elsewhere from some frame of the selected thread, and here from none. */
static ms_error *leads_elsewhere(const ms_scope *scope, const ms_object *object, bool *out)
{
    MS_AUTO(ms_text_free) ms_text word = {0};
    ms_object_format(&word, object);
    MS_TRY(ms_text_check(&word));
    ms_snapshot layout = *scope->layout;
    const ms_thread *thread = ms_snapshot_thread(&layout, layout.thread);
    size_t frames = thread ? ms_min(thread->frames.count, FRAMES_TRIED) : 0;
    *out = false;
    for (size_t i = 0; i <= frames; i++) {
        MS_AUTO(ms_selection_free) ms_selection scratch = {0};
        ms_resolved now;
        layout.frame = i ? thread->frames.items[i - 1].number : layout.frame;
        ms_error *error =
            ms_resolve(&(ms_scope){&layout, scope->memory}, word.data, &scratch, &now);
        if (error && error->code == MS_ERROR_NO_MEMORY)
            return error;
        bool leads = !error && now.has_address;
        ms_error_free(error);
        if (leads && !(*out = now.object.range.start != object->range.start))
            break;
    }
    return NULL;
}

static bool is_in_identifier(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool mentions(const char *words, const char *name)
{
    for (const char *at = words; *name && (at = strstr(at, name)); at++)
        if ((at == words || !is_in_identifier(at[-1])) && !is_in_identifier(at[strlen(name)]))
            return true;
    return false;
}

/* What was saved by way of a parameter keeps that name after the return, as it does in a trace. */
static bool is_of_finished_call(const ms_snapshot *now, const ms_snapshot *saved, const char *name)
{
    const ms_frame *call = ms_snapshot_selected_frame(saved);
    bool has_local = false;
    for (size_t i = 0; call && i < call->local_count; i++)
        has_local |= mentions(name, call->locals[i].name);
    if (!has_local)
        return false;
    MS_EACH (thread, &now->threads)
        MS_EACH (frame, &thread->frames)
            if (frame->range.end == call->range.end && frame->function && call->function &&
                strcmp(frame->function, call->function) == 0)
                return false;
    return true;
}

ms_error *ms_rename_stale_objects(ms_snapshot *draft, const ms_snapshot *saved,
                                  const ms_scope *scope)
{
    MS_EACH (object, &draft->objects) {
        bool is_stale = false;
        /* A variable stays where it is for as long as it lives. */
        if (object->name && object->type && !object->space && !ms_object_is_of_runtime(object) &&
            (object->form != MS_NAME_OF_OBJECT || strpbrk(object->name, "*>[")) &&
            !is_of_finished_call(draft, saved, object->name))
            MS_TRY(leads_elsewhere(scope, object, &is_stale));
        if (!is_stale)
            continue;
        bool is_array = object->type->kind == MS_TYPE_ARRAY;
        const char *pointer =
            ms_types_pointer_name(ms_module_set_types(draft->module_set),
                                  is_array ? object->type->element : object->type, "*");
        const char *name = pointer ? ms_arena_format(&draft->arena, "((%s)0x%" PRIx64 ")", pointer,
                                                     object->range.start)
                                   : NULL;
        if (!name)
            return &ms_no_memory;
        MS_AUTO(ms_text_free) ms_text word = {0};
        ms_object_format(&word, object);
        MS_TRY(ms_snapshot_note(draft,
                                "'%s' leads elsewhere now; this is the memory that it named when "
                                "it was saved",
                                ms_text_string(&word)));
        *object = (ms_object){object->range,
                              NULL,
                              name,
                              object->type,
                              is_array ? MS_NAME_OF_ELEMENTS : MS_NAME_OF_POINTER,
                              .is_parenthesized = true};
    }
    return NULL;
}
