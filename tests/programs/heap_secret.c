/* A type that heap_names.c sees only as a declaration. */
#include <stdlib.h>

struct secret {
    long salt, uses;
};

struct secret *make_secret(void)
{
    return calloc(1, sizeof(struct secret));
}

void touch_secret(struct secret *secret)
{
    secret->uses++;
}
