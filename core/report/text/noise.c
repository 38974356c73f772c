#include "core/report/text/noise.h"

void ms_fold_noise(ms_folded_noise *noise, const ms_group *group)
{
    const ms_object *object = &group->place.object;
    const ms_type *type = object->type ? ms_type_innermost(object->type) : NULL;
    const char *name = group->noise_name                  ? group->noise_name
                       : group->heap.kind == MS_HEAP_NONE ? object->name
                       : type && ms_type_is_record(type)  ? type->name
                                                          : NULL;
    noise->bytes += group->folded;
    for (unsigned i = 0; name && i < noise->count; i++)
        if (strcmp(noise->names[i], name) == 0)
            return;
    if (name && noise->count < MS_NOISE_NAMES)
        noise->names[noise->count++] = name;
    else
        noise->has_more = true;
}

void ms_format_noise(ms_text *out, const ms_report *report, const ms_folded_noise *noise)
{
    if (!noise->bytes)
        return;
    ms_text_format(out, "Noise: %s byte%s", ms_count(noise->bytes).text, ms_plural(noise->bytes));
    for (unsigned i = 0; i < noise->count; i++) {
        ms_text_add(out, i ? ", " : " in ");
        ms_text_add_name(out, noise->names[i]);
    }
    ms_text_format(out, "%s (%s)\n", noise->count && noise->has_more ? ", ..." : "",
                   report->way_to_all ? report->way_to_all : "--show noise");
}
