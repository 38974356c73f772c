/* Qualified names of DIEs, and the names of types in C's declarator syntax. */
#include <inttypes.h>

#include "core/elf/dwarf/die_rust.h"
#include "core/elf/source_names.h"

enum {
    NAME_DEPTH_LIMIT = 32,
    NAME_LENGTH_LIMIT = 1 << 16,
};

/* libdw has no way up from a DIE, so its parent is found on the way down from the root. */
typedef struct ms_die_children {
    const void *key;
    MS_ARRAY(Dwarf_Die) parents; /* the children that have children themselves */
    UT_hash_handle hh;
} ms_die_children;

void ms_dwarf_forget_children(ms_dwarf *dwarf)
{
    for (ms_die_children *entry = dwarf->children; entry; entry = entry->hh.next)
        ms_array_free(&entry->parents);
    HASH_CLEAR(hh, dwarf->children);
}

static ms_error *list_children(ms_dwarf *dwarf, Dwarf_Die *die, ms_die_children **out)
{
    HASH_FIND_PTR(dwarf->children, &die->addr, *out);
    if (*out)
        return NULL;
    ms_die_children *entry = *out = ms_arena_alloc(dwarf->arena, sizeof *entry);
    if (!entry)
        return &ms_no_memory;
    entry->key = die->addr;
    HASH_ADD_PTR(dwarf->children, key, entry);
    MS_TRY(ms_hash_check(&entry->hh));
    /* A childless DIE after one with children marks where that one ends. */
    bool after_parent = false;
    Dwarf_Die child;
    MS_EACH_CHILD(&child, die)
    {
        bool is_parent = dwarf_haschildren(&child) > 0;
        if (is_parent || after_parent)
            MS_TRY(MS_APPEND(&entry->parents, child));
        after_parent = is_parent;
    }
    return NULL;
}

/* False at the top of a unit. */
static bool find_parent(ms_dwarf *dwarf, Dwarf_Die *die, Dwarf_Die *out, ms_text *name)
{
    if (!dwarf_diecu(die, out, NULL, NULL))
        return false;
    for (int depth = 0; depth < MS_DIE_CHAIN_LIMIT; depth++) {
        ms_die_children *children;
        if (list_children(dwarf, out, &children)) {
            name->failed = true;
            return false;
        }
        size_t low = 0;
        for (size_t high = children->parents.count; low < high;) {
            size_t middle = low + (high - low) / 2;
            if (children->parents.items[middle].addr <= die->addr)
                low = middle + 1;
            else
                high = middle;
        }
        Dwarf_Die *before = low ? &children->parents.items[low - 1] : NULL;
        if (!before || before->addr == die->addr || dwarf_haschildren(before) <= 0)
            return depth > 0;
        *out = *before;
    }
    return false;
}

bool ms_die_parent(ms_dwarf *dwarf, Dwarf_Die *die, Dwarf_Die *out)
{
    ms_text failure = {0};
    bool found = find_parent(dwarf, die, out, &failure);
    if (failure.failed)
        ms_swallowed_note_no_memory();
    return found;
}

/* The DIE that stands where the source declares the thing. */
static Dwarf_Die find_declaration(Dwarf_Die die)
{
    for (int i = 0; i < NAME_DEPTH_LIMIT; i++) {
        if (!ms_die_follow(&die, DW_AT_abstract_origin, &die) &&
            !ms_die_follow(&die, DW_AT_specification, &die) &&
            (dwarf_hasattr(&die, DW_AT_name) || !ms_die_follow(&die, DW_AT_signature, &die)))
            break;
    }
    return die;
}

static void add_scopes(ms_dwarf *dwarf, Dwarf_Die *die, ms_text *out, int depth)
{
    Dwarf_Die declaration = find_declaration(*die), parent;
    if (depth > MS_DIE_CHAIN_LIMIT || !find_parent(dwarf, &declaration, &parent, out))
        return;
    add_scopes(dwarf, &parent, out, depth + 1);
    parent = find_declaration(parent);
    const char *name = dwarf_diename(&parent), *own = dwarf_diename(die);
    if (!name && ms_tag_is_record(dwarf_tag(&parent)))
        name = own && ms_starts_with(own, "operator()") ? "{lambda}" : "{unnamed}";
    if (name) {
        ms_format_type_name(out, name);
        ms_text_add(out, "::");
    }
}

void ms_die_add_qualified_name(ms_dwarf *dwarf, Dwarf_Die *die, ms_text *out)
{
    Dwarf_Die declaration = find_declaration(*die);
    if (dwarf_tag(die) == DW_TAG_variable ||
        !ms_language_is_c(ms_die_language(dwarf, &declaration)))
        add_scopes(dwarf, die, out, 0);
    const char *name = dwarf_diename(&declaration);
    if (dwarf_hasattr(die, DW_AT_name))
        name = dwarf_diename(die);
    ms_format_type_name(out, name ? name : "{unnamed}");
}

static void add_plain_name(ms_dwarf *dwarf, Dwarf_Die *type, ms_text *out)
{
    int tag = dwarf_tag(type);
    const char *keyword = tag == DW_TAG_structure_type     ? "struct"
                          : tag == DW_TAG_class_type       ? "class"
                          : tag == DW_TAG_union_type       ? "union"
                          : tag == DW_TAG_enumeration_type ? "enum"
                                                           : NULL;
    const char *name = dwarf_diename(type);
    if (!name) {
        ms_text_format(out, "(anonymous %s)", keyword ? keyword : "type");
    } else if (tag == DW_TAG_base_type || tag == DW_TAG_pointer_type) {
        ms_format_type_name(out, name);
    } else {
        if (keyword && ms_language_is_c(ms_die_language(dwarf, type)))
            ms_text_format(out, "%s ", keyword);
        ms_die_add_qualified_name(dwarf, type, out);
    }
}

static void add_type(ms_dwarf *dwarf, Dwarf_Die *type, const char *declarator, ms_text *out,
                     int depth);

static void add_type_of(ms_dwarf *dwarf, Dwarf_Die *die, const char *declarator, ms_text *out,
                        int depth)
{
    Dwarf_Die type;
    add_type(dwarf, ms_die_type(die, &type) ? &type : NULL, declarator, out, depth + 1);
}

static void add_parameters(ms_dwarf *dwarf, Dwarf_Die *function, ms_text *out, int depth)
{
    const char *separator = "";
    bool is_prototyped = ms_die_flag(function, DW_AT_prototyped);
    ms_text_add(out, "(");
    Dwarf_Die child;
    MS_EACH_CHILD(&child, function)
    {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_unspecified_parameters && *separator) {
            ms_text_add(out, ", ...");
        } else if (tag == DW_TAG_formal_parameter && !ms_die_flag(&child, DW_AT_artificial)) {
            ms_text_add(out, separator);
            /* Parameters use up more depth, or a cycle through them would take exponential time. */
            add_type_of(dwarf, &child, "", out, depth + NAME_DEPTH_LIMIT / 5);
            separator = ", ";
        }
    }
    ms_text_add(out, is_prototyped && !*separator ? "void)" : ")");
}

static void add_bounds(ms_dwarf *dwarf, Dwarf_Die *array, ms_text *out)
{
    ms_array_shape shape;
    ms_die_array_shape(dwarf, array, NULL, &shape);
    for (size_t i = 0; i < shape.rank; i++) {
        if (shape.counts[i])
            ms_text_format(out, "[%" PRIu64 "]", shape.counts[i]);
        else
            ms_text_add(out, "[]");
    }
}

/* Wraps `inner` in what `type` adds to a declarator. False if it is a named type instead. */
static bool extend_declarator(ms_dwarf *dwarf, Dwarf_Die *type, const char *inner, ms_text *out,
                              int depth)
{
    int tag = dwarf_tag(type);
    Dwarf_Die owner;
    switch (tag) {
    case DW_TAG_ptr_to_member_type:
        if (ms_die_follow(type, DW_AT_containing_type, &owner))
            ms_die_add_qualified_name(dwarf, &owner, out);
        ms_text_format(out, "::*%s", inner);
        return true;
    case DW_TAG_pointer_type:
        /* Rust's have names, which tell a Box from a reference. */
        if (dwarf_diename(type) && ms_die_is_rust(dwarf, type))
            return false;
        ms_text_format(out, "*%s", inner);
        return true;
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        ms_text_format(out, "%s%s", tag == DW_TAG_reference_type ? "&" : "&&", inner);
        return true;
    case DW_TAG_array_type:
    case DW_TAG_subroutine_type:
        ms_text_format(out, *inner && !strchr("[(", *inner) ? "(%s)" : "%s", inner);
        if (tag == DW_TAG_array_type)
            add_bounds(dwarf, type, out);
        else
            add_parameters(dwarf, type, out, depth);
        return true;
    default:
        return false;
    }
}

static void add_type(ms_dwarf *dwarf, Dwarf_Die *type, const char *declarator, ms_text *out,
                     int depth)
{
    Dwarf_Die bare = type ? *type : (Dwarf_Die){0};
    MS_AUTO(ms_text_free) ms_text extended = {0};
    if (depth > NAME_DEPTH_LIMIT || out->length > NAME_LENGTH_LIMIT) {
        ms_text_add(out, "...");
    } else if (!type || !ms_die_peel(&bare, false)) {
        ms_text_add(out, "void");
    } else if (extend_declarator(dwarf, &bare, declarator, &extended, depth)) {
        out->failed |= extended.failed;
        add_type_of(dwarf, &bare, ms_text_string(&extended), out, depth);
        return;
    } else {
        add_plain_name(dwarf, &bare, out);
    }
    if (*declarator && *declarator != '[')
        ms_text_add(out, " ");
    ms_text_add(out, declarator);
}

void ms_die_add_type_name(ms_dwarf *dwarf, Dwarf_Die *type, ms_text *out)
{
    add_type(dwarf, type, "", out, 0);
}
