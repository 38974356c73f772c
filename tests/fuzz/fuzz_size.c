/* Linker maps, and the record of `size --previous`. The input is options, and then the file. */
#include "core/base/file.h"
#include "core/footprint/map.h"
#include "core/footprint/record.h"
#include "tests/fuzz/fuzz.h"

/* The command maps its file, where the sanitizer would miss a read past the end. */
static void parse_in_place(fuzz_input input)
{
    MS_AUTO(ms_footprint_free) ms_footprint footprint = {.wants_symbols = true};
    ms_string_view text = {(const char *)input.bytes, input.size};
    fuzz_ok(ms_string_starts(text, MS_RECORD_MAGIC)
                ? ms_record_parse(text, &footprint)
                : ms_footprint_from_map(text, &(ms_work){0}, &footprint));
}

static void run(fuzz_input input)
{
    static const char *const lines[] = {"size in",
                                        "size in --symbols --csv --sort size",
                                        "size in --json -d all --budget flash=1K,ram=1K",
                                        "size sound in --changed --sort delta",
                                        "size in sound --html",
                                        "size sound --previous in --keep --symbols",
                                        "size in --previous record"};
    static ms_text sound;
    if (!sound.length)
        fuzz_must(ms_read_file(fuzz_subject_path(0, "map"), &sound));
    const char *line = lines[fuzz_take(&input, 1) % MS_COUNT(lines)];
    parse_in_place(input);
    fuzz_write_file("in", input.bytes, input.size);
    if (strstr(line, "sound"))
        fuzz_write_file("sound", sound.data, sound.length);
    ms_session *session = fuzz_shared_session();
    if (fuzz_run(session, line) && strstr(line, "record") && !fuzz_run(session, line))
        fuzz_fail("the record that was just written is refused");
}

const fuzz_target fuzz_size = {"size", run};
