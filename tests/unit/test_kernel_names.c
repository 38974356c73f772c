/* The names that reports give to kernels, and the types that their signatures suggest. */
#include <elf.h>

#include "core/base/array.h"
#include "core/device/display_name.h"
#include "core/device/kernel_guess.h"
#include "core/device/kernel_name.h"
#include "tests/unit/support/check.h"

static const ms_platform x86_64 = {EM_X86_64, 8, false};

static const char *const names[][2] = {
    {"plain", "plain"},
    {"_Z4fillIdLi4EEvSt4pairIiiEPT_", "fill<double, 4>"},
    {"__omp_offloading_fe00_a7a150__ZN9OMPStreamIdE5triadEv_l187", "OMPStream<double>::triad:187"},
    {"__omp_offloading_10_2b_fill_l2_l31_1", "fill_l2#2:31"},
    {"__omp_offloading_10_2b__ZNK4Mesh3sumIfEET_v_l8", "Mesh::sum<float>:8"},
    {"__omp_offloading_10_2b__ZN4MeshclEi_l8", "Mesh::operator():8"},
    {"__omp_offloading_broken", "__omp_offloading_broken"},
    {"_ZN2at6native18elementwise_kernelILi128ELi2EZNS0_22gpu_kernel_impl_nocastIZZZNS0_16sqrt_kerne"
     "l_cudaERNS_18TensorIteratorBaseEENKUlvE0_clEvENKUlvE0_clEvEUlfE_EEvS4_RKT_EUliE_EEviT1_",
     "elementwise_kernel<128, 2, "
     "gpu_kernel_impl_nocast<sqrt_kernel_cuda::lambda(float)>::lambda(int)>"},
};

static void test_names(void **state)
{
    (void)state;
    for (size_t i = 0; i < MS_COUNT(names); i++) {
        MS_AUTO(ms_text_free) ms_text name = {0};
        ms_kernel_display_name(names[i][0], &name);
        assert_string_equal(ms_text_string(&name), names[i][1]);
    }
}

static void test_a_name_too_long_to_demangle(void **state)
{
    (void)state;
    MS_AUTO(ms_text_free) ms_text mangled = {0}, name = {0};
    ms_text_add(&mangled, "_ZN4math6KernelINS_4GemmI");
    for (int i = 0; i < 300; i++)
        ms_text_add(&mangled, "Li64E");
    ms_text_add(&mangled, "EEEEvv");
    ms_kernel_display_name(ms_text_string(&mangled), &name);
    assert_true(ms_starts_with(name.data, "math::Kernel<Gemm<") ||
                ms_starts_with(name.data, "Kernel<Gemm<64, "));
    assert_in_range(name.length, 1, MS_DISPLAY_NAME_WIDTH + 8);
}

static void check_guess(const char *signature, uint64_t offset, const char *expected)
{
    MS_AUTO(ms_types_drop) ms_types *types = NULL;
    const ms_type *type;
    assert_ok(ms_types_create(&types));
    assert_ok(ms_kernel_guess_type(types, x86_64, signature, 0, offset, &type));
    assert_string_equal(type ? type->name : "", expected);
}

static void test_guesses(void **state)
{
    (void)state;
    check_guess("void k<4, Add<c10::Half, Mul<float> > >(std::array<char*, 2ul>)", 8, "f16");
    check_guess("void k<f(double)::{lambda(float)#1}>(f(double)::{lambda(float)#1})", 0, "float");
    check_guess("void k<c10::complex<double> >(Data)", 0, "double[2]");
    check_guess("void k<float>(Span<long const, int>)", 0, "long");
    check_guess("void k<float>(void*)", 0, "float");
    check_guess("void k<Neg<float>, LoadWithCast<1> >(Array<char*, 2>)", 0, "float");
    check_guess("void k<Neg<float>, LoadWithCast<1> >(Array<char*, 2>)", 8, "");
    check_guess("void vectorized_elementwise_kernel<4, Neg<int> >(Array<char*, 2>)", 0, "int");
    check_guess("void k<f()::{lambda(int)#1}>(f()::{lambda(int)#1})", 0, "");
    check_guess("void k<__half, __nv_bfloat16>(Data)", 0, "");
    check_guess("void k<float>(Particle*)", 0, "");
    check_guess("k(Data, float)", 0, "");
}

/* These names are from a trace of PyTorch 2.11 on an H200. */
static void test_results_in_names(void **state)
{
    (void)state;
    check_guess("nvjet_sm90_tst_64x8_64x16_1x2_h_bz_bias_TNT", 328, "bf16");
    check_guess("sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize32x32x8_stage3", 16, "float");
    check_guess("void Kernel2<cutlass_80_wmma_tensorop_bf16_s161616gemm_bf16_16x16_32x1>(P)", 304,
                "bf16");
    check_guess("void Kernel2<cutlass_80_wmma_tensorop_s161616gemm_bf16_32x32_128x2>(P)", 304,
                "float");
    static const char conversion[] =
        "void k<8, at::bfloat16_copy_kernel_cuda(T&)::{lambda(float)#1}>(Array<char*, 2>)";
    check_guess(conversion, 0, "bf16");
    check_guess(conversion, 8, "float");
}

static void test_damaged_names(void **state)
{
    (void)state;
    static const char letters[] = "_lINES019<>(){}#:, ";
    MS_AUTO(ms_types_drop) ms_types *types = NULL;
    assert_ok(ms_types_create(&types));
    uint64_t seed = 14;
    for (int round = 0; round < 20000; round++) {
        MS_AUTO(ms_text_free) ms_text text = {0}, name = {0};
        const char *original = names[random_below(&seed, MS_COUNT(names))][0];
        if (round % 2)
            ms_kernel_signature(original, &text);
        else
            ms_text_add(&text, original);
        for (uint64_t edits = random_below(&seed, 4); edits--;)
            text.data[random_below(&seed, text.length)] =
                letters[random_below(&seed, sizeof letters)];
        const ms_type *type;
        ms_kernel_display_name(text.data, &name);
        assert_true(name.length <= (size_t)3 * MS_DISPLAY_NAME_WIDTH);
        assert_ok(ms_kernel_guess_type(types, x86_64, text.data, round % 3, 0, &type));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_names),         cmocka_unit_test(test_a_name_too_long_to_demangle),
        cmocka_unit_test(test_guesses),       cmocka_unit_test(test_results_in_names),
        cmocka_unit_test(test_damaged_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
