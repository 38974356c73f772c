#include "core/device/display_name.h"

#include <ctype.h>

#include "core/device/kernel_name.h"

/* A region's name is PREFIX DEVICE_FILE_FUNCTION_lLINE, and then _N if the line has several. */
typedef struct region_name {
    const char *function;
    size_t length;
    unsigned long line, repeat;
} region_name;

static bool split_region(const char *name, region_name *out)
{
    if (!ms_starts_with(name, MS_OPENMP_KERNEL_PREFIX))
        return false;
    name += strlen(MS_OPENMP_KERNEL_PREFIX);
    for (int i = 0; i < 2; i++) {
        size_t digits = strspn(name, "0123456789abcdef");
        if (!digits || name[digits] != '_')
            return false;
        name += digits + 1;
    }
    const char *mark = strrchr(name, 'l');
    if (!mark || mark < name + 2 || mark[-1] != '_' || !isdigit((unsigned char)mark[1]))
        return false;
    char *end;
    *out = (region_name){name, (size_t)(mark - 1 - name), strtoul(mark + 1, &end, 10)};
    if (*end == '_')
        out->repeat = strtoul(end + 1, &end, 10);
    return !*end;
}

/* Takes "3foo" or "N2ns3foo" off a mangled name, and adds "foo" or "ns::foo". */
static bool take_mangled_name(const char **at, ms_text *out)
{
    bool is_nested = **at == 'N', has_any = false;
    *at += is_nested;
    if (is_nested && **at == 'S')
        *at += strcspn(*at, "_") + (strchr(*at, '_') != NULL);
    while (isdigit((unsigned char)**at) && (is_nested || !has_any)) {
        char *word;
        size_t length = strtoul(*at, &word, 10);
        if (strnlen(word, length) < length)
            break;
        if (!ms_starts_with(word, "_GLOBAL__N"))
            ms_text_format(out, "%s%.*s", has_any ? "::" : "", (int)length, word);
        has_any |= !ms_starts_with(word, "_GLOBAL__N");
        *at = word + length;
    }
    return has_any;
}

/* For a name that the demangler refuses, as it does any of over 1,024 characters. */
static bool outline_mangled(const char *name, ms_text *out)
{
    MS_AUTO(ms_text_free) ms_text outline = {0};
    const char *at = name + strlen("_Z");
    if (!take_mangled_name(&at, &outline))
        return false;
    if (*at++ == 'I') {
        ms_text_add(&outline, "<");
        ms_text_add(&outline, !take_mangled_name(&at, &outline) ? "...>"
                              : *at == 'I'                      ? "<...>, ...>"
                                                                : ", ...>");
    }
    ms_text_add(out, ms_text_string(&outline));
    return true;
}

/* The name of a template starts after its return type. */
static const char *skip_return_type(const char *name)
{
    const char *start = name;
    int depth = 0;
    for (const char *at = name; *at && (depth || !ms_starts_with(at, "operator")); at++) {
        depth += (strchr("(<{[", *at) != NULL) - (strchr(")>}]", *at) != NULL);
        if (*at == ' ' && !depth && !ms_starts_with(at, " const"))
            start = at + 1;
    }
    return start;
}

static void add_function(const char *linkage_name, ms_text *out)
{
    MS_AUTO(ms_text_free) ms_text signature = {0}, name = {0};
    ms_kernel_signature(linkage_name, &signature);
    if (strcmp(ms_text_string(&signature), linkage_name) == 0) {
        if (signature.length <= MS_DISPLAY_NAME_WIDTH || !ms_starts_with(linkage_name, "_Z") ||
            !outline_mangled(linkage_name, out))
            ms_text_add(out, linkage_name);
        return;
    }
    /* A method's `const` comes after its parameters. */
    const char *last = strrchr(ms_text_string(&signature), ')');
    if (last)
        ms_text_truncate(&signature, (size_t)(last + 1 - signature.data));
    ms_kernel_short_name(ms_text_string(&signature), &name);
    ms_text_add(out, skip_return_type(ms_text_string(&name)));
}

/* Cuts it at the last argument that fits, and closes the brackets that are open there. */
static void add_cut(const char *name, ms_text *out)
{
    size_t end = MS_DISPLAY_NAME_WIDTH;
    if (strlen(name) <= end + strlen("...>")) {
        ms_text_add(out, name);
        return;
    }
    while (end && !strchr("<( ", name[end - 1]))
        end--;
    end = end ? end : MS_DISPLAY_NAME_WIDTH;
    char closers[MS_DISPLAY_NAME_WIDTH];
    size_t depth = 0;
    for (size_t i = 0; i < end; i++) {
        if (name[i] == '<' || name[i] == '(')
            closers[depth++] = name[i] == '<' ? '>' : ')';
        else if (depth && name[i] == closers[depth - 1])
            depth--;
    }
    ms_text_format(out, "%.*s...", (int)end, name);
    while (depth)
        ms_text_add_bytes(out, &closers[--depth], 1);
}

static void add_shortened(const char *name, ms_text *out)
{
    MS_AUTO(ms_text_free) ms_text condensed = {0};
    if (strlen(name) > MS_DISPLAY_NAME_WIDTH)
        ms_kernel_condense(name, &condensed);
    add_cut(condensed.length ? ms_text_string(&condensed) : name, out);
}

static void add_name(const char *linkage_name, bool shortens, ms_text *out)
{
    MS_AUTO(ms_text_free) ms_text function = {0}, name = {0};
    region_name region;
    bool is_region = split_region(linkage_name, &region);
    if (is_region)
        ms_text_add_bytes(&function, region.function, region.length);
    add_function(is_region ? ms_text_string(&function) : linkage_name, &name);
    if (shortens)
        add_shortened(ms_text_string(&name), out);
    else
        ms_text_add(out, ms_text_string(&name));
    if (is_region && region.repeat)
        ms_text_format(out, "#%lu", region.repeat + 1);
    if (is_region)
        ms_text_format(out, ":%lu", region.line);
}

void ms_kernel_display_name(const char *linkage_name, ms_text *out)
{
    add_name(linkage_name, true, out);
}

void ms_kernel_full_name(const char *linkage_name, ms_text *out)
{
    add_name(linkage_name, false, out);
}
