/*
 * Errors. A function that can fail returns an ms_error pointer, null on success, and the caller
 * owns it. The message is for the user: it names the cause and, where there is one, the way out.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MS_PRINTF(pattern, first) __attribute__((format(printf, pattern, first)))

typedef enum {
    MS_ERROR_OTHER,
    MS_ERROR_NO_MEMORY,
    MS_ERROR_INTERRUPTED,
    MS_ERROR_SYNTAX,    /* input that this parser does not understand; another one might */
    MS_ERROR_NOT_FOUND, /* a name that does not exist here */
    MS_ERROR_DIFFERENT, /* a check ran to its end and found a difference: exit status 1, not 2 */
    MS_ERROR_STOP,      /* a visitor has seen enough; never shown to the user */
} ms_error_code;

typedef struct ms_error {
    ms_error_code code;
    const char *message;
} ms_error;

/* Shared errors that need no allocation. They may be freed like any other; see also swallowed.h. */
extern ms_error ms_no_memory, ms_interrupted, ms_stop;

#define MS_NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

MS_NEVER_NULL ms_error *ms_fail(const char *format, ...) MS_PRINTF(1, 2);
MS_NEVER_NULL ms_error *ms_fail_as(ms_error_code code, const char *format, ...) MS_PRINTF(2, 3);
/* Appends ": " and the text of errno. */
MS_NEVER_NULL ms_error *ms_fail_errno(const char *format, ...) MS_PRINTF(1, 2);
/* Takes `cause` and puts "CONTEXT: " before its message. Null and shared errors pass through. */
ms_error *ms_error_wrap(ms_error *cause, const char *format, ...) MS_PRINTF(2, 3);
void ms_error_free(ms_error *error);

/* Frees `error` and returns null if it has this code; otherwise returns it. */
ms_error *ms_error_except(ms_error *error, ms_error_code code);

#define MS_TRY(call)                                                                               \
    do {                                                                                           \
        ms_error *ms_try_error = (call);                                                           \
        if (ms_try_error)                                                                          \
            return ms_try_error;                                                                   \
    } while (0)
