#include "core/device/kernel_name.h"

#include <stdio.h>

#include "core/base/array.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

void ms_kernel_signature(const char *linkage_name, ms_text *out)
{
    int status;
    MS_AUTO_FREE char *plain = ms_starts_with(linkage_name, "_Z")
                                   ? __cxa_demangle(linkage_name, NULL, NULL, &status)
                                   : NULL;
    ms_text_add(out, plain ? plain : linkage_name);
}

static int nesting(char c)
{
    return (c == '(' || c == '<' || c == '{' || c == '[') -
           (c == ')' || c == '>' || c == '}' || c == ']');
}

/* The parenthesis that opens the parameters, or null. */
static const char *find_parameters(const char *signature)
{
    const char *at = signature + strlen(signature);
    if (at == signature || at[-1] != ')')
        return NULL;
    for (int depth = 0; at-- > signature;)
        if (!(depth += (*at == ')') - (*at == '(')))
            return at;
    return NULL;
}

/* Past the bracket that closes the one at `at`, or the end. */
static const char *skip_group(const char *at)
{
    for (int depth = 0; *at;)
        if (!(depth += nesting(*at++)))
            break;
    return at;
}

static bool take(const char **at, const char *prefix)
{
    bool has = ms_starts_with(*at, prefix);
    *at += has ? strlen(prefix) : 0;
    return has;
}

void ms_kernel_condense(const char *name, ms_text *out)
{
    static const char word[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$";
    for (const char *at = name; *at;) {
        size_t length = strspn(at, word);
        if (take(&at, "(anonymous namespace)::"))
            continue;
        /* A lambda that only encloses the one that matters. */
        if (ms_starts_with(at, "{lambda(") && ms_starts_with(skip_group(at), "::operator()")) {
            at = skip_group(at) + strlen("::operator()");
            at = *at == '<' ? skip_group(at) : at;
            at = *at == '(' ? skip_group(at) : at;
            take(&at, " const");
            take(&at, "::");
        } else if (take(&at, "{lambda(")) {
            ms_text_add(out, "lambda(");
        } else if (take(&at, ")#")) {
            at += strspn(at, "0123456789");
            take(&at, "}");
            ms_text_add(out, ")");
        } else if (*at == '(' && at > name && (at[-1] == '>' || strchr(word, at[-1]))) {
            at = skip_group(at);
            take(&at, " const");
        } else if (length && ms_starts_with(at + length, "::")) {
            at += length + 2;
        } else if (ms_starts_with(at, " >")) {
            at++;
        } else {
            ms_text_add_bytes(out, at, length ? length : 1);
            at += length ? length : 1;
        }
    }
}

void ms_kernel_short_name(const char *signature, ms_text *out)
{
    const char *end = find_parameters(signature);
    const char *start = end && ms_starts_with(signature, "void ") ? signature + 5 : signature;
    ms_text_add_bytes(out, start, end > start ? (size_t)(end - start) : strlen(start));
}

void ms_kernel_parameter(const char *signature, unsigned index, ms_text *out)
{
    const char *at = find_parameters(signature);
    for (int depth = 0; at && *++at && at[1];) {
        depth += nesting(*at);
        if (*at == ',' && !depth) {
            index--;
            at += at[1] == ' ';
        } else if (!index) {
            ms_text_add_bytes(out, at, 1);
        }
    }
}

static bool strip_suffix(ms_text *text, const char *suffix)
{
    size_t length = strlen(suffix);
    bool has =
        text->length >= length && strcmp(ms_text_string(text) + text->length - length, suffix) == 0;
    if (has)
        ms_text_truncate(text, text->length - length);
    return has;
}

static void strip_qualifiers(ms_text *type)
{
    while (strip_suffix(type, " const") || strip_suffix(type, " volatile") ||
           strip_suffix(type, " restrict") || strip_suffix(type, " ")) {
    }
}

bool ms_kernel_strip_pointer(ms_text *type)
{
    strip_qualifiers(type);
    if (!strip_suffix(type, "*"))
        return false;
    strip_qualifiers(type);
    return type->length && !strchr(ms_text_string(type), '*');
}

/* A buffer of char is numbers, not one long string. */
static const char *const synonyms[][2] = {
    {"char", "signed char"},   {"uchar", "unsigned char"}, {"ushort", "unsigned short"},
    {"uint", "unsigned int"},  {"ulong", "unsigned long"}, {"half", "f16"},
    {"__half", "f16"},         {"c10::Half", "f16"},       {"__nv_bfloat16", "bf16"},
    {"c10::BFloat16", "bf16"},
};

/* What the padded vectors of three are remembered under. */
static const char triples[] = "triples";

static ms_error *find_scalar(ms_types *types, ms_platform platform, const char *name,
                             const ms_type **out)
{
    for (size_t i = 0; i < MS_COUNT(synonyms); i++)
        if (strcmp(name, synonyms[i][0]) == 0)
            name = synonyms[i][1];
    *out = NULL;
    MS_TRY(ms_error_except(ms_types_builtin(types, name, platform, out), MS_ERROR_NOT_FOUND));
    if (*out && !(*out)->size)
        *out = NULL;
    return NULL;
}

ms_error *ms_kernel_type(ms_types *types, ms_platform platform, const char *name, bool pads_triples,
                         const ms_type **out)
{
    MS_TRY(find_scalar(types, platform, name, out));
    char scalar[32];
    size_t length = strcspn(name, "0123456789");
    char *end;
    unsigned long lanes = strtoul(name + length, &end, 10);
    if (*out || *end || lanes < 2 || lanes > 16 || length >= sizeof scalar)
        return NULL;
    (void)snprintf(scalar, sizeof scalar, "%.*s", (int)length, name);
    MS_TRY(find_scalar(types, platform, scalar, out));
    if (!*out || lanes != 3 || !pads_triples)
        return *out ? ms_types_array_of(types, *out, lanes, out) : NULL;
    const ms_type *lane = *out;
    if ((*out = ms_types_recall(types, triples, MS_TYPE_ARRAY, lane->id)))
        return NULL;
    MS_TRY(ms_types_array_of(types, lane, 4, out));
    ms_type triple = **out;
    triple.canonical = NULL;
    triple.name = ms_arena_string(ms_types_arena(types), name);
    return ms_types_remember(types, triples, lane->id, &triple, out);
}

bool ms_kernel_type_is_triple(const ms_type *type)
{
    return type->kind == MS_TYPE_ARRAY &&
           type->canonical ==
               ms_types_recall(type->table, triples, MS_TYPE_ARRAY, type->element->id);
}
