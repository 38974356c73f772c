#include "core/device/opencl_c/macros.h"

#include <ctype.h>

#include "core/base/hash.h"
#include "core/base/scope.h"
#include "core/base/text.h"

enum {
    PARAMETER_LIMIT = 64,
    DEPTH_LIMIT = 64,      /* of macro calls within arguments */
    LEAVE = MS_C_PACK + 1, /* the kind of a mark: the expansion of the macro of that name ends */
};

typedef struct ms_c_macro {
    UT_hash_handle hh;
    ms_c_answer is_defined;
    uint32_t missed_headers; /* before it was last defined or undefined */
    bool has_text, is_function, is_variadic, is_expanding;
    const ms_c_token *parameters, *body;
    size_t parameter_count, body_count;
} macro;

static const ms_c_token doubt = {"?", 1, MS_C_DOUBT};

/* What a compiler may define besides names that start with `__`, or with `_` and a capital. */
static const char *const builtin_prefixes[] = {"cl_",  "cles_", "CL_",   "CLK_",  "FP_",   "FLT_",
                                               "DBL_", "HALF_", "POCL_", "LLVM_", "CLANG_"};
static const char builtin_names[] =
    "NULL NAN INFINITY MAXFLOAT HUGE_VAL HUGE_VALF M_PI M_PI_F M_E M_E_F CHAR_BIT CHAR_MAX "
    "CHAR_MIN "
    "INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN ULONG_MAX SHRT_MAX SHRT_MIN USHRT_MAX UCHAR_MAX "
    "linux unix";
/* Headers that the host or CUDA shares ask about these. */
static const char never_defined[] = "__cplusplus __CUDACC__ __CUDA_ARCH__ __HIPCC__ __NVCC__";
static const char always_defined[] = "__OPENCL_VERSION__ __OPENCL_C_VERSION__";

void ms_c_macros_free(ms_c_macros *macros)
{
    HASH_CLEAR(hh, macros->table);
}

static macro *find(const ms_c_macros *macros, const ms_c_token *name)
{
    macro *found = NULL;
    if (name->kind == MS_C_WORD || name->kind == LEAVE)
        HASH_FIND(hh, macros->table, name->text, name->length, found);
    return found;
}

static bool starts_with(const ms_c_token *name, const char *prefix)
{
    return name->length > strlen(prefix) && ms_starts_with(name->text, prefix);
}

static bool is_reserved(const ms_c_token *name)
{
    return starts_with(name, "_") &&
           (name->text[1] == '_' || isupper((unsigned char)name->text[1]));
}

static ms_c_answer is_predefined(const ms_c_macros *macros, const ms_c_token *name)
{
    if (ms_c_is_among(name, always_defined) ||
        (macros->extensions && ms_c_is_among(name, macros->extensions)))
        return MS_C_YES;
    if (ms_c_is_among(name, never_defined) || (macros->extensions && starts_with(name, "cl_")))
        return MS_C_NO;
    for (size_t i = 0; i < MS_COUNT(builtin_prefixes); i++)
        if (starts_with(name, builtin_prefixes[i]))
            return MS_C_MAYBE;
    return is_reserved(name) || ms_c_is_among(name, builtin_names) ? MS_C_MAYBE : MS_C_NO;
}

ms_c_answer ms_c_is_defined(const ms_c_macros *macros, const ms_c_token *name)
{
    const macro *found = find(macros, name);
    if (found)
        return found->missed_headers == macros->missed_headers ? found->is_defined : MS_C_MAYBE;
    ms_c_answer answer = is_predefined(macros, name);
    return answer == MS_C_NO && macros->missed_headers ? MS_C_MAYBE : answer;
}

bool ms_c_is_only_reserved(const ms_c_macros *macros, const ms_c_token *name)
{
    return !macros->missed_headers && !find(macros, name) && is_reserved(name) &&
           is_predefined(macros, name) == MS_C_MAYBE;
}

static ms_error *reset(ms_c_macros *macros, const ms_c_token *name, ms_c_answer answer, macro **out)
{
    macro *entry = find(macros, name);
    if (!entry) {
        if (!(entry = ms_arena_alloc(macros->arena, sizeof *entry)))
            return &ms_no_memory;
        HASH_ADD_KEYPTR(hh, macros->table, name->text, name->length, entry);
        MS_TRY(ms_hash_check(&entry->hh));
    }
    *entry = (macro){entry->hh, answer, macros->missed_headers};
    *out = entry;
    return NULL;
}

ms_error *ms_c_set_defined(ms_c_macros *macros, const ms_c_token *name, ms_c_answer answer)
{
    macro *entry;
    return name->kind == MS_C_WORD ? reset(macros, name, answer, &entry) : NULL;
}

/* Gathers the names at the start of `list`. Returns how many tokens they took, or 0 if wrong. */
static size_t read_parameters(macro *entry, ms_c_token *list, size_t count)
{
    entry->parameters = list;
    for (size_t i = 0; i < count && entry->parameter_count < PARAMETER_LIMIT; i++) {
        if (ms_c_is(&list[i], ")"))
            return i + 1;
        if (ms_c_is(&list[i], "...")) {
            entry->is_variadic = true;
            if (!i || ms_c_is(&list[i - 1], ","))
                list[entry->parameter_count++] = (ms_c_token){"__VA_ARGS__", 11, MS_C_WORD};
        } else if (list[i].kind == MS_C_WORD) {
            list[entry->parameter_count++] = list[i];
        }
    }
    return 0;
}

ms_error *ms_c_define(ms_c_macros *macros, const ms_c_token *line, size_t count)
{
    macro *entry;
    if (!count || line->kind != MS_C_WORD)
        return NULL;
    MS_TRY(reset(macros, line, MS_C_YES, &entry));
    ms_c_token *copy = ms_arena_copy(macros->arena, line, count * sizeof *line);
    if (!copy)
        return &ms_no_memory;
    entry->is_function = count > 1 && ms_c_is(&line[1], "(") && !line[1].follows_space;
    size_t taken = entry->is_function ? read_parameters(entry, copy + 2, count - 2) : 0;
    size_t start = entry->is_function ? 2 + taken : 1;
    entry->has_text = taken || !entry->is_function;
    entry->body = copy + start;
    entry->body_count = count - start;
    return NULL;
}

/* One run of ms_c_expand. */
typedef struct expander {
    ms_c_macros *macros;
    unsigned depth;
    const ms_c_token *at, *end;
    ms_c_tokens pending; /* expansions that come before `at`, the next token last */
} expander;

/* The arguments of one call, as they were written. Argument N ends where N + 1 starts. */
typedef struct arguments {
    ms_c_tokens tokens;
    size_t starts[PARAMETER_LIMIT + 2];
    size_t count;
} arguments;

static void free_arguments(arguments *given)
{
    ms_array_free(&given->tokens);
}

static ms_error *spend(ms_c_macros *macros, size_t steps)
{
    if (macros->steps_left < steps)
        return &ms_stop;
    macros->steps_left -= steps;
    return NULL;
}

/* Null at the end. */
static const ms_c_token *peek(expander *e)
{
    for (; e->pending.count; e->pending.count--) {
        const ms_c_token *next = &e->pending.items[e->pending.count - 1];
        if (next->kind != LEAVE)
            return next;
        find(e->macros, next)->is_expanding = false;
    }
    return e->at < e->end ? e->at : NULL;
}

static bool take(expander *e, ms_c_token *out)
{
    const ms_c_token *next = peek(e);
    if (!next)
        return false;
    *out = *next;
    if (e->pending.count)
        e->pending.count--;
    else
        e->at++;
    const macro *named = find(e->macros, out);
    out->is_final |= named && named->is_expanding;
    return true;
}

/* Takes them up to the closing parenthesis. `count` is 0 if they do not suit the macro. */
static ms_error *read_arguments(expander *e, const macro *called, arguments *out)
{
    ms_c_token token;
    size_t depth = 0, count = 0, wanted = called->parameter_count ? called->parameter_count : 1;
    take(e, &token);
    while (take(e, &token)) {
        MS_TRY(spend(e->macros, 1));
        bool ends = !depth && ms_c_is(&token, ")");
        bool separates = !depth && ms_c_is(&token, ",") && count + called->is_variadic < wanted;
        if (ends || separates) {
            out->starts[++count] = out->tokens.count;
        } else {
            depth += ms_c_is(&token, "(");
            depth -= ms_c_is(&token, ")");
            MS_TRY(MS_APPEND(&out->tokens, token));
        }
        if (!ends)
            continue;
        if (called->is_variadic && count + 1 == wanted)
            out->starts[++count] = out->tokens.count;
        out->count = count == wanted ? count : 0;
        break;
    }
    return NULL;
}

static size_t find_parameter(const macro *called, const ms_c_token *token)
{
    size_t i = 0;
    while (i < called->parameter_count && !ms_c_is_same(&called->parameters[i], token))
        i++;
    return i;
}

static ms_error *paste(ms_c_macros *macros, ms_c_token *left, const ms_c_token *right)
{
    MS_TRY(spend(macros, left->length + right->length));
    const char *text = ms_arena_format(macros->arena, "%.*s%.*s", (int)left->length, left->text,
                                       (int)right->length, right->text);
    if (!text)
        return &ms_no_memory;
    bool is_known = left->kind < MS_C_DOUBT && right->kind < MS_C_DOUBT;
    *left = ms_c_next_token(&text);
    if (!is_known || *text || left->kind == MS_C_END)
        *left = doubt;
    return NULL;
}

static ms_error *expand(ms_c_macros *macros, const ms_c_token *tokens, size_t count, unsigned depth,
                        ms_c_tokens *out);

/* Appends an operand of `##`, or a plain token. `*can_join` is whether the last one has a token. */
static ms_error *add_operand(ms_c_macros *macros, const ms_c_token *tokens, size_t count,
                             bool is_pasted, bool *can_join, ms_c_tokens *out)
{
    size_t first = is_pasted && *can_join && count && !ms_c_is(&out->items[out->count - 1], ",");
    if (first)
        MS_TRY(paste(macros, &out->items[out->count - 1], tokens));
    *can_join = count || (is_pasted && *can_join);
    MS_TRY(spend(macros, count + 1));
    for (size_t i = first; i < count; i++)
        MS_TRY(MS_APPEND(out, tokens[i]));
    return NULL;
}

static ms_error *substitute(const expander *e, const macro *called, const arguments *given,
                            ms_c_tokens *out)
{
    /* No declaration depends on what is in a string. */
    static const ms_c_token string = {"\"\"", 2, MS_C_QUOTED};
    const ms_c_token *end = called->body + called->body_count;
    bool can_join = false;
    for (const ms_c_token *at = called->body; at < end; at++) {
        bool is_pasted = ms_c_is(at, "##") && at + 1 < end;
        at += is_pasted;
        size_t index = find_parameter(called, at), count = 1;
        const ms_c_token *tokens = at;
        if (called->is_function && ms_c_is(at, "#") && at + 1 < end) {
            tokens = &string;
            at++;
        } else if (index < called->parameter_count) {
            count = given->starts[index + 1] - given->starts[index];
            tokens = count ? given->tokens.items + given->starts[index] : NULL;
            if (!is_pasted && !(at + 1 < end && ms_c_is(at + 1, "##"))) {
                MS_TRY(expand(e->macros, tokens, count, e->depth + 1, out));
                can_join = false;
                continue;
            }
        }
        MS_TRY(add_operand(e->macros, tokens, count, is_pasted, &can_join, out));
    }
    return NULL;
}

/* Puts the expansion of a macro before the rest of the input. */
static ms_error *call(expander *e, macro *called, ms_c_token name)
{
    MS_AUTO(free_arguments) arguments given = {0};
    MS_AUTO(ms_array_free) ms_c_tokens result = {0};
    if (called->is_function)
        MS_TRY(read_arguments(e, called, &given));
    if (called->is_function && !given.count)
        return MS_APPEND(&e->pending, doubt);
    MS_TRY(substitute(e, called, &given, &result));
    name.kind = LEAVE;
    MS_TRY(MS_APPEND(&e->pending, name));
    called->is_expanding = true;
    while (result.count)
        MS_TRY(MS_APPEND(&e->pending, result.items[--result.count]));
    return NULL;
}

static ms_error *expand_all(expander *e, ms_c_tokens *out)
{
    for (ms_c_token token; take(e, &token);) {
        MS_TRY(spend(e->macros, 1));
        macro *named = token.is_final ? NULL : find(e->macros, &token);
        ms_c_answer is_defined = named ? ms_c_is_defined(e->macros, &token) : MS_C_NO;
        if (is_defined == MS_C_MAYBE || (is_defined == MS_C_YES && !named->has_text))
            MS_TRY(MS_APPEND(out, doubt));
        else if (is_defined == MS_C_NO ||
                 (named->is_function && !(peek(e) && ms_c_is(peek(e), "("))))
            MS_TRY(MS_APPEND(out, token));
        else
            MS_TRY(call(e, named, token));
    }
    return NULL;
}

static ms_error *expand(ms_c_macros *macros, const ms_c_token *tokens, size_t count, unsigned depth,
                        ms_c_tokens *out)
{
    if (depth == DEPTH_LIMIT)
        return &ms_stop;
    if (!count)
        return spend(macros, 1);
    expander e = {macros, depth, tokens, tokens + count};
    ms_error *error = expand_all(&e, out);
    ms_array_free(&e.pending);
    return error;
}

ms_error *ms_c_expand(ms_c_macros *macros, const ms_c_token *tokens, size_t count, ms_c_tokens *out)
{
    return expand(macros, tokens, count, 0, out);
}
