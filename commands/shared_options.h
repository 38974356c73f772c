/*
 * Options that several commands take, and their translation into the structures of core/session,
 * which knows nothing of command lines.
 */
#pragma once

#include "commands/options.h"
#include "core/session/open.h"
#include "core/session/tracing.h"

/* For the help of every command that takes a WHAT. */
#define MS_WHAT_HELP                                                                               \
    "WHAT is one word; quote one that holds spaces:\n"                                             \
    "  config  db->pager  table[3]  *p  ns::count  an object, with its type\n"                     \
    "  y@1024  y@n  table[3]@4                     that many elements\n"                           \
    "  \"*(struct table *)p->gc\"                    a cast\n"                                     \
    "  0x1000..0x2000  0x1000+4K                   raw addresses, end excluded\n"

/* --section, --module, --region, --device and -t. */
extern const ms_option ms_what_options[];
/* Takes the words from `first_word` on as expressions. `out` borrows the strings. */
ms_error *ms_what_from_args(const ms_args *args, size_t first_word, ms_what *out);

/* Formats, limits, -o, --show, --ignore and tolerances. */
extern const ms_option ms_view_options[];
ms_error *ms_view_from_args(const ms_args *args, ms_view *out);

/* --exe, --sysroot, --dump, --base and --big-endian. */
extern const ms_option ms_open_options[];
ms_error *ms_open_settings_from_args(const ms_args *args, ms_open_settings *out);
/* Opens a file that must hold one snapshot, or FILE:NAME, by those options but for -t. */
ms_error *ms_open_one_from_args(ms_operation *op, const ms_args *args, const char *path,
                                ms_opened *out);
/* Fails if one of them was given, for a command that is to open no file. */
ms_error *ms_refuse_open_options(const ms_args *args);

#define MS_DESCRIBE_OPTION                                                                         \
    {                                                                                              \
        "describe", 0, "FILE", "load this description; may be repeated"                            \
    }
/* Loads each, and checks it against `program` unless that is null. */
ms_error *ms_describe_from_args(ms_operation *op, const ms_args *args, const ms_snapshot *program);

/* From the WHAT and view options, and the words from `first_word` on. */
ms_error *ms_steps_from_args(const ms_args *args, size_t first_word, ms_series **out);

/* --kernels, --match, --skip, --limit, --stop-on, --quiet and --off. */
extern const ms_option ms_trace_options[];
/* One of those, which the diff of two recordings has too. */
#define MS_BY_NAME_OPTION                                                                          \
    {                                                                                              \
        "by-name", 0, NULL,                                                                        \
            "pair a recording's buffers by parameter, whatever order they were made in"            \
    }
/* From those, the WHAT and view options, and the words. The trace has not started. */
ms_error *ms_trace_from_args(const ms_args *args, ms_trace **out);
