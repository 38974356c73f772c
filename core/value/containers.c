/* Recognises containers by their fields. cursor.c reads them. */
#include "core/value/containers.h"

typedef struct {
    const char *name;
    ms_container_kind kind;
    bool is_map, is_multi;
} family;

static const family families[] = {
    {"vector<", MS_CONTAINER_VECTOR},
    {"basic_string<", MS_CONTAINER_STRING},
    {"deque<", MS_CONTAINER_DEQUE},
    {"list<", MS_CONTAINER_LIST},
    {"map<", MS_CONTAINER_TREE, true},
    {"multimap<", MS_CONTAINER_TREE, true, true},
    {"set<", MS_CONTAINER_TREE},
    {"multiset<", MS_CONTAINER_TREE},
    {"unordered_map<", MS_CONTAINER_HASH, true},
    {"unordered_multimap<", MS_CONTAINER_HASH, true, true},
    {"unordered_set<", MS_CONTAINER_HASH},
    {"unordered_multiset<", MS_CONTAINER_HASH},
    {"array<", MS_CONTAINER_ARRAY},
    {"optional<", MS_CONTAINER_OPTIONAL},
    {"unique_ptr<", MS_CONTAINER_UNIQUE_PTR},
    {"shared_ptr<", MS_CONTAINER_SHARED_PTR},
};

/* The fields that must be there, each one word wide, in the order of MS_FIELD_FIRST and so on. */
static const char *const layouts[][8] = {
    [MS_CONTAINER_VECTOR] = {"_M_impl._M_start", "_M_impl._M_finish", "_M_impl._M_start",
                             "_M_impl._M_end_of_storage"},
    [MS_CONTAINER_STRING] = {"_M_dataplus._M_p", "_M_string_length", "_M_dataplus._M_p",
                             "_M_allocated_capacity"},
    [MS_CONTAINER_DEQUE] = {"_M_impl._M_start._M_cur", "_M_impl._M_finish._M_cur", "_M_impl._M_map",
                            "_M_impl._M_map_size", "_M_impl._M_start._M_node",
                            "_M_impl._M_start._M_last", "_M_impl._M_finish._M_node",
                            "_M_impl._M_finish._M_first"},
    [MS_CONTAINER_LIST] = {"_M_impl._M_node._M_next", "_M_impl._M_node._M_size"},
    [MS_CONTAINER_TREE] = {"_M_t._M_impl._M_header._M_left", "_M_t._M_impl._M_node_count"},
    [MS_CONTAINER_HASH] = {"_M_h._M_before_begin._M_nxt", "_M_h._M_element_count",
                           "_M_h._M_buckets", "_M_h._M_bucket_count"},
    [MS_CONTAINER_SHARED_PTR] = {"_M_refcount._M_pi"},
};

enum {
    SEARCH_DEPTH = 7, /* of bases and template arguments */
};

static const family *family_of(const ms_type *type)
{
    const char *name = type->canonical->name;
    if (type->kind != MS_TYPE_STRUCT || !ms_starts_with(name, "std::"))
        return NULL;
    name += strlen(ms_starts_with(name, "std::__cxx11::") ? "std::__cxx11::" : "std::");
    for (size_t i = 0; i < MS_COUNT(families); i++)
        if (ms_starts_with(name, families[i].name))
            return &families[i];
    return NULL;
}

/* `path` is member names with dots between. Null if there is no such member. */
static const ms_type *find(const ms_type *type, const char *path, uint64_t *offset)
{
    *offset = 0;
    while (*path) {
        char name[32] = "";
        size_t length = strcspn(path, ".");
        memcpy(name, path, ms_min(length, sizeof name - 1));
        ms_member member;
        if (!ms_type_find_member(type, name, &member) || member.bit_size)
            return NULL;
        type = member.type;
        *offset += member.offset;
        path += length + (path[length] == '.');
    }
    return type;
}

static const ms_type *pointee_of(const ms_type *type, const char *path)
{
    uint64_t offset;
    const ms_type *pointer = find(type, path, &offset);
    return pointer && pointer->kind == MS_TYPE_POINTER ? ms_type_pointee(pointer) : NULL;
}

/* The node type is named only in the arguments of the allocator, which is a base. */
static bool find_storage(const ms_type *type, unsigned depth, uint64_t *offset)
{
    if (!type || !depth || !ms_starts_with(type->canonical->name, "std::"))
        return false;
    if (strstr(type->canonical->name, "_node<") && find(type, "_M_storage", offset))
        return true;
    bool is_allocator = ms_starts_with(type->canonical->name, "std::allocator<") ||
                        ms_starts_with(type->canonical->name, "std::__new_allocator<");
    if (is_allocator && find_storage(ms_type_argument(type, 0), depth - 1, offset))
        return true;
    for (uint32_t i = 0; i < ms_min(type->member_count, 8); i++)
        if (type->members[i].is_base && find_storage(type->members[i].type, depth - 1, offset))
            return true;
    return false;
}

static bool describe_nodes(const ms_type *type, const family *named, uint64_t word,
                           ms_container *out)
{
    bool is_list = named->kind == MS_CONTAINER_LIST, is_tree = named->kind == MS_CONTAINER_TREE;
    uint64_t offset;
    const ms_type *table = is_list ? type : find(type, is_tree ? "_M_t" : "_M_h", &offset);
    const ms_type *value = ms_type_argument(table, is_list ? 0 : 1);
    if (!value)
        return false;
    const ms_type *allocating = is_list || is_tree ? find(table, "_M_impl", &offset) : table;
    if (!find_storage(allocating, SEARCH_DEPTH, &offset)) {
        /* It follows the links, unless its size leaves room for a stricter alignment. */
        offset = (is_tree ? 4 : is_list ? 2 : 1) * word;
        if (!value->size || offset % (value->size & -value->size))
            return false;
    }
    out->element = value;
    if (named->is_map) {
        out->key = find(value, "first", &out->key_offset);
        out->element = find(value, "second", &out->element_offset);
        out->has_unique_keys = !named->is_multi;
    }
    out->key_offset += offset;
    out->element_offset += offset;
    return !named->is_map || out->key;
}

/* A unique_ptr keeps its pointer as element 0 of a tuple, and its deleter under the same name. */
static const ms_type *find_head(const ms_type *type, unsigned depth, uint64_t *offset)
{
    if (ms_starts_with(type->canonical->name, "std::_Head_base<0"))
        return find(type, "_M_head_impl", offset);
    for (uint32_t i = 0; depth && i < ms_min(type->member_count, 4); i++) {
        const ms_member *member = &type->members[i];
        const ms_type *head = member->is_base ? find_head(member->type, depth - 1, offset) : NULL;
        if (head) {
            *offset += member->offset;
            return head;
        }
    }
    return NULL;
}

static bool describe_smart_pointer(const ms_type *type, uint64_t word, ms_container *out)
{
    if (out->kind == MS_CONTAINER_SHARED_PTR) {
        out->element = find(type, "_M_ptr", &out->element_offset);
    } else {
        uint64_t offset;
        const ms_type *tuple = find(type, "_M_t._M_t", &offset);
        out->element = tuple ? find_head(tuple, SEARCH_DEPTH, &out->element_offset) : NULL;
        out->element_offset += offset;
    }
    const ms_type *owned = ms_type_argument(type, 0);
    out->owns_array = owned ? owned->kind == MS_TYPE_ARRAY : !!strstr(type->canonical->name, "[]");
    return out->element && out->element->kind == MS_TYPE_POINTER && out->element->size == word;
}

static bool describe(const ms_type *type, const family *named, uint64_t word, ms_container *out)
{
    switch (named->kind) {
    case MS_CONTAINER_VECTOR:
    case MS_CONTAINER_DEQUE:
    case MS_CONTAINER_STRING:
        out->element = pointee_of(type, layouts[named->kind][MS_FIELD_FIRST]);
        return out->element && (named->kind != MS_CONTAINER_STRING || out->element->is_char);
    case MS_CONTAINER_LIST:
    case MS_CONTAINER_TREE:
    case MS_CONTAINER_HASH:
        return describe_nodes(type, named, word, out);
    case MS_CONTAINER_ARRAY:
        out->element = find(type, "_M_elems", &out->element_offset);
        return out->element && out->element->kind == MS_TYPE_ARRAY;
    case MS_CONTAINER_OPTIONAL:
        out->element = find(type, "_M_payload._M_payload._M_value", &out->element_offset);
        return find(type, "_M_payload._M_engaged", &out->fields[MS_FIELD_FIRST]) != NULL;
    case MS_CONTAINER_UNIQUE_PTR:
    case MS_CONTAINER_SHARED_PTR:
        return describe_smart_pointer(type, word, out);
    }
    return false;
}

bool ms_container_of(const ms_type *type, ms_platform platform, ms_container *out)
{
    const family *named = family_of(type);
    if (!named)
        return false;
    *out = (ms_container){.kind = named->kind};
    const char *const *paths = layouts[named->kind];
    for (size_t i = 0; i < MS_COUNT(out->fields) && paths[i]; i++) {
        const ms_type *field = find(type, paths[i], &out->fields[i]);
        if (!field || field->size != platform.pointer_size ||
            (field->kind != MS_TYPE_POINTER && field->kind != MS_TYPE_INT))
            return false;
    }
    return describe(type, named, platform.pointer_size, out) && out->element && out->element->size;
}
