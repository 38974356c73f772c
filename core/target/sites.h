/*
 * Breakpoints at addresses that are waited for again and again, such as return addresses. There is
 * one for each address, enabled while anybody waits for it.
 */
#pragma once

#include "core/target/control.h"

typedef struct ms_site {
    uint64_t address;
    ms_breakpoint breakpoint;
    size_t waiters;
} ms_site;

typedef struct ms_sites {
    ms_hit_handler *handler;
    void *context;
    bool makes_calls;
    MS_ARRAY(ms_site) sites;
} ms_sites;

ms_error *ms_sites_hold(ms_sites *sites, ms_target *target, uint64_t address);
void ms_sites_release(ms_sites *sites, ms_target *target, uint64_t address);
/* Removes them all. `target` is null when the debugger is gone. */
void ms_sites_clear(ms_sites *sites, ms_target *target);
