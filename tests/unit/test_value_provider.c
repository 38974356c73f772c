/*
 * A provider is all that a library needs. This one knows a tagged union whose layout depends on
 * its bytes, and a pointer with a length. It takes the place of the real table of providers.
 */
#include "core/value/provider.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/fake_program.h"

enum {
    DOT,
    CIRCLE,
    RECT,
    BOXED,
};

/* A Shape is a tag, and then a union with a member for each tag but DOT. */
static bool read_shape(const ms_value_type *value, ms_space *space, uint64_t address,
                       ms_contents *out)
{
    static const char *const labels[] = {"Dot", "Circle", "Rect", "Boxed"};
    const ms_type *arms = value->details;
    if (!ms_space_read_unsigned(space, address, 8, &out->tag) || out->tag > BOXED)
        return false;
    out->label = labels[out->tag];
    if (out->tag != DOT)
        out->part = (ms_part){arms->members[out->tag - 1].type, address + 8};
    return true;
}

static bool open_list(ms_cursor *cursor, uint64_t address)
{
    if (!ms_space_read_pointer(cursor->space, address, &cursor->first) ||
        !ms_space_read_pointer(cursor->space, address + 8, &cursor->size))
        return false;
    cursor->end = cursor->first + cursor->size * cursor->value->element->size;
    cursor->storage = (ms_range){cursor->first, cursor->end};
    return true;
}

static bool recognise(const ms_type *type, ms_platform platform, ms_arena *arena,
                      ms_value_type *out)
{
    static const ms_value_ops ops = {.contents = read_shape, .open = open_list};
    (void)platform;
    (void)arena;
    if (strcmp(type->name, "Shape") == 0)
        *out = (ms_value_type){MS_VALUE_VARIANT, .ops = &ops, .details = type->members[1].type};
    else if (strcmp(type->name, "List") == 0)
        *out = (ms_value_type){MS_VALUE_SEQUENCE, .element = ms_type_pointee(type->members->type),
                               .ops = &ops};
    return out->ops != NULL;
}

const ms_value_provider *const ms_value_providers[] = {&(ms_value_provider){recognise}, NULL};

static uint64_t add_shape(fake_program *p)
{
    const ms_type *number = fake_builtin(p, "int");
    const ms_type *rect = FAKE_STRUCT(p, "Rect", 8, {"w", number}, {"h", number, 4});
    ms_member arms[] = {{"circle", number}, {"rect", rect}, {"boxed", fake_pointer(p, rect)}, {0}};
    return fake_global(p, "s",
                       FAKE_STRUCT(p, "Shape", 16, {"tag", fake_builtin(p, "long")},
                                   {"arms", fake_record(p, MS_TYPE_UNION, "Arms", 8, arms), 8}));
}

static void each_side_is_read_by_its_own_tag(void **state)
{
    fake_program *p = *state;
    uint64_t s = add_shape(p), address = 0;
    const ms_snapshot *dot = fake_snapshot(p);
    fake_store(p, s, CIRCLE, 8);
    fake_store(p, s + 8, 3, 4);
    const ms_snapshot *circle = fake_snapshot(p);
    fake_store(p, s, RECT, 8);
    const ms_snapshot *flat = fake_snapshot(p);
    fake_store(p, s + 12, 4, 4);
    const ms_snapshot *rect = fake_snapshot(p);
    fake_store(p, s, 99, 8);
    const ms_snapshot *garbage = fake_snapshot(p);

    assert_string_equal(fake_changes(p, dot, circle, false), "s Dot -> Circle(3)\n");
    assert_string_equal(fake_changes(p, circle, rect, false),
                        "s Circle(3) -> Rect{w = 3, h = 4}\n");
    assert_string_equal(fake_changes(p, flat, rect, false), "s.h 0 -> 4\n");
    assert_string_equal(fake_changes(p, flat, rect, true), "s.h\n");
    assert_string_equal(fake_changes(p, rect, garbage, false), "s.tag 2 -> 99\n");
    assert_ok(fake_resolve(rect, "s.h", &address));
    assert_int_equal(address, s + 12);
    assert_fails(fake_resolve(circle, "s.h", &address), "no member named 'h'");
}

static void only_the_present_alternative_is_followed(void **state)
{
    fake_program *p = *state;
    uint64_t s = add_shape(p);
    fake_store(p, s + 8, FAKE_HEAP, 8);
    for (uint64_t tag = RECT; tag <= BOXED; tag++) {
        fake_store(p, s, tag, 8);
        fake_store(p, FAKE_HEAP + 4, 1, 4);
        const ms_snapshot *old = fake_snapshot(p);
        fake_store(p, FAKE_HEAP + 4, 2, 4);
        assert_string_equal(fake_changes(p, old, fake_snapshot(p), false),
                            tag == BOXED ? "s->h 1 -> 2\n" : "\n");
    }
}

static void a_sequence_gets_names_sizes_and_subscripts(void **state)
{
    fake_program *p = *state;
    const ms_type *items = fake_pointer(p, fake_builtin(p, "int"));
    uint64_t list = fake_global(
        p, "list",
        FAKE_STRUCT(p, "List", 16, {"items", items}, {"used", fake_builtin(p, "long"), 8}));
    fake_store(p, list, FAKE_HEAP, 8);
    fake_store(p, list + 8, 2, 8);
    const ms_snapshot *old = fake_snapshot(p);
    fake_store(p, FAKE_HEAP + 4, 5, 4);
    fake_store(p, FAKE_HEAP + 8, 6, 4);
    fake_store(p, list + 8, 3, 8);
    const ms_snapshot *new = fake_snapshot(p);
    assert_contains(fake_report(p, old, new), "size 2 -> 3; [2] = 6\n");
    assert_contains(fake_changes(p, old, new, false), "list[1] 0 -> 5\n");
    uint64_t address = 0;
    assert_ok(fake_resolve(new, "list[2]", &address));
    assert_int_equal(address, FAKE_HEAP + 8);
    assert_fails(fake_resolve(old, "list[2]", &address), "no element at that index");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_PROGRAM_TEST(each_side_is_read_by_its_own_tag),
        FAKE_PROGRAM_TEST(only_the_present_alternative_is_followed),
        FAKE_PROGRAM_TEST(a_sequence_gets_names_sizes_and_subscripts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
