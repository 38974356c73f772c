/* Reading the declarations of OpenCL C. */
#include <elf.h>

#include "core/device/opencl_c/declarations.h"
#include "tests/unit/support/check.h"

static const ms_platform x86_64 = {EM_X86_64, 8, false};

typedef struct reading {
    ms_types *types;
    ms_arena arena;
    ms_c_program program;
} reading;

static void free_reading(reading *done)
{
    ms_types_drop(&done->types);
    ms_arena_free(&done->arena);
}

static void read_source(const char *source, const char *options, reading *out)
{
    static const ms_c_header headers[] = {{"once.h", "#pragma once\nN\n#define N 3\n"},
                                          {"loop.h", "#include <loop.h>\n#include <loop.h>\n"}};
    ms_c_unit unit = {source, options, NULL, "cl_khr_fp64 cl_khr_icd", headers, MS_COUNT(headers)};
    assert_ok(ms_types_create(&out->types));
    assert_ok(ms_c_read_program(&unit, out->types, x86_64, &out->arena, &out->program));
}

/* The size of the type `t`, or 0 if it is refused. */
static uint64_t size_of_t(const char *source, const char *options)
{
    MS_AUTO(free_reading) reading result = {0};
    read_source(source, options, &result);
    const ms_type *type = ms_c_find_type(&result.program, "t");
    return type ? type->size : 0;
}

#define EITHER(condition) "#if " condition "\ntypedef long t;\n#else\ntypedef char t;\n#endif\n"

static const struct {
    const char *source, *options;
    uint64_t size;
} cases[] = {
    {"typedef T t;", "-D T=short", 2},
    {"typedef T t;", "-w -DT=\"unsigned long\"", 8},
    {EITHER("defined A"), "-DA -UA", 1},
    {EITHER("A == 1 && (2 + 3 * 4 >> 1) == 7 && -1 < 0 ? B + 1 : 0"), "-DA", 8},
    {EITHER("defined(cl_khr_fp64) && !defined(cl_khr_fp16)"), "", 8},
    {EITHER("1 || __ENDIAN_LITTLE__"), "", 8},
    {EITHER("defined __OPENCL_VERSION__ && !defined __cplusplus"), "", 8},
    {"#if 0\n#elif 1\ntypedef int t;\n#elif 1\ntypedef char t;\n#endif", "", 4},
    {"#define J(a, b) a##b\n#define V(a, b) J(a, b)\ntypedef V(T, W) t;", "-DT=int -DW=3", 16},
    {"#define F(x, ...) x __VA_ARGS__\nF(typedef) F(int, a, t[2];)", "", 8},
    {"#define t t\n#define f(x) x\ntypedef f(f)(int) /* \n */ t; // t", "", 0},
    {"#define t t\n#define f(x) x\nty\\\npedef f(f(int)) /* \n */ t; // t", "", 4},
    {"#define N\n#include \"once.h\"\n#include <once.h>\ntypedef char t[N];", "", 3},
    {"void f() { typedef long t; char *s = \"}\"; }\ntypedef char t;", "", 1},
    {"enum e { A = 2, B }; typedef struct { char a[B]; enum e b; } t;", "", 8},
    {"// one\r#define T \\\r\n short\r\ntypedef T t;", "", 2},
    {"typedef union { char a[5]; int b; } t;", "", 8},
    {"#ifdef __NV_CL_C_VERSION\n#pragma unroll\nvoid f() {}\n#endif\ntypedef int t;", "", 4},

    /* None of these can be known. */
    {EITHER("__OPENCL_VERSION__ >= 200"), "", 0},
    {EITHER("defined(FP_FAST_FMAF)"), "", 0},
    {EITHER("-1 < 0u"), "", 0},
    {EITHER("1 / 0"), "", 0},
    {"#include <missing.h>\n" EITHER("defined A"), "", 0},
    {"#ifdef __GPU__\n#define T int\n#else\n#define T float\n#endif\ntypedef T t;", "", 0},
    {"typedef struct { int a;\n#ifdef __GPU__\nint b;\n#endif\n} t;", "", 0},
    {"#ifdef __GPU__\n#define P __attribute__((packed))\n#endif\n"
     "struct s { char a; int b; } P; typedef struct s t;",
     "", 0},
    {"#ifdef __GPU__\nvoid f() {\n#else\nvoid g() {\n#endif\ntypedef int t; }", "", 0},
    {"#pragma pack(1)\ntypedef struct { char a; int b; } t;", "", 0},
    {"typedef int t __attribute__((vector_size(16)));", "", 0},
    {"typedef struct { int a : 3; } t;", "", 0},
    {"typedef struct { size_t a; } t;", "", 0},
    {"typedef struct { global int *a; } t;", "", 0},
    {"typedef struct { long long a; } t;", "", 0},
    {"typedef int t;", "-cl-std=CLC++", 0},
    {"#include <loop.h>\ntypedef int t;", "", 0},
};

static void test_sizes(void **state)
{
    (void)state;
    for (size_t i = 0; i < MS_COUNT(cases); i++)
        if (size_of_t(cases[i].source, cases[i].options) != cases[i].size)
            fail_msg("wrong size for: %s", cases[i].source);
}

static void test_a_macro_that_explodes_is_cut_short(void **state)
{
    (void)state;
    MS_AUTO(ms_text_free) ms_text source = {0};
    ms_text_add(&source, "typedef int t;\n");
    for (int i = 0; i < 60; i++)
        ms_text_format(&source, "#define m%d m%d m%d\n", i, i + 1, i + 1);
    ms_text_add(&source, "m0");
    assert_int_equal(size_of_t(ms_text_string(&source), ""), 4);
}

static void test_kernels(void **state)
{
    (void)state;
    MS_AUTO(free_reading) reading result = {0};
    read_source("__kernel __attribute__((reqd_work_group_size(1, 1, 1)))\n"
                "void k(const __global half *restrict a, uint n, global uchar *b, global char *c)"
                "{ *(global float4 *)&b[n] = *(global float *)(b + 4);"
                "  *(global int *)c = *(global float *)c; }",
                "", &result);
    const ms_c_kernel *kernel = ms_c_find_kernel(&result.program, "k");
    assert_non_null(kernel);
    const ms_c_parameter *each = kernel->parameters;
    assert_int_equal(kernel->parameter_count, 4);
    assert_true(each[0].is_pointer && each[0].type->float_format == MS_FLOAT_HALF);
    assert_true(!each[1].is_pointer && each[1].type->size == 4);
    assert_string_equal(each[2].cast->name, "float");
    assert_null(each[3].cast);
}

/* What every reader of a type relies on. */
static void check_type(const ms_type *type, unsigned depth)
{
    assert_true(type->size && depth < MS_TYPE_DEPTH_LIMIT);
    if (type->kind == MS_TYPE_ARRAY) {
        assert_int_equal(type->count * type->element->size, type->size);
        check_type(type->element, depth + 1);
    }
    for (uint32_t i = 0; i < type->member_count; i++) {
        assert_true(type->members[i].offset + type->members[i].type->size <= type->size);
        check_type(type->members[i].type, depth + 1);
    }
}

static void test_spliced_sources(void **state)
{
    (void)state;
    static const char *const extras[] = {
        "kernel void k(global t *a, t b, global uchar *c) { *(global t *)(c) = b; }",
        "typedef struct s { t a[sizeof(t)], b; union { int c; }; } __attribute__((aligned(8))) u;",
        "(((((((( {{{{ [[ ## # , ... \n#define ( \n#endif\n#else\n \\\n ' \" ?: struct enum"};
    uint64_t seed = 14;
    for (int round = 0; round < 20000; round++) {
        MS_AUTO(ms_text_free) ms_text source = {0};
        MS_AUTO(free_reading) reading result = {0};
        for (uint64_t pieces = 1 + random_below(&seed, 6); pieces--;) {
            const char *text = random_below(&seed, 3)
                                   ? cases[random_below(&seed, MS_COUNT(cases))].source
                                   : extras[random_below(&seed, MS_COUNT(extras))];
            text += random_below(&seed, 2) ? random_below(&seed, strlen(text)) : 0;
            ms_text_add_bytes(&source, text,
                              random_below(&seed, 2) ? random_below(&seed, strlen(text))
                                                     : strlen(text));
        }
        read_source(ms_text_string(&source), cases[random_below(&seed, 4)].options, &result);
        for (const ms_c_named_type *each = result.program.types; each; each = each->next)
            check_type(each->type, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sizes),
        cmocka_unit_test(test_a_macro_that_explodes_is_cut_short),
        cmocka_unit_test(test_kernels),
        cmocka_unit_test(test_spliced_sources),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
