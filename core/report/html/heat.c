/* The heat maps of a diff's arrays and buffers, as members of a page's document. */
#include <inttypes.h>
#include <math.h>

#include "core/numeric/grade.h"
#include "core/numeric/heat.h"
#include "core/report/fields.h"
#include "core/report/html/page.h"
#include "core/report/text/array.h"

enum {
    FEWEST_ELEMENTS = 16, /* fewer are easier to read in the table */
    FEWEST_BYTES = 64,
    CANDIDATE_LIMIT = 2000,
    VISIT_LIMIT = 100000, /* of the arrays in one object */
    MAGNITUDES = 26,
};

typedef struct candidate {
    ms_numbers array;
    const char *path, *type, *summary, *unit;
    bool has_new_nan_or_inf;
} candidate;

typedef struct finder {
    ms_diff *diff;
    MS_ARRAY(candidate) found;
    uint64_t omitted, visits;
    ms_arena arena;
} finder;

static void finder_free(finder *state)
{
    ms_array_free(&state->found);
    ms_arena_free(&state->arena);
}

static ms_error *keep(finder *state, candidate found, const ms_text *summary)
{
    found.path = ms_arena_string(&state->arena, found.path);
    found.summary = ms_arena_string(&state->arena, ms_text_string(summary));
    return found.path && found.summary && !summary->failed ? MS_APPEND(&state->found, found)
                                                           : &ms_no_memory;
}

/* Returns whether there is room for another candidate. If not, counts it as omitted. */
static bool admit_candidate(finder *state)
{
    state->omitted += state->found.count >= CANDIDATE_LIMIT;
    return state->found.count < CANDIDATE_LIMIT;
}

static ms_error *visit_array(void *context, const ms_changed_array *array, bool *enter)
{
    finder *state = context;
    *enter = false;
    if (++state->visits > VISIT_LIMIT)
        return &ms_stop;
    if (ms_shape_count(&array->numbers.shape) < FEWEST_ELEMENTS || !admit_candidate(state))
        return NULL;
    const ms_tolerance *tolerance = &state->diff->options.tolerance;
    ms_summary summary;
    MS_TRY(ms_numbers_summarize(&array->numbers, tolerance, state->diff->work, &summary));
    MS_AUTO(ms_text_free) ms_text path = {0}, text = {0};
    ms_path_format(&path, array->path);
    MS_TRY(ms_text_check(&path));
    ms_marks marks = ms_group_marks(array->group);
    if (marks.is_fresh) {
        ms_format_fresh_summary(&text, &array->numbers, &summary);
        ms_text_add(&text, "; the map compares them with leftovers");
    } else {
        ms_format_summary(&text, &array->numbers, &summary, tolerance);
    }
    ms_text_add(&text, marks.is_guess ? "; its name or length is a guess" : "");
    return keep(state,
                (candidate){array->numbers, ms_text_string(&path), array->type->name,
                            .unit = "element",
                            .has_new_nan_or_inf = summary.new_nan || summary.new_inf},
                &text);
}

/* A raw dump has no mappings and no objects. */
static bool is_dump(const ms_group *group)
{
    return group->place.area == MS_AREA_UNMAPPED && !ms_range_size(group->place.object.range);
}

/* An array of structs or pointers, or a buffer with no type, shows only what changed. */
static bool view_as_opaque(const ms_group *group, const ms_object *object, ms_numbers *out)
{
    const ms_type *type = object->type;
    *out =
        (ms_numbers){&group->space->delta, object->range.start, .first_index = object->first_index,
                     .within = ms_range_clip(group->range, object->range)};
    if (!type) {
        out->shape = (ms_shape){1, {ms_range_size(object->range)}};
        return (group->is_selected || group->class == MS_CLASS_DEVICE || is_dump(group)) &&
               ms_range_size(out->within) >= FEWEST_BYTES;
    }
    if (type->kind != MS_TYPE_ARRAY || ms_type_is_numeric_array(type) || ms_type_is_text(type))
        return false;
    for (; type->kind == MS_TYPE_ARRAY && !ms_type_is_text(type) && out->shape.rank < MS_RANK_LIMIT;
         type = type->element)
        out->shape.lengths[out->shape.rank++] = type->count;
    out->element = type;
    out->array = object->type;
    return type->size && ms_shape_count(&out->shape) >= FEWEST_ELEMENTS &&
           ms_range_size(out->within);
}

static ms_error *find_opaque(finder *state, const ms_group *group)
{
    const ms_object *object = is_dump(group) ? &(ms_object){group->range} : &group->place.object;
    candidate found = {.type = object->type ? object->type->name : NULL,
                       .unit = object->type ? "element" : "byte"};
    if (!view_as_opaque(group, object, &found.array) || !admit_candidate(state))
        return NULL;
    MS_AUTO(ms_text_free) ms_text path = {0}, text = {0};
    if (object->name)
        ms_object_format(&path, object);
    else
        ms_text_format(&path, "0x%" PRIx64, object->range.start);
    found.path = ms_text_string(&path);
    ms_text_format(&text, "%s of %s bytes changed", ms_count(group->changed).text,
                   ms_count(ms_range_size(object->range)).text);
    return keep(state, found, &text);
}

static ms_error *find_arrays(finder *state)
{
    ms_visitor visitor = {.array = visit_array, .context = state};
    MS_EACH (group, &state->diff->groups) {
        if (group->kind != MS_MODIFIED)
            continue;
        state->visits = 0;
        MS_TRY(find_opaque(state, group));
        MS_TRY(ms_error_except(ms_group_walk(state->diff, group, &visitor), MS_ERROR_STOP));
    }
    return NULL;
}

/* The letters are those of heat.js. */
static char state_of(const ms_heat_cell *cell, double largest)
{
    (void)largest;
    if (cell->grades & (MS_GRADE_NEW_NAN | MS_GRADE_NEW_INF))
        return cell->grades & MS_GRADE_NEW_NAN ? 'n' : 'i';
    if (cell->changed)
        return cell->changed < cell->compared ? 'p' : 'a';
    return cell->grades ? 't' : cell->compared ? 'u' : 'x';
}

/* 'A' is the largest, and each later letter is at most half of the one before. */
static char magnitude_of(const ms_heat_cell *cell, double largest)
{
    if (cell->max_abs <= 0)
        return '-';
    return (char)('A' + (int)fmin(MAGNITUDES - 1, log2(largest / cell->max_abs)));
}

/* Writes one letter for each cell, with a count before a letter that repeats. */
static void add_letters(ms_json *json, const char *key, const ms_heat *heat, double largest,
                        char (*letter_of)(const ms_heat_cell *, double))
{
    size_t count = heat->used;
    ms_json_begin_string(json, key);
    for (size_t start = 0, end; start < count; start = end) {
        char letter = letter_of(&heat->cells[start], largest);
        for (end = start + 1; end < count && letter_of(&heat->cells[end], largest) == letter;)
            end++;
        if (end - start > 1)
            ms_sink_format(json->out, "%zu", end - start);
        ms_sink_add_bytes(json->out, &letter, 1);
    }
    ms_json_end(json);
}

static void add_pair(ms_json *json, const char *key, uint64_t rows, uint64_t columns)
{
    ms_json_begin_array(json, key);
    ms_json_unsigned(json, NULL, rows);
    ms_json_unsigned(json, NULL, columns);
    ms_json_end(json);
}

static ms_error *add_map(ms_json *json, ms_diff *diff, const candidate *found, unsigned side)
{
    MS_AUTO(ms_heat_free) ms_heat heat = {0};
    const ms_numbers *array = &found->array;
    MS_TRY(ms_heat_create(array, &diff->options.tolerance, side, diff->work, &heat));
    double largest = 0;
    for (size_t i = 0; i < heat.used; i++)
        largest = fmax(largest, heat.cells[i].max_abs);

    MS_AUTO(ms_text_free) ms_text number = {0};
    ms_format_float(&number, largest, MS_FLOAT_DOUBLE);
    MS_TRY(ms_text_check(&number));

    ms_json_begin_object(json, NULL);
    add_pair(json, "grid", heat.height, heat.width);
    add_pair(json, "cell", heat.cell_rows, heat.cell_columns);
    add_pair(json, "shape", heat.rows, heat.columns);
    ms_json_bool(json, "flat", heat.is_wrapped);
    ms_json_unsigned(json, "rank", array->shape.rank);
    ms_json_unsigned(json, "elements", ms_shape_count(&array->shape));
    ms_json_unsigned(json, "first", array->shape.rank > 2 ? 0 : array->first_index);
    ms_json_literal(json, "largest", ms_text_string(&number));
    ms_page_add_name(json, "path", found->path);
    ms_page_add_name(json, "type", found->type);
    ms_page_add_name(json, "unit", found->unit);
    ms_page_add_name(json, "summary", found->summary);
    add_letters(json, "states", &heat, largest, state_of);
    add_letters(json, "magnitudes", &heat, largest, magnitude_of);
    ms_json_end(json);
    return NULL;
}

ms_error *ms_page_add_heat(ms_json *json, ms_diff *diff, ms_heat_limits limits)
{
    MS_AUTO(finder_free) finder state = {diff};
    MS_TRY(find_arrays(&state));
    ms_json_begin_array(json, "heat");
    uint64_t start = ms_sink_position(json->out);
    size_t drawn = 0;
    for (int wants_nan_or_inf = 1; wants_nan_or_inf >= 0; wants_nan_or_inf--) {
        MS_EACH (found, &state.found) {
            if (found->has_new_nan_or_inf != wants_nan_or_inf || drawn == limits.maps ||
                ms_sink_position(json->out) - start >= limits.bytes)
                continue;
            MS_TRY(add_map(json, diff, found, limits.side));
            drawn++;
        }
    }
    ms_json_end(json);
    ms_json_unsigned(json, "omitted_arrays", state.omitted + state.found.count - drawn);
    return NULL;
}
