/*
 * What `--device WHAT` means. A word has up to two readings, which the runtimes try in turn: a
 * pointer or handle to device memory, and a host variable of which a device has a copy.
 */
#pragma once

#include "core/device/agent.h"
#include "core/device/naming.h"

typedef struct ms_device_reading {
    const char *word;
    ms_object object; /* its name and type, if the word gives them; its range is the host's view */
    const ms_type *element; /* if only the type of the elements is known */
} ms_device_reading;

/* Start from `{0}`. */
typedef struct ms_device_requests {
    ms_wire_buffers wire;
    MS_ARRAY(ms_device_reading) readings; /* one for each of `wire` */
    ms_selection scratch;
} ms_device_requests;

void ms_device_requests_free(ms_device_requests *requests);

/* `element` is -t, or null. */
ms_error *ms_device_requests_make(const ms_scope *scope, const ms_words *words,
                                  const ms_type *element, ms_device_requests *out);
/* Names the buffers of the job that answered them. A word that no runtime knew is an error. */
ms_error *ms_device_requests_name(const ms_device_requests *requests, const ms_job *job,
                                  const ms_namer *namer, ms_arena *arena, ms_objects *out);
