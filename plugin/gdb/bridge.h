/*
 * The one way from C into GDB. GDB's only extension interface is Python, so C asks by name for a
 * service, a function marked @service in the memsnap_gdb package, and gets a list of values back.
 * The other way round, Python calls the functions marked MS_GDB_ENTRY, with bridge.enter.
 *
 * Everything happens on GDB's main thread.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/array.h"

#define MS_GDB_ENTRY __attribute__((visibility("default")))

/* To Python, a str if `text` is not null, and otherwise an int. Its None is both 0 and null. */
typedef struct ms_gdb_value {
    const char *text;
    uint64_t number;
} ms_gdb_value;

#define MS_GDB_TEXT(string) ((ms_gdb_value){(string), 0})
#define MS_GDB_NUMBER(value) ((ms_gdb_value){NULL, (uint64_t)(value)})

/* Borrowed until the next request. Records come one after another, flattened. */
typedef struct ms_gdb_reply {
    const ms_gdb_value *items;
    size_t count;
} ms_gdb_reply;

/* Declares `name` as a view of a reply for MS_EACH, with these fields in each record. */
#define MS_GDB_RECORDS(name, reply, ...)                                                           \
    struct {                                                                                       \
        const struct {                                                                             \
            ms_gdb_value __VA_ARGS__;                                                              \
        } * items;                                                                                 \
        size_t count;                                                                              \
    } name = {(const void *)(reply).items,                                                         \
              (reply).count * sizeof(ms_gdb_value) / sizeof *(name).items}

/* `reply` may be null. An exception in the service becomes the error. */
#define MS_GDB_ASK(reply, service, ...)                                                            \
    ({                                                                                             \
        const ms_gdb_value ms_request[] = {MS_GDB_TEXT(service), __VA_ARGS__};                     \
        ms_gdb_ask(ms_request, MS_COUNT(ms_request), (reply));                                     \
    })
ms_error *ms_gdb_ask(const ms_gdb_value *request, size_t count, ms_gdb_reply *reply);

/* For a request that tidies up, and so must get through whether or not Ctrl-C is pressed. */
#define MS_GDB_INSIST(service, ...)                                                                \
    ({                                                                                             \
        const ms_gdb_value ms_request[] = {MS_GDB_TEXT(service), __VA_ARGS__};                     \
        ms_gdb_insist(ms_request, MS_COUNT(ms_request));                                           \
    })
void ms_gdb_insist(const ms_gdb_value *request, size_t count);

/* For callers that cannot fail: whether the request succeeded and has a value. Takes `error`. */
bool ms_gdb_answered(ms_error *error, const ms_gdb_reply *reply);

/* Null stays null. */
ms_error *ms_gdb_keep_text(const ms_gdb_value *value, ms_arena *arena, const char **out);

/* Whether Ctrl-C has reached any request since the present entry began. */
bool ms_gdb_was_interrupted(void);

/* Ends an entry. Takes `error`, which bridge.enter then raises. */
void ms_gdb_leave(ms_error *error);
