/* Paths and attribution on made-up snapshots. Expected names are as C and C++ would write them. */
#include <inttypes.h>

#include "core/value/locate.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/fake_program.h"

#define STEPS(...)                                                                                 \
    (ms_step[])                                                                                    \
    {                                                                                              \
        __VA_ARGS__,                                                                               \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }

static void check_path(ms_object root, const ms_step *steps, const char *expected)
{
    MS_AUTO(ms_path_free) ms_path path = {&root};
    MS_AUTO(ms_text_free) ms_text text = {0};
    for (; steps && steps->kind; steps++)
        ms_path_push(&path, *steps);
    ms_text_add(&text, "&");
    ms_path_format(&text, &path);
    assert_string_equal(ms_text_string(&text) + 1, expected);
}

static void paths_are_written_as_in_c(void **state)
{
    const ms_type *four = fake_array(*state, fake_builtin(*state, "int"), 4);
    ms_object object = {.name = "s"}, target = {.name = "p", .form = MS_NAME_OF_POINTER};
    ms_object cast = {.name = "((T *)q)", .form = MS_NAME_OF_POINTER, .is_parenthesized = true};
    ms_object slice = {.name = "a", .type = four, .form = MS_NAME_OF_ELEMENTS, .first_index = 5};
    ms_step x = {MS_STEP_MEMBER, "x"}, two = {MS_STEP_INDEX, NULL, 2}, star = {MS_STEP_DEREFERENCE};
    ms_step bytes = {MS_STEP_BYTES, NULL, 3};

    check_path(object, STEPS(x, two, bytes), "s.x[2]+3");
    check_path(object, STEPS(x, star), "*s.x");
    check_path(object, STEPS(star, x, {MS_STEP_REPEAT, NULL, 500}, star, x), "s->x{500}->x");
    check_path(object,
               STEPS({MS_STEP_TEXT_KEY, "k"}, {MS_STEP_KEY, "RED"}, {MS_STEP_POSITION, NULL, 1},
                     {MS_STEP_METHOD, "value"}),
               "s[\"k\"][RED][#1].value()");
    check_path(target, NULL, "*p");
    check_path(target, STEPS(x), "p->x");
    check_path(target, STEPS(two), "(*p)[2]");
    check_path(target, STEPS(bytes), "*p+3");
    check_path(target, STEPS(star), "**p");
    check_path(target, STEPS(star, x), "(*p)->x");
    check_path(cast, NULL, "*(T *)q");
    check_path(cast, STEPS(x), "((T *)q)->x");
    check_path(cast, STEPS(x, star), "*((T *)q)->x");
    check_path(slice, NULL, "a[5]@4");
    check_path(slice, STEPS(two, two), "a[7][2]");
    check_path((ms_object){0}, STEPS(x), "");
}

static void a_hidden_member_is_named_with_its_base(void **state)
{
    fake_program *p = *state;
    const ms_type *number = fake_builtin(p, "int");
    const ms_type *base = FAKE_STRUCT(p, "Base", 8, {"id", number, 0}, {"own", number, 4});
    const ms_type *derived =
        FAKE_STRUCT(p, "Der", 12, {NULL, base, 0, .is_base = true}, {"id", number, 8});
    uint64_t d = fake_global(p, "d", fake_array(p, derived, 2)) + 12;
    const ms_snapshot *old = fake_snapshot(p);
    for (uint64_t i = 0; i < 3; i++)
        fake_store(p, d + 4 * i, 5 + i, 4);
    const ms_snapshot *new = fake_snapshot(p);
    assert_string_equal(fake_changes(p, old, new, false),
                        "d[1].Base::id 0 -> 5\nd[1].own 0 -> 6\nd[1].id 0 -> 7\n");
    assert_string_equal(fake_changes(p, old, new, true), "d[1].Base::id\nd[1].own\nd[1].id\n");
}

static void bitfields_padding_and_unions(void **state)
{
    fake_program *p = *state;
    const ms_type *number = fake_builtin(p, "unsigned"), *byte = fake_builtin(p, "uint8_t");
    const ms_type *either = fake_record(p, MS_TYPE_UNION, "union {...}", 4,
                                        (ms_member[]){{"a", number}, {"b", number}, {0}});
    uint64_t s = fake_global(p, "s",
                             FAKE_STRUCT(p, "struct s", 12, {"low", number, 0, 0, 3},
                                         {"high", number, 0, 3, 5}, {"flag", byte, 1},
                                         {NULL, either, 4}, {"last", number, 8}));
    const ms_snapshot *old = fake_snapshot(p);
    fake_store(p, s, 9 << 3, 1);
    fake_store(p, s + 3, 1, 1);
    fake_store(p, s + 4, 7, 4);
    const char *report = fake_report(p, old, fake_snapshot(p));
    assert_contains(report, ".high  0 -> 9\n");
    assert_contains(report, "00 -> 01  (padding after .flag)\n");
    assert_contains(report, ".a|b   0 -> 7  (union)\n");
    assert_null(strstr(report, ".low"));
}

static void neighbouring_elements_share_a_row_only_within_one_array(void **state)
{
    fake_program *p = *state;
    uint64_t grid =
        fake_global(p, "grid", fake_array(p, fake_array(p, fake_builtin(p, "int"), 3), 2));
    const ms_snapshot *old = fake_snapshot(p);
    for (uint64_t i = 1; i < 4; i++)
        fake_store(p, grid + 4 * i, 8, 4);
    const char *report = fake_report(p, old, fake_snapshot(p));
    assert_contains(report, "[0][1..2]  0 -> 8\n");
    assert_contains(report, "[1][0]     0 -> 8\n");
}

static void check_target(const ms_snapshot *snapshot, const ms_object *object, uint64_t offset,
                         const ms_type *pointee, const char *expected)
{
    MS_AUTO(ms_path_free) ms_path path = {object};
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_memory_space memory = ms_memory_as_space(&snapshot->host);
    ms_path_to_target(&path, &memory.space, object->range.start + offset, pointee);
    ms_path_format(&text, &path);
    assert_string_equal(ms_text_string(&text), expected);
}

static void a_pointer_is_named_by_its_type(void **state)
{
    fake_program *p = *state;
    const ms_type *number = fake_builtin(p, "int");
    const ms_type *head = FAKE_STRUCT(p, "struct head", 4, {"count", number});
    const ms_type *item =
        FAKE_STRUCT(p, "struct item", 12, {"head", head}, {"x", fake_array(p, number, 2), 4});
    ms_object pool = {{FAKE_DATA, FAKE_DATA + 24}, NULL, "pool", fake_array(p, item, 2)};
    const ms_snapshot *snapshot = fake_snapshot(p);
    check_target(snapshot, &pool, 0, NULL, "pool");
    check_target(snapshot, &pool, 0, item, "pool[0]");
    check_target(snapshot, &pool, 12, NULL, "pool[1]");
    check_target(snapshot, &pool, 12, head, "pool[1]");
    check_target(snapshot, &pool, 12, number, "pool[1].head.count");
    check_target(snapshot, &pool, 12, fake_builtin(p, "float"), "pool[1]");
    check_target(snapshot, &pool, 16, number, "pool[1].x[0]");
    check_target(snapshot, &pool, 21, NULL, "pool[1].x[1]+1");
}

static void a_pointer_names_what_it_leads_to(void **state)
{
    fake_program *p = *state;
    const ms_type *number = fake_builtin(p, "long");
    const ms_type *leaf = FAKE_STRUCT(p, "struct leaf", 16, {"x", number}, {"y", number, 8});
    const ms_type *table =
        FAKE_STRUCT(p, "struct table", 16, {"rows", fake_array(p, fake_pointer(p, leaf), 2)});
    fake_store(p, fake_global(p, "root", fake_pointer(p, table)), FAKE_HEAP, 8);
    fake_store(p, FAKE_HEAP + 8, FAKE_HEAP + 64, 8);
    const ms_snapshot *old = fake_snapshot(p);
    fake_store(p, FAKE_HEAP + 72, 4, 8);
    assert_string_equal(fake_changes(p, old, fake_snapshot(p), false), "root->rows[1]->y 0 -> 4\n");
}

/* Structs, bases, anonymous members and arrays, packed. Members often hide inherited ones. */
static const ms_type *random_type(fake_program *p, uint64_t *seed, unsigned depth, bool is_record)
{
    static const char *const scalars[] = {"uint8_t", "short", "int", "long"};
    static const char *const names[] = {"a", "b", "c", "d"};
    uint64_t kind = is_record ? 2 : depth ? random_below(seed, 3) : 0;
    unsigned below = depth ? depth - 1 : 0;
    if (kind == 0)
        return fake_builtin(p, scalars[random_below(seed, MS_COUNT(scalars))]);
    if (kind == 1) {
        const ms_type *element = random_type(p, seed, below, false);
        return fake_array(p, element, 2 + random_below(seed, 2));
    }
    ms_arena *arena = ms_types_arena(p->types);
    ms_member members[5] = {0}, *next = members;
    uint64_t size = 0;
    if (depth && random_below(seed, 2)) {
        *next = (ms_member){NULL, random_type(p, seed, below, true), .is_base = true};
        size += next++->type->size;
    }
    for (uint64_t i = random_below(seed, 2); i < MS_COUNT(names); i += 2) {
        *next = (ms_member){names[i], random_type(p, seed, below, false), size};
        size += next++->type->size;
    }
    if (random_below(seed, 3) == 0) {
        const char *name = ms_arena_format(arena, "m%" PRIx64, random_next(seed));
        *next = (ms_member){NULL, FAKE_STRUCT(p, "struct {...}", 4, {name, fake_builtin(p, "int")}),
                            size};
        size += 4;
    }
    return fake_record(p, MS_TYPE_STRUCT, ms_arena_format(arena, "T%" PRIx64, random_next(seed)),
                       size, members);
}

typedef struct {
    const ms_snapshot *snapshot;
    uint64_t bytes;
} path_check;

static ms_error *check_resolves(void *context, const ms_change *change)
{
    path_check *check = context;
    MS_AUTO(ms_text_free) ms_text text = {0}, located = {0};
    uint64_t address = 0;
    ms_path_format(&text, change->path);
    assert_ok(fake_resolve(check->snapshot, ms_text_string(&text), &address));
    assert_int_equal(address, change->range.start);

    MS_AUTO(ms_path_free) ms_path path = {change->path->root};
    ms_memory_space memory = ms_memory_as_space(&check->snapshot->host);
    ms_path_to_byte(&path, &memory.space, address);
    ms_path_format(&located, &path);
    assert_string_equal(ms_text_string(&located), ms_text_string(&text));
    check->bytes += change->changed;
    return NULL;
}

static void every_path_leads_back_to_its_address(void **state)
{
    fake_program *p = *state;
    uint64_t seed = 12, changed = 0;
    for (unsigned i = 0; i < 40; i++)
        fake_global(p, ms_arena_format(ms_types_arena(p->types), "g%u", i),
                    random_type(p, &seed, 4, true));
    const ms_snapshot *old = fake_snapshot(p);
    MS_EACH (global, &p->symbols)
        for (uint64_t at = global->symbol.range.start; at < global->symbol.range.end;
             at += 1 + random_below(&seed, 6), changed++)
            fake_store(p, FAKE_DATA + at, 1, 1);
    const ms_snapshot *new = fake_snapshot(p);
    assert_true(changed > 500);
    for (int raw = 0; raw < 2; raw++) {
        MS_AUTO(ms_diff_drop) ms_diff *diff = fake_diff(old, new, &(ms_diff_options){.raw = raw});
        path_check check = {new};
        assert_ok(ms_diff_walk(diff, &(ms_visitor){check_resolves, NULL, &check}));
        assert_int_equal(check.bytes, changed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_PROGRAM_TEST(paths_are_written_as_in_c),
        FAKE_PROGRAM_TEST(a_hidden_member_is_named_with_its_base),
        FAKE_PROGRAM_TEST(bitfields_padding_and_unions),
        FAKE_PROGRAM_TEST(neighbouring_elements_share_a_row_only_within_one_array),
        FAKE_PROGRAM_TEST(a_pointer_is_named_by_its_type),
        FAKE_PROGRAM_TEST(a_pointer_names_what_it_leads_to),
        FAKE_PROGRAM_TEST(every_path_leads_back_to_its_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
