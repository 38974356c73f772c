/*
 * Pairs the objects that two snapshots list. A WHAT pairs by its words. Any other device buffer is
 * its allocation: its name is only that of the parameter that it was last passed as.
 */
#include <xxhash.h>

#include "core/diff/internal.h"
#include "core/diff/pair/internal.h"
#include "core/select/device_words.h"

typedef struct item {
    const ms_object *object;
    ms_range range;  /* with the unnamed rest of a buffer that is too short for an element */
    uint64_t number; /* in the order of allocation; 0 if that is not known */
    bool is_what;
    struct item *partner;
} item;

typedef MS_ARRAY(item) items;
typedef MS_ARRAY(item *) item_list;
typedef int item_order(const item *a, const item *b);

typedef struct sides {
    ms_pairing *pairing;
    items old, new;
} sides;

static void free_sides(sides *s)
{
    ms_array_free(&s->old);
    ms_array_free(&s->new);
}

static const char *name_of(const item *it)
{
    return it->object->name ? it->object->name : "";
}

/* Whether a buffer's name comes from this word: "d", "d@n", "d[2]@n", or "*d" for "(*d)". */
static bool is_named_by(const char *name, const char *word)
{
    size_t length = strlen(name);
    if (*name == '(' && length > 2 && !ms_starts_with(word, name)) {
        name++;
        length -= 2;
    }
    return strncmp(word, name, length) == 0 && strchr("@[", word[length]);
}

/* Beside --region device, only the snapshot's words tell which buffers the user named. */
static bool is_what(const ms_what *what, const ms_object *object)
{
    if (!object->space || (what->devices.count && !what->parts))
        return true;
    MS_EACH (word, &what->devices)
        if (object->name && is_named_by(object->name, *word))
            return true;
    return false;
}

static ms_error *gather(const ms_diff_space *space, const ms_snapshot *snapshot, items *out)
{
    MS_AUTO(ms_arena_free) ms_arena words = {0};
    MS_AUTO(ms_what_free) ms_what what = {0};
    MS_TRY(ms_device_words_of(snapshot, &words, &what));
    MS_EACH (object, &snapshot->objects) {
        if (!ms_diff_space_has(space, object))
            continue;
        item *last = out->count ? &out->items[out->count - 1] : NULL;
        if (last && object->space && !object->name && last->range.end == object->range.start &&
            last->object->identity == object->identity)
            last->range.end = object->range.end;
        else
            MS_TRY(MS_APPEND(
                out, (item){object, object->range, object->allocation, is_what(&what, object)}));
    }
    return NULL;
}

/* Older files have no numbers, but OpenCL's identities rise in the same order. */
static void number_by_identity(sides *s)
{
    items *both[] = {&s->old, &s->new};
    bool lacks_any = false;
    for (size_t i = 0; i < MS_COUNT(both); i++)
        MS_EACH (it, both[i])
            lacks_any |= !it->number;
    for (size_t i = 0; lacks_any && i < MS_COUNT(both); i++)
        MS_EACH (it, both[i])
            it->number = it->object->identity;
}

static bool types_agree(const item *old, const item *new)
{
    const ms_object *a = old->object, *b = new->object;
    /* A buffer has no type until a kernel is given it. */
    if ((!a->type || !b->type) && !(old->is_what && new->is_what))
        return true;
    if (a->form == MS_NAME_OF_ELEMENTS && a->type && b->type)
        return ms_types_agree(a->type->element, b->type->element);
    return ms_types_agree(a->type, b->type);
}

static int order_by_name(const item *a, const item *b)
{
    int order = MS_ORDER(a->object->form, b->object->form);
    order = order ? order : MS_ORDER(a->object->first_index, b->object->first_index);
    return order ? order : strcmp(name_of(a), name_of(b));
}

static int order_by_number(const item *a, const item *b)
{
    return MS_ORDER(a->number, b->number);
}

/* Namesakes stay in the order of allocation, or else of the snapshot's list. */
static int compare_names(const void *left, const void *right)
{
    const item *a = *(item *const *)left, *b = *(item *const *)right;
    int order = order_by_name(a, b);
    order = order ? order : order_by_number(a, b);
    return order ? order : MS_ORDER(a, b);
}

/* The parts of one allocation stay in the order of their addresses. */
static int compare_numbers(const void *left, const void *right)
{
    const item *a = *(item *const *)left, *b = *(item *const *)right;
    int order = order_by_number(a, b);
    return order ? order : ms_range_compare(&a->range, &b->range);
}

typedef enum {
    WHATS,
    NUMBERED,
    ALL,
} choice;

/* The items of both sides that are still single, sorted. */
typedef struct singles {
    item_list old, new;
} singles;

static void free_singles(singles *s)
{
    ms_array_free(&s->old);
    ms_array_free(&s->new);
}

static ms_error *list_side(const items *all, choice which, item_list *out)
{
    MS_EACH (it, all)
        if (!it->partner && (which == WHATS ? it->is_what : which == ALL || it->number))
            MS_TRY(MS_APPEND(out, it));
    MS_SORT(out, which == NUMBERED ? compare_numbers : compare_names);
    return NULL;
}

static ms_error *list_singles(const sides *s, choice which, singles *out)
{
    MS_TRY(list_side(&s->old, which, &out->old));
    return list_side(&s->new, which, &out->new);
}

/* Advances to the next two that are equal in this order. False if there are none. */
static bool find_equal(const singles *s, item_order *order, size_t *old, size_t *new)
{
    while (*old < s->old.count && *new < s->new.count) {
        int sign = order(s->old.items[*old], s->new.items[*new]);
        if (!sign)
            return true;
        ++*(sign < 0 ? old : new);
    }
    return false;
}

/* Two WHATs of different words are different things, whatever they lead to. */
static void join(item *old, item *new)
{
    if (types_agree(old, new) && !(old->is_what && new->is_what &&order_by_name(old, new))) {
        old->partner = new;
        new->partner = old;
    }
}

static void join_equal(const singles *s, item_order *order)
{
    for (size_t i = 0, j = 0; find_equal(s, order, &i, &j); i++, j++)
        join(s->old.items[i], s->new.items[j]);
}

static ms_error *join_by_name(const sides *s, choice which)
{
    MS_AUTO(free_singles) singles found = {0};
    MS_TRY(list_singles(s, which, &found));
    join_equal(&found, order_by_name);
    return NULL;
}

/* By name, unless both have numbers: then those have had the last word. */
static ms_error *join_unnumbered(const sides *s)
{
    MS_AUTO(free_singles) singles found = {0};
    MS_TRY(list_singles(s, ALL, &found));
    for (size_t i = 0, j = 0; find_equal(&found, order_by_name, &i, &j); i++, j++)
        if (!found.old.items[i]->number || !found.new.items[j]->number)
            join(found.old.items[i], found.new.items[j]);
    return NULL;
}

static bool have_one_size(const item *a, const item *b)
{
    return ms_range_size(a->range) == ms_range_size(b->range);
}

/* What the buffers that have one number in both runs say about pairing them so. */
typedef struct evidence {
    size_t common;
    bool sizes_differ, names_differ;
    bool names_are_permuted; /* or equal */
} evidence;

static evidence weigh_numbers(const singles *s)
{
    evidence found = {0};
    uint64_t balance = 0;
    for (size_t i = 0, j = 0; find_equal(s, order_by_number, &i, &j); i++, j++) {
        const char *old = name_of(s->old.items[i]), *new = name_of(s->new.items[j]);
        found.common++;
        found.sizes_differ |= !have_one_size(s->old.items[i], s->new.items[j]);
        found.names_differ |= strcmp(old, new) != 0;
        balance += XXH3_64bits(old, strlen(old)) - XXH3_64bits(new, strlen(new));
    }
    found.names_are_permuted = !balance;
    return found;
}

static bool have_same_sizes_in_order(const singles *s)
{
    bool are_same = s->old.count == s->new.count;
    for (size_t i = 0; are_same && i < s->old.count; i++)
        are_same = have_one_size(s->old.items[i], s->new.items[i]);
    return are_same;
}

static ms_error *warn_of_allocations(const sides *s, const char *way)
{
    return ms_diff_warn(s->pairing->diff, MS_WARNING_NOTE,
                        "the two runs allocated differently on %s, so buffers are paired by %s, "
                        "which may be wrong; name them with --device to be sure",
                        s->pairing->space->name, way);
}

static ms_error *join_allocations(const sides *s)
{
    MS_AUTO(free_singles) singles found = {0};
    MS_TRY(list_singles(s, NUMBERED, &found));
    if (!found.old.count || !found.new.count)
        return NULL;
    evidence numbers = weigh_numbers(&found);
    /* OpenMP names a mapping as it is made, and never again. */
    bool contradicts = numbers.names_differ && ms_starts_with(s->pairing->space->name, "openmp");
    bool is_whole = numbers.common == found.old.count && numbers.common == found.new.count;
    if (!numbers.sizes_differ && !contradicts && is_whole) {
        join_equal(&found, order_by_number);
        return NULL;
    }
    if (have_same_sizes_in_order(&found) && !contradicts) {
        for (size_t i = 0; i < found.old.count; i++)
            join(found.old.items[i], found.new.items[i]);
        return warn_of_allocations(s, "the order of those that remain");
    }
    /* A side that has only WHATs lacks the other buffers, and their names, for that reason. */
    const ms_diff *diff = s->pairing->diff;
    bool is_selective = !(diff->old->parts & diff->new->parts &MS_PART_DEVICE);
    if (numbers.common && !numbers.sizes_differ &&
        (is_selective || (numbers.names_are_permuted && !contradicts))) {
        join_equal(&found, order_by_number);
        return is_selective ? NULL : warn_of_allocations(s, "the order of allocation");
    }
    MS_TRY(join_by_name(s, ALL));
    return warn_of_allocations(s, "name");
}

/* Says so where names and allocations disagree, or where names are all that there is. */
static ms_error *note_names(const sides *s)
{
    const item *renamed = NULL;
    size_t by_parameter = 0;
    MS_EACH (it, &s->new) {
        if (!it->partner || it->is_what || it->partner->is_what)
            continue;
        if (!renamed && order_by_name(it, it->partner))
            renamed = it;
        by_parameter += !(it->number && it->partner->number) && ms_starts_with(name_of(it), "arg");
    }
    if (renamed)
        MS_TRY(
            ms_diff_warn(s->pairing->diff, MS_WARNING_NOTE,
                         "buffers are paired by allocation, not by name: what is now '%s' was '%s'",
                         name_of(renamed), name_of(renamed->partner)));
    if (by_parameter)
        MS_TRY(ms_diff_warn(s->pairing->diff, MS_WARNING_NOTE,
                            "the order of allocation on %s is not known for all buffers, so some "
                            "are paired by the parameter that they were last passed as, which may "
                            "be wrong; name them with --device to be sure",
                            s->pairing->space->name));
    return NULL;
}

static ms_error *report_lone(ms_pairing *pairing, ms_change_kind kind, const items *own)
{
    MS_EACH (it, own) {
        uint64_t paired = it->partner ? ms_range_size(it->partner->range) : 0;
        if (!it->partner && it->object->space)
            MS_TRY(ms_pair_lone(pairing, kind, it->range, it->object, MS_DETAIL_UNPAIRED));
        if (it->partner && paired < ms_range_size(it->range))
            MS_TRY(ms_pair_lone(pairing, kind, (ms_range){it->range.start + paired, it->range.end},
                                it->object, MS_DETAIL_LONGER));
    }
    return NULL;
}

ms_error *ms_pair_objects(ms_pairing *pairing)
{
    MS_AUTO(free_sides) sides s = {pairing};
    MS_TRY(gather(pairing->space, pairing->diff->old, &s.old));
    MS_TRY(gather(pairing->space, pairing->diff->new, &s.new));
    if (ms_starts_with(pairing->space->name, "opencl"))
        number_by_identity(&s);
    MS_TRY(join_by_name(&s, WHATS));
    MS_TRY(join_allocations(&s));
    MS_TRY(join_unnumbered(&s));
    MS_TRY(note_names(&s));
    MS_EACH (it, &s.new)
        if (it->partner)
            MS_TRY(ms_pair_add(pairing, MS_PAIR_SELECTED, it->partner->range, it->range, true));
    MS_TRY(report_lone(pairing, MS_REMOVED, &s.old));
    return report_lone(pairing, MS_ADDED, &s.new);
}
