#include <inttypes.h>

#include "core/base/file.h"
#include "core/session/tracing.h"

static const char *const rank_variables[] = {
    "OMPI_COMM_WORLD_RANK", "PMIX_RANK",      "PMI_RANK",    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",          "FLUX_TASK_RANK", "SLURM_PROCID"};

/* `environment` is a row of NAME=VALUE strings. */
static const char *find_variable(const ms_text *environment, const char *name)
{
    const char *start = ms_text_string(environment);
    for (const char *at = start; at < start + environment->length; at += strlen(at) + 1)
        if (ms_starts_with(at, name) && at[strlen(name)] == '=')
            return at + strlen(name) + 1;
    return getenv(name);
}

static ms_error *add_rank(uint64_t pid, ms_text *out)
{
    MS_AUTO(ms_text_free) ms_text path = {0}, environment = {0};
    ms_text_format(&path, "/proc/%" PRIu64 "/environ", pid);
    ms_error_free(ms_read_file(ms_text_string(&path), &environment));
    for (size_t i = 0; i < MS_COUNT(rank_variables); i++) {
        const char *rank = find_variable(&environment, rank_variables[i]);
        if (rank && *rank && !rank[strspn(rank, "0123456789")]) {
            ms_text_add(out, rank);
            return NULL;
        }
    }
    return ms_fail(
        "%%r needs an MPI rank, and the program has no PMI_RANK, OMPI_COMM_WORLD_RANK or "
        "the like; start it with mpiexec or srun, or leave %%r out");
}

ms_error *ms_expand_run_path(const char *path, uint64_t pid, ms_text *out)
{
    for (const char *at = path; *at; at++) {
        if (*at != '%' || !at[1] || !strchr("rp%", at[1]))
            ms_text_add_bytes(out, at, 1);
        else if (*++at == 'r')
            MS_TRY(add_rank(pid, out));
        else if (*at == 'p')
            ms_text_format(out, "%" PRIu64, pid);
        else
            ms_text_add(out, "%");
    }
    return ms_text_check(out);
}
