#include "core/elf/source_names.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "core/base/array.h"
#include "core/base/scope.h"
#include "core/base/swallowed.h"

enum {
    DEMANGLER_OUT_OF_MEMORY = -1,
    RUST_NAME_LIMIT = 1 << 16,
    SHORTEST_HASH = 10, /* digits */
};

/* NOLINTNEXTLINE(bugprone-reserved-identifier): libstdc++'s, whose header is C++ only. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *size, int *status);

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word(char c)
{
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80);
}

size_t ms_word_length(const char *text)
{
    size_t length = 0;
    while (is_word(text[length]))
        length++;
    return length;
}

/* The length of the bracketed group that starts at `text`. */
static size_t group_length(const char *text)
{
    char open = *text;
    const char *close = open == '(' ? ")" : open == '<' ? ">" : open == '[' ? "]" : "}";
    size_t length = 0, depth = 0;
    do {
        depth += (size_t)(text[length] == open) - (text[length] == *close);
        length++;
    } while (depth && text[length]);
    return length;
}

/* The length of "operator<<", "operator()" or "operator new[]" at `text`, or 0. */
static size_t operator_length(const char *text)
{
    size_t length = strlen("operator");
    if (!ms_starts_with(text, "operator") || is_word(text[length]))
        return 0;
    return ms_starts_with(text + length, "()") ? length + 2 : strcspn(text, "(");
}

static const char *skip_qualifiers(const char *text)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < MS_COUNT(qualifiers); i++) {
        if (ms_starts_with(text, qualifiers[i]))
            text += strlen(qualifiers[i]);
    }
    return text;
}

/* A special name is one such as "vtable for X", whose spaces do not end a return type. */
static void add_demangled(ms_text *out, const char *text, bool is_special)
{
    size_t start = out->length;
    while (*text) {
        size_t length = operator_length(text);
        if (length || (length = ms_word_length(text))) {
            ms_text_add_bytes(out, text, length);
        } else if (ms_starts_with(text, "(anonymous namespace)::")) {
            length = strlen("(anonymous namespace)::");
        } else if (ms_starts_with(text, "[abi:")) {
            length = group_length(text);
        } else if (*text == '(' && (!is_special || strstr(text, "::"))) {
            length = (size_t)(skip_qualifiers(text + group_length(text)) - text);
        } else if (*text == ' ' && !is_special) {
            ms_text_truncate(out, start);
            length = 1;
        } else {
            length = strchr("<{(", *text) ? group_length(text) : 1;
            ms_text_add_bytes(out, text, length);
        }
        text += length;
    }
}

typedef struct {
    ms_text *out;
    size_t length;
    jmp_buf too_long;
} demangling;

/* References back to earlier parts let a short symbol stand for a name of any length. */
static void take_demangled(const char *text, size_t length, void *context)
{
    demangling *self = context;
    if ((self->length += length) > RUST_NAME_LIMIT)
        longjmp(self->too_long, 1);
    ms_text_add_bytes(self->out, text, length);
}

static bool demangle_rust(demangling *self, const char *linkage)
{
    if (setjmp(self->too_long))
        return false;
    return rust_demangle_callback(linkage, 0, take_demangled, self);
}

/* The older of Rust's two schemes is C++'s, with a hash for its last name. */
static bool may_be_rust(const char *linkage)
{
    const char *hash = ms_starts_with(linkage, "_ZN") ? strstr(linkage, "17h") : NULL;
    return hash || ms_starts_with(linkage, "_R");
}

bool ms_format_rust_symbol(ms_text *out, const char *linkage)
{
    size_t start = out->length;
    if (may_be_rust(linkage) && demangle_rust(&(demangling){out}, linkage))
        return true;
    ms_text_truncate(out, start);
    return false;
}

/* GDB leaves a hash after the name of each crate: "world[ec03a19ba6d5bd32]::main". */
static void add_without_hashes(ms_text *out, const char *name)
{
    while (*name) {
        size_t digits = *name == '[' ? strspn(name + 1, "0123456789abcdef") : 0;
        if (digits >= SHORTEST_HASH && ms_starts_with(name + 1 + digits, "]::"))
            name += digits + 2;
        ms_text_add_bytes(out, name++, 1);
    }
}

void ms_format_debuggers_name(ms_text *out, const char *name)
{
    MS_AUTO(ms_text_free) ms_text mangled = {0};
    ms_text_add(&mangled, "_ZN");
    for (const char *at = name, *end; *at; at = *end ? end + 2 : end) {
        end = strstr(at, "::") ? strstr(at, "::") : at + strlen(at);
        ms_text_format(&mangled, "%d%.*s", (int)(end - at), (int)(end - at), at);
    }
    ms_text_add(&mangled, "E");
    out->failed |= mangled.failed;
    if (!ms_format_rust_symbol(out, name) && !ms_format_rust_symbol(out, ms_text_string(&mangled)))
        add_without_hashes(out, name);
}

void ms_format_symbol(ms_text *out, const char *linkage)
{
    if (ms_format_rust_symbol(out, linkage))
        return;
    const char *end = strstr(linkage, ".lto_priv.");
    if (!end && !(end = strstr(linkage, ".llvm.")))
        end = linkage + strlen(linkage);
    if (ms_starts_with(linkage, "_Z")) {
        /* What follows a dot marks a copy that the optimiser made, as in C. */
        MS_AUTO_FREE char *mangled = strndup(linkage, strcspn(linkage, "."));
        int status = DEMANGLER_OUT_OF_MEMORY;
        MS_AUTO_FREE char *plain = mangled ? __cxa_demangle(mangled, NULL, NULL, &status) : NULL;
        if (status == DEMANGLER_OUT_OF_MEMORY)
            ms_swallowed_note_error(&ms_no_memory);
        if (plain) {
            add_demangled(out, plain, linkage[2] == 'T' || linkage[2] == 'G');
            linkage += strlen(mangled);
        }
    }
    ms_text_add_bytes(out, linkage, (size_t)(end - linkage));
}

bool ms_symbol_mentions(const char *linkage, const char *identifier)
{
    size_t length = strlen(identifier);
    bool is_mangled = linkage[0] == '_' && (linkage[1] == 'Z' || linkage[1] == 'R');
    for (const char *at = linkage; length && (at = strstr(at, identifier)); at++) {
        /* "calls.0" is GCC's, "tick.calls" Clang's, and "__solver_MOD_calls" GNU Fortran's. */
        bool starts =
            at == linkage || at[-1] == '.' || (at - linkage > 5 && ms_starts_with(at - 5, "_MOD_"));
        /* "_QMsolverEcalls" is Flang's. */
        starts |= ms_starts_with(linkage, "_Q") && at > linkage && at[-1] == 'E';
        if (is_mangled ? at > linkage && is_digit(at[-1]) : starts && !is_word(at[length]))
            return true;
    }
    return false;
}

void ms_format_type_name(ms_text *out, const char *name)
{
    static const char *const usual[][2] = {
        {"long long unsigned int", "unsigned long long"}, {"long long int", "long long"},
        {"long unsigned int", "unsigned long"},           {"long int", "long"},
        {"short unsigned int", "unsigned short"},         {"short int", "short"},
        {"__int128 unsigned", "unsigned __int128"},
    };
    while (*name) {
        size_t length = ms_word_length(name), i = name[length] == ' ' ? 0 : MS_COUNT(usual);
        while (i < MS_COUNT(usual) &&
               !(ms_starts_with(name, usual[i][0]) && !is_word(name[strlen(usual[i][0])])))
            i++;
        if (i < MS_COUNT(usual)) {
            ms_text_add(out, usual[i][1]);
            length = strlen(usual[i][0]);
        } else {
            length += name[length] != '\0';
            ms_text_add_bytes(out, name, length);
        }
        name += length;
    }
}

void ms_format_type_key(ms_text *out, const char *name)
{
    MS_AUTO(ms_text_free) ms_text usual = {0};
    ms_format_type_name(&usual, name);
    out->failed |= usual.failed;
    bool is_const = false; /* "const char" and "char const" both get a mark after "char" */
    for (const char *at = ms_text_string(&usual); *at;) {
        size_t length = ms_word_length(at);
        if (length == strlen("const") && ms_starts_with(at, "const")) {
            is_const = true;
        } else if (length) {
            ms_text_add_bytes(out, at, is_digit(*at) ? strspn(at, "0123456789") : length);
        } else if (ms_starts_with(at, "(anonymous namespace)::")) {
            length = strlen("(anonymous namespace)::");
        } else {
            if (is_const && strchr("*&,>", *at)) {
                ms_text_add(out, "!");
                is_const = false;
            }
            ms_text_add_bytes(out, at, *at != ' ');
            length = 1;
        }
        at += length;
    }
}

const char *ms_unqualified(const char *name)
{
    const char *last = name;
    for (const char *at = name; *at && !operator_length(at);) {
        size_t length = strchr("<({", *at) ? group_length(at) : ms_word_length(at);
        if (ms_starts_with(at, "::"))
            last = at + 2;
        at += length ? length : 1;
    }
    return last;
}

ms_string_view ms_function_stem(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)";
    const char *start = name, *at = name;
    while (*at && (*at != '(' || ms_starts_with(at, anonymous))) {
        if (*at == '<') {
            /* The arguments of a class, or of a result's type, come before the function's name. */
            const char *after = at + group_length(at);
            if (operator_length(start) ||
                (*after != ':' && *after != ' ' && *after != '*' && *after != '&'))
                break;
            at = after;
            continue;
        }
        bool separates = *at == ':' || (*at == ' ' && !operator_length(start));
        at += *at == '(' ? strlen(anonymous) : 1;
        if (separates)
            start = at;
    }
    return (ms_string_view){start, (size_t)(at - start)};
}
