#include "core/types/rust.h"

#include <ctype.h>

#include "core/base/array.h"

const ms_type *ms_rust_variants(const ms_type *type)
{
    bool is_enum = type->language == MS_LANGUAGE_RUST && type->kind == MS_TYPE_STRUCT &&
                   type->member_count == 1 && !type->members->name && !type->members->offset &&
                   type->members->type->kind == MS_TYPE_UNION;
    return is_enum ? type->members->type : NULL;
}

ms_tenure ms_rust_tenure(const ms_type *type, const char **target)
{
    static const struct {
        const char *prefix;
        ms_tenure tenure;
    } kinds[] = {
        {"&mut ", MS_TENURE_BORROWS_ALONE},      {"&", MS_TENURE_BORROWS},
        {"alloc::boxed::Box<", MS_TENURE_OWNS},  {"alloc::rc::Rc<", MS_TENURE_SHARES},
        {"alloc::sync::Arc<", MS_TENURE_SHARES},
    };
    const char *name = type->canonical->name;
    /* A pointer that memsnap has made to such a type has its name, and a star. */
    for (size_t i = 0; i < MS_COUNT(kinds); i++) {
        if (!ms_starts_with(name, kinds[i].prefix) || name[strlen(name) - 1] == '*')
            continue;
        if (target)
            *target = name + strlen(kinds[i].prefix);
        return kinds[i].tenure;
    }
    return MS_TENURE_RAW;
}

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c & 0x80;
}

static size_t path_length(const char *text)
{
    size_t length = 0;
    while (is_word(text[length]) || text[length] == ':')
        length++;
    return length;
}

/* The last name of a path into the standard library; otherwise all of the path. */
static const char *skip_modules(const char *path, size_t length)
{
    bool is_standard = ms_starts_with(path, "core::") || ms_starts_with(path, "alloc::") ||
                       ms_starts_with(path, "std::");
    return is_standard ? (const char *)memrchr(path, ':', length) + 1 : path;
}

static bool is_default_argument(const char *path, size_t length)
{
    const char *last = skip_modules(path, length);
    return last != path && (ms_starts_with(last, "Global>") || ms_starts_with(last, "RandomState"));
}

void ms_rust_format_short_name(ms_text *out, const char *name)
{
    while (*name) {
        size_t length = path_length(name);
        if (ms_starts_with(name, ", ") && is_default_argument(name + 2, path_length(name + 2))) {
            name += 2 + path_length(name + 2);
            continue;
        }
        const char *kept = skip_modules(name, length);
        name += length ? length : 1;
        ms_text_add_bytes(out, kept, (size_t)(name - kept));
    }
}

bool ms_rust_holds_pointers(const ms_type *type)
{
    type = ms_type_innermost(type);
    for (uint32_t i = 0; i < type->member_count; i++)
        if (ms_rust_holds_pointers(type->members[i].type))
            return true;
    return type->kind == MS_TYPE_POINTER;
}

bool ms_rust_has_leftovers(const ms_type *type)
{
    type = ms_type_innermost(type);
    if (type->language != MS_LANGUAGE_RUST || type->kind != MS_TYPE_STRUCT)
        return false;
    uint64_t used = 0;
    for (uint32_t i = 0; i < type->member_count; i++) {
        const ms_member *member = &type->members[i];
        if (!member->name || strcmp(member->name, "vtable") == 0 ||
            ms_rust_has_leftovers(member->type))
            return true;
        used += member->type->size;
    }
    return used < type->size;
}
