#include "tests/unit/support/check.h"

#include <string.h>

void check_ok(ms_error *error, const char *file, int line)
{
    if (error) {
        print_error("unexpected error: %s\n", error->message);
        _fail(file, line);
    }
}

void check_fails(ms_error *error, const char *words, const char *file, int line)
{
    if (!error || !strstr(error->message, words)) {
        print_error("expected an error with '%s', got: %s\n", words,
                    error ? error->message : "success");
        _fail(file, line);
    }
    ms_error_free(error);
}

/* SplitMix64. */
void check_contains(const char *text, const char *words, const char *file, int line)
{
    if (strstr(text, words))
        return;
    print_error("no \"%s\" in:\n%s\n", words, text);
    _fail(file, line);
}

uint64_t random_next(uint64_t *state)
{
    uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

uint64_t random_below(uint64_t *state, uint64_t bound)
{
    return random_next(state) % bound;
}
