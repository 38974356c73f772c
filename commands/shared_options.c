#include "commands/shared_options.h"

#include "core/session/describe.h"

#include "core/select/named_types.h"
#include "core/select/what.h"

enum {
    STEP_LINES = 12,
};

const ms_option ms_what_options[] = {
    {"section", 0, "NAME", "a section of every module, such as .bss"},
    {"module", 0, "NAME", "a module's writable sections, or those given by --section"},
    {"region", 0, "REGION", "globals, heap, stack, tls or device"},
    {"device", 0, "WHAT", "device memory: a cl_mem, d_y@n, or an OpenMP-mapped variable"},
    {"type", 't', "TYPE",
     "read untyped memory as TYPE[], such as f16; NAME=TYPE for one device buffer"},
    {0},
};

ms_error *ms_what_from_args(const ms_args *args, size_t first_word, ms_what *out)
{
    for (size_t i = first_word; i < args->words.count; i++)
        MS_TRY(MS_APPEND(&out->expressions, args->words.items[i]));
    MS_EACH (given, &args->options) {
        size_t region;
        if (ms_option_is(given, "section")) {
            MS_TRY(MS_APPEND(&out->sections, given->value));
        } else if (ms_option_is(given, "module")) {
            MS_TRY(MS_APPEND(&out->modules, given->value));
        } else if (ms_option_is(given, "device")) {
            MS_TRY(MS_APPEND(&out->devices, given->value));
        } else if (ms_option_is(given, "region")) {
            MS_TRY(ms_option_choose("region", given->value, ms_region_names, &region));
            out->parts |= ms_region_parts[region];
        } else if (ms_option_is(given, "type")) {
            MS_TRY(ms_what_add_type(out, given->value));
        }
    }
    return NULL;
}

const ms_option ms_open_options[] = {
    {"exe", 0, "PROGRAM", "for a core: its program, if that is no longer where it ran"},
    {"sysroot", 0, "FOLDER", "for a core: look for its libraries under this folder first"},
    {"dump", 0, NULL, "take files as raw dumps, whatever they start with"},
    {"base", 0, "START", "for a dump: the address of its first byte (0)"},
    {"big-endian", 0, NULL, "for a dump: its numbers start with their largest byte"},
    {0},
};

ms_error *ms_open_settings_from_args(const ms_args *args, ms_open_settings *out)
{
    MS_AUTO(ms_what_free) ms_what types = {0};
    MS_EACH (given, &args->options)
        if (ms_option_is(given, "type"))
            MS_TRY(ms_what_add_type(&types, given->value));
    *out = (ms_open_settings){.executable = ms_args_value(args, "exe"),
                              .sysroot = ms_args_value(args, "sysroot"),
                              .is_dump = ms_args_has(args, "dump"),
                              .has_base = ms_args_has(args, "base"),
                              .is_big_endian = ms_args_has(args, "big-endian"),
                              .type = types.type};
    return ms_args_count(args, "base", &out->base);
}

ms_error *ms_open_one_from_args(ms_operation *op, const ms_args *args, const char *path,
                                ms_opened *out)
{
    ms_open_settings settings;
    MS_TRY(ms_open_settings_from_args(args, &settings));
    settings.type = NULL;
    MS_TRY(ms_open_file(op, &settings, path, out));
    MS_TRY(ms_open_snapshots(op, &settings, NULL, out));
    const ms_snapshots *held = &out->snapshots;
    if (held->count == 1)
        return NULL;
    MS_AUTO(ms_text_free) ms_text names = {0};
    ms_snapshots_format_names(held, &names);
    return ms_fail("'%s' holds %zu snapshots (%s); choose one as in '%s:%s'", out->input->path,
                   held->count, ms_text_string(&names), out->input->path, held->items[0].name);
}

ms_error *ms_refuse_open_options(const ms_args *args)
{
    for (const ms_option *option = ms_open_options; option->name; option++)
        if (ms_args_has(args, option->name))
            return ms_fail("--%s is for opening a file; import that first", option->name);
    return NULL;
}

ms_error *ms_steps_from_args(const ms_args *args, size_t first_word, ms_series **out)
{
    if (ms_args_has(args, "html"))
        return ms_fail("--html makes a page of one diff; use it with memdiff after the step");
    MS_AUTO(ms_series_drop) ms_series *steps = NULL;
    MS_TRY(ms_series_create(&steps));
    MS_TRY(ms_what_from_args(args, first_word, &steps->what));
    MS_TRY(ms_what_check_named_types(&steps->what));
    MS_TRY(ms_what_copy_strings(&steps->what, &steps->arena));
    MS_TRY(ms_view_from_args(args, &steps->view));
    if (steps->view.line_budget)
        steps->view.line_budget = STEP_LINES;
    *out = MS_TAKE(steps);
    return NULL;
}

ms_error *ms_describe_from_args(ms_operation *op, const ms_args *args, const ms_snapshot *program)
{
    MS_EACH (given, &args->options)
        if (ms_option_is(given, "describe"))
            MS_TRY(ms_describe_file(op, given->value, program, NULL));
    return NULL;
}
