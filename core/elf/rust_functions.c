#include "core/elf/rust_functions.h"

#include "core/base/swallowed.h"
#include "core/elf/internal.h"
#include "core/elf/source_names.h"

/* Skips to the `>` that closes the brackets that `at` is in. An arrow's is none. */
static const char *find_closing(const char *at)
{
    for (size_t depth = 0; *at && (*at != '>' || at[-1] == '-' || depth--); at++)
        depth += *at == '<';
    return at;
}

/* "<a::Dog<T> as a::Animal>::feed::<u8>" and "a::<impl a::Dog<T>>::feed" end in "a::Dog::feed". */
static void add_plain_path(ms_text *out, const char *name)
{
    for (const char *at = name; *at;) {
        bool is_impl = ms_starts_with(at, "<impl ");
        if (is_impl) {
            const char *end = find_closing(at + 1), *type = strstr(at, " for ");
            at = type && type < end ? type + strlen(" for ") : at + strlen("<impl ");
        } else if (*at == '<' && at == name) {
            at++;
        } else if (*at == '<' || ms_starts_with(at, " as ") ||
                   (ms_starts_with(at, "::<") && !ms_starts_with(at, "::<impl "))) {
            at = find_closing(at + (*at == ':' ? 3 : 1));
            at += *at != '\0';
        } else {
            ms_text_add_bytes(out, at, *at != '>');
            at++;
        }
    }
}

bool ms_rust_function_is_called(const char *name, const char *wanted)
{
    MS_AUTO(ms_text_free) ms_text path = {0};
    ms_text_add(&path, "::");
    add_plain_path(&path, name);
    if (path.failed)
        ms_swallowed_note_no_memory();
    size_t length = strlen(wanted);
    const char *end = path.length >= length + 2 ? path.data + path.length - length : NULL;
    return strcmp(name, wanted) == 0 || (end && strcmp(end, wanted) == 0 && end[-1] == ':');
}

ms_error *ms_module_rust_functions(ms_module *module, const char *wanted, ms_arena *arena,
                                   ms_rust_functions *out)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    const char *last = ms_unqualified(wanted);
    MS_TRY(ms_elf_load_entries(module));
    MS_EACH (entry, &module->contents->entries) {
        ms_text_truncate(&name, 0);
        if (entry->kind != MS_SYMBOL_FUNCTION ||
            (!last[ms_word_length(last)] && !strstr(entry->name, last)) ||
            !ms_format_rust_symbol(&name, entry->name) ||
            !ms_rust_function_is_called(ms_text_string(&name), wanted))
            continue;
        ms_rust_function found = {entry->name, ms_arena_string(arena, ms_text_string(&name))};
        MS_TRY(found.name ? MS_APPEND(out, found) : &ms_no_memory);
    }
    return ms_text_check(&name);
}
