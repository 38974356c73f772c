/*
 * A description's parser, compiler and evaluator. The input is a subject, options and then the
 * text. Text that parses is applied to a real program's types and memory.
 */
#include "core/value/described/syntax.h"
#include "tests/fuzz/fuzz.h"

static void run(fuzz_input input)
{
    unsigned subject = fuzz_take_subject(&input, "memtypes");
    unsigned pairing = fuzz_take(&input, 1), options = fuzz_take(&input, 1);
    ms_description_source source = {MS_DESCRIPTION_GIVEN, "fuzzed", (const char *)input.bytes,
                                    input.size};
    MS_AUTO(ms_description_drop) ms_description *parsed = NULL;
    if (!fuzz_ok(ms_description_parse(&source, &parsed)))
        return;

    /* Rules make types, which last as long as the session. */
    MS_AUTO(ms_session_drop) ms_session *session = fuzz_session_create();
    MS_AUTO(ms_snapshots_free) ms_snapshots snapshots = {0};
    MS_AUTO(ms_text_free) ms_text remarks = {0};
    ms_types *types = ms_module_set_types(session->module_set);
    fuzz_must(fuzz_load(session, fuzz_subject_path(subject, "msnap"), &snapshots));
    const ms_snapshot *post = snapshots.items[FUZZ_POST].snapshot;
    /* One that loads by itself is applied in spite of the rules that do not fit. */
    if (!fuzz_ok(pairing % 4 ? ms_descriptions_add(types, &source, post, &remarks)
                             : ms_descriptions_offer(types, &source)))
        return;
    fuzz_ok(ms_descriptions_list(types, post, &remarks));
    fuzz_diff(session, snapshots.items[pairing / 4 % 2 ? FUZZ_OTHER : FUZZ_PRE].snapshot, post,
              options);
}

const fuzz_target fuzz_rules = {"rules", run};
