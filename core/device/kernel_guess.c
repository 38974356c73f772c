#include "core/device/kernel_guess.h"

#include <fnmatch.h>

#include "core/base/array.h"
#include "core/device/kernel_name.h"

/* The number types that some template arguments mention. */
typedef struct mentions {
    const ms_type *first;
    const ms_type *narrowest; /* of the floats */
    bool is_first_argument;   /* `first` is the first argument of the outermost template */
    bool is_tied;             /* f16 and bf16 */
} mentions;

/* With these, a buffer's type is chosen at run time, or is none of those that are mentioned. */
static const char *const spoilers[] = {"gpu_kernel_impl<", "OpaqueType<", "Compare", "Float8_",
                                       "float_e",          "qint",        "quint"};

/* Libraries' own names for floats, without their namespaces. */
static const char *const floats[][2] = {
    {"Half", "f16"}, {"half_t", "f16"}, {"BFloat16", "bf16"}, {"bfloat16_t", "bf16"}};

static ms_error *find_number(ms_types *types, ms_platform platform, ms_text *word,
                             const ms_type **out)
{
    *out = NULL;
    ms_kernel_strip_pointer(word);
    const char *name = ms_text_string(word);
    if (strcmp(name, "char") == 0 || strcmp(name, "bool") == 0)
        return NULL;
    for (size_t i = 0; i < MS_COUNT(floats); i++)
        if (strcmp(name, floats[i][0]) == 0)
            name = floats[i][1];
    return ms_kernel_type(types, platform, name, false, out);
}

static void add_mention(mentions *found, const ms_type *type, bool is_first_argument)
{
    if (!found->first)
        *found = (mentions){type, .is_first_argument = is_first_argument};
    const ms_type *lane = ms_type_innermost(type);
    const ms_type *least = found->narrowest ? ms_type_innermost(found->narrowest) : NULL;
    if (lane->kind != MS_TYPE_FLOAT)
        return;
    found->is_tied |= least && least->size == lane->size && least != lane;
    if (!least || lane->size < least->size)
        found->narrowest = type;
}

static ms_error *find_mentions(ms_types *types, ms_platform platform, const char *condensed,
                               mentions *out)
{
    MS_AUTO(ms_text_free) ms_text word = {0};
    const char *arguments = strchr(condensed, '<'), *complex_start = NULL;
    for (const char *at = arguments; at && *at;) {
        at += strspn(at, "<>(),&: ");
        size_t length = strcspn(at, "<>(),&:");
        ms_text_truncate(&word, 0);
        ms_text_add_bytes(&word, at, length);
        const ms_type *type;
        MS_TRY(find_number(types, platform, &word, &type));
        if (type && complex_start)
            MS_TRY(ms_types_array_of(types, type, 2, &type));
        if (type)
            add_mention(out, type, (complex_start ? complex_start : at) == arguments + 1);
        complex_start = ms_starts_with(at, "complex<") ? at : NULL;
        at += length;
    }
    return ms_text_check(&word);
}

static bool is_spoilt(const char *condensed)
{
    for (size_t i = 0; i < MS_COUNT(spoilers); i++)
        if (strstr(condensed, spoilers[i]))
            return true;
    return false;
}

/* A view, as in TensorInfo<long, unsigned int>, or a complex number without debug info. */
static ms_error *guess_from_parameter(ms_types *types, ms_platform platform, const char *parameter,
                                      const ms_type **out)
{
    MS_AUTO(ms_text_free) ms_text condensed = {0};
    mentions found = {0};
    ms_kernel_condense(parameter, &condensed);
    const char *text = ms_text_string(&condensed);
    MS_TRY(find_mentions(types, platform, text, &found));
    /* The argument of PyTorch's lists of tensors is the type of their scalars. */
    if (!found.is_first_argument || strstr(text, "lambda(") || strstr(text, "Metadata<"))
        return NULL;
    *out = found.first;
    return ms_starts_with(text, "complex<") ? ms_types_array_of(types, *out, 2, out) : NULL;
}

/*
 * The result's type in the names of cuBLAS's and CUTLASS's matrix products and of PyTorch's
 * conversions to half floats. The first row that matches wins. A product that is split along its
 * inner dimension writes partial sums of another type.
 */
static const char *const results[][2] = {
    {"*split[kK_]*", NULL},
    {"nvjet_*[thq]st_[0-9]*", "bf16"},
    {"nvjet_*[thq][sh]h_[0-9]*", "f16"},
    {"nvjet_*[thqs]ss_[0-9]*", "float"},
    {"*_xmma_gemm_bf16bf16_*", "bf16"},
    {"*_xmma_gemm_f16f16_*", "f16"},
    {"*_xmma_gemm_f32f32_*", "float"},
    {"*_xmma_gemm_f64f64_*", "double"},
    {"*_bf16_s[0-9]*gemm_*", "bf16"},
    {"*_@(f16|fp16)_s[0-9]*gemm_*", "f16"},
    {"*_h*([0-9])gemm_*", "f16"},
    {"*_s*([0-9])gemm_*", "float"},
    {"*_d*([0-9])gemm_*", "double"},
    {"*::bfloat16_copy_kernel_cuda(*", "bf16"},
    {"*::float16_copy_kernel_cuda(*", "f16"},
};

static const char *result_in_name(const char *signature, uint64_t offset)
{
    /* A conversion's input follows its output. */
    if (offset && strstr(signature, "_copy_kernel_cuda("))
        return NULL;
    for (size_t i = 0; i < MS_COUNT(results); i++)
        if (fnmatch(results[i][0], signature, FNM_EXTMATCH) == 0)
            return results[i][1];
    return NULL;
}

ms_error *ms_kernel_guess_type(ms_types *types, ms_platform platform, const char *signature,
                               unsigned index, uint64_t offset, const ms_type **out)
{
    MS_AUTO(ms_text_free) ms_text parameter = {0}, name = {0}, condensed = {0};
    *out = NULL;
    const char *result = result_in_name(signature, offset);
    if (result)
        return ms_kernel_type(types, platform, result, false, out);
    ms_kernel_parameter(signature, index, &parameter);
    MS_TRY(guess_from_parameter(types, platform, ms_text_string(&parameter), out));
    /* A pointer to a struct does not point at plain numbers. */
    if (*out || !parameter.length ||
        (ms_kernel_strip_pointer(&parameter) && strcmp(parameter.data, "void") != 0))
        return NULL;
    ms_kernel_short_name(signature, &name);
    ms_kernel_condense(ms_text_string(&name), &condensed);
    const char *text = ms_text_string(&condensed);
    mentions found = {0};
    MS_TRY(find_mentions(types, platform, text, &found));
    if (!found.first || found.is_tied || is_spoilt(text))
        return NULL;
    /* Where PyTorch converts its inputs, only the output, which comes first, has that type. */
    if (offset && strstr(text, "WithCast<"))
        return NULL;
    /*
     * Half floats are widened for arithmetic, so the narrowest is what is stored. An integer is
     * usually an index, and to take it for the data would hide a NaN; PyTorch's vectorized loop,
     * which has no index type, is the exception.
     */
    bool starts_with_float = ms_type_innermost(found.first)->kind == MS_TYPE_FLOAT;
    if (starts_with_float || !ms_starts_with(text, "vectorized_elementwise_kernel<"))
        *out = found.narrowest;
    else if (!found.narrowest)
        *out = found.first;
    return NULL;
}
