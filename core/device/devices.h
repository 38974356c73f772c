/*
 * Device memory at an ordinary stop: selecting buffers, and reading and writing them. Each step is
 * a call into the agent, which waits for the device first; the program's other threads run
 * meanwhile.
 */
#pragma once

#include "core/capture/capture.h"
#include "core/device/agent.h"

/* Adds the objects that `words` name and, with `all`, every known buffer. Uses out->element. */
ms_error *ms_devices_select(ms_agent *agent, ms_capture *capture, const ms_words *words, bool all,
                            ms_selection *out);

/* Every buffer known now. One that is among `earlier` keeps the name and type that it had there. */
ms_error *ms_devices_select_again(ms_agent *agent, ms_capture *capture, const ms_objects *earlier,
                                  ms_selection *out);

/*
 * Reads those of `objects` that are on a device into capture->snapshot. What cannot be read becomes
 * unreadable extents and a note. `base` may be null.
 */
ms_error *ms_devices_capture(ms_agent *agent, ms_capture *capture, const ms_objects *objects,
                             const ms_snapshot *base);

/* The live buffer behind a snapshot's object, to read and write until the capture ends. */
ms_error *ms_devices_open(ms_agent *agent, ms_capture *capture, const ms_object *object,
                          ms_space **out);

/* Tells the agent of the OpenCL queues in the program's variables: it cannot ask for them. */
ms_error *ms_devices_hint_queues(const ms_agent *agent, const ms_capture *capture);
