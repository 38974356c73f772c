/* Holds pointers to structs that it never sees, and uses a library's variable. */
#include "../fixture.h"

struct settings {
    int level;
    long hits[4];
};
extern struct settings settings;

struct context *context_new(void);
void context_step(struct context *self);
struct counter *counter_new(void);
void counter_use(struct counter *self);

struct context *handle;
struct counter *counter;

int main(void)
{
    handle = context_new();
    counter = counter_new();
    STOP(); // BEFORE
    context_step(handle);
    counter_use(counter);
    settings.hits[2] = 7;
    STOP(); // AFTER
    return 0;
}
