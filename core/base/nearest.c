#include "core/base/nearest.h"

#include <string.h>
#include <strings.h>

#include "core/base/number.h"

enum {
    LENGTH_LIMIT = 64,
};

/* Insertions, removals, replacements and swaps of neighbours. Letter case does not count. */
static size_t count_edits(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t edits[LENGTH_LIMIT + 1][LENGTH_LIMIT + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t k = 0; k <= b_length; k++) {
            uint64_t least = i + k;
            if (i && k)
                least = ms_min(ms_min(edits[i - 1][k], edits[i][k - 1]) + 1,
                               edits[i - 1][k - 1] + (strncasecmp(a + i - 1, b + k - 1, 1) != 0));
            if (i > 1 && k > 1 && a[i - 1] == b[k - 2] && a[i - 2] == b[k - 1])
                least = ms_min(least, edits[i - 2][k - 2] + 1);
            edits[i][k] = (uint8_t)least;
        }
    }
    return edits[a_length][b_length];
}

void ms_nearest_offer(ms_nearest *nearest, const char *name)
{
    size_t wanted = strlen(nearest->wanted), length = name ? strlen(name) : 0;
    size_t longer = ms_max(wanted, length), allowed = (longer + 1) / 3 + (longer == 1);
    if (!length || longer > LENGTH_LIMIT)
        return;
    size_t distance = count_edits(nearest->wanted, wanted, name, length);
    /* An abbreviation comes after any slip. */
    if (distance > allowed && ms_min(wanted, length) > 2 &&
        (strcasestr(name, nearest->wanted) || strcasestr(nearest->wanted, name)))
        distance += LENGTH_LIMIT;
    else if (distance > allowed)
        return;
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

ms_error *ms_nearest_suggest(const ms_nearest *nearest, ms_error *error)
{
    if (!nearest->best || error == &ms_no_memory)
        return error;
    ms_error *longer =
        ms_fail_as(error->code, "%s; did you mean '%s'?", error->message, nearest->best);
    ms_error_free(error);
    return longer;
}
