#include "core/types/dimensions.h"

#include <inttypes.h>

#include "core/types/axes.h"

static bool is_dimension(const ms_type *type)
{
    const char *name = type->canonical->name;
    if (type->axes)
        return type->axes->style <= MS_SUBSCRIPTS_NUMPY;
    return type->kind == MS_TYPE_ARRAY && strchr(name, '[');
}

ms_dimensions ms_dimensions_of(const ms_type *type)
{
    ms_dimensions found = {.element = type};
    for (; is_dimension(found.element) && found.rank < MS_TYPE_DEPTH_LIMIT;
         found.element = found.element->element)
        found.lengths[found.rank++] = found.element->count;
    return found;
}

ms_error *ms_dimensions_type(ms_types *types, const ms_dimensions *dimensions, const ms_type **out)
{
    *out = dimensions->element;
    for (unsigned i = dimensions->rank; i-- > 0;)
        MS_TRY(ms_types_array_of(types, *out, dimensions->lengths[i], out));
    return NULL;
}

bool ms_dimensions_have_same_shape(const ms_dimensions *a, const ms_dimensions *b)
{
    return a->rank == b->rank && memcmp(a->lengths, b->lengths, a->rank * sizeof *a->lengths) == 0;
}

void ms_dimensions_format(ms_text *out, const ms_dimensions *dimensions)
{
    ms_text_add(out, "(");
    for (unsigned i = 0; i < dimensions->rank; i++)
        ms_text_format(out, "%s%" PRIu64, i ? ", " : "", dimensions->lengths[i]);
    ms_text_add(out, dimensions->rank == 1 ? ",)" : ")");
}
