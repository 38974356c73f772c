/* What is initialised at its first use: OnceLock, LazyLock and thread-locals. */
#include "core/value/rust/internal.h"

enum {
    /* A Once that has run. */
    OLD_COMPLETE = 4,
    COMPLETE = 0,
};

typedef struct {
    ms_part state;
    uint64_t complete; /* its value once there are contents, unless it is an enum */
} layout;

static bool read_state(const layout *shape, ms_space *space, uint64_t address, ms_contents *out)
{
    const ms_type *type = shape->state.type;
    const ms_value_type *value = ms_value_type_of(type, space->platform);
    address += shape->state.address;
    if (value)
        return ms_value_contents(value, space, address, out) && out->label;
    if (!ms_space_read_unsigned(space, address, type->size, &out->tag))
        return false;
    out->label = out->tag == shape->complete ? "Alive" : "Uninitialized";
    return true;
}

static bool read_contents(const ms_value_type *value, ms_space *space, uint64_t address,
                          ms_contents *out)
{
    if (!read_state(value->details, space, address, out))
        return false;
    out->part = (ms_part){0};
    if (strcmp(out->label, "Alive") == 0)
        *out = (ms_contents){{value->element, address + value->element_offset}, out->tag};
    return true;
}

/*
 * The numbers of a Once's states have changed twice, and no type has them. They are known for the
 * releases that call its field `state`, and for those whose ManuallyDrop has a MaybeDangling.
 */
static bool find_once(const ms_type *type, const ms_type *contents, layout *out)
{
    uint64_t *offset = &out->state.address, unused;
    const ms_type *inner = ms_field_find(contents, "value", &unused);
    const ms_type *state = ms_field_find(type, "once.inner.state", offset);
    out->complete = state ? OLD_COMPLETE : COMPLETE;
    if (!state && inner && ms_rust_is_named(inner, "core::mem::maybe_dangling::"))
        state = ms_field_find(type, "once.inner.state_and_queued", offset);
    out->state.type = state = ms_rust_peel(state, offset);
    return state && state->kind == MS_TYPE_INT && state->size == 4;
}

bool ms_rust_recognise_lazy(const ms_type *type, ms_platform platform, ms_arena *arena,
                            ms_value_type *out)
{
    static const ms_value_ops ops = {.contents = read_contents};
    bool is_once =
        ms_rust_is_named(type, "std::sync::once_lock::OnceLock<|std::sync::lazy_lock::LazyLock<");
    if (!is_once && !ms_rust_is_named(type, "std::sys::thread_local::native::lazy::Storage<"))
        return false;
    layout shape = {0};
    *out = (ms_value_type){MS_VALUE_VARIANT, .ops = &ops};
    out->element = ms_field_find(type, "value.value.value|data.value.value", &out->element_offset);
    if (!out->element || !out->element->size)
        return false;
    if (is_once)
        return find_once(type, out->element, &shape) &&
               ms_value_keep_details(out, arena, &shape, sizeof shape);
    uint64_t unused;
    shape.state.type =
        ms_rust_peel(ms_field_find(type, "state", &shape.state.address), &shape.state.address);
    return ms_field_find(shape.state.type, "Alive", &unused) &&
           ms_value_is(ms_value_type_of(shape.state.type, platform), MS_VALUE_VARIANT) &&
           ms_value_keep_details(out, arena, &shape, sizeof shape);
}
