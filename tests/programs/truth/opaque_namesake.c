/* A struct with the tag of the library's, and another that this unit does hand out. */
#include <stdlib.h>

struct context {
    int width, height;
} window;

#ifdef PASSES_POINTERS
int area(const struct context *of)
{
    return of->width * of->height;
}
#endif

struct counter {
    long uses;
};

struct counter *counter_new(void)
{
    return calloc(1, sizeof(struct counter));
}

void counter_use(struct counter *self)
{
    self->uses++;
}
