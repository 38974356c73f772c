/*
 * Maps an identifier to the definitions whose names have it. A diff looks up every global that has
 * changed, and a search of all symbols for each would take minutes in a large program.
 */
#include <xxhash.h>

#include "core/elf/internal.h"
#include "core/elf/source_names.h"

enum {
    SEARCHES_WORTH_AN_INDEX = 8,
};

/* A key has a word's hash in its high bits, and a definition's index in its low bits. */
static uint64_t first_key(const char *word, size_t length)
{
    return XXH3_64bits(word, length) << 32;
}

static ms_error *add_word(ms_name_index *index, const char *word, size_t length, size_t place)
{
    return length ? MS_APPEND(&index->keys, first_key(word, length) | place) : NULL;
}

/* A mangled name has each identifier after its length. Adding too many words does no harm. */
static ms_error *add_name(ms_name_index *index, const char *name, size_t place)
{
    bool is_mangled = ms_starts_with(name, "_Z") || ms_starts_with(name, "_R");
    const char *end = name + strlen(name);
    for (const char *at = name; at < end; at += ms_word_length(at) + 1)
        MS_TRY(add_word(index, at, ms_word_length(at), place));
    for (const char *at = name; is_mangled && (at = strpbrk(at, "123456789")); at++) {
        char *word;
        size_t length = strtoul(at, &word, 10);
        if (length <= (size_t)(end - word))
            MS_TRY(add_word(index, word, length, place));
    }
    const char *entity = ms_starts_with(name, "_Q") ? strrchr(name, 'E') : NULL;
    if (entity)
        MS_TRY(add_word(index, entity + 1, ms_word_length(entity + 1), place));
    for (const char *at = name; (at = strstr(at, "_MOD_"));) {
        at += strlen("_MOD_");
        MS_TRY(add_word(index, at, ms_word_length(at), place));
    }
    return NULL;
}

static int compare_keys(const void *a, const void *b)
{
    return MS_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static ms_error *build(ms_module_contents *contents)
{
    ms_name_index *index = &contents->names;
    index->keys.count = 0;
    for (size_t place = 0; place < contents->definitions.count; place++) {
        const ms_definition *definition = contents->definitions.items[place];
        for (size_t i = 0; i < definition->alias_count; i++)
            MS_TRY(add_name(index, definition->aliases[i].name, place));
        if (definition->symbol.name)
            MS_TRY(add_name(index, ms_unqualified(definition->symbol.name), place));
    }
    MS_SORT(&index->keys, compare_keys);
    index->is_built = true;
    index->has_variables = contents->tried.variables;
    return NULL;
}

bool ms_elf_wants_index(ms_module_contents *contents, const char *identifier)
{
    return *identifier && !identifier[ms_word_length(identifier)] &&
           strcmp(identifier, "_Z") != 0 && ++contents->names.searches > SEARCHES_WORTH_AN_INDEX;
}

ms_error *ms_elf_definitions_with(ms_module *module, const char *identifier, ms_definitions *out)
{
    ms_module_contents *contents = module->contents;
    const ms_name_index *index = &contents->names;
    MS_TRY(ms_elf_load_definitions(module));
    if (!index->is_built || index->has_variables != contents->tried.variables)
        MS_TRY(build(contents));

    const uint64_t *keys = index->keys.items, first = first_key(identifier, strlen(identifier));
    size_t low = 0;
    for (size_t high = index->keys.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (keys[middle] < first)
            low = middle + 1;
        else
            high = middle;
    }
    out->count = 0;
    for (size_t i = low; i < index->keys.count && keys[i] - first <= UINT32_MAX; i++)
        if (i == low || keys[i] != keys[i - 1])
            MS_TRY(MS_APPEND(out, contents->definitions.items[keys[i] - first]));
    return NULL;
}
