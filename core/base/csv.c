#include "core/base/csv.h"

#include <string.h>

#include "core/base/scope.h"

void ms_csv_text(ms_text *out, const char *string)
{
    MS_AUTO(ms_text_free) ms_text safe = {0};
    const char *first = string + strspn(string, " ");
    if (*first && strchr("=+-@", *first))
        ms_text_add(&safe, "'");
    ms_text_add_name(&safe, string);
    out->failed |= safe.failed;

    const char *field = ms_text_string(&safe);
    if (!strpbrk(field, "\",;")) {
        ms_text_add(out, field);
        return;
    }
    ms_text_add(out, "\"");
    for (; *field; field++)
        ms_text_add_bytes(out, *field == '"' ? "\"\"" : field, *field == '"' ? 2 : 1);
    ms_text_add(out, "\"");
}
