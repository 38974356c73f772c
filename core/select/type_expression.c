/* The names of types in casts and after -t: "const struct pager *", "float (*)[4]", "u8[16]". */
#include <ctype.h>

#include "core/select/selection.h"
#include "core/snapshot/names.h"

enum {
    DECLARATOR_LIMIT = 32,
};

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Skips spaces and qualifiers. */
static const char *skip_noise(const char *at)
{
    static const char *const qualifiers[] = {"const", "volatile", "restrict", "__restrict"};
    at += strspn(at, " ");
    for (size_t i = 0; i < MS_COUNT(qualifiers); i++) {
        size_t length = strlen(qualifiers[i]);
        if (ms_starts_with(at, qualifiers[i]) && !is_word(at[length]))
            return skip_noise(at + length);
    }
    return at;
}

/* Copies the base type's name, with single spaces and without qualifiers. Returns what follows. */
static const char *take_base_name(const char *at, ms_text *name)
{
    int depth = 0;
    for (at = skip_noise(at); *at && (depth || !strchr("*([&", *at));) {
        if (*at == ' ' && !depth) {
            at = skip_noise(at);
            ms_text_add(name, is_word(*at) ? " " : "");
            continue;
        }
        depth += (*at == '<') - (*at == '>');
        ms_text_add_bytes(name, at++, 1);
    }
    return at;
}

typedef struct {
    ms_types *types;
    ms_platform platform;
    const char *at;
    unsigned steps;
} declarator;

static ms_error *take_pointers(declarator *d, const ms_type **type)
{
    for (d->at = skip_noise(d->at); *d->at == '*' && d->steps++ < DECLARATOR_LIMIT;) {
        MS_TRY(ms_types_pointer_to(d->types, *type, d->platform, type));
        d->at = skip_noise(d->at + 1);
    }
    return NULL;
}

/* The last dimension is the innermost. */
static ms_error *take_dimensions(declarator *d, const ms_type **type)
{
    if (*d->at != '[' || d->steps++ >= DECLARATOR_LIMIT)
        return NULL;
    char *end;
    uint64_t count = strtoull(d->at + 1, &end, 0);
    if (*end != ']' || !count || !isdigit((unsigned char)d->at[1]))
        return NULL;
    d->at = skip_noise(end + 1);
    MS_TRY(take_dimensions(d, type));
    return ms_types_array_of(d->types, *type, count, type);
}

ms_error *ms_resolve_type(const ms_scope *scope, const char *name, const ms_type **out)
{
    MS_AUTO(ms_text_free) ms_text base = {0};
    declarator d = {ms_module_set_types(scope->layout->module_set), scope->layout->host.platform,
                    take_base_name(name, &base), 0};
    MS_TRY(ms_text_check(&base));
    const ms_type *type;
    MS_TRY(ms_find_type(scope->layout, ms_text_string(&base), &type));
    MS_TRY(take_pointers(&d, &type));
    bool points_at_array = ms_starts_with(d.at, "(*)[");
    d.at += points_at_array ? 3 : 0;
    MS_TRY(take_dimensions(&d, &type));
    if (points_at_array)
        MS_TRY(ms_types_pointer_to(d.types, type, d.platform, &type));
    if (*d.at)
        return ms_fail_as(MS_ERROR_SYNTAX, "cannot understand the type '%s'", name);
    *out = type;
    return NULL;
}
