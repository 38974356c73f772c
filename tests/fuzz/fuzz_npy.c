/*
 * NumPy's files. The input is a byte that says what follows, a byte of options, and then a whole
 * .npy or .npz file, or only a header's dictionary. That one is given as much data as it asks for.
 */
#include "core/file/npy.h"
#include "core/file/npy_header.h"
#include "tests/fuzz/fuzz.h"

enum {
    DATA_LIMIT = 16 << 10,
};

/* False if the dictionary is refused, or asks for too much. */
static bool find_data_size(ms_session *session, fuzz_input dictionary, uint64_t *out)
{
    MS_AUTO(ms_npy_header_free) ms_npy_header header = {0};
    ms_types *types = ms_module_set_types(session->module_set);
    const ms_type *type;
    if (!fuzz_ok(ms_npy_header_parse((const char *)dictionary.bytes, dictionary.size, true, types,
                                     &header)) ||
        !fuzz_ok(ms_dimensions_type(types, &header.dimensions, &type)))
        return false;
    MS_EACH (swap, &header.swaps)
        if (swap->offset + swap->count * swap->size > header.dimensions.element->size)
            fuzz_fail("a big-endian field lies outside its element");
    *out = type->size;
    return type->size <= DATA_LIMIT;
}

static void write_array(const char *path, fuzz_input dictionary, uint64_t size, unsigned step)
{
    MS_AUTO(ms_text_free) ms_text file = {0};
    uint8_t version_and_length[6] = {3, 0};
    ms_encode_unsigned((ms_platform){0}, dictionary.size, version_and_length + 2, 4);
    ms_text_add(&file, MS_NPY_MAGIC);
    ms_text_add_bytes(&file, version_and_length, sizeof version_and_length);
    ms_text_add_bytes(&file, dictionary.bytes, dictionary.size);
    for (uint64_t i = 0; i < size; i++)
        ms_text_add_bytes(&file, &(uint8_t){(uint8_t)(i % 5 ? i : i * step)}, 1);
    fuzz_write_file(path, file.data, file.length);
}

static void run(fuzz_input input)
{
    bool is_whole_file = fuzz_take(&input, 1) % 2;
    unsigned options = fuzz_take(&input, 1);
    /* Types stay in a session, so each input gets its own. */
    MS_AUTO(ms_session_drop) ms_session *session = fuzz_session_create();
    uint64_t size = 0;
    if (is_whole_file) {
        fuzz_write_file("old.npy", input.bytes, input.size);
        fuzz_write_file("new.npy", input.bytes, input.size);
    } else if (find_data_size(session, input, &size)) {
        write_array("old.npy", input, size, 1);
        write_array("new.npy", input, size, 3);
    }
    if (!fuzz_run(session, "import old.npy new.npy"))
        return;
    const ms_named_snapshot *sides = session->workspaces.items[0]->snapshots.items;
    fuzz_diff(session, sides[0].snapshot, sides[1].snapshot, options);
    fuzz_run(session, "memdiff old new -t bf16");
    if (!fuzz_run(session, "export old --npz -o again.npz"))
        fuzz_fail("an array that was read cannot be written");
    fuzz_run(session, "import again.npz");
    if (!fuzz_run(session, "export old -o again.msnap") ||
        !fuzz_run(session, "import again.msnap --as same"))
        fuzz_fail("an array does not survive a snapshot file");
}

const fuzz_target fuzz_npy = {"npy", run};
