/* Finding types by name, for users and for types that a unit only declares. */
#include <xxhash.h>

#include "core/elf/dwarf/definitions.h"
#include "core/elf/dwarf/die_rust.h"
#include "core/elf/source_names.h"

enum {
    /* Up to this many units, types that are defined inside functions are worth the longer walk. */
    SMALL_PROGRAM = 16,
    RECENT_NAMES = 64,
};

typedef struct candidate {
    Dwarf_Die die;
    bool is_local;
    bool is_private; /* in an anonymous namespace */
    struct candidate *next;
} candidate;

/* The definitions that share an unqualified name. */
typedef struct ms_type_name {
    candidate *first, *last;
    struct answer *answers;
    UT_hash_handle hh;
} ms_type_name;

typedef enum {
    TYPEDEFS,
    TAGS,
    LOCAL_TYPES,
    PUBLIC_TAGS, /* those of TAGS that another unit can name */
} name_space;

typedef struct answer {
    const char *key; /* of the qualified name */
    name_space space;
    Dwarf_Die die; /* a null `addr` if there is none */
    bool is_ambiguous;
    ms_namesakes *namesakes; /* for PUBLIC_TAGS */
    struct answer *next;
} answer;

typedef struct {
    ms_dwarf *dwarf;
    bool is_c, enter_functions;
    bool is_private;
    ms_text key;
} indexer;

void ms_dwarf_forget_type_names(ms_dwarf *dwarf)
{
    HASH_CLEAR(hh, dwarf->type_names);
}

static const char *format_key(ms_text *key, const char *name)
{
    ms_text_truncate(key, 0);
    ms_format_type_key(key, name);
    return ms_text_string(key);
}

static ms_error *add_candidate(indexer *x, Dwarf_Die *die, const char *name, bool is_local)
{
    ms_dwarf *dwarf = x->dwarf;
    const char *key = strpbrk(name, "< ") ? format_key(&x->key, name) : name;
    ms_type_name *entry;
    HASH_FIND_STR(dwarf->type_names, key, entry);
    if (!entry) {
        if (key != name)
            MS_TRY(ms_keep_text(dwarf->arena, &x->key, &key));
        if (!(entry = ms_arena_alloc(dwarf->arena, sizeof *entry)))
            return &ms_no_memory;
        HASH_ADD_KEYPTR(hh, dwarf->type_names, key, strlen(key), entry);
        MS_TRY(ms_hash_check(&entry->hh));
    }
    candidate *added = ms_arena_alloc(dwarf->arena, sizeof *added);
    if (!added)
        return &ms_no_memory;
    *added = (candidate){.die = *die, .is_local = is_local, .is_private = x->is_private};
    *(entry->last ? &entry->last->next : &entry->first) = added;
    entry->last = added;
    return NULL;
}

static ms_error *index_die(void *context, Dwarf_Die *die, Dwarf_Die *function, bool *enter)
{
    indexer *x = context;
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_namespace && !x->is_private && !dwarf_diename(die)) {
        x->is_private = true;
        ms_error *error = ms_die_walk(die, index_die, x);
        x->is_private = false;
        return error;
    }
    *enter = tag == DW_TAG_namespace || tag == DW_TAG_module ||
             (ms_tag_is_record(tag) && !x->is_c) ||
             (x->enter_functions && (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block));
    if ((!ms_tag_is_record(tag) && tag != DW_TAG_typedef && tag != DW_TAG_enumeration_type &&
         tag != DW_TAG_base_type) ||
        dwarf_hasattr(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_signature) ||
        (!x->is_c && ms_die_is_rust_stub(x->dwarf, die)))
        return NULL;
    const char *name = dwarf_diename(die);
    return name ? add_candidate(x, die, name, function != NULL) : NULL;
}

static ms_error *build_index(ms_dwarf *dwarf)
{
    if (dwarf->tried.type_names)
        return NULL;
    dwarf->tried.type_names = true;
    MS_TRY(ms_dwarf_load_units(dwarf));
    indexer x = {.dwarf = dwarf, .enter_functions = HASH_COUNT(dwarf->units) <= SMALL_PROGRAM};
    ms_error *error = NULL;
    for (ms_unit *unit = dwarf->units; unit && !error; unit = unit->hh.next) {
        x.is_c = ms_language_is_c(unit->language);
        error = ms_die_walk(&unit->die, index_die, &x);
    }
    ms_text_free(&x.key);
    return error;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return XXH3_64bits_withSeed(&value, sizeof value, hash);
}

/* Adds the tag of the record that a member is or leads to. Compilers spell arguments differently.
 */
static uint64_t mix_tag(uint64_t hash, Dwarf_Die member)
{
    for (int i = 0; i < MS_DIE_CHAIN_LIMIT && ms_die_type(&member, &member); i++) {
        if (!ms_tag_is_record(dwarf_tag(&member)))
            continue;
        const char *name = dwarf_diename(&member);
        return name ? XXH3_64bits_withSeed(name, strcspn(name, "<"), hash) : hash;
    }
    return hash;
}

/* A digest of a type's size and fields, cheaper than building it. 0 if it is only declared. */
static uint64_t digest_layout(Dwarf_Die type, bool big_endian, int depth)
{
    if (!ms_die_peel(&type, true) || dwarf_hasattr(&type, DW_AT_declaration))
        return 0;
    uint64_t size = 0, encoding = 0, position;
    dwarf_aggregate_size(&type, &size);
    if (dwarf_tag(&type) == DW_TAG_base_type)
        ms_die_number(&type, DW_AT_encoding, &encoding);
    uint64_t digest = mix(encoding, size);
    Dwarf_Die child, inner;
    MS_EACH_CHILD(&child, &type)
    {
        int tag = dwarf_tag(&child);
        if (depth ||
            (tag != DW_TAG_member && tag != DW_TAG_enumerator && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(&child, DW_AT_declaration) || dwarf_hasattr(&child, DW_AT_artificial))
            continue;
        const char *name = dwarf_diename(&child);
        if (name)
            digest = XXH3_64bits_withSeed(name, strlen(name), digest);
        digest = mix_tag(digest, child);
        if (ms_die_number(&child, DW_AT_const_value, &position) ||
            ms_die_member_position(&child, big_endian, &position))
            digest = mix(digest, position);
        if (ms_die_type(&child, &inner) && ms_die_peel(&inner, true) &&
            dwarf_tag(&inner) == DW_TAG_base_type)
            digest = mix(digest, digest_layout(inner, big_endian, depth + 1));
    }
    return digest | 1;
}

static bool is_in_space(candidate *c, name_space space)
{
    name_space own = c->is_local                            ? LOCAL_TYPES
                     : dwarf_tag(&c->die) == DW_TAG_typedef ? TYPEDEFS
                                                            : TAGS;
    return space == PUBLIC_TAGS ? own == TAGS && !c->is_private : own == space;
}

static ms_error *keep_namesakes(ms_dwarf *dwarf, ms_namesakes found, ms_namesakes **out)
{
    found.dies = ms_arena_copy(dwarf->arena, found.dies, found.count * sizeof *found.dies);
    *out = ms_arena_copy(dwarf->arena, &found, sizeof found);
    return found.dies && *out ? NULL : &ms_no_memory;
}

static ms_error *choose(ms_dwarf *dwarf, ms_type_name *entry, answer *out)
{
    MS_AUTO(ms_text_free) ms_text name = {0};
    MS_AUTO(ms_text_free) ms_text key = {0};
    MS_AUTO(ms_array_free) MS_ARRAY(Dwarf_Die) dies = {0};
    uint64_t chosen = 0;
    for (candidate *c = entry->first; c && !out->is_ambiguous; c = c->next) {
        if (!is_in_space(c, out->space))
            continue;
        ms_text_truncate(&name, 0);
        ms_die_add_qualified_name(dwarf, &c->die, &name);
        if (strcmp(format_key(&key, ms_text_string(&name)), out->key) != 0 &&
            (!c->is_local || strcmp(entry->hh.key, out->key) != 0))
            continue;
        uint64_t digest = digest_layout(c->die, dwarf->module->platform.big_endian, 0);
        out->is_ambiguous = chosen && digest && digest != chosen;
        if (!chosen) {
            out->die = c->die;
            chosen = digest;
        }
        if (out->space == PUBLIC_TAGS)
            MS_TRY(MS_APPEND(&dies, c->die));
    }
    if (dies.count && !out->is_ambiguous)
        MS_TRY(
            keep_namesakes(dwarf, (ms_namesakes){dies.items, dies.count, chosen}, &out->namesakes));
    MS_TRY(ms_text_check(&name));
    return ms_text_check(&key);
}

static ms_error *find(ms_dwarf *dwarf, const char *name, name_space space, answer *out)
{
    *out = (answer){.space = space};
    MS_TRY(build_index(dwarf));
    MS_AUTO(ms_text_free) ms_text text = {0};
    const char *key = format_key(&text, ms_unqualified(name));
    ms_type_name *entry;
    HASH_FIND_STR(dwarf->type_names, key, entry);
    if (!entry)
        return ms_text_check(&text);
    key = format_key(&text, name);
    for (answer *known = entry->answers; known; known = known->next) {
        if (known->space == space && strcmp(known->key, key) == 0) {
            *out = *known;
            return NULL;
        }
    }
    MS_TRY(ms_keep_text(dwarf->arena, &text, &out->key));
    MS_TRY(choose(dwarf, entry, out));
    out->next = entry->answers;
    entry->answers = ms_arena_copy(dwarf->arena, out, sizeof *out);
    return entry->answers ? NULL : &ms_no_memory;
}

/* `struct` and `class` are one kind. */
static int kind_of(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return tag == DW_TAG_class_type ? DW_TAG_structure_type : tag;
}

ms_error *ms_dwarf_find_namesakes(ms_dwarf *dwarf, const char *name, Dwarf_Die *declaration,
                                  ms_namesakes **out)
{
    answer found;
    MS_TRY(find(dwarf, name, PUBLIC_TAGS, &found));
    *out = found.namesakes && kind_of(&found.die) == kind_of(declaration) ? found.namesakes : NULL;
    return NULL;
}

int ms_take_type_keyword(const char **name)
{
    static const struct {
        const char *keyword;
        int kind;
    } keywords[] = {{"struct ", DW_TAG_structure_type},
                    {"class ", DW_TAG_structure_type},
                    {"union ", DW_TAG_union_type},
                    {"enum ", DW_TAG_enumeration_type}};
    for (size_t i = 0; i < MS_COUNT(keywords); i++) {
        if (ms_starts_with(*name, keywords[i].keyword)) {
            *name += strlen(keywords[i].keyword);
            *name += strspn(*name, " ");
            return keywords[i].kind;
        }
    }
    return 0;
}

ms_error *ms_module_find_type(ms_module *module, const char *name, const ms_type **out,
                              bool *ambiguous)
{
    *out = NULL;
    if (ambiguous)
        *ambiguous = false;
    ms_dwarf *dwarf;
    MS_TRY(ms_dwarf_of(module, &dwarf));
    if (!dwarf) {
        ms_named_type tabled;
        MS_TRY(ms_elf_find_tabled_type(module, name, &tabled));
        *out = tabled.type;
        if (ambiguous)
            *ambiguous = tabled.ambiguous;
        return NULL;
    }
    int kind = ms_take_type_keyword(&name);
    name += ms_starts_with(name, "::") ? 2 : 0;
    for (name_space space = kind ? TAGS : TYPEDEFS; space <= LOCAL_TYPES && !*out; space++) {
        answer found;
        MS_TRY(find(dwarf, name, space, &found));
        if (!found.die.addr || (kind && kind != kind_of(&found.die)))
            continue;
        const ms_type *type;
        MS_TRY(ms_dwarf_type(dwarf, &found.die, &type));
        if (!type->is_opaque) {
            *out = type;
            if (ambiguous)
                *ambiguous = found.is_ambiguous;
        }
    }
    return NULL;
}

/* Each unit repeats the types of its headers, so a name is left out if it was just added. */
static ms_error *add_names(ms_dwarf *dwarf, ms_type_name *entry, ms_name_list *out)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    size_t first = out->count;
    for (candidate *c = entry->first; c; c = c->next) {
        ms_text_truncate(&text, 0);
        ms_die_add_type_name(dwarf, &c->die, &text);
        const char *name = ms_text_string(&text);
        bool is_wanted = !ms_starts_with(name, "std::") && !ms_starts_with(name, "__");
        for (size_t i = out->count; is_wanted && i > first && i + RECENT_NAMES > out->count; i--)
            is_wanted = strcmp(out->items[i - 1], name) != 0;
        if (is_wanted) {
            MS_TRY(ms_keep_text(dwarf->arena, &text, &name));
            MS_TRY(MS_APPEND(out, name));
        }
    }
    return NULL;
}

ms_error *ms_module_type_names(ms_module *module, ms_name_list *out)
{
    MS_EACH (tabled, &module->contents->named_types)
        MS_TRY(MS_APPEND(out, tabled->answer.name));
    ms_dwarf *dwarf;
    MS_TRY(ms_dwarf_of(module, &dwarf));
    if (!dwarf)
        return NULL;
    MS_TRY(build_index(dwarf));
    for (ms_type_name *entry = dwarf->type_names; entry; entry = entry->hh.next)
        MS_TRY(add_names(dwarf, entry, out));
    return NULL;
}
