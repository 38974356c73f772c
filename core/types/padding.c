#include "core/types/padding.h"

#include "core/base/number.h"

enum {
    SIZE_LIMIT = 16 << 20,
    STEP_LIMIT = 1 << 20,
    X87_SIZE = 10,
};

/* False if it gave up. */
static bool mark(const ms_type *type, uint8_t *mask, unsigned *steps)
{
    if (++*steps > STEP_LIMIT)
        return false;
    if (type->kind == MS_TYPE_ARRAY && type->size) {
        uint64_t stride = type->element->size;
        if (!mark(type->element, mask, steps))
            return false;
        for (uint64_t at = stride; at < type->size; at++)
            mask[at] |= mask[at - stride];
    } else if (type->kind == MS_TYPE_STRUCT && !type->has_unplaced_bases) {
        for (const ms_member *member = type->members; member < type->members + type->member_count;
             member++) {
            if (member->bit_size)
                memset(mask + member->offset, 0xff, ms_member_size(member));
            else if (!mark(member->type, mask + member->offset, steps))
                return false;
        }
    } else {
        bool is_x87 = type->kind == MS_TYPE_FLOAT && type->float_format == MS_FLOAT_X87;
        memset(mask, 0xff, is_x87 ? ms_min(X87_SIZE, type->size) : type->size);
    }
    return true;
}

ms_error *ms_type_padding_mask(const ms_type *type, uint8_t **out)
{
    *out = NULL;
    if (!type->size || type->size > SIZE_LIMIT)
        return NULL;
    MS_AUTO_FREE uint8_t *mask = calloc(1, type->size);
    if (!mask)
        return &ms_no_memory;
    if (mark(type, mask, &(unsigned){0}) && memchr(mask, 0, type->size))
        *out = MS_TAKE(mask);
    return NULL;
}
