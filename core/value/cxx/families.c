/* The standard's class templates by name, and what each of them is. */
#include "core/value/cxx/library.h"

typedef struct {
    const char *name;
    ms_cxx_family family;
    ms_value_type value;
} standard_type;

static const standard_type standard_types[] = {
    {"vector<bool,", MS_CXX_BIT_VECTOR, {MS_VALUE_SEQUENCE}},
    {"vector<", MS_CXX_VECTOR, {MS_VALUE_SEQUENCE}},
    {"valarray<", MS_CXX_VALARRAY, {MS_VALUE_SEQUENCE}},
    {"span<", MS_CXX_SPAN, {MS_VALUE_SEQUENCE, .is_borrowed = true}},
    {"basic_string<", MS_CXX_STRING, {MS_VALUE_TEXT}},
    {"basic_string_view<",
     MS_CXX_STRING_VIEW,
     {MS_VALUE_TEXT, .is_borrowed = true, .is_counted = true}},
    {"deque<", MS_CXX_DEQUE, {MS_VALUE_SEQUENCE, MS_STORAGE_SEGMENTED}},
    {"list<", MS_CXX_LIST, {MS_VALUE_SEQUENCE, MS_STORAGE_NODES}},
    {"forward_list<", MS_CXX_FORWARD_LIST, {MS_VALUE_SEQUENCE, MS_STORAGE_NODES}},
    {"map<", MS_CXX_TREE, {MS_VALUE_MAP, MS_STORAGE_NODES, .has_unique_keys = true}},
    {"multimap<", MS_CXX_TREE, {MS_VALUE_MAP, MS_STORAGE_NODES}},
    {"set<", MS_CXX_TREE, {MS_VALUE_SET, MS_STORAGE_NODES}},
    {"multiset<", MS_CXX_TREE, {MS_VALUE_SET, MS_STORAGE_NODES}},
    {"unordered_map<", MS_CXX_HASH, {MS_VALUE_MAP, MS_STORAGE_NODES, .has_unique_keys = true}},
    {"unordered_multimap<", MS_CXX_HASH, {MS_VALUE_MAP, MS_STORAGE_NODES}},
    {"unordered_set<", MS_CXX_HASH, {MS_VALUE_SET, MS_STORAGE_NODES}},
    {"unordered_multiset<", MS_CXX_HASH, {MS_VALUE_SET, MS_STORAGE_NODES}},
    {"array<", MS_CXX_ARRAY, {MS_VALUE_WRAPPER}},
    {"bitset<", MS_CXX_BITSET, {MS_VALUE_WRAPPER}},
    {"atomic<", MS_CXX_ATOMIC, {MS_VALUE_WRAPPER}},
    {"atomic_flag", MS_CXX_ATOMIC, {MS_VALUE_WRAPPER}},
    {"tuple<", MS_CXX_TUPLE, {MS_VALUE_WRAPPER}},
    {"optional<", MS_CXX_OPTIONAL, {MS_VALUE_VARIANT, .method = "value"}},
    {"variant<", MS_CXX_VARIANT, {MS_VALUE_VARIANT}},
    {"unique_ptr<", MS_CXX_UNIQUE_PTR, {MS_VALUE_POINTER}},
    {"shared_ptr<", MS_CXX_SHARED_PTR, {MS_VALUE_POINTER, .count_method = "use_count"}},
};

/* A class within one of them, such as `vector<int>::iterator`, is none. */
static const standard_type *find_standard_type(const char *name)
{
    bool is_nested = strchr(name, '<') && name[strlen(name) - 1] != '>';
    for (size_t i = 0; !is_nested && i < MS_COUNT(standard_types); i++)
        if (ms_starts_with(name, standard_types[i].name))
            return &standard_types[i];
    return NULL;
}

static bool find_fields(ms_cxx_match *match)
{
    const char *const *fields = match->layout->fields;
    ms_cxx_details *details = &match->details;
    for (unsigned i = 0; i < MS_CXX_FIELD_LIMIT && fields[i]; details->field_count = ++i)
        if (!ms_field_find_word(match->type, fields[i], match->platform.pointer_size,
                                &details->offsets[i]))
            return false;
    return true;
}

bool ms_cxx_recognise(const ms_cxx_layout *layouts, const char *name, const ms_type *type,
                      ms_platform platform, ms_arena *arena, ms_value_type *out)
{
    const standard_type *named = type->kind == MS_TYPE_STRUCT ? find_standard_type(name) : NULL;
    if (!named || !layouts[named->family].complete)
        return false;
    const ms_cxx_layout *layout = &layouts[named->family];
    ms_cxx_match match = {type, layout, platform, arena, out, {.links = layout->links}};
    *out = named->value;
    out->ops = &layout->ops;
    out->has_row_across_runs =
        out->kind != MS_VALUE_POINTER && out->storage == MS_STORAGE_CONTIGUOUS;
    return find_fields(&match) && layout->complete(&match) &&
           (match.details.alternatives || (out->element && out->element->size)) &&
           ms_value_keep_details(out, arena, &match.details, sizeof match.details);
}

bool ms_cxx_is_observer(const ms_type *type)
{
    const char *name = type->canonical->name;
    if (!ms_starts_with(name, "std::") && !ms_starts_with(name, "__gnu_cxx::"))
        return false;
    char head[64] = "";
    memcpy(head, name, ms_min(strcspn(name, "<") + (strchr(name, '<') != NULL), sizeof head - 1));
    return (strcasestr(head, "iterator<") || strstr(head, "_iter<") || strcasestr(head, "_ptr<") ||
            strcasestr(head, "view<")) &&
           !strstr(head, "unique") && !strstr(head, "shared");
}
