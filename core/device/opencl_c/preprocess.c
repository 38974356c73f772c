#include "core/device/opencl_c/preprocess.h"

#include <ctype.h>
#include <sys/stat.h>

#include "core/base/file.h"
#include "core/device/opencl_c/constant.h"
#include "core/device/opencl_c/macros.h"

enum {
    STEP_LIMIT = 4 << 20,
    INCLUDE_STEPS = 1024, /* what looking for a header counts as */
    HEADER_SIZE_LIMIT = 4 << 20,
    INCLUDE_DEPTH_LIMIT = 32,
    CONDITION_LIMIT = 64,
};

/* One `#if` that is open. */
typedef struct condition {
    ms_c_answer is_active;  /* its present branch, given those around it */
    ms_c_answer was_chosen; /* one of its branches so far */
} condition;

typedef MS_ARRAY(const char *) strings;

typedef struct preprocessor {
    const ms_c_unit *unit;
    ms_arena *arena;
    ms_c_macros macros;
    strings folders, read_once;
    condition conditions[CONDITION_LIMIT + 1]; /* the first is the whole unit */
    size_t depth;
    unsigned include_depth;
    ms_c_tokens text; /* since the last directive that could change its expansion */
    ms_c_tokens *out;
    /* Of the branch in hand, if it may or may not be compiled. */
    int64_t doubtful_braces;
    bool has_doubtful_text, doubt_is_whole;
} preprocessor;

/* A text that is being read. */
typedef struct source {
    const char *at;
    ms_c_token next;
    const char *path; /* null unless it is a file */
    const char *name; /* for `#pragma once` */
} source;

static const ms_c_token end_mark = {"", 0, MS_C_END}, doubt = {"?", 1, MS_C_DOUBT},
                        semicolon = {";", 1, MS_C_SIGN}, pack = {"?", 1, MS_C_PACK};

static void free_preprocessor(preprocessor *p)
{
    ms_c_macros_free(&p->macros);
    ms_array_free(&p->folders);
    ms_array_free(&p->read_once);
    ms_array_free(&p->text);
}

static ms_c_answer is_active(const preprocessor *p)
{
    return p->conditions[p->depth].is_active;
}

static ms_c_answer both(ms_c_answer a, ms_c_answer b)
{
    return a == MS_C_NO || b == MS_C_NO ? MS_C_NO : a == MS_C_YES ? b : MS_C_MAYBE;
}

static ms_c_answer opposite(ms_c_answer answer)
{
    return answer == MS_C_MAYBE ? answer : answer == MS_C_NO ? MS_C_YES : MS_C_NO;
}

static ms_error *flush_text(preprocessor *p)
{
    size_t count = p->text.count;
    p->text.count = 0;
    return ms_c_expand(&p->macros, p->text.items, count, p->out);
}

static ms_error *add_text(preprocessor *p, const ms_c_token *token)
{
    if (is_active(p) == MS_C_YES)
        return MS_APPEND(&p->text, *token);
    if (is_active(p) == MS_C_NO)
        return NULL;
    p->has_doubtful_text = true;
    p->doubtful_braces += ms_c_is(token, "{") - ms_c_is(token, "}");
    p->doubt_is_whole = ms_c_is_among(token, "; }");
    return ms_c_is(token, "_Pragma") ? MS_APPEND(&p->text, pack) : NULL;
}

/* After a doubtful branch with unmatched braces, there is no telling what is in a function. */
static ms_error *end_branch(preprocessor *p)
{
    if (!p->has_doubtful_text)
        return NULL;
    p->has_doubtful_text = false;
    MS_TRY(MS_APPEND(&p->text, doubt));
    if (p->doubtful_braces)
        return &ms_stop;
    return p->doubt_is_whole ? MS_APPEND(&p->text, semicolon) : NULL;
}

static ms_c_value read_word(void *context, const ms_c_token **at)
{
    const preprocessor *p = context;
    const ms_c_token *word = (*at)++;
    /* An extension's macro is 1, and any other that is left is the compiler's own. */
    ms_c_answer is_defined = ms_c_is_defined(&p->macros, word);
    bool is_extension = is_defined == MS_C_YES && ms_starts_with(word->text, "cl_");
    bool is_zero = is_defined == MS_C_NO && !ms_c_is_among(word, "defined true");
    return (ms_c_value){is_extension, is_extension || is_zero};
}

static ms_error *replace_defined(const preprocessor *p, const ms_c_token *line, size_t count,
                                 ms_c_tokens *out)
{
    static const ms_c_token answers[] = {[MS_C_NO] = {"0", 1, MS_C_NUMBER},
                                         [MS_C_YES] = {"1", 1, MS_C_NUMBER},
                                         [MS_C_MAYBE] = {"?", 1, MS_C_DOUBT}};
    for (size_t i = 0; i < count; i++) {
        size_t brackets = i + 1 < count && ms_c_is(&line[i + 1], "(");
        if (!ms_c_is(&line[i], "defined") || i + 1 + 2 * brackets >= count) {
            MS_TRY(MS_APPEND(out, line[i]));
            continue;
        }
        MS_TRY(MS_APPEND(out, answers[ms_c_is_defined(&p->macros, &line[i + 1 + brackets])]));
        i += 1 + 2 * brackets;
    }
    return NULL;
}

static ms_error *evaluate(preprocessor *p, const ms_c_token *line, size_t count, ms_c_answer *out)
{
    MS_AUTO(ms_array_free) ms_c_tokens plain = {0}, expanded = {0};
    MS_TRY(replace_defined(p, line, count, &plain));
    MS_TRY(ms_c_expand(&p->macros, plain.items, plain.count, &expanded));
    MS_TRY(MS_APPEND(&expanded, end_mark));
    const ms_c_token *at = expanded.items;
    ms_c_value value = ms_c_evaluate(&at, read_word, p);
    *out = !value.is_known || at->kind != MS_C_END ? MS_C_MAYBE : value.number ? MS_C_YES : MS_C_NO;
    return NULL;
}

/* `#ifndef __NAME_H__` before `#define __NAME_H__` asks about no macro of the compiler's. */
static bool is_include_guard(const preprocessor *p, const source *in, const ms_c_token *name)
{
    const char *at = in->at;
    ms_c_token word = ms_c_next_token(&at), defined = ms_c_next_token(&at);
    ms_c_token after = ms_c_next_token(&at);
    return ms_c_is_only_reserved(&p->macros, name) && ms_c_is(&in->next, "#") &&
           ms_c_is(&word, "define") && ms_c_is_same(&defined, name) && after.starts_line;
}

static ms_error *test(preprocessor *p, const source *in, const ms_c_tokens *line, ms_c_answer *out)
{
    const ms_c_token *word = line->items;
    *out = ms_c_is(word, "else") ? MS_C_YES : MS_C_MAYBE;
    if (ms_c_is_among(word, "if elif"))
        return evaluate(p, word + 1, line->count - 1, out);
    if (line->count > 1 && ms_c_is(word, "ifdef"))
        *out = ms_c_is_defined(&p->macros, word + 1);
    else if (line->count > 1 && ms_c_is(word, "ifndef"))
        *out = is_include_guard(p, in, word + 1) ? MS_C_YES
                                                 : opposite(ms_c_is_defined(&p->macros, word + 1));
    return NULL;
}

static ms_error *follow_condition(preprocessor *p, const source *in, const ms_c_tokens *line)
{
    bool opens = ms_c_is_among(line->items, "if ifdef ifndef");
    MS_TRY(end_branch(p));
    if (opens ? p->depth == CONDITION_LIMIT : !p->depth)
        return &ms_stop;
    if (ms_c_is(line->items, "endif")) {
        p->depth--;
        return NULL;
    }
    if (opens)
        p->conditions[++p->depth].was_chosen = MS_C_NO;
    condition *open = &p->conditions[p->depth];
    ms_c_answer is_reached = both(open[-1].is_active, opposite(open->was_chosen)), holds = MS_C_NO;
    if (is_reached != MS_C_NO)
        MS_TRY(test(p, in, line, &holds));
    open->is_active = both(is_reached, holds);
    open->was_chosen = opposite(both(opposite(open->was_chosen), opposite(holds)));
    return NULL;
}

static ms_error *read_source(preprocessor *p, const char *text, const char *path, const char *name);

static ms_error *try_file(preprocessor *p, const char *folder, size_t folder_length,
                          const char *name, bool *found)
{
    const char *base = p->unit->folder;
    bool is_relative = *name != '/' && *folder != '/';
    const char *path = ms_arena_format(p->arena, "%s/%.*s/%s", is_relative ? base : "",
                                       *name == '/' ? 0 : (int)folder_length, folder, name);
    struct stat status;
    if (!path)
        return &ms_no_memory;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    MS_AUTO(ms_text_free) ms_text text = {0};
    if (status.st_size > HEADER_SIZE_LIMIT)
        return &ms_stop;
    MS_TRY(ms_error_except(ms_read_file(path, &text), MS_ERROR_OTHER));
    const char *identity =
        ms_arena_format(p->arena, "%ju %ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    *found = text.length == (size_t)status.st_size;
    return !identity ? &ms_no_memory
           : *found  ? read_source(p, ms_text_string(&text), path, identity)
                     : &ms_stop;
}

static ms_error *find_header(preprocessor *p, const source *in, const char *name, bool is_quoted,
                             bool *found)
{
    for (size_t i = 0; i < p->unit->header_count; i++) {
        const ms_c_header *header = &p->unit->headers[i];
        if ((*found = strcmp(header->name, name) == 0))
            return read_source(p, header->text, NULL, header->name);
    }
    if (!p->unit->folder)
        return NULL;
    if (is_quoted && in->path)
        MS_TRY(try_file(p, in->path, (size_t)(strrchr(in->path, '/') - in->path), name, found));
    MS_EACH (folder, &p->folders)
        if (!*found)
            MS_TRY(try_file(p, *folder, strlen(*folder), name, found));
    return *found ? NULL : try_file(p, ".", 1, name, found);
}

static ms_error *include(preprocessor *p, const source *in, const ms_c_tokens *line)
{
    const char *text = line->count > 1 ? line->items[1].text : "";
    bool is_quoted = *text == '"', found = false;
    if (p->macros.steps_left < INCLUDE_STEPS)
        return &ms_stop;
    p->macros.steps_left -= INCLUDE_STEPS;
    if (is_quoted || *text == '<') {
        const char *name =
            ms_arena_format(p->arena, "%.*s", (int)strcspn(text + 1, "\">\n"), text + 1);
        MS_TRY(name ? find_header(p, in, name, is_quoted, &found) : &ms_no_memory);
    }
    if (found)
        return NULL;
    p->macros.missed_headers++;
    MS_TRY(MS_APPEND(&p->text, doubt));
    return MS_APPEND(&p->text, semicolon);
}

static ms_error *follow_pragma(preprocessor *p, const source *in, const ms_c_token *word)
{
    if (ms_c_is(word, "once") && is_active(p) == MS_C_YES)
        return MS_APPEND(&p->read_once, in->name);
    if (ms_c_is_among(word, "push_macro pop_macro"))
        p->macros.missed_headers++;
    return ms_c_is_among(word, "pack align options ms_struct") ? MS_APPEND(&p->text, pack) : NULL;
}

/* `line` is what follows the `#`. */
static ms_error *follow_directive(preprocessor *p, const source *in, const ms_c_tokens *line)
{
    const ms_c_token *word = line->items;
    if (ms_c_is_among(word, "if ifdef ifndef elif else endif elifdef elifndef"))
        return follow_condition(p, in, line);
    if (is_active(p) == MS_C_NO || line->count < 2)
        return NULL;
    if (ms_c_is(word, "pragma"))
        return follow_pragma(p, in, word + 1);
    MS_TRY(flush_text(p));
    if (ms_c_is_among(word, "include include_next import"))
        return include(p, in, line);
    if (!ms_c_is_among(word, "define undef"))
        return NULL;
    if (is_active(p) == MS_C_MAYBE)
        return ms_c_set_defined(&p->macros, word + 1, MS_C_MAYBE);
    return ms_c_is(word, "undef") ? ms_c_set_defined(&p->macros, word + 1, MS_C_NO)
                                  : ms_c_define(&p->macros, word + 1, line->count - 1);
}

static ms_error *take_line(source *in, ms_c_tokens *out)
{
    out->count = 0;
    while ((in->next = ms_c_next_token(&in->at)).kind != MS_C_END && !in->next.starts_line)
        MS_TRY(MS_APPEND(out, in->next));
    return NULL;
}

static ms_error *read_source(preprocessor *p, const char *text, const char *path, const char *name)
{
    MS_AUTO(ms_array_free) ms_c_tokens line = {0};
    MS_EACH (earlier, &p->read_once)
        if (strcmp(*earlier, name) == 0)
            return NULL;
    size_t steps = strlen(text) / 4;
    if (p->include_depth++ == INCLUDE_DEPTH_LIMIT || p->macros.steps_left < steps)
        return &ms_stop;
    p->macros.steps_left -= steps;
    char *joined = ms_arena_string(p->arena, text);
    if (!joined)
        return &ms_no_memory;
    ms_c_join_lines(joined);
    source in = {joined, .path = path, .name = name};
    in.next = ms_c_next_token(&in.at);
    for (in.next.starts_line = true; in.next.kind != MS_C_END;) {
        if (in.next.starts_line && ms_c_is(&in.next, "#")) {
            MS_TRY(take_line(&in, &line));
            MS_TRY(line.count ? follow_directive(p, &in, &line) : NULL);
        } else {
            MS_TRY(add_text(p, &in.next));
            in.next = ms_c_next_token(&in.at);
        }
    }
    p->include_depth--;
    return NULL;
}

/* Takes one word off the options, without its double quotes. It is empty at their end. */
static ms_error *take_option(preprocessor *p, const char **at, const char **out)
{
    MS_AUTO(ms_text_free) ms_text word = {0};
    while (isspace((unsigned char)**at))
        ++*at;
    for (bool is_quoted = false; **at && (is_quoted || !isspace((unsigned char)**at)); ++*at) {
        is_quoted ^= **at == '"';
        ms_text_add_bytes(&word, *at, **at != '"');
    }
    MS_TRY(ms_text_check(&word));
    return (*out = ms_arena_string(p->arena, ms_text_string(&word))) ? NULL : &ms_no_memory;
}

static ms_error *follow_macro_option(preprocessor *p, char letter, const char *value)
{
    MS_AUTO(ms_array_free) ms_c_tokens line = {0};
    size_t length = strcspn(value, "=");
    source in = {ms_arena_format(p->arena, "%.*s %s", (int)length, value,
                                 value[length] ? value + length + 1 : "1")};
    MS_TRY(in.at ? take_line(&in, &line) : &ms_no_memory);
    if (!line.count)
        return NULL;
    return letter == 'U' ? ms_c_set_defined(&p->macros, line.items, MS_C_NO)
                         : ms_c_define(&p->macros, line.items, line.count);
}

static ms_error *follow_options(preprocessor *p)
{
    const char *word;
    for (const char *at = p->unit->options; *at;) {
        MS_TRY(take_option(p, &at, &word));
        /* These change the language or its layouts. */
        if (strstr(word, "-cl-std=CLC++") || strstr(word, "-cl-std=clc++") ||
            ms_starts_with(word, "-fpack-struct") || ms_starts_with(word, "-fshort-enums"))
            return &ms_stop;
        p->macros.missed_headers += ms_starts_with(word, "-include");
        if (word[0] != '-' || !word[1] || !strchr("DUI", word[1]))
            continue;
        const char *value = word + 2;
        if (!*value)
            MS_TRY(take_option(p, &at, &value));
        MS_TRY(word[1] == 'I' ? MS_APPEND(&p->folders, value)
                              : follow_macro_option(p, word[1], value));
    }
    return NULL;
}

ms_error *ms_c_preprocess(const ms_c_unit *unit, ms_arena *arena, ms_c_tokens *out)
{
    MS_AUTO(free_preprocessor)
    preprocessor p = {unit,
                      arena,
                      {arena, .extensions = unit->extensions, .steps_left = STEP_LIMIT},
                      .conditions = {{MS_C_YES}},
                      .out = out};
    ms_error *error = follow_options(&p);
    if (!error)
        error = read_source(&p, unit->source, NULL, "");
    MS_TRY(ms_error_except(error, MS_ERROR_STOP));
    MS_TRY(ms_error_except(flush_text(&p), MS_ERROR_STOP));
    return MS_APPEND(out, end_mark);
}
