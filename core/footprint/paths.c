#include "core/footprint/paths.h"

static bool is_separator(char c)
{
    return c == '/' || c == '\\';
}

bool ms_path_is_absolute(ms_string_view path)
{
    return (path.length && is_separator(path.start[0])) ||
           (path.length > 2 && path.start[1] == ':' && is_separator(path.start[2]));
}

static void add_step(ms_text *out, ms_string_view step)
{
    if (!step.length || ms_string_is(step, "."))
        return;
    const char *path = ms_text_string(out), *last = ms_base_name(path);
    if (ms_string_is(step, "..") && *last && strcmp(last, "..") != 0) {
        size_t kept = (size_t)(last - path);
        ms_text_truncate(out, kept > 1 ? kept - 1 : kept);
        return;
    }
    if (*last)
        ms_text_add(out, "/");
    ms_text_add_bytes(out, step.start, step.length);
}

void ms_path_follow(ms_text *out, ms_string_view path)
{
    if (ms_path_is_absolute(path)) {
        ms_text_truncate(out, 0);
        if (is_separator(path.start[0]))
            ms_text_add(out, "/");
    }
    for (size_t start = 0, at = 0; at <= path.length; at++) {
        if (at < path.length && !is_separator(path.start[at]))
            continue;
        add_step(out, (ms_string_view){path.start + start, at - start});
        start = at + 1;
    }
}

size_t ms_path_common(const char *a, const char *b)
{
    size_t common = 0;
    for (size_t at = 0; a[at] && a[at] == b[at]; at++)
        if (a[at] == '/')
            common = at + 1;
    return common;
}
