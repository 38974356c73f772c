#include "core/value/name_hints.h"

#include <ctype.h>
#include <string.h>

#include "core/base/array.h"

enum {
    NAME_LIMIT = 64,
    LEAST_STEM = 3, /* letters, to find one name inside another */
};

/* A word comes before any that it contains. */
static const struct {
    const char *word;
    ms_count_kind kind;
} count_words[] = {
    {"capacity", MS_COUNTS_ROOM}, {"allocated", MS_COUNTS_ROOM}, {"reserved", MS_COUNTS_ROOM},
    {"alloc", MS_COUNTS_ROOM},    {"cap", MS_COUNTS_ROOM},       {"max", MS_COUNTS_ROOM},
    {"size", MS_COUNTS_SIZE},     {"length", MS_COUNTS_USED},    {"count", MS_COUNTS_USED},
    {"number", MS_COUNTS_USED},   {"used", MS_COUNTS_USED},      {"cnt", MS_COUNTS_USED},
    {"len", MS_COUNTS_USED},      {"num", MS_COUNTS_USED},
};

/* These say how large an array is, but not which: a matrix has two of them. */
static const char *const dimensions[] = {"rows", "cols", "columns", "width", "height", "dim"};

/* What is left of a count's name when it counts no particular thing. */
static const char *const general_stems[] = {"",     "n",     "elem",  "elems",   "elements",
                                            "item", "items", "entry", "entries", "memb"};

static bool is_among(const char *word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(word, words[i]) == 0)
            return true;
    return false;
}

/* Its letters in lower case, less the `m_` of a member. */
static void fold(const char *name, char out[static NAME_LIMIT])
{
    size_t length = 0;
    for (name += strncmp(name, "m_", 2) == 0 ? 2 : 0; *name && length + 1 < NAME_LIMIT; name++)
        if (isalpha((unsigned char)*name))
            out[length++] = (char)tolower((unsigned char)*name);
    out[length] = 0;
}

static void cut(char *at, size_t length)
{
    memmove(at, at + length, strlen(at + length) + 1);
}

/* Leaves in `stem` what the name counts: "mem" for "nMemAlloc". */
static ms_count_kind split_count(const char *name, char stem[static NAME_LIMIT])
{
    ms_count_kind kind = MS_COUNTS_NOTHING;
    fold(name ? name : "", stem);
    if (strcmp(stem, "argc") == 0) {
        stem[3] = 0;
        return MS_COUNTS_USED;
    }
    if (is_among(stem, dimensions, MS_COUNT(dimensions)))
        return MS_COUNTS_USED;
    for (size_t i = 0; i < MS_COUNT(count_words); i++) {
        char *found = strstr(stem, count_words[i].word);
        if (!found)
            continue;
        cut(found, strlen(count_words[i].word));
        kind = kind ? kind : count_words[i].kind;
    }
    /* In "node_count" the n is the thing's own. */
    if (*stem == 'n' && (!kind || (name && !islower((unsigned char)name[1])))) {
        cut(stem, 1);
        kind = kind ? kind : MS_COUNTS_USED;
    }
    return kind;
}

ms_count_kind ms_count_kind_of(const char *name)
{
    char stem[NAME_LIMIT];
    return split_count(name, stem);
}

static bool starts_word(const char *name, const char *at)
{
    return at == name || !isalpha((unsigned char)at[-1]) ||
           (isupper((unsigned char)*at) && islower((unsigned char)at[-1]));
}

/* Whether a word of `name` starts with `stem`, or with `whole` is just that. */
static bool has_word(const char *name, const char *stem, bool whole)
{
    for (const char *at = name; (at = strcasestr(at, stem)); at++) {
        const char *end = at + strlen(stem);
        if (starts_word(name, at) &&
            (!whole || !isalpha((unsigned char)*end) || starts_word(name, end)))
            return true;
    }
    return false;
}

static void make_singular(char *word)
{
    size_t length = strlen(word);
    if (length > LEAST_STEM && word[length - 1] == 's')
        word[length - 1] = 0;
}

ms_count_relation ms_count_relation_to(const char *count, const char *pointer)
{
    char stem[NAME_LIMIT], folded[NAME_LIMIT];
    split_count(count, stem);
    bool is_general = is_among(stem, general_stems, MS_COUNT(general_stems));
    fold(pointer ? pointer : "", folded);
    make_singular(stem);
    make_singular(folded);
    if (pointer && *stem &&
        (strcmp(stem, folded) == 0 || has_word(pointer, stem, strlen(stem) < LEAST_STEM)))
        return MS_COUNT_OF_THIS;
    return is_general ? MS_COUNT_OF_ANY : MS_COUNT_OF_OTHER;
}

bool ms_sounds_like_end(const char *name)
{
    static const char *const words[] = {"end", "endp", "endptr", "limit", "lim"};
    for (size_t i = 0; name && i < MS_COUNT(words); i++)
        if (has_word(name, words[i], true))
            return true;
    return false;
}
