#include "core/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/swallowed.h"

ms_error ms_no_memory = {MS_ERROR_NO_MEMORY, "out of memory"};
ms_error ms_interrupted = {MS_ERROR_INTERRUPTED, "interrupted"};
ms_error ms_stop = {MS_ERROR_STOP, "stopped early"};

static bool is_shared(const ms_error *error)
{
    return error == &ms_no_memory || error == &ms_interrupted || error == &ms_stop;
}

MS_PRINTF(3, 0)
static ms_error *create(ms_error_code code, const char *cause, const char *format, va_list args)
{
    char *head;
    if (vasprintf(&head, format, args) < 0)
        return &ms_no_memory;
    size_t size = strlen(head) + (cause ? strlen(cause) + 2 : 0) + 1;
    ms_error *error = malloc(sizeof *error + size);
    if (error) {
        char *message = (char *)(error + 1);
        snprintf(message, size, "%s%s%s", head, cause ? ": " : "", cause ? cause : "");
        *error = (ms_error){code, message};
    }
    free(head);
    return error ? error : &ms_no_memory;
}

ms_error *ms_fail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ms_error *error = create(MS_ERROR_OTHER, NULL, format, args);
    va_end(args);
    return error;
}

ms_error *ms_fail_as(ms_error_code code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ms_error *error = create(code, NULL, format, args);
    va_end(args);
    return error;
}

ms_error *ms_fail_errno(const char *format, ...)
{
    char buffer[128];
    const char *cause = strerror_r(errno, buffer, sizeof buffer);
    va_list args;
    va_start(args, format);
    ms_error *error = create(MS_ERROR_OTHER, cause, format, args);
    va_end(args);
    return error;
}

ms_error *ms_error_wrap(ms_error *cause, const char *format, ...)
{
    if (!cause || is_shared(cause))
        return cause;
    va_list args;
    va_start(args, format);
    ms_error *error = create(cause->code, cause->message, format, args);
    va_end(args);
    free(cause);
    return error;
}

void ms_error_free(ms_error *error)
{
    if (error == &ms_no_memory)
        ms_swallowed_note_no_memory();
    if (!is_shared(error))
        free(error);
}

ms_error *ms_error_except(ms_error *error, ms_error_code code)
{
    if (!error || error->code != code)
        return error;
    ms_error_free(error);
    return NULL;
}
