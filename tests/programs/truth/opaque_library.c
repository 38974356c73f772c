/* A library with a private struct and a public variable. */
#include <stdlib.h>

struct context {
    float gain, bias;
};

struct settings {
    int level;
    long hits[4];
} settings;

struct context *context_new(void)
{
    return calloc(1, sizeof(struct context));
}

void context_step(struct context *self)
{
    self->bias = 0.5F;
}
