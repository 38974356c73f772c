#include "core/report/text/array.h"

#include <math.h>
#include <stdio.h>

/* Adds six significant digits, with `.` as the decimal point whatever the debugger's locale. */
static void add_rounded(ms_text *out, long double value)
{
    char digits[48];
    snprintf(digits, sizeof digits, "%Lg", value);
    const char *plain = "0123456789e+-inf", *point = digits + strspn(digits, plain);
    ms_text_add_bytes(out, digits, (size_t)(point - digits));
    if (*point)
        ms_text_format(out, ".%s", point + strcspn(point, plain));
}

static void add_tolerance(ms_text *out, const ms_tolerance *tolerance)
{
    if (tolerance->absolute > 0) {
        ms_text_add(out, "atol ");
        add_rounded(out, tolerance->absolute);
    }
    if (tolerance->relative > 0) {
        ms_text_add(out, tolerance->absolute > 0 ? " + rtol " : "rtol ");
        add_rounded(out, tolerance->relative);
    }
    if (tolerance->ulps)
        ms_text_format(out, "%s%s ULP",
                       tolerance->absolute > 0 || tolerance->relative > 0 ? " or " : "",
                       ms_count(tolerance->ulps).text);
}

static void add_count_and_place(ms_text *out, const ms_numbers *numbers, const ms_summary *summary,
                                const ms_tolerance *tolerance)
{
    uint64_t listed = summary->changed - summary->tolerated;
    bool is_all = summary->changed == ms_shape_count(&numbers->shape);
    bool is_part = summary->elements < ms_shape_count(&numbers->shape);
    if (is_all)
        ms_text_format(out, "all %s changed", ms_count(summary->changed).text);
    else
        ms_text_format(out, "%s of %s%s%s changed", ms_count(summary->changed).text,
                       is_part ? "the " : "", ms_count(summary->elements).text,
                       is_part ? " compared" : "");
    if (summary->tolerated) {
        ms_text_format(out, ", %s within ", listed ? ms_count(summary->tolerated).text : "all");
        add_tolerance(out, tolerance);
        if (listed)
            ms_text_format(out, ", %s beyond", ms_count(listed).text);
    }
    if (listed && (summary->tolerated || !is_all))
        ms_text_format(out, ": %s", summary->where);
}

void ms_format_event_count(ms_text *out, const char *name, uint64_t count)
{
    ms_text_format(out, "; %s new %s%s ", ms_count(count).text, name,
                   count == 1 ? " at" : ", first at");
}

static void add_events(ms_text *out, const ms_numbers *numbers, const char *name, uint64_t count,
                       uint64_t first)
{
    if (!count)
        return;
    ms_format_event_count(out, name, count);
    ms_numbers_format_index(out, numbers, first);
}

void ms_format_summary(ms_text *out, const ms_numbers *numbers, const ms_summary *summary,
                       const ms_tolerance *tolerance)
{
    bool is_float = numbers->element->kind == MS_TYPE_FLOAT;
    add_count_and_place(out, numbers, summary, tolerance);
    /* If most changes are only rounding, suggest the option that hides them. */
    if (ms_tolerance_is_exact(tolerance) && summary->one_ulp > summary->changed / 2)
        ms_text_format(out, "; %s by only 1 ULP (--ulp 1)",
                       summary->one_ulp == summary->changed ? "all"
                                                            : ms_count(summary->one_ulp).text);
    if (summary->has_max) {
        ms_text_add(out, "; max abs ");
        if (is_float)
            add_rounded(out, summary->max_abs);
        else
            ms_text_add(out, ms_count((uint64_t)summary->max_abs).text);
        ms_text_add(out, " at ");
        ms_numbers_format_index(out, numbers, summary->max_index);
    }
    add_events(out, numbers, "NaN", summary->new_nan, summary->first_nan);
    add_events(out, numbers, "Inf", summary->new_inf, summary->first_inf);
    if (is_float && summary->changed && !summary->new_nan && !summary->new_inf)
        ms_text_add(out, "; no new NaN or Inf");
}

void ms_format_fresh_summary(ms_text *out, const ms_numbers *numbers, const ms_summary *summary)
{
    ms_text_format(out, "%s new value%s", ms_count(summary->elements).text,
                   ms_plural(summary->elements));
    add_events(out, numbers, "NaN", summary->new_nan, summary->first_nan);
    add_events(out, numbers, "Inf", summary->new_inf, summary->first_inf);
}

void ms_format_error(ms_text *out, const ms_scalar *old, const ms_scalar *new)
{
    if (old->type->kind != MS_TYPE_FLOAT)
        return;
    long double from = ms_decode_float(old->platform, old->type->float_format, old->bytes);
    long double to = ms_decode_float(new->platform, new->type->float_format, new->bytes);
    if (isnan(to)) {
        ms_text_add(out, isnan(from) ? "another NaN" : "new NaN");
    } else if (isinf(to) && to != from) {
        ms_text_add(out, "new Inf");
    } else if (isfinite(from)) {
        uint64_t steps = ms_ulp_distance(old, new);
        ms_text_add(out, "abs ");
        add_rounded(out, ms_abs_distance(old, new));
        if (steps != UINT64_MAX)
            ms_text_format(out, ", %s ULP", ms_count(steps).text);
    }
}
