#include "core/session/describe.h"

#include <unistd.h>

#include "core/base/file.h"
#include "core/base/inputs.h"
#include "core/value/described/descriptions.h"

enum {
    READ_LIMIT = (1 << 20) + 1, /* enough to tell that it is too large */
};

static ms_error *read_description(ms_operation *op, const char *path, ms_text *out)
{
    MS_AUTO(ms_close_fd) int fd = -1;
    struct stat status;
    MS_TRY(ms_inputs_open(path, &fd, &status));
    char bytes[4096];
    for (size_t got = 1; got && out->length < READ_LIMIT && !out->failed;) {
        MS_TRY(ms_inputs_read(fd, path, op->host.work, bytes, sizeof bytes, &got));
        ms_text_add_bytes(out, bytes, got);
    }
    return ms_text_check(out);
}

ms_error *ms_describe_file(ms_operation *op, const char *path, const ms_snapshot *program,
                           ms_text *remarks)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    MS_AUTO_FREE char *expanded = ms_expand_home(path);
    MS_TRY(expanded ? read_description(op, expanded, &text) : &ms_no_memory);
    MS_AUTO_FREE char *real = realpath(expanded, NULL);
    return ms_descriptions_add(ms_module_set_types(op->session->module_set),
                               &(ms_description_source){MS_DESCRIPTION_GIVEN, path,
                                                        ms_text_string(&text), text.length,
                                                        .file = real},
                               program, remarks);
}

ms_error *ms_describe_program(ms_operation *op, const ms_snapshot *snapshot)
{
    const ms_loaded_module *program = ms_snapshot_executable(snapshot);
    MS_AUTO(ms_text_free) ms_text path = {0}, text = {0};
    struct stat status;
    if (!program)
        return NULL;
    ms_text_format(&path, "%s" MS_DESCRIPTION_SUFFIX, program->module->path);
    MS_TRY(ms_text_check(&path));
    if (stat(path.data, &status) != 0 || !S_ISREG(status.st_mode) || access(path.data, R_OK) != 0)
        return NULL;
    MS_TRY(read_description(op, path.data, &text));
    MS_AUTO_FREE char *real = realpath(path.data, NULL);
    return ms_descriptions_offer(ms_module_set_types(op->session->module_set),
                                 &(ms_description_source){MS_DESCRIPTION_BESIDE_PROGRAM,
                                                          ms_base_name(path.data),
                                                          ms_text_string(&text), text.length,
                                                          program->module->path, .file = real});
}
