#include "core/report/call.h"

#include <inttypes.h>
#include <string.h>

enum {
    ARGUMENTS_SHOWN = 16,
    VALUE_WIDTH = 48,
};

void ms_call_format(ms_text *out, const ms_traced_call *call)
{
    ms_text_format(out, "%s #%" PRIu64 " %s", call->kind, call->index, call->name);
}

static void format_lengths(ms_text *out, const char *lead, const uint64_t *lengths, unsigned count)
{
    for (unsigned i = 0; i < count && lengths[0]; i++)
        ms_text_format(out, "%s%" PRIu64, i ? "x" : lead, lengths[i]);
}

void ms_call_format_grid(ms_text *out, const ms_traced_call *call)
{
    format_lengths(out, "grid ", call->grid, call->dimensions);
    format_lengths(out, call->grid[0] ? ", block " : "block ", call->block, call->dimensions);
}

void ms_call_format_details(ms_text *out, const ms_traced_call *call)
{
    bool has_grid = call->dimensions && (call->grid[0] || call->block[0]);
    if (!call->site && !call->argument_count && !has_grid)
        return;
    ms_text_add(out, "Called");
    if (call->site)
        ms_text_format(out, " at %s", call->site);
    for (size_t i = 0; i < call->argument_count && i < ARGUMENTS_SHOWN; i++) {
        const ms_call_argument *argument = &call->arguments[i];
        const char *value = argument->is_bytes ? "{...}" : argument->value;
        ms_text_format(out, "%s%s = %.*s%s", i ? ", " : " with ", argument->name, VALUE_WIDTH,
                       value, strlen(value) > VALUE_WIDTH ? "..." : "");
    }
    if (call->argument_count > ARGUMENTS_SHOWN)
        ms_text_format(out, " and %zu more", call->argument_count - ARGUMENTS_SHOWN);
    if (has_grid)
        ms_text_add(out, call->argument_count ? "; " : " with ");
    ms_call_format_grid(out, call);
}
