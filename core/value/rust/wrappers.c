/* Cells, locks, atomics and the like, which go by what they hold. */
#include "core/value/rust/internal.h"

enum {
    STATE_LIMIT = 2,
};

typedef struct {
    const char *names, *contents;
    struct {
        const char *field, *method;
    } states[STATE_LIMIT];
    bool is_header; /* what an Rc points at */
} family;

static const family families[] = {
    {"core::cell::UnsafeCell<|core::cell::SyncUnsafeCell<|core::cell::Cell<|"
     "core::mem::manually_drop::ManuallyDrop<",
     "value"},
    {"core::mem::maybe_dangling::MaybeDangling<|core::num::wrapping::Wrapping<|"
     "core::num::saturating::Saturating<|core::num::nonzero::|core::num::niche_types::|"
     "core::sync::atomic::private::Align|core::cmp::Reverse<",
     "0"},
    {"core::sync::atomic::Atomic", "v|p"},
    {"core::pin::Pin<|core::ptr::non_null::NonNull<|core::ptr::unique::Unique<",
     "pointer|__pointer"},
    {"core::cell::once::OnceCell<|std::thread::local::lazy::LazyKeyInner<", "inner"},
    {"core::cell::RefCell<", "value", {{"borrow", "borrow_state"}}},
    {"std::sync::mutex::Mutex<|std::sync::poison::mutex::Mutex<|std::sync::rwlock::RwLock<|"
     "std::sync::poison::rwlock::RwLock<",
     "data",
     {{"inner", "lock_state"}, {"poison", "is_poisoned"}}},
    {"std::thread::local::fast::Key<", "inner", {{"dtor_state", "destructor_state"}}},
    {"std::sys::thread_local::native::eager::Storage<", "val", {{"state", "destructor_state"}}},
    {"alloc::rc::RcBox<|alloc::rc::RcInner<|alloc::sync::ArcInner<",
     "value|data",
     {{"strong", "strong_count"}, {"weak", "raw_weak_count"}},
     true},
};

/* A second state of one name could not be told from the first, unless a pointer lies between. */
static bool has_state(const ms_type *type, ms_platform platform, const char *method)
{
    const ms_value_type *value = ms_value_type_of(type, platform);
    if (!value || !value->element || ms_value_is_container(value))
        return false;
    for (unsigned i = 0; i < value->state_count; i++)
        if (strcmp(value->states[i].step.name, method) == 0)
            return true;
    return has_state(value->element, platform, method);
}

static int compare_parts(const void *a, const void *b)
{
    return MS_ORDER(((const ms_part *)a)->address, ((const ms_part *)b)->address);
}

static bool find_states(const family *named, const ms_type *type, ms_platform platform,
                        ms_part *states, ms_value_type *out)
{
    for (; out->state_count < STATE_LIMIT && named->states[out->state_count].field;
         out->state_count++) {
        const char *method = named->states[out->state_count].method;
        ms_part *state = &states[out->state_count];
        *state = (ms_part){.step = {MS_STEP_METHOD, method, .language = MS_LANGUAGE_RUST,
                                    .keeps_dereference = !named->is_header}};
        state->type = ms_rust_peel(
            ms_field_find(type, named->states[out->state_count].field, &state->address),
            &state->address);
        if (!state->type || has_state(out->element, platform, method))
            return false;
    }
    qsort(states, out->state_count, sizeof *states, compare_parts);
    return true;
}

bool ms_rust_recognise_wrapper(const ms_type *type, ms_platform platform, ms_arena *arena,
                               ms_value_type *out)
{
    static const ms_value_ops ops = {0};
    const family *named = families;
    while (!ms_rust_is_named(type, named->names))
        if (++named == families + MS_COUNT(families))
            return false;
    ms_part states[STATE_LIMIT];
    *out = (ms_value_type){MS_VALUE_WRAPPER, .is_header = named->is_header, .ops = &ops};
    out->element = ms_field_find(type, named->contents, &out->element_offset);
    if (out->element && out->element->size == 1 && strstr(type->name, "tomic") &&
        strcasestr(type->name, "bool"))
        ms_swallowed_note_error(ms_types_builtin(type->table, "bool", platform, &out->element));
    if (!out->element || !find_states(named, type, platform, states, out))
        return false;
    /* A field that this release has besides those would go unseen. */
    unsigned fields = 0;
    for (uint32_t i = 0; i < type->member_count; i++)
        fields += type->members[i].type->size != 0;
    if (fields > out->state_count + (out->element->size != 0) ||
        !ms_value_keep_details(out, arena, states, sizeof states))
        return false;
    out->states = out->details;
    return true;
}
