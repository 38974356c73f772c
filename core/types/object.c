#include "core/types/object.h"

bool ms_bit_ranges_have(const ms_bit_ranges *list, ms_bit_range bits)
{
    MS_EACH (listed, list)
        if (listed->address == bits.address && listed->offset == bits.offset)
            return true;
    return false;
}

ms_error *ms_objects_add(ms_objects *objects, ms_arena *arena, const ms_object *object)
{
    ms_object copy = *object;
    if ((copy.name && !(copy.name = ms_arena_string(arena, copy.name))) ||
        (copy.space && !(copy.space = ms_arena_string(arena, copy.space))))
        return &ms_no_memory;
    return MS_APPEND(objects, copy);
}

bool ms_expression_is_parenthesized(const char *text)
{
    if (text[0] != '(' || (text[1] != '(' && text[1] != '*' && text[1] != '&'))
        return false;
    size_t end = 1;
    for (int depth = 1; depth && text[end]; end++)
        depth += (text[end] == '(') - (text[end] == ')');
    return !text[end] && text[end - 1] == ')' && !strpbrk(text, "+?|/") && !strstr(text, " - ");
}
