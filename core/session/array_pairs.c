#include "core/session/array_pairs.h"

#include "core/file/moved.h"
#include "core/file/npy.h"
#include "core/file/npy_dtype.h"
#include "core/file/row_order.h"
#include "core/types/likeness.h"

typedef struct {
    const char *name;
    const ms_snapshot *snapshot;
    bool is_npy;
    ms_selection arrays; /* in the end, in the order of their partners */
} side;

typedef struct {
    const ms_what *what;
    side sides[2];
    side *home, *guest; /* the guest's arrays are viewed at the addresses of the other's */
    ms_selection *only;
} pairing;

static void free_pairing(pairing *p)
{
    ms_selection_free(&p->sides[0].arrays);
    ms_selection_free(&p->sides[1].arrays);
}

static bool is_host_only(const ms_snapshot *snapshot)
{
    return snapshot->host.extents.count && !snapshot->devices.count &&
           !(snapshot->parts & MS_PART_DEVICE);
}

static bool is_device_only(const ms_snapshot *snapshot)
{
    return snapshot->devices.count && !snapshot->host.extents.count;
}

bool ms_snapshots_need_array_pairs(const ms_snapshot *old, const ms_snapshot *new)
{
    return ms_snapshot_is_npy(old) || ms_snapshot_is_npy(new) ||
           (is_host_only(old) && is_device_only(new)) || (is_device_only(old) && is_host_only(new));
}

/* "'v@64' in h (host)", or the name of a .npy file. */
static void format_array(ms_text *out, const side *s, const ms_object *array)
{
    if (s->is_npy) {
        ms_text_add(out, s->name);
        return;
    }
    ms_text_add(out, "'");
    ms_array_format_name(out, array);
    ms_text_format(out, "' in %s (%s)", s->name, ms_object_space(array));
}

static void format_list(ms_text *out, const side *s)
{
    enum {
        LISTED = 8
    };
    const ms_objects *arrays = &s->arrays.objects;
    for (size_t i = 0; i < ms_min(arrays->count, LISTED); i++) {
        ms_text_add(out, i ? ", " : "");
        ms_array_format_name(out, &arrays->items[i]);
    }
    ms_text_add(out, arrays->count > LISTED ? ", ..." : arrays->count ? "" : "no array by name");
}

static ms_error *select_arrays(side *s, const ms_what *what)
{
    s->arrays.objects.count = 0;
    return ms_select_arrays(what, (ms_named_snapshot){s->name, s->snapshot}, &s->arrays);
}

static ms_error *choose_against_npy(pairing *p)
{
    MS_TRY(select_arrays(p->guest, &(ms_what){0}));
    MS_TRY(select_arrays(p->home, p->home->is_npy ? &(ms_what){0} : p->what));
    ms_objects *found = &p->home->arrays.objects;
    /* Where a name is on both the host and a device, only --device means the device's. */
    if (found->count == 2 && p->what->expressions.count == 1 && !p->what->devices.count &&
        !found->items[0].space != !found->items[1].space) {
        found->items[0] = found->items[found->items[0].space != NULL];
        found->count = 1;
    }
    if (found->count == 1)
        return NULL;
    MS_AUTO(ms_text_free) ms_text list = {0};
    format_list(&list, p->home);
    return ms_fail("'%s' is one array, so name one of '%s' to compare it with, after --; there is "
                   "%s",
                   p->guest->name, p->home->name, ms_text_string(&list));
}

static bool share_name(const ms_object *a, const ms_object *b)
{
    return a->name && b->name && strcmp(a->name, b->name) == 0 && a->first_index == b->first_index;
}

/* Puts the guest's arrays in the order of their namesakes, if each has one. */
static bool order_by_name(pairing *p)
{
    ms_objects *homes = &p->home->arrays.objects, *guests = &p->guest->arrays.objects;
    for (size_t i = 0; i < homes->count; i++) {
        size_t found = i, matches = 0;
        for (size_t j = i; j < guests->count; j++) {
            if (share_name(&homes->items[i], &guests->items[j])) {
                found = j;
                matches++;
            }
        }
        if (matches != 1)
            return false;
        ms_object displaced = guests->items[i];
        guests->items[i] = guests->items[found];
        guests->items[found] = displaced;
    }
    return true;
}

/* A plain WHAT is for the host, and for the device too if that has a buffer of the name. */
static ms_error *choose_host_and_device(pairing *p)
{
    const ms_what *what = p->what;
    ms_what on_host = {.expressions = what->expressions, .type = what->type};
    ms_what on_device = {.devices = what->devices.count ? what->devices : what->expressions,
                         .type = what->type};
    MS_TRY(select_arrays(p->guest, &on_host));
    ms_error *error = select_arrays(p->home, &on_device);
    if (error && !what->devices.count && error->code != MS_ERROR_NO_MEMORY) {
        ms_error_free(error);
        error = select_arrays(p->home, &(ms_what){.type = what->type});
    }
    MS_TRY(error);
    size_t count = p->home->arrays.objects.count;
    bool are_in_order = count == 1 || (what->expressions.count && what->devices.count);
    if (count && count == p->guest->arrays.objects.count && (are_in_order || order_by_name(p)))
        return NULL;
    MS_AUTO(ms_text_free) ms_text hosts = {0}, devices = {0};
    format_list(&hosts, p->guest);
    format_list(&devices, p->home);
    return ms_fail("'%s' holds only host memory (%s), and '%s' only device memory (%s); say which "
                   "to pair, as in --device BUFFER -- ARRAY",
                   p->guest->name, ms_text_string(&hosts), p->home->name, ms_text_string(&devices));
}

/* With -t, an array of bytes or of unsigned integers as wide as that type is read as it. */
static ms_error *retype_npy(const pairing *p, side *s)
{
    ms_object *array = s->arrays.objects.items;
    ms_dimensions dimensions = ms_dimensions_of(array->type);
    const ms_type *own = dimensions.element, *number = ms_type_innermost(own), *wanted;
    MS_TRY(ms_resolve_type(&(ms_scope){p->home->snapshot}, p->what->type, &wanted));
    if (ms_types_hold_same_numbers(own, wanted))
        return NULL;
    bool is_plain = number->kind == MS_TYPE_INT && !number->is_signed && wanted->size;
    uint64_t *last = &dimensions.lengths[dimensions.rank ? dimensions.rank - 1 : 0];
    if (is_plain && own->size == 1 && *last % wanted->size == 0 && dimensions.rank)
        *last /= wanted->size;
    else if (!is_plain || own->size != wanted->size)
        return ms_fail("'%s' is of %s, which -t cannot turn into %s: it reads only bytes, and "
                       "unsigned integers of the same width",
                       s->name, own->name, wanted->name);
    dimensions.element = wanted;
    return ms_dimensions_type(ms_module_set_types(s->snapshot->module_set), &dimensions,
                              &array->type);
}

typedef enum {
    SIZES,
    DTYPES,
    SHAPES,
} mismatch;

static void format_trait(ms_text *out, const ms_object *array, mismatch trait)
{
    ms_dimensions dimensions = array->type ? ms_dimensions_of(array->type) : (ms_dimensions){0};
    if (trait == SIZES)
        ms_text_format(out, "%s bytes%s%s", ms_count(ms_range_size(array->range)).text,
                       array->type ? " of " : "", array->type ? array->type->name : "");
    else if (trait == SHAPES)
        ms_dimensions_format(out, &dimensions);
    else if (dimensions.element && dimensions.element->kind == MS_TYPE_STRUCT)
        ms_npy_format_dtype(out, dimensions.element, (ms_platform){0}, &(unsigned){0});
    else if (dimensions.element)
        ms_text_add(out, dimensions.element->name);
}

static ms_error *refuse(const pairing *p, size_t pair, mismatch trait)
{
    static const char *const traits[] = {"lengths", "dtypes", "shapes"};
    MS_AUTO(ms_text_free) ms_text text = {0};
    for (const side *s = p->sides; s < p->sides + 2; s++) {
        ms_text_add(&text, s == p->sides ? "" : ", but ");
        format_array(&text, s, &s->arrays.objects.items[pair]);
        ms_text_add(&text, " has ");
        format_trait(&text, &s->arrays.objects.items[pair], trait);
    }
    bool is_npy = p->guest->is_npy;
    return ms_fail("the %s differ: %s%s", trait == DTYPES && !is_npy ? "types" : traits[trait],
                   ms_text_string(&text),
                   trait == SIZES              ? "; WHAT@N selects N elements"
                   : trait == DTYPES && is_npy ? "; convert one with astype"
                                               : "");
}

static ms_error *require_twins(const pairing *p, const ms_type *a, const ms_type *b)
{
    ms_dimensions first = ms_dimensions_of(a), second = ms_dimensions_of(b);
    if (!ms_types_are_twins(first.element, second.element))
        return refuse(p, 0, DTYPES);
    return ms_dimensions_have_same_shape(&first, &second) ? NULL : refuse(p, 0, SHAPES);
}

/* So a struct compares with the array that it was exported as, even if it has bases or unions. */
static bool have_one_dtype(const ms_type *a, const ms_type *b)
{
    MS_AUTO(ms_text_free) ms_text first = {0}, second = {0};
    ms_npy_format_dtype(&first, ms_npy_dimensions_of(a).element, (ms_platform){0}, &(unsigned){0});
    ms_npy_format_dtype(&second, ms_npy_dimensions_of(b).element, (ms_platform){0}, &(unsigned){0});
    return !first.failed && !second.failed && strcmp(first.data, second.data) == 0;
}

/* A guessed type, or plain bytes, gives way to the other side's. */
static unsigned certainty(const side *s, const ms_object *array)
{
    if (!array->type)
        return 0;
    const ms_type *number = ms_type_innermost(array->type);
    bool is_bytes = number->kind == MS_TYPE_INT && number->size == 1 && !s->is_npy;
    return is_bytes ? 1 : array->is_type_guessed ? 2 : 3;
}

/* `out` gets the one of the two whose type both are read as. */
static ms_error *choose_type(const pairing *p, size_t pair, const ms_object **out)
{
    const ms_object *home = &p->home->arrays.objects.items[pair];
    const ms_object *guest = &p->guest->arrays.objects.items[pair];
    *out = home;
    if (p->home->is_npy)
        return require_twins(p, home->type, guest->type);
    if ((home->type && home->type->has_gaps) || (guest->type && guest->type->has_gaps))
        return refuse(p, pair, SHAPES);
    unsigned at_home = certainty(p->home, home), of_guest = certainty(p->guest, guest);
    bool are_both_typed = at_home == 3 && of_guest == 3;
    if (are_both_typed && !ms_types_hold_same_numbers(home->type, guest->type) &&
        !(p->guest->is_npy && have_one_dtype(home->type, guest->type)))
        return refuse(p, pair, DTYPES);
    if (ms_range_size(home->range) != ms_range_size(guest->range))
        return refuse(p, pair, SIZES);
    if (!are_both_typed) {
        *out = of_guest > at_home ? guest : home;
        return NULL;
    }
    ms_dimensions first = ms_dimensions_of(home->type), second = ms_dimensions_of(guest->type);
    if (first.rank > 1 && second.rank > 1 && first.element->size == second.element->size &&
        !ms_dimensions_have_same_shape(&first, &second))
        return refuse(p, pair, SHAPES);
    /* Fields say more than a shape does, and a shape more than a flat array. */
    if (ms_type_is_record(first.element) != ms_type_is_record(second.element))
        *out = ms_type_is_record(first.element) ? home : guest;
    else
        *out = second.rank > first.rank ? guest : home;
    return NULL;
}

/* Whether a program's array has the file's shape by its own subscripts, and another order. */
static bool pairs_by_subscripts(const pairing *p)
{
    const ms_type *own = p->home->arrays.objects.items->type;
    const ms_axes *axes = ms_array_axes(own);
    if (!p->guest->is_npy || !axes || ms_array_is_packed(own, false))
        return false;
    ms_dimensions file = ms_dimensions_of(p->guest->arrays.objects.items->type), wanted = {0};
    for (unsigned i = 0; i < axes->rank; i++)
        if (axes->items[i].cut != MS_AXIS_FIXED)
            wanted.lengths[wanted.rank++] = axes->items[i].count;
    return ms_dimensions_have_same_shape(&file, &wanted);
}

static ms_error *add_by_subscripts(const pairing *p, ms_object *array)
{
    const ms_type *file = p->guest->arrays.objects.items->type;
    if (!ms_types_hold_same_numbers(array->type, file) && !have_one_dtype(array->type, file))
        return refuse(p, 0, DTYPES);
    MS_TRY(ms_row_order_type(array->type, &array->type));
    array->range.end = array->range.start + array->type->size;
    return array->type->size == file->size ? NULL : refuse(p, 0, SIZES);
}

static ms_error *add_note(const pairing *p, size_t pair, const ms_object *array)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    for (const side *s = p->sides; s < p->sides + 2; s++) {
        ms_text_add(&text, s == p->sides ? "paired " : " with ");
        format_array(&text, s, &s->arrays.objects.items[pair]);
    }
    ms_text_format(&text, ", as %s", array->type ? array->type->name : "bytes");
    if (pairs_by_subscripts(p))
        ms_text_add(&text,
                    "; elements are paired by their subscripts, so offsets are not the program's");
    else if (p->guest->is_npy && ms_npy_was_in_fortran_order(p->guest->snapshot))
        ms_text_add(&text, "; the file is in Fortran order and is taken row by row, so for "
                           "column-major memory save its transpose");
    MS_TRY(ms_text_check(&text));
    const char *note = ms_arena_string(&p->only->arena, text.data);
    return note ? MS_APPEND(&p->only->notes, note) : &ms_no_memory;
}

static ms_error *add_pair(const pairing *p, size_t pair)
{
    const ms_object *home = &p->home->arrays.objects.items[pair], *typed = home;
    ms_object array = *home;
    MS_TRY(pairs_by_subscripts(p) ? add_by_subscripts(p, &array) : choose_type(p, pair, &typed));
    if (typed != home) {
        array.type = typed->type;
        array.is_type_guessed = typed->is_type_guessed;
        array.form = MS_NAME_OF_OBJECT;
        array.first_index = 0;
        array.name = array.name ? array.name : "array";
    }
    MS_TRY(ms_objects_add(&p->only->objects, &p->only->arena, &array));
    if (!array.space)
        MS_TRY(ms_ranges_add(&p->only->ranges, array.range));
    return p->home->is_npy ? NULL : add_note(p, pair, &array);
}

static ms_error *make_view(const pairing *p, const side *s, ms_snapshot **out)
{
    const ms_snapshot *home = p->home->snapshot;
    MS_TRY(ms_snapshot_create(home->module_set, home->host.store, home->host.platform, out));
    /* NumPy leaves whatever was there in padding, and does not copy it. */
    const ms_objects *from = &s->arrays.objects, *to = &p->only->objects;
    MS_TRY(p->guest->is_npy ? ms_snapshot_move_without_padding(*out, s->snapshot, from, to)
                            : ms_snapshot_move_objects(*out, s->snapshot, from, to));
    (*out)->process_id = MS_PROCESS_OF_EVERY_NPY;
    return NULL;
}

ms_error *ms_pair_arrays(const ms_what *what, const ms_named_snapshot sides[2],
                         ms_snapshot *views[2], ms_selection *only)
{
    MS_AUTO(free_pairing) pairing p = {what, .only = only};
    for (size_t i = 0; i < 2; i++)
        p.sides[i] =
            (side){sides[i].name, sides[i].snapshot, ms_snapshot_is_npy(sides[i].snapshot)};
    bool is_old_guest =
        p.sides[0].is_npy || (!p.sides[1].is_npy && is_host_only(sides[0].snapshot));
    p.home = &p.sides[is_old_guest];
    p.guest = &p.sides[!is_old_guest];
    if (what->parts & MS_PART_PROCESS || what->sections.count || what->modules.count)
        return ms_fail("'%s' and '%s' can only be compared array by array; name arrays after --, "
                       "and no region, section or module",
                       sides[0].name, sides[1].name);
    if (p.home->snapshot->host.platform.big_endian != p.guest->snapshot->host.platform.big_endian)
        return ms_fail("'%s' is big-endian; write its array with 'memsnap export --npz', and "
                       "compare that",
                       p.home->snapshot->host.platform.big_endian ? p.home->name : p.guest->name);
    MS_TRY(p.guest->is_npy ? choose_against_npy(&p) : choose_host_and_device(&p));
    for (side *s = p.sides; s < p.sides + 2 && what->type; s++)
        if (s->is_npy)
            MS_TRY(retype_npy(&p, s));
    for (size_t pair = 0; pair < p.home->arrays.objects.count; pair++)
        MS_TRY(add_pair(&p, pair));
    MS_TRY(make_view(&p, &p.sides[0], &views[0]));
    return make_view(&p, &p.sides[1], &views[1]);
}
