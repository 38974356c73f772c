/*
 * What descriptions say beyond a value type (core/value/value.h).
 *
 * A struct with rules is a wrapper around a copy of itself, in which each member that has rules has
 * a copy of its type. The copies keep their kind and their fields, so a pointer stays a pointer. A
 * member whose meaning depends on a condition is a variant, and text, a list or a map is a
 * container. The rest is asked for here. `address` is always that of a value of `type`.
 */
#pragma once

#include "core/elf/module.h"
#include "core/value/value.h"

/* A struct or union with its rules applied; any other type itself. */
static inline const ms_type *ms_described(const ms_type *type, ms_platform platform)
{
    const ms_value_type *value = ms_value_type_of(type, platform);
    return ms_value_is(value, MS_VALUE_WRAPPER) && value->is_described ? value->element : type;
}

/* The type of a global variable, with the rules about that variable applied. `type` may be null. */
const ms_type *ms_described_variable(ms_module *module, const char *name, const ms_type *type);

/* Steps through described wrappers and variants, as long as the path stays the same. */
void ms_described_settle(ms_part *part, ms_space *space);

typedef enum {
    MS_RULE_SILENT, /* no rule holds */
    MS_RULE_HOLDS,
    MS_RULE_FAILS, /* one holds, but cannot be evaluated or gives nonsense */
} ms_rule_outcome;

typedef struct ms_described_count {
    uint64_t used, room; /* elements */
} ms_described_count;

/* For a pointer or an array. */
ms_rule_outcome ms_described_count_of(const ms_type *type, ms_space *space, uint64_t address,
                                      ms_described_count *out);
bool ms_described_has_count(const ms_type *type);
/* Where a pointer leads, which under `to` is not its value. */
bool ms_described_read_pointer(const ms_type *type, ms_space *space, uint64_t address,
                               uint64_t *out);
/* What a struct that a pointer leads to is the start of; or `type`. */
const ms_type *ms_described_downcast(const ms_type *type, ms_space *space, uint64_t address);
/* Whether pointers to it are to one object: it may be the start of another, or is subscripted. */
bool ms_described_is_single(const ms_type *type, ms_platform platform);
/* Whether it is a pointer to characters that rules make nothing but text of. */
bool ms_described_is_text(const ms_type *type);
bool ms_described_is_never_followed(const ms_type *type);
bool ms_described_is_followed_last(const ms_type *type);
/* Whether a rule has given it another type, so that what it leads to is no guess. */
bool ms_described_is_retyped(const ms_type *type);

/*
 * The member that holds a struct's list or map of this name, or with null the one that the struct
 * is subscripted for. False if there is none, or its condition does not hold.
 */
bool ms_described_find_entries(const ms_part *record, ms_space *space, const char *name,
                               ms_part *out);

/* In rising order of how much is hidden. */
typedef enum {
    MS_NOISE_NONE,
    MS_NOISE_FOLDED,      /* by a shipped description */
    MS_NOISE_HIDDEN,      /* by the user's */
    MS_NOISE_BOOKKEEPING, /* where a pool's free slots start */
} ms_noise;

/*
 * A rule may be only about the elements that a member leads to, from some index on. It counts only
 * if `from` is not null, and then sets that.
 */
ms_noise ms_described_noise(const ms_type *type, ms_space *space, uint64_t address, uint64_t *from);
/* The most that any part says on the way from `whole` to `address`. */
ms_noise ms_described_noise_at(const ms_part *whole, ms_space *space, uint64_t address,
                               uint64_t *from);

/*
 * What to show in place of a value: by its `shows`, or for a pointer by that of its target. False
 * if nothing says.
 */
bool ms_described_show(const ms_part *part, ms_space *space, ms_datum *out);

/* Follows a datum that is a part as far as `shows`, text and C strings lead. */
bool ms_datum_settle(ms_datum *datum, ms_space *space);

/* The first rule about it that holds, or else the first at all: "FILE:LINE". Null if it has none.
 */
const char *ms_described_place(const ms_type *type, ms_space *space, uint64_t address);
/* Whether it is a union or an untyped pointer that is set, and none of its rules holds. */
bool ms_described_has_no_case(const ms_type *type, ms_space *space, uint64_t address);

/* Slots of one size, which the program hands out itself. */
typedef struct ms_pool {
    ms_range range;
    uint64_t slot_size;
} ms_pool;

typedef struct ms_pool_taker {
    ms_error *(*pool)(void *context, ms_pool pool);
    ms_error *(*free)(void *context, ms_range slots, ms_range link); /* `link` may be empty */
    void *context;
} ms_pool_taker;

bool ms_described_has_pools(const ms_type *type);
/* Gives a struct's pools and free slots. If a rule meets nonsense, `problem` gets its place. */
ms_error *ms_described_each_pool(const ms_type *type, ms_space *space, uint64_t address,
                                 const ms_pool_taker *taker, const char **problem);
