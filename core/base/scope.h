/*
 * Cleanup at the end of a scope, in place of goto ladders.
 *
 *     MS_AUTO(ms_text_free) ms_text text = {0};              a value, freed through its address
 *     MS_AUTO(ms_session_drop) ms_session *taken = NULL;     a pointer; see MS_DEFINE_DROP
 *     *out = MS_TAKE(taken);                                 hands it on instead
 */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#define MS_AUTO(function) __attribute__((cleanup(function)))
#define MS_AUTO_FREE MS_AUTO(ms_free_pointer)

/* Defines TYPE_drop, the MS_AUTO cleanup for a pointer that `release` frees. */
#define MS_DEFINE_DROP(type, release)                                                              \
    static inline void type##_drop(struct type **pointer)                                          \
    {                                                                                              \
        if (*pointer)                                                                              \
            release(*pointer);                                                                     \
    }

#define MS_TAKE(pointer)                                                                           \
    ({                                                                                             \
        __typeof__(pointer) ms_taken = (pointer);                                                  \
        (pointer) = NULL;                                                                          \
        ms_taken;                                                                                  \
    })

static inline void ms_free_pointer(void *address_of_pointer)
{
    free(*(void **)address_of_pointer);
}

static inline void ms_close_fd(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}
