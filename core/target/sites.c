#include "core/target/sites.h"

static ms_site *find(const ms_sites *sites, uint64_t address)
{
    MS_EACH (site, &sites->sites)
        if (site->address == address)
            return site;
    return NULL;
}

ms_error *ms_sites_hold(ms_sites *sites, ms_target *target, uint64_t address)
{
    ms_site *site = find(sites, address);
    if (site) {
        if (site->waiters++ == 0)
            target->control->enable_breakpoint(target, site->breakpoint, true);
        return NULL;
    }
    MS_TRY(MS_RESERVE(&sites->sites, sites->sites.count + 1));
    ms_breakpoint_request request = {.address = address,
                                     .makes_calls = sites->makes_calls,
                                     .handler = sites->handler,
                                     .context = sites->context};
    ms_breakpoint breakpoint;
    MS_TRY(target->control->add_breakpoint(target, &request, &breakpoint));
    return MS_APPEND(&sites->sites, (ms_site){address, breakpoint, 1});
}

void ms_sites_release(ms_sites *sites, ms_target *target, uint64_t address)
{
    ms_site *site = find(sites, address);
    if (site && site->waiters && --site->waiters == 0 && target)
        target->control->enable_breakpoint(target, site->breakpoint, false);
}

void ms_sites_clear(ms_sites *sites, ms_target *target)
{
    MS_EACH (site, &sites->sites)
        if (target)
            target->control->remove_breakpoint(target, site->breakpoint);
    ms_array_free(&sites->sites);
}
