/* Replay lines, applied to a dump. The input is a byte that says whether to name a buffer, and
 * them. */
#include <sys/stat.h>

#include "core/file/replay.h"
#include "tests/fuzz/fuzz.h"

static void run(fuzz_input input)
{
    const char *buffer = fuzz_take(&input, 1) % 2 ? "samples" : NULL;
    fuzz_write_file("base", ms_zeros, sizeof ms_zeros);
    fuzz_write_file("lines", input.bytes, input.size);
    ms_work work = {0};
    MS_AUTO(ms_input_drop) ms_input *base = NULL, *lines = NULL;
    MS_AUTO(ms_file_drop) ms_file *out = NULL;
    fuzz_must(ms_input_open("base", &work, &base));
    fuzz_must(ms_input_open("lines", &work, &lines));
    fuzz_must(ms_file_create("out", MS_FILE_ATOMIC, &out));
    struct stat status;
    if (fuzz_ok(ms_replay_apply(&(ms_replay){base, lines, buffer, out}, &work)) &&
        fuzz_ok(ms_sink_flush(&out->sink)) &&
        (fstat(out->fd, &status) != 0 || status.st_size != sizeof ms_zeros))
        fuzz_fail("the dump has changed its size");
}

const fuzz_target fuzz_replay = {"replay", run};
