#include "commands/command.h"

#include "core/base/inputs.h"

ms_error *ms_command_find(const char *name, ms_front_end front_end, const ms_command **out)
{
    bool exists = false;
    for (const ms_command *const *command = ms_commands; *command; command++) {
        if (strcmp((*command)->name, name) != 0)
            continue;
        exists = true;
        if ((*command)->front_ends & front_end) {
            *out = *command;
            return NULL;
        }
    }
    if (!exists)
        return ms_fail_as(MS_ERROR_NOT_FOUND, "unknown command '%s'; 'help' lists them", name);
    return ms_fail("'%s' is not available here; 'help' lists the commands that are", name);
}

void ms_command_syntax(const ms_command *command, ms_text *out)
{
    ms_text_format(out, "%s%s%s%s", command->stands_alone ? "" : "memsnap ", command->name,
                   *command->usage ? " " : "", command->usage);
}

void ms_command_manual(const ms_command *command, ms_text *out)
{
    if (command->options[0]) {
        ms_text_add(out, "Options:\n");
        ms_options_help(command->options, out);
        ms_text_add(out, "\n");
    }
    ms_text_add(out, command->details);
}

void ms_commands_overview(ms_front_end front_end, ms_text *out)
{
    for (const ms_command *const *command = ms_commands; *command; command++)
        if ((*command)->front_ends & front_end)
            ms_text_format(out, "  %-10s%s\n", (*command)->name, (*command)->summary);
}

ms_error *ms_usage_error(const ms_command *command, const char *problem)
{
    MS_AUTO(ms_text_free) ms_text syntax = {0};
    ms_command_syntax(command, &syntax);
    return ms_fail("%s; usage: %s", problem, ms_text_string(&syntax));
}

/* What the debugger has open is an input too, even if no command has read it yet. */
static ms_error *remember_files_of(ms_target *target)
{
    MS_AUTO(ms_arena_free) ms_arena arena = {0};
    MS_AUTO(ms_array_free) ms_images images = {0};
    MS_TRY(target->inspector->images(target, &arena, &images));
    MS_EACH (image, &images)
        MS_TRY(ms_inputs_remember_path(image->path, MS_HOLDS_OTHER));
    return ms_inputs_remember_path(target->core_path, MS_HOLDS_OTHER);
}

static ms_error *parse_and_run(const ms_command *command, ms_operation *op, size_t argc,
                               const char *const *argv)
{
    MS_AUTO(ms_args_free) ms_args args = {0};
    MS_TRY(ms_args_parse(command->options, argc, argv, &args));
    if (op->host.target && ms_args_has(&args, "output"))
        MS_TRY(remember_files_of(op->host.target));
    if (!args.wants_help)
        return command->run(op, &args);
    ms_text *out = &op->host.out->pending;
    ms_text_format(out, "%s\n\nUsage: ", command->summary);
    ms_command_syntax(command, out);
    ms_text_add(out, "\n\n");
    ms_command_manual(command, out);
    return NULL;
}

/* Messages quote names from the target, which must not reach a terminal raw. */
static ms_error *escape_message(ms_error *error)
{
    MS_AUTO(ms_text_free) ms_text safe = {0};
    for (const char *line = error->message; *line;) {
        size_t length = strcspn(line, "\n");
        ms_text_add_escaped(&safe, line, length, false);
        line += length;
        if (*line)
            ms_text_add_bytes(&safe, line++, 1);
    }
    if (strcmp(ms_text_string(&safe), error->message) == 0)
        return error;
    ms_error_code code = error->code;
    ms_error_free(error);
    return safe.failed ? &ms_no_memory : ms_fail_as(code, "%s", ms_text_string(&safe));
}

static ms_error *explain_swallowed(ms_error *error, ms_error *swallowed)
{
    bool has_cause = error && strstr(error->message, swallowed->message);
    ms_error_free(has_cause ? swallowed : error);
    return has_cause ? error : swallowed;
}

ms_error *ms_command_run(const ms_command *command, ms_session *session, const ms_host *host,
                         size_t argc, const char *const *argv)
{
    MS_AUTO(ms_operation_end) ms_operation op = {0};
    ms_error *error = ms_operation_begin(&op, session, host);
    if (!error)
        error = parse_and_run(command, &op, argc, argv);
    /* After a swallowed error, the output and even the returned error may be false. */
    ms_error *swallowed = error == &ms_interrupted ? NULL : ms_swallowed_check();
    if (swallowed) {
        ms_text_truncate(&host->out->pending, 0);
        error = explain_swallowed(error, swallowed);
    }
    ms_error *output_error = ms_sink_flush(ms_operation_out(&op));
    if (output_error) /* report the lost output, rather than the difference */
        error = ms_error_except(error, MS_ERROR_DIFFERENT);
    if (!error)
        return output_error;
    ms_error_free(output_error);
    return escape_message(error);
}
