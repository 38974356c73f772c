#include "core/device/opencl_c/declarations.h"

#include <stdio.h>

#include "core/base/hash.h"
#include "core/base/ranges.h"
#include "core/device/kernel_name.h"
#include "core/device/opencl_c/constant.h"
#include "core/device/opencl_c/layout.h"

enum {
    DEPTH_LIMIT = 32, /* of definitions and `sizeof` within each other */
    RANK_LIMIT = 8,
    PARAMETER_LIMIT = 256,
    NAME_SIZE = 256,
    ALIGNMENT_LIMIT = 1 << 16,
    CAST_LENGTH_LIMIT = 8, /* tokens */
};

static const char qualifiers[] =
    "const volatile restrict __restrict __restrict__ __const global __global constant __constant "
    "local __local private __private generic __generic read_only __read_only write_only "
    "__write_only read_write __read_write static extern inline __inline __inline__";
static const char integer_words[] = "signed unsigned char short int long";
static const char scalar_words[] = "char uchar short ushort int uint long ulong half float double";

/* A typedef, a tag such as "struct atom", or an enumerator. */
typedef struct definition {
    UT_hash_handle hh;
    ms_c_type type;
    ms_c_value value;
    char name[];
} definition;

typedef struct parser {
    ms_types *types;
    ms_platform platform;
    ms_arena *arena, *scratch; /* the first is for the result */
    ms_c_program *out;
    definition *definitions;
    const ms_c_token *at;
    unsigned depth;
    bool is_packing;  /* there has been a `#pragma pack` */
    bool is_doubtful; /* the declaration in hand has something that is not understood */
    ms_error *error;  /* the first; it makes everything doubtful */
} parser;

/* What comes before the declarators. */
typedef struct specifiers {
    ms_c_type type;
    bool has_type, is_typedef, is_anonymous_record;
    ms_c_attributes attributes;
} specifiers;

typedef struct declarator {
    const ms_c_token *name; /* null if it has none */
    ms_c_type type;         /* without its pointers */
    unsigned pointers;
    ms_c_attributes attributes;
} declarator;

static bool check(parser *p, ms_error *error)
{
    if (p->error)
        ms_error_free(error);
    else
        p->error = error;
    p->is_doubtful |= p->error != NULL;
    return !p->error;
}

static bool take(parser *p, const char *list)
{
    bool is_there = ms_c_is_among(p->at, list);
    p->at += is_there;
    return is_there;
}

static void expect(parser *p, const char *text)
{
    p->is_doubtful |= !take(p, text);
}

/* Past one token, or past a whole pair of brackets. It stays at the end. */
static const ms_c_token *skip_group(const ms_c_token *at)
{
    for (size_t depth = 0; at->kind != MS_C_END;) {
        depth += ms_c_is_among(at, "( [ {");
        depth -= depth && ms_c_is_among(at, ") ] }");
        at++;
        if (!depth)
            break;
    }
    return at;
}

static void spell(char name[NAME_SIZE], const ms_c_token *keyword, const ms_c_token *word)
{
    if (word->length > NAME_SIZE / 2)
        name[0] = 0;
    else
        (void)snprintf(name, NAME_SIZE, "%.*s%s%.*s", keyword ? (int)keyword->length : 0,
                       keyword ? keyword->text : "", keyword ? " " : "", (int)word->length,
                       word->text);
}

static definition *find_definition(const parser *p, const char *name)
{
    definition *found;
    HASH_FIND_STR(p->definitions, name, found);
    return found;
}

/* C allows a typedef to be repeated, but only for the same type. */
static void define(parser *p, const char *name, ms_c_type type, ms_c_value value)
{
    if (!*name || find_definition(p, name))
        return;
    definition *added = ms_arena_alloc(p->scratch, sizeof *added + strlen(name) + 1);
    if (!check(p, added ? NULL : &ms_no_memory) || !added)
        return;
    added->type = type;
    added->value = value;
    memcpy(added->name, name, strlen(name));
    HASH_ADD_STR(p->definitions, name, added);
    if (!check(p, ms_hash_check(&added->hh)) || !type.type)
        return;
    ms_c_named_type named = {ms_arena_string(p->arena, name), type.type, p->out->types};
    const ms_c_named_type *kept = ms_arena_copy(p->arena, &named, sizeof named);
    if (check(p, kept && named.name ? NULL : &ms_no_memory))
        p->out->types = kept;
}

/* A vector is aligned to its size, like a scalar. */
static ms_c_type builtin_type(parser *p, const char *name)
{
    ms_c_type found = {0};
    check(p, ms_kernel_type(p->types, p->platform, name, true, &found.type));
    found.alignment = found.type ? found.type->size : 0;
    found.height = 1;
    return found;
}

static ms_c_type named_type(parser *p, const ms_c_token *word)
{
    char name[NAME_SIZE];
    spell(name, NULL, word);
    const definition *found = find_definition(p, name);
    if (found)
        return found->type;
    /* The sizes of bool, size_t and pointers are the device's own affair. */
    ms_c_token scalar = {name, (uint32_t)strcspn(name, "0123456789")};
    ms_c_token lanes = {name + scalar.length, (uint32_t)strlen(name + scalar.length)};
    return ms_c_is_among(&scalar, scalar_words) &&
                   (!lanes.length || ms_c_is_among(&lanes, "2 3 4 8 16"))
               ? builtin_type(p, name)
               : (ms_c_type){0};
}

static ms_c_type read_integer_type(parser *p)
{
    bool is_unsigned = false;
    const ms_c_token *width = NULL;
    for (; ms_c_is_among(p->at, integer_words) || ms_c_is_among(p->at, qualifiers); p->at++) {
        is_unsigned |= ms_c_is(p->at, "unsigned");
        if (!ms_c_is_among(p->at, "char short long"))
            continue;
        p->is_doubtful |= width != NULL;
        width = p->at;
    }
    char name[NAME_SIZE];
    (void)snprintf(name, sizeof name, "%s%.*s", is_unsigned ? "u" : "",
                   width ? (int)width->length : 3, width ? width->text : "int");
    return builtin_type(p, name);
}

static void read_specifiers(parser *p, specifiers *out);
static void read_declarator(parser *p, const specifiers *before, declarator *out);

static ms_c_value read_word(void *context, const ms_c_token **at)
{
    parser *p = context;
    char name[NAME_SIZE];
    spell(name, NULL, (*at)++);
    if (strcmp(name, "sizeof") != 0 || !ms_c_is(*at, "(")) {
        const definition *found = find_definition(p, name);
        return found ? found->value : (ms_c_value){0};
    }
    specifiers before;
    declarator operand;
    p->at = *at + 1;
    read_specifiers(p, &before);
    read_declarator(p, &before, &operand);
    expect(p, ")");
    *at = p->at;
    const ms_type *type = operand.pointers || operand.name ? NULL : operand.type.type;
    return (ms_c_value){type ? (int64_t)type->size : 0, type != NULL, true};
}

static ms_c_value read_constant(parser *p)
{
    if (p->depth >= DEPTH_LIMIT)
        return (ms_c_value){0};
    const ms_c_token *at = p->at;
    p->depth++;
    ms_c_value value = ms_c_evaluate(&at, read_word, p);
    p->depth--;
    p->at = at;
    return value;
}

static uint64_t read_count(parser *p, int64_t limit)
{
    ms_c_value value = read_constant(p);
    bool is_good = value.is_known && value.number > 0 && value.number <= limit;
    p->is_doubtful |= !is_good;
    return is_good ? (uint64_t)value.number : 1;
}

static void read_attribute(parser *p, ms_c_attributes *out)
{
    if (take(p, "packed __packed__")) {
        out->is_packed = true;
    } else if (take(p, "aligned __aligned__")) {
        expect(p, "(");
        uint64_t alignment = read_count(p, ALIGNMENT_LIMIT);
        p->is_doubtful |= (alignment & (alignment - 1)) != 0;
        out->alignment = ms_max(out->alignment, alignment);
        expect(p, ")");
    } else {
        p->is_doubtful |= !take(p, "unused __unused__ may_alias __may_alias__ nosvm");
    }
}

static void read_attributes(parser *p, ms_c_attributes *out)
{
    while (take(p, "__attribute__ __attribute")) {
        const ms_c_token *end = ms_c_is(p->at, "(") ? skip_group(p->at) : p->at;
        expect(p, "(");
        expect(p, "(");
        do
            read_attribute(p, out);
        while (!p->is_doubtful && take(p, ","));
        p->is_doubtful |= p->at + 2 != end;
        p->at = end;
    }
}

static bool has_attributes(ms_c_attributes attributes)
{
    return attributes.is_packed || attributes.alignment;
}

static void read_enumerators(parser *p)
{
    const ms_c_token *end = skip_group(p->at++);
    char name[NAME_SIZE];
    for (ms_c_value value = {0, true}; p->at < end && p->at->kind == MS_C_WORD; value.number++) {
        spell(name, NULL, p->at++);
        if (take(p, "="))
            value = read_constant(p);
        /* A value that is no int makes the enum wider. */
        p->is_doubtful |= !value.is_known || value.number != (int32_t)value.number ||
                          !ms_c_is_among(p->at, ", }");
        if (p->is_doubtful)
            break;
        define(p, name, (ms_c_type){0}, (ms_c_value){value.number, true});
        take(p, ",");
    }
    p->is_doubtful |= p->at + 1 != end;
    p->at = end;
}

static void add_field(parser *p, const declarator *field, ms_c_fields *out)
{
    const char *name = field->name ? ms_arena_format(ms_types_arena(p->types), "%.*s",
                                                     (int)field->name->length, field->name->text)
                                   : NULL;
    p->is_doubtful |= field->pointers != 0;
    if (check(p, field->name && !name ? &ms_no_memory : NULL))
        check(p, MS_APPEND(out, (ms_c_field){name, field->type, field->attributes}));
}

static void read_fields(parser *p, ms_c_fields *out)
{
    const ms_c_token *end = skip_group(p->at++);
    while (!p->is_doubtful && p->at < end && !ms_c_is(p->at, "}")) {
        specifiers before;
        declarator field;
        if (take(p, ";"))
            continue;
        read_specifiers(p, &before);
        do {
            read_declarator(p, &before, &field);
            p->is_doubtful |= !field.name && !before.is_anonymous_record;
            add_field(p, &field, out);
        } while (!p->is_doubtful && take(p, ","));
        expect(p, ";");
    }
    p->is_doubtful |= p->at + 1 != end;
    p->at = end;
}

/* A struct, a union or an enum, by its tag or with its definition. */
static void read_tagged(parser *p, specifiers *out)
{
    const ms_c_token *keyword = p->at++;
    bool is_enum = ms_c_is(keyword, "enum"), is_union = ms_c_is(keyword, "union");
    ms_c_attributes attributes = {0};
    char name[NAME_SIZE] = "";
    read_attributes(p, &attributes);
    if (p->at->kind == MS_C_WORD)
        spell(name, keyword, p->at++);
    if (!ms_c_is(p->at, "{")) {
        const definition *found = find_definition(p, name);
        out->type = found ? found->type : (ms_c_type){0};
        p->is_doubtful |= has_attributes(attributes);
        return;
    }
    MS_AUTO(ms_array_free) ms_c_fields fields = {0};
    p->is_doubtful |= p->depth++ >= DEPTH_LIMIT;
    if (is_enum)
        read_enumerators(p);
    else
        read_fields(p, &fields);
    p->depth--;
    read_attributes(p, &attributes);
    /* What follows the brace may be an attribute in disguise. */
    p->is_doubtful |=
        p->at->kind >= MS_C_DOUBT || (is_enum ? has_attributes(attributes) : p->is_packing);
    if (p->is_doubtful)
        return;
    const char *shown = *name ? name : is_union ? "(anonymous union)" : "(anonymous struct)";
    if (is_enum)
        out->type = builtin_type(p, "int");
    else
        check(p, ms_c_lay_out_record(p->types, shown, is_union, &fields, attributes, &out->type));
    out->is_anonymous_record = !is_enum && !*name;
    define(p, name, out->type, (ms_c_value){0});
}

static void read_specifiers(parser *p, specifiers *out)
{
    *out = (specifiers){0};
    while (p->at->kind == MS_C_WORD) {
        if (take(p, qualifiers))
            continue;
        if (ms_c_is_among(p->at, "__attribute__ __attribute")) {
            read_attributes(p, &out->attributes);
        } else if (take(p, "typedef")) {
            out->is_typedef = true;
        } else if (out->has_type) {
            return;
        } else {
            out->has_type = true;
            if (ms_c_is_among(p->at, "struct union enum"))
                read_tagged(p, out);
            else if (ms_c_is_among(p->at, integer_words))
                out->type = read_integer_type(p);
            else
                out->type = named_type(p, p->at++);
        }
    }
}

static void read_declarator(parser *p, const specifiers *before, declarator *out)
{
    *out = (declarator){.type = before->type, .attributes = before->attributes};
    for (; ms_c_is(p->at, "*") || ms_c_is_among(p->at, qualifiers); p->at++)
        out->pointers += ms_c_is(p->at, "*");
    if (p->at->kind == MS_C_WORD && !ms_c_is_among(p->at, "__attribute__ __attribute"))
        out->name = p->at++;
    uint64_t counts[RANK_LIMIT];
    size_t rank = 0;
    while (rank < RANK_LIMIT && !p->is_doubtful && take(p, "[")) {
        counts[rank++] = read_count(p, INT32_MAX);
        expect(p, "]");
    }
    while (rank && !p->is_doubtful)
        check(p, ms_c_lay_out_array(p->types, &out->type, counts[--rank], &out->type));
    read_attributes(p, &out->attributes);
}

static void define_typedef(parser *p, const ms_c_token *word, ms_c_type type)
{
    char name[NAME_SIZE];
    spell(name, NULL, word);
    if (!type.type || !*name)
        return;
    ms_type renamed = *type.type;
    renamed.name = ms_arena_string(ms_types_arena(p->types), name);
    if (check(p, ms_types_add(p->types, &renamed, &type.type)))
        define(p, name, type, (ms_c_value){0});
}

static void read_typedefs(parser *p, const specifiers *before)
{
    do {
        declarator named;
        read_declarator(p, before, &named);
        /* On a typedef, `aligned` changes the alignment and not the size, and `packed` is ignored.
         */
        p->is_doubtful |= !ms_c_is_among(p->at, ", ;") || has_attributes(named.attributes);
        if (!p->is_doubtful && named.name && !named.pointers)
            define_typedef(p, named.name, named.type);
    } while (!p->is_doubtful && take(p, ","));
}

/* The type in "(global float *)", which ends just before `at`; or null. */
static const ms_type *read_cast(parser *p, const ms_c_token *at, const ms_c_token *start)
{
    if (at - start < 4 || !ms_c_is(at - 1, ")") || !ms_c_is(at - 2, "*"))
        return NULL;
    const ms_c_token *open = at - 2;
    while (open > start && at - open < CAST_LENGTH_LIMIT && open[-1].kind == MS_C_WORD)
        open--;
    specifiers cast;
    p->at = open;
    read_specifiers(p, &cast);
    return p->at == at - 2 ? cast.type.type : NULL;
}

/* Looks for `(T *)name`, `(T *)(name + i)` and `(T *)&name[i]` in a kernel's body. */
static const ms_type *find_cast(parser *p, const ms_c_token *name, const ms_c_token *body,
                                const ms_c_token *end)
{
    const ms_type *found = NULL;
    for (const ms_c_token *at = body; at < end; at++) {
        if (!ms_c_is_same(at, name))
            continue;
        const ms_c_token *operand = at;
        while (operand > body && ms_c_is_among(operand - 1, "( &"))
            operand--;
        const ms_type *type = read_cast(p, operand, body);
        if (!type || type->size == 1)
            continue;
        if (found && ms_type_innermost(found)->canonical != ms_type_innermost(type)->canonical)
            return NULL;
        found = !found || type->size < found->size ? type : found;
    }
    return found;
}

/* Reads one parameter, up to `stop`. `body` and `end` are the kernel's. */
static ms_c_parameter read_parameter(parser *p, const ms_c_token *stop, const ms_c_token *body,
                                     const ms_c_token *end)
{
    specifiers before;
    declarator named;
    p->is_doubtful = false;
    read_specifiers(p, &before);
    read_declarator(p, &before, &named);
    if (p->is_doubtful || p->at != stop || named.pointers > 1 ||
        (named.name && ms_c_is(named.name + 1, "[")))
        return (ms_c_parameter){0};
    ms_c_parameter found = {named.type.type, named.pointers};
    if (found.is_pointer && named.name && (!found.type || found.type->size == 1))
        found.cast = find_cast(p, named.name, body, end);
    return found;
}

/* `open` is the parenthesis after the kernel's name. */
static void read_kernel(parser *p, const ms_c_token *open, const ms_c_token *end)
{
    ms_c_parameter parameters[PARAMETER_LIMIT];
    const ms_c_token *body = skip_group(open);
    size_t count = 0;
    /* What is doubtful may hold commas, and so leaves the places of the rest unknown. */
    for (const ms_c_token *at = open + 1; at < body - 1 && count < PARAMETER_LIMIT; at++) {
        p->at = at;
        while (at < body - 1 && !ms_c_is(at, ",") && at->kind != MS_C_DOUBT)
            at = skip_group(at);
        if (at->kind == MS_C_DOUBT)
            break;
        parameters[count++] = read_parameter(p, at, body, end);
    }
    ms_c_kernel kernel = {ms_arena_format(p->arena, "%.*s", (int)open[-1].length, open[-1].text),
                          count ? ms_arena_copy(p->arena, parameters, count * sizeof *parameters)
                                : NULL,
                          count, p->out->kernels};
    const ms_c_kernel *kept = ms_arena_copy(p->arena, &kernel, sizeof kernel);
    if (check(p, kept && kernel.name && (kernel.parameters || !count) ? NULL : &ms_no_memory))
        p->out->kernels = kept;
}

/* One declaration or function, as brackets alone show it. */
typedef struct extent {
    const ms_c_token *end;        /* null if the text makes no sense from here */
    const ms_c_token *parameters; /* a function's, if it has a body */
    bool is_kernel, may_pack;
} extent;

static extent find_extent(const ms_c_token *start)
{
    extent found = {0};
    const ms_c_token *parameters = NULL;
    for (const ms_c_token *at = start; at->kind != MS_C_END && !ms_c_is_among(at, ") ] }");) {
        const ms_c_token *next = skip_group(at);
        found.is_kernel |= ms_c_is_among(at, "kernel __kernel");
        if (ms_c_is(at, ";") || (ms_c_is(at, "{") && parameters)) {
            found.end = next;
            found.parameters = ms_c_is(at, "{") ? parameters : NULL;
            break;
        }
        if (ms_c_is_among(at, "= struct union enum typedef"))
            parameters = NULL;
        else if (ms_c_is(at, "(") && at > start &&
                 !ms_c_is_among(at - 1, "__attribute__ __attribute"))
            parameters = at;
        at = next;
    }
    /* In a function, `_Pragma` unrolls loops. */
    for (const ms_c_token *at = start; found.end && at < found.end; at++)
        found.may_pack |= at->kind == MS_C_PACK || (!found.parameters && ms_c_is(at, "_Pragma"));
    return found;
}

/* `typedef struct atom atom;` may come before the struct has members. */
static bool is_forward_typedef(const ms_c_token *at, const ms_c_token *end)
{
    return end - at == 5 && ms_c_is(at, "typedef") && ms_c_is_among(at + 1, "struct union") &&
           at[2].kind == MS_C_WORD && at[3].kind == MS_C_WORD;
}

static void read_declaration(parser *p, const ms_c_token *start)
{
    specifiers before;
    p->at = start;
    p->is_doubtful = false;
    read_specifiers(p, &before);
    if (before.is_typedef)
        read_typedefs(p, &before);
}

static void read_all(parser *p, const ms_c_token *at)
{
    MS_AUTO(ms_array_free) MS_ARRAY(const ms_c_token *) forward = {0};
    for (extent found; !p->error && (found = find_extent(at)).end; at = found.end) {
        p->is_packing |= found.may_pack;
        while (at->kind == MS_C_PACK)
            at++;
        if (found.parameters && found.is_kernel && found.parameters[-1].kind == MS_C_WORD)
            read_kernel(p, found.parameters, found.end);
        if (found.parameters)
            continue;
        read_declaration(p, at);
        if (is_forward_typedef(at, found.end) && forward.count < PARAMETER_LIMIT)
            check(p, MS_APPEND(&forward, at));
        for (size_t i = forward.count; i-- > 0;) {
            read_declaration(p, forward.items[i]);
            if (named_type(p, forward.items[i] + 3).type)
                forward.items[i] = forward.items[--forward.count];
        }
    }
}

ms_error *ms_c_read_program(const ms_c_unit *unit, ms_types *types, ms_platform platform,
                            ms_arena *arena, ms_c_program *out)
{
    MS_AUTO(ms_arena_free) ms_arena scratch = {0};
    MS_AUTO(ms_array_free) ms_c_tokens tokens = {0};
    *out = (ms_c_program){0};
    MS_TRY(ms_c_preprocess(unit, &scratch, &tokens));
    /* `long` has 64 bits on every device. */
    platform.pointer_size = 8;
    parser p = {types, platform, arena, &scratch, out};
    read_all(&p, tokens.items);
    HASH_CLEAR(hh, p.definitions);
    return p.error;
}

const ms_c_kernel *ms_c_find_kernel(const ms_c_program *program, const char *name)
{
    const ms_c_kernel *kernel = program->kernels;
    while (kernel && strcmp(kernel->name, name) != 0)
        kernel = kernel->next;
    return kernel;
}

const ms_type *ms_c_find_type(const ms_c_program *program, const char *name)
{
    for (const ms_c_named_type *each = program->types; each; each = each->next)
        if (strcmp(each->name, name) == 0)
            return each->type;
    return NULL;
}
