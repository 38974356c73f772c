/*
 * Descriptions tell what the debug info cannot: docs/descriptions.md. They belong to the type
 * table, and so to the session. Each is applied to a type when a value provider is first asked
 * about it, so one that is loaded later serves existing snapshots too. rules.h has what they then
 * say.
 */
#pragma once

#include "core/elf/companions.h"
#include "core/snapshot/snapshot.h"
#include "core/value/described/rules.h"

#define MS_DESCRIPTION_SUFFIX ".memtypes"

typedef struct ms_description ms_description;

/* In the order in which their rules are tried. */
typedef enum {
    MS_DESCRIPTION_GIVEN,
    MS_DESCRIPTION_BESIDE_PROGRAM,
    MS_DESCRIPTION_CARRIED, /* by a snapshot file */
    MS_DESCRIPTION_SHIPPED,
} ms_description_kind;

typedef struct ms_description_source {
    ms_description_kind kind;
    const char *name; /* its file, as messages call it */
    const char *text;
    size_t size;
    const char *program;        /* if not null, it is only for the executable at this path */
    const ms_type_scope *scope; /* if not null, it is only for the types of this snapshot file */
    const char *file;           /* its real path, which tells it from others; may be null */
} ms_description_source;

/*
 * Loads it, in place of any from the same file. With a `program`, it is first checked against that:
 * a rule that does not fit its type is an error, and `remarks` gets a line for each subject that
 * the program does not have. After an error nothing has changed.
 */
ms_error *ms_descriptions_add(ms_types *types, const ms_description_source *source,
                              const ms_snapshot *program, ms_text *remarks);
/*
 * For one that the user did not ask for just now, and which must not stop what they did ask for. A
 * mistake in it is kept for ms_description_find_problem.
 */
ms_error *ms_descriptions_offer(ms_types *types, const ms_description_source *source);
/* By its file, or a shipped one by its name: "redis". */
ms_error *ms_descriptions_remove(ms_types *types, const char *name);
/* A line for each, and for each rule that does not apply to `program`, which may be null. */
ms_error *ms_descriptions_list(ms_types *types, const ms_snapshot *program, ms_text *out);

/* Those that apply to a snapshot. They live as long as the type table. */
typedef MS_ARRAY(const ms_description *) ms_description_list;
ms_error *ms_descriptions_for(const ms_snapshot *snapshot, ms_description_list *out);
const ms_description_source *ms_description_origin(const ms_description *description);
bool ms_description_has_pools(const ms_description *description);
ms_noise ms_description_most_noise(const ms_description *description);

/* Checks one of the user's against a program, once. Null if all its rules fit; else the first
 * cause.
 */
ms_error *ms_description_find_problem(const ms_description *constant, const ms_snapshot *program,
                                      const char **out);

/* Gives each name in it that may be that of a type or an enumerator. */
ms_error *ms_description_each_name(const ms_description *description,
                                   ms_error *(*take)(void *context, const char *name),
                                   void *context);
