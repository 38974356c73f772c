#include "core/types/namesakes.h"

/* Each link that is followed may read more debug info, so the search is bounded. */
enum {
    LINK_DEPTH = 2,
    LINK_LIMIT = 64,
};

static bool is_same_name(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_unknown(const ms_type *type)
{
    return !type || type->is_opaque || type->kind == MS_TYPE_BYTES;
}

static bool differ(const ms_type *a, const ms_type *b, unsigned depth, unsigned *links);

static bool may_follow(unsigned depth, unsigned *links)
{
    return depth && ++*links <= LINK_LIMIT;
}

static bool members_differ(const ms_type *a, const ms_type *b, unsigned depth, unsigned *links)
{
    if (a->member_count != b->member_count)
        return true;
    for (uint32_t i = 0; i < a->member_count; i++) {
        const ms_member *x = &a->members[i], *y = &b->members[i];
        if (x->offset != y->offset || x->bit_offset != y->bit_offset ||
            x->bit_size != y->bit_size || !is_same_name(x->name, y->name) ||
            differ(x->type, y->type, depth, links))
            return true;
    }
    return false;
}

static bool differ(const ms_type *a, const ms_type *b, unsigned depth, unsigned *links)
{
    if (is_unknown(a) || is_unknown(b) || a->canonical == b->canonical)
        return false;
    if (a->kind != b->kind || a->size != b->size)
        return true;
    if (a->kind == MS_TYPE_ARRAY)
        return differ(a->element, b->element, depth, links);
    if (a->kind == MS_TYPE_POINTER)
        return may_follow(depth, links) &&
               differ(ms_type_pointee(a), ms_type_pointee(b), depth - 1, links);
    if (a->kind == MS_TYPE_ENUM)
        return a->enumerator_count && b->enumerator_count &&
               !is_same_name(a->enumerators->name, b->enumerators->name);
    /* A container's element or key and value. Its members hide these behind untyped links. */
    for (uint32_t i = 0; i < 2 && i < a->argument_count && may_follow(depth, links); i++)
        if (differ(ms_type_argument(a, i), ms_type_argument(b, i), depth - 1, links))
            return true;
    return members_differ(a, b, depth, links);
}

bool ms_namesakes_differ(const ms_type *a, const ms_type *b)
{
    unsigned links = 0;
    return differ(a, b, LINK_DEPTH, &links);
}
