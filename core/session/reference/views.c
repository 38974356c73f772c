#include "core/file/moved.h"
#include "core/session/reference/incidentals.h"
#include "core/session/reference/internal.h"

enum {
    BATCH = 4096,
    WIDEST_VALUE = 16,
};

/* The buffers to compare, as long as both runs have them, and with no byte in two. */
typedef struct {
    ms_objects goods, bads;
} layout;

static void free_layout(layout *buffers)
{
    ms_array_free(&buffers->goods);
    ms_array_free(&buffers->bads);
}

/* Narrows it to these bytes, and keeps its type if they are whole elements. */
static ms_error *narrow(ms_object *object, ms_range range, ms_module_set *module_set)
{
    const ms_type *element =
        object->type && object->form == MS_NAME_OF_ELEMENTS ? object->type->element : NULL;
    uint64_t skipped = range.start - object->range.start;
    if (ms_range_size(range) == ms_range_size(object->range))
        return NULL;
    object->range = range;
    object->type = NULL;
    if (!element || !element->size || skipped % element->size ||
        ms_range_size(range) % element->size) {
        object->name = skipped ? NULL : object->name;
        return NULL;
    }
    object->first_index += skipped / element->size;
    return ms_types_array_of(ms_module_set_types(module_set), element,
                             ms_range_size(range) / element->size, &object->type);
}

static int by_place(const void *a, const void *b)
{
    const ms_object *x = ((const ms_buffer_pair *)a)->bad, *y = ((const ms_buffer_pair *)b)->bad;
    int order = strcmp(x->space, y->space);
    return order ? order : ms_range_compare(x, y);
}

static ms_error *lay_out(const ms_call_pair *pair, const ms_buffer_pairs *buffers, layout *out)
{
    MS_AUTO(ms_array_free) ms_buffer_pairs sorted = {0};
    MS_EACH (buffer, buffers)
        MS_TRY(MS_APPEND(&sorted, *buffer));
    MS_SORT(&sorted, by_place);
    MS_EACH (buffer, &sorted) {
        ms_object good = *buffer->good, bad = *buffer->bad;
        const ms_object *last = out->bads.count ? &out->bads.items[out->bads.count - 1] : NULL;
        bool shares_space = last && strcmp(last->space, bad.space) == 0;
        if (shares_space && strcmp(out->goods.items[out->goods.count - 1].space, good.space) != 0)
            return ms_fail("its buffers are spread over other devices than in the good run");
        uint64_t size = ms_min(ms_range_size(good.range), ms_range_size(bad.range));
        ms_range common = ms_range_clip((ms_range){bad.range.start, bad.range.start + size},
                                        (ms_range){shares_space ? last->range.end : 0, UINT64_MAX});
        if (!ms_range_size(common))
            continue;
        good.range = ms_range_shift(common, good.range.start - bad.range.start);
        bad.is_uninitialised = ms_buffer_pair_is_uninitialised(buffer);
        if (!bad.type && good.type && good.type->size == ms_range_size(bad.range)) {
            bad.type = good.type;
            bad.form = good.form;
            bad.is_type_guessed = good.is_type_guessed;
        }
        MS_TRY(narrow(&bad, common, pair->op->session->module_set));
        MS_TRY(MS_APPEND(&out->goods, good));
        MS_TRY(MS_APPEND(&out->bads, bad));
    }
    return NULL;
}

static ms_error *create_like(const ms_snapshot *other, ms_snapshot **out)
{
    return ms_snapshot_create(other->module_set, other->host.store, other->host.platform, out);
}

static ms_error *move(const ms_snapshot *source, const ms_objects *from, const ms_objects *to,
                      ms_snapshot **out)
{
    MS_TRY(create_like(source, out));
    return ms_snapshot_move_objects(*out, source, from, to);
}

enum {
    GOOD_BEFORE,
    GOOD_AFTER,
    BAD_BEFORE,
    BAD_AFTER,
    SIDE_COUNT,
};

/* The good results in one space, less garbage and incidentals. The sides share addresses. */
typedef struct {
    ms_space space;
    const ms_snapshot *snapshots[SIDE_COUNT]; /* retained */
    const ms_memory *memories[SIDE_COUNT];
    ms_objects buffers;
    const ms_snapshot *unmoved; /* the good launch; retained */
} cleaned;

/* A value is written whole, even where some of its bytes stay as they were. */
static uint64_t value_size(const ms_object *buffer)
{
    uint64_t size = buffer->type ? ms_type_innermost(buffer->type)->size : 0;
    return size && size <= WIDEST_VALUE && BATCH % size == 0 &&
                   !ms_type_is_record(ms_type_innermost(buffer->type))
               ? size
               : 4;
}

/* `batch` starts at a value of the buffer. */
static ms_error *clean(const cleaned *self, const ms_object *buffer, ms_range batch,
                       uint8_t sides[SIDE_COUNT][BATCH])
{
    size_t size = ms_range_size(batch), step = value_size(buffer);
    MS_TRY(ms_memory_copy(self->memories[GOOD_AFTER], batch, sides[GOOD_AFTER]));
    if (!buffer->is_uninitialised && !ms_may_have_incidentals(buffer))
        return NULL;
    MS_TRY(ms_memory_copy(self->memories[BAD_AFTER], batch, sides[BAD_AFTER]));
    if (memcmp(sides[GOOD_AFTER], sides[BAD_AFTER], size) == 0)
        return NULL;
    if (!buffer->is_uninitialised)
        return NULL;
    MS_TRY(ms_memory_copy(self->memories[GOOD_BEFORE], batch, sides[GOOD_BEFORE]));
    MS_TRY(ms_memory_copy(self->memories[BAD_BEFORE], batch, sides[BAD_BEFORE]));
    for (size_t at = 0; at < size; at += step) {
        size_t length = ms_min(step, size - at);
        if (memcmp(sides[GOOD_BEFORE] + at, sides[GOOD_AFTER] + at, length) == 0 &&
            memcmp(sides[BAD_BEFORE] + at, sides[BAD_AFTER] + at, length) == 0)
            memcpy(sides[GOOD_AFTER] + at, sides[BAD_AFTER] + at, length);
    }
    return NULL;
}

static ms_error *read_cleaned(ms_space *space, uint64_t address, void *bytes, size_t size,
                              size_t *got)
{
    const cleaned *self = (cleaned *)space;
    const ms_object *buffer;
    for (*got = 0; *got < size && (buffer = MS_FIND(&self->buffers, address + *got));) {
        uint8_t sides[SIDE_COUNT][BATCH];
        uint64_t at = address + *got, skipped = (at - buffer->range.start) % BATCH;
        ms_range batch = {at - skipped,
                          at - skipped + ms_min(BATCH, buffer->range.end - (at - skipped))};
        MS_TRY(clean(self, buffer, batch, sides));
        if (ms_may_have_incidentals(buffer))
            ms_level_incidentals(&(ms_pointer_targets){&self->unmoved->objects,
                                                       &self->snapshots[BAD_AFTER]->objects,
                                                       space->platform},
                                 buffer, batch, sides[GOOD_AFTER], sides[BAD_AFTER]);
        size_t part = ms_min(size - *got, batch.end - at);
        memcpy((uint8_t *)bytes + *got, sides[GOOD_AFTER] + skipped, part);
        *got += part;
    }
    return NULL;
}

static void destroy_cleaned(ms_space *space)
{
    cleaned *self = (cleaned *)space;
    for (size_t i = 0; i < SIDE_COUNT; i++)
        ms_snapshot_release(self->snapshots[i]);
    ms_snapshot_release(self->unmoved);
    ms_array_free(&self->buffers);
    free(self);
}

static ms_error *clean_space(const ms_snapshot *const sides[SIDE_COUNT], const ms_snapshot *unmoved,
                             const char *space, ms_snapshot *out)
{
    static const ms_space_ops ops = {.read = read_cleaned, .destroy = destroy_cleaned};
    ms_memory *memory;
    MS_TRY(ms_snapshot_add_device(out, space, out->host.platform, &memory));
    cleaned *self = malloc(sizeof *self);
    if (!self)
        return &ms_no_memory;
    *self = (cleaned){{&ops, memory->platform, true}, .unmoved = ms_snapshot_retain(unmoved)};
    memory->source = &self->space;
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        self->snapshots[i] = ms_snapshot_retain(sides[i]);
        self->memories[i] = ms_snapshot_memory(sides[i], space);
        self->space.concurrent &= ms_memory_is_concurrent(self->memories[i]);
    }
    MS_EACH (buffer, &sides[GOOD_AFTER]->objects) {
        if (strcmp(buffer->space, space) != 0)
            continue;
        MS_TRY(MS_APPEND(&self->buffers, *buffer));
        MS_TRY(ms_objects_add(&out->objects, &out->arena, buffer));
        MS_TRY(ms_memory_append(memory, (ms_extent){buffer->range, MS_EXTENT_DEFERRED}));
    }
    return NULL;
}

/* For the inputs, what each launch began with stands for its results too. */
static ms_error *clean_results(const ms_call_pair *pair, const layout *buffers, bool of_results,
                               ms_snapshot **results)
{
    MS_AUTO(ms_snapshot_drop_draft) ms_snapshot *before = NULL, *after = MS_TAKE(*results);
    MS_TRY(move(pair->good->before, &buffers->goods, &buffers->bads, &before));
    MS_TRY(create_like(after, results));
    MS_TRY(ms_snapshot_set(*results, &(*results)->location, after->location));
    const ms_snapshot *const sides[] = {before, after, pair->bad->before,
                                        of_results ? pair->bad->after : pair->bad->before};
    MS_EACH (device, &after->devices)
        MS_TRY(clean_space(sides, pair->good->after, device->name, *results));
    return NULL;
}

ms_error *ms_pair_diff_buffers(const ms_call_pair *pair, const ms_buffer_pairs *buffers,
                               bool of_results, ms_comparison *out)
{
    MS_AUTO(free_layout) layout laid = {0};
    MS_TRY(lay_out(pair, buffers, &laid));
    MS_TRY(move(of_results ? pair->good->after : pair->good->before, &laid.goods, &laid.bads,
                &out->views[0]));
    MS_TRY(move(of_results ? pair->bad->after : pair->bad->before, &laid.bads, &laid.bads,
                &out->views[1]));
    bool has_garbage = false;
    MS_EACH (buffer, &laid.bads)
        has_garbage |= (of_results && buffer->is_uninitialised) || ms_may_have_incidentals(buffer);
    if (has_garbage)
        MS_TRY(clean_results(pair, &laid, of_results, &out->views[0]));
    return ms_pair_diff(pair, out->views[0], out->views[1], out);
}
