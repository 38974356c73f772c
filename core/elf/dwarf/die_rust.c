/* What rustc's debug info has that a C compiler's does not. See core/types/rust.h. */
#include "core/elf/dwarf/die_rust.h"

#include "core/elf/source_names.h"
#include "core/types/rust.h"

typedef struct {
    ms_type_builder *builder;
    MS_ARRAY(ms_member) members;
    MS_ARRAY(ms_enumerator) tags;
    uint64_t tag_size;
    unsigned untagged;
    bool is_broken;
} variants;

static void free_variants(variants *v)
{
    ms_array_free(&v->members);
    ms_array_free(&v->tags);
}

static ms_error *add_member(variants *v, Dwarf_Die *die, const char *name)
{
    ms_member member = {name};
    uint64_t position = 0, size = v->builder->type.size;
    MS_TRY(ms_builder_part(v->builder, die, &member.type));
    v->is_broken |= !name || !ms_die_member_position(die, false, &position);
    member.offset = position / 8;
    v->is_broken |= member.offset > size || member.type->size > size - member.offset;
    return MS_APPEND(&v->members, member);
}

/* A tag of 128 bits has its values in blocks. They are kept if they fit in 64. */
static bool read_tag(const variants *v, Dwarf_Die *variant, uint64_t *out)
{
    ms_platform platform = v->builder->dwarf->module->platform;
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    if (dwarf_formblock(dwarf_attr(variant, DW_AT_discr_value, &attribute), &block) == 0) {
        size_t low = platform.big_endian ? 8 : 0;
        if (block.length != 16 || ms_decode_unsigned(platform, block.data + 8 - low, 8))
            return false;
        *out = ms_decode_unsigned(platform, block.data + low, 8);
        return true;
    }
    if (!v->tag_size || !ms_die_number(variant, DW_AT_discr_value, out))
        return false;
    *out &= UINT64_MAX >> (64 - 8 * ms_min(v->tag_size, 8));
    return true;
}

static ms_error *add_variant(variants *v, Dwarf_Die *variant)
{
    Dwarf_Die member, type;
    if (dwarf_child(variant, &member) != 0 || dwarf_tag(&member) != DW_TAG_member ||
        !ms_die_type(&member, &type)) {
        v->is_broken = true;
        return NULL;
    }
    /* The states of an async function have numbers, and only their types have names. */
    ms_enumerator tag = {dwarf_diename(&member)};
    if (tag.name && *tag.name >= '0' && *tag.name <= '9')
        tag.name = dwarf_diename(&type);
    MS_TRY(add_member(v, &member, tag.name));
    if (!dwarf_hasattr(variant, DW_AT_discr_value)) {
        v->is_broken |= v->untagged++ || dwarf_hasattr(variant, DW_AT_discr_list);
        return NULL;
    }
    v->is_broken |= !read_tag(v, variant, &tag.value);
    return MS_APPEND(&v->tags, tag);
}

ms_error *ms_build_rust_enum(ms_type_builder *builder, Dwarf_Die *variant_part)
{
    MS_AUTO(free_variants) variants v = {builder};
    Dwarf_Die child;
    if (ms_die_follow(variant_part, DW_AT_discr, &child)) {
        MS_TRY(add_member(&v, &child, MS_RUST_TAG));
        v.tag_size = v.members.items->type->size;
    }
    MS_EACH_CHILD(&child, variant_part)
    if (dwarf_tag(&child) == DW_TAG_variant)
        MS_TRY(add_variant(&v, &child));
    if (v.is_broken || !v.members.count)
        return NULL;

    ms_type *type = &builder->type;
    ms_arena *arena = ms_types_arena(builder->dwarf->types);
    ms_type overlaid = {
        .kind = MS_TYPE_UNION,
        .name = "(variants)",
        .size = type->size,
        .language = MS_LANGUAGE_RUST,
        .members = ms_arena_copy(arena, v.members.items, v.members.count * sizeof(ms_member)),
        .member_count = (uint32_t)v.members.count};
    ms_member *only = ms_arena_alloc(arena, sizeof *only);
    type->enumerators = ms_arena_copy(arena, v.tags.items, v.tags.count * sizeof(ms_enumerator));
    if (!overlaid.members || !only || !type->enumerators)
        return &ms_no_memory;
    type->enumerator_count = (uint32_t)v.tags.count;
    type->kind = MS_TYPE_STRUCT;
    type->members = only;
    type->member_count = 1;
    builder->height++;
    return ms_types_add(builder->dwarf->types, &overlaid, &only->type);
}

bool ms_die_is_rust_stub(ms_dwarf *dwarf, Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    if ((tag != DW_TAG_structure_type && tag != DW_TAG_union_type) || dwarf_bytesize(die) <= 0)
        return false;
    const char *name = dwarf_diename(die);
    if (!name || !strchr(name, '<') || !ms_die_is_rust(dwarf, die))
        return false;
    Dwarf_Die child;
    MS_EACH_CHILD(&child, die)
    if (dwarf_tag(&child) == DW_TAG_member || dwarf_tag(&child) == DW_TAG_variant_part)
        return false;
    return true;
}

const char *ms_rust_member_name(const char *name)
{
    bool is_numbered =
        name && ms_starts_with(name, "__") && name[2] && !name[2 + strspn(name + 2, "0123456789")];
    return is_numbered ? name + 2 : name;
}

ms_error *ms_rust_add_short_name(ms_types *types, const ms_type **type)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_type alias = **type;
    ms_rust_format_short_name(&name, alias.name);
    if (!name.failed && name.length == strlen(alias.name))
        return NULL;
    MS_TRY(ms_keep_text(ms_types_arena(types), &name, &alias.name));
    return ms_types_add(types, &alias, type);
}

void ms_rust_trim_thread_local(ms_text *name)
{
    static const char *const insides[] = {"::__getit::VAL", "::__getit::__KEY", "::{constant#0}::"};
    const char *text = ms_text_string(name), *last = ms_unqualified(text);
    if (strcmp(last, "VAL") != 0 && strcmp(last, "__KEY") != 0 &&
        strcmp(last, "__RUST_STD_INTERNAL_VAL") != 0)
        return;
    for (size_t i = 0; i < MS_COUNT(insides); i++) {
        const char *inside = strstr(text, insides[i]);
        if (inside) {
            ms_text_truncate(name, (size_t)(inside - text));
            return;
        }
    }
}
