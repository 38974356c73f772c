/* cmocka, with assertions on error pointers and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/base/error.h"

#define assert_ok(call) check_ok((call), __FILE__, __LINE__)
/* The call must fail, with `words` somewhere in its message. */
#define assert_fails(call, words) check_fails((call), (words), __FILE__, __LINE__)

#define assert_contains(text, words) check_contains((text), (words), __FILE__, __LINE__)

void check_contains(const char *text, const char *words, const char *file, int line);
void check_ok(ms_error *error, const char *file, int line);
void check_fails(ms_error *error, const char *words, const char *file, int line);

uint64_t random_next(uint64_t *state);
uint64_t random_below(uint64_t *state, uint64_t bound);
