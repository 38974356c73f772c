/*
 * The types of what an OpenMP region uses. Its source text is looked up in the launching thread's
 * frames. Optimised code and `nowait` regions have no such variables, but clang also compiles each
 * region for the host, as a function whose parameters are the variables that it captures.
 */
#include <ctype.h>

#include "core/device/declared.h"
#include "core/elf/dwarf/parameters.h"
#include "core/types/parts.h"

enum {
    FRAME_LIMIT = 48,  /* searched for the compilation unit of the region */
    LINK_LIMIT = 3,    /* pointers followed from a parameter */
    PART_LIMIT = 4096, /* members and elements looked at */
};

typedef struct parameters {
    const ms_local *items;
    size_t count;
    bool has_true_types; /* otherwise a number that is captured by value is an `unsigned long` */
} parameters;

size_t ms_openmp_name_length(const char *text)
{
    size_t opened = 0;
    for (size_t i = 0, depth = 0; text[i]; i++) {
        if (text[i] == '[' && !depth++)
            opened = i;
        else if (text[i] == ']' && depth)
            depth--;
        else if (text[i] == ':' && depth == 1 && text[i + 1] != ':' && text[i - 1] != ':')
            return opened;
    }
    return strlen(text);
}

static ms_declared info_of(const ms_type *type, bool is_followed, int64_t start)
{
    const ms_type *element = is_followed                   ? ms_type_pointee(type)
                             : type->kind == MS_TYPE_ARRAY ? type->element
                                                           : NULL;
    return (ms_declared){is_followed ? NULL : type, element && element->size ? element : NULL,
                         start};
}

/* A variable of that name counts only if it is, or points at, the memory that was mapped. */
static void find_in_frames(const ms_scope *scope, const char *text, const ms_wire_buffer *buffer,
                           ms_declared *out)
{
    MS_AUTO(ms_selection_free) ms_selection scratch = {0};
    ms_resolved found;
    ms_error *error = ms_resolve(scope, text, &scratch, &found);
    const ms_type *type = error ? NULL : found.object.type;
    ms_error_free(error);
    if (!type)
        return;
    int64_t start = (int64_t)(found.range.start - buffer->base);
    if (found.has_address && ms_range_has(found.range, buffer->host))
        *out = info_of(type, false, start);
    else if (type->kind == MS_TYPE_POINTER && found.value == buffer->base)
        *out = info_of(type, true, 0);
}

static ms_error *search_frames(const ms_scope *scope, const char *function, ms_locals *out)
{
    const ms_thread *thread = ms_snapshot_thread(scope->layout, scope->layout->thread);
    for (size_t i = 0; thread && i < ms_min(thread->frames.count, FRAME_LIMIT); i++) {
        const ms_frame *frame = &thread->frames.items[i];
        const ms_loaded_module *loaded = ms_snapshot_module_at(scope->layout, frame->pc);
        if (loaded && frame->file && !out->variables.count)
            MS_TRY(
                ms_module_parameters(loaded->module, frame->pc - 1 - loaded->bias, function, out));
    }
    /* A task may run on a thread that has no frame in the region's unit. */
    MS_EACH (loaded, &scope->layout->modules) {
        ms_range code;
        if (!out->variables.count && ms_module_linkage_symbol(loaded->module, function, &code))
            MS_TRY(ms_module_parameters(loaded->module, code.start, function, out));
    }
    return NULL;
}

static ms_error *find_parameters(const ms_namer *namer, parameters *out)
{
    MS_AUTO(ms_text_free) ms_text twin = {0};
    MS_AUTO(ms_locals_free) ms_locals found = {0};
    *out = (parameters){0};
    ms_text_format(&twin, "%s_debug__", namer->kernel);
    if (!*namer->kernel || ms_name_cache_find(namer->cache, &twin, out, sizeof *out))
        return NULL;
    ms_scope scope;
    MS_TRY(namer->scope(namer->context, &scope));
    MS_TRY(search_frames(&scope, ms_text_string(&twin), &found));
    out->has_true_types = found.variables.count;
    if (!found.variables.count)
        MS_TRY(search_frames(&scope, namer->kernel, &found));
    out->count = found.variables.count;
    if (out->count && !(out->items = ms_arena_copy(&namer->cache->arena, found.variables.items,
                                                   out->count * sizeof *out->items)))
        return &ms_no_memory;
    return ms_name_cache_keep(namer->cache, &twin, out, sizeof *out);
}

static const ms_type *without_reference(const ms_type *type)
{
    return type && type->is_reference ? ms_type_pointee(type) : type;
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '$')
        length++;
    return length;
}

/* The parameter that `text` starts with, or null. */
static const ms_local *find_root(const parameters *all, const char *text)
{
    size_t length = word_length(text);
    for (const ms_local *each = all->items; length && each < all->items + all->count; each++)
        if (strlen(each->name) == length && strncmp(each->name, text, length) == 0)
            return each;
    return NULL;
}

/* The type of "s.rows" or "this->p", and how far that is from the last pointer on the way. */
static const ms_type *follow_members(const ms_local *root, char *text, uint64_t *offset)
{
    const ms_type *type = without_reference(root->type);
    *offset = 0;
    for (text += word_length(text); type && *text;) {
        if (ms_starts_with(text, "->") && type->kind == MS_TYPE_POINTER) {
            type = ms_type_pointee(type);
            *offset = 0;
            text++;
        } else if (*text != '.') {
            return NULL;
        }
        char *name = ++text;
        text += word_length(name);
        char next = *text;
        ms_member member;
        *text = 0;
        bool is_there = type && ms_type_is_record(type) && ms_type_find_member(type, name, &member);
        *text = next;
        type = is_there ? member.type : NULL;
        *offset += is_there ? member.offset : 0;
    }
    return type;
}

/* The struct or lambda that a parameter is or points at, or null. */
static const ms_type *record_of(const ms_local *parameter)
{
    const ms_type *type = without_reference(parameter->type);
    if (type && type->kind == MS_TYPE_POINTER)
        type = ms_type_pointee(type);
    return type && type->kind == MS_TYPE_STRUCT ? type : NULL;
}

static ms_error *find_in_kernel(const ms_namer *namer, const ms_wire_buffer *buffer, char *text,
                                ms_declared *out)
{
    parameters all;
    MS_TRY(find_parameters(namer, &all));
    const ms_local *root = find_root(&all, text);
    /* What a struct leads to has the name that it was mapped under, in some other scope. */
    if (!root || (buffer->argument < all.count && root != &all.items[buffer->argument] &&
                  record_of(&all.items[buffer->argument])))
        return NULL;
    uint64_t offset;
    const ms_type *type = follow_members(root, text, &offset);
    if (!type)
        return NULL;
    bool is_pointer_itself =
        text[word_length(text)] && strcmp(text, buffer->name) == 0 && buffer->size == type->size;
    bool is_followed = type->kind == MS_TYPE_POINTER && !is_pointer_itself;
    *out = info_of(type, is_followed, is_followed ? 0 : (int64_t)offset);
    return NULL;
}

ms_error *ms_openmp_buffer_type(const ms_namer *namer, const ms_wire_buffer *buffer,
                                ms_declared *out)
{
    ms_scope scope;
    MS_TRY(namer->scope(namer->context, &scope));
    scope.evaluator = NULL;
    MS_AUTO_FREE char *text = strndup(buffer->name, ms_openmp_name_length(buffer->name));
    if (!text)
        return &ms_no_memory;
    find_in_frames(&scope, text, buffer, out);
    return out->whole || out->element ? NULL : find_in_kernel(namer, buffer, text, out);
}

/* A search through a struct's pointers for the one that leads to `buffer`. */
typedef struct search {
    const ms_wire_buffer *buffer;
    const ms_scope *scope; /* null to go by types alone */
    ms_text path;          /* of the part in hand, as an expression */
    size_t parts;
    const ms_type *match;    /* what a pointer that has the buffer's address points at */
    const ms_type *possible; /* what those that may have it point at, if they agree */
    bool is_undecided;
} search;

/* `part` has a host address, or else an offset. */
static bool read_pointer(const search *s, const ms_part *part, bool has_address, uint64_t *out)
{
    if (!s->scope || has_address)
        return s->scope && ms_space_read_pointer(s->scope->memory, part->address, out);
    MS_AUTO(ms_selection_free) ms_selection scratch = {0};
    ms_resolved found = {0};
    ms_error *error = ms_resolve(s->scope, ms_text_string(&s->path), &scratch, &found);
    bool is_read = !error && found.object.type && found.object.type->kind == MS_TYPE_POINTER;
    ms_error_free(error);
    *out = found.value;
    return is_read;
}

static bool leads_to(uint64_t pointer, const ms_type *pointee, const ms_wire_buffer *buffer)
{
    uint64_t offset = pointer - buffer->address;
    if (offset >= buffer->size && buffer->host)
        offset = pointer == buffer->base ? buffer->host - pointer : pointer - buffer->host;
    return (offset < buffer->size || (pointer && pointer == buffer->base)) &&
           offset % pointee->size == 0;
}

static void search_part(search *s, const ms_part *part, bool has_address, unsigned links);

static void search_pointer(search *s, const ms_part *part, bool has_address, unsigned links)
{
    const ms_type *pointee = ms_type_pointee(part->type);
    if (pointee && pointee->kind == MS_TYPE_FUNCTION)
        return;
    uint64_t value = 0;
    bool is_read = read_pointer(s, part, has_address, &value);
    bool has_size = pointee && pointee->size;
    if (is_read && has_size && leads_to(value, pointee, s->buffer))
        s->match = pointee;
    /* Behind a pointer there may be an array, of which only the first element is read. */
    if (!is_read || links) {
        s->is_undecided |= !has_size || (s->possible && strcmp(s->possible->canonical->name,
                                                               pointee->canonical->name) != 0);
        s->possible = pointee;
    }
    if (!has_size || s->match || (is_read && !value))
        return;
    if (links == LINK_LIMIT) {
        s->is_undecided |= !ms_type_is_numeric_array(pointee) && pointee->kind != MS_TYPE_FLOAT &&
                           pointee->kind != MS_TYPE_INT;
        return;
    }
    ms_text_add(&s->path, "[0]");
    search_part(s, &(ms_part){pointee, value}, is_read, links + 1);
}

static void search_part(search *s, const ms_part *part, bool has_address, unsigned links)
{
    const ms_type *type = part->type;
    ms_type_kind inner = ms_type_innermost(type)->kind;
    if (type->kind == MS_TYPE_POINTER)
        search_pointer(s, part, has_address, links);
    s->is_undecided |= inner == MS_TYPE_UNION || inner == MS_TYPE_BYTES;
    if (type->kind == MS_TYPE_POINTER || (inner != MS_TYPE_POINTER && inner != MS_TYPE_STRUCT))
        return;
    size_t length = s->path.length;
    for (uint64_t i = 0; i < ms_part_count(part) && !s->match; i++) {
        if (++s->parts > PART_LIMIT) {
            s->is_undecided = true;
            return;
        }
        if (type->kind == MS_TYPE_ARRAY)
            ms_text_format(&s->path, "[%zu]", (size_t)i);
        else if (type->members[i].name)
            ms_text_format(&s->path, ".%s", type->members[i].name);
        ms_part child = ms_part_child(part, i);
        search_part(s, &child, has_address, links);
        ms_text_truncate(&s->path, length);
    }
}

/* Where the host has a struct that is mapped itself; otherwise 0. */
static uint64_t find_mapped(const ms_job *job, const ms_local *parameter, uint32_t argument)
{
    MS_EACH (buffer, &job->buffers)
        if (buffer->argument == argument && buffer->host && buffer->host == buffer->base &&
            buffer->size == record_of(parameter)->size &&
            word_length(buffer->name) == strlen(parameter->name) &&
            ms_starts_with(buffer->name, parameter->name))
            return buffer->host;
    return 0;
}

static const ms_type *search_parameter(const ms_namer *namer, const ms_wire_buffer *buffer,
                                       const ms_local *parameter, const ms_scope *scope,
                                       bool *has_pointers)
{
    search s = {buffer, scope};
    uint64_t host = find_mapped(namer->job, parameter, buffer->argument);
    bool is_pointer = without_reference(parameter->type)->kind == MS_TYPE_POINTER;
    ms_text_format(&s.path, "%s%s", parameter->name, is_pointer ? "[0]" : "");
    if (!host || host != buffer->host)
        search_part(&s, &(ms_part){record_of(parameter), host}, host, 0);
    ms_text_free(&s.path);
    *has_pointers = s.possible;
    return s.match ? s.match : s.is_undecided ? NULL : s.possible;
}

ms_error *ms_openmp_reached_type(const ms_namer *namer, const ms_wire_buffer *buffer,
                                 const ms_type **out)
{
    parameters all;
    *out = NULL;
    MS_TRY(find_parameters(namer, &all));
    /* With `--region device` there are buffers that no parameter leads to. */
    if (namer->job->wire.flags & MS_JOB_ALL || buffer->argument >= all.count ||
        !record_of(&all.items[buffer->argument]))
        return NULL;
    const ms_local *parameter = &all.items[buffer->argument];
    bool has_pointers;
    *out = search_parameter(namer, buffer, parameter, NULL, &has_pointers);
    if (*out || !has_pointers)
        return NULL;
    ms_scope scope;
    MS_TRY(namer->scope(namer->context, &scope));
    scope.evaluator = NULL;
    *out = search_parameter(namer, buffer, parameter, &scope, &has_pointers);
    return NULL;
}

ms_error *ms_openmp_scalar_type(const ms_namer *namer, const ms_wire_scalar *scalar,
                                const ms_type **out)
{
    parameters all = {0};
    if (scalar->name[0])
        MS_TRY(find_parameters(namer, &all));
    const ms_local *root = find_root(&all, scalar->name);
    *out = root && all.has_true_types && strcmp(root->name, scalar->name) == 0
               ? without_reference(root->type)
               : NULL;
    return NULL;
}
