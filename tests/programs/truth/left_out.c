/* Changes in places that a comparison can miss without noticing. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum {
    PAGE = 4096
};

_Alignas(PAGE) struct {
    int admin;
    char rest[PAGE - sizeof(int)];
} policy;
_Alignas(PAGE) struct {
    int tries;
    char rest[PAGE - sizeof(int)];
} hidden_policy = {3};
char *secret;  /* a read-only page with no file */
char *guarded; /* a page, a hole, and a page */

struct list {
    int *items;
    int length;
    const char *label;
    void (*notify)(void);
};
struct work {
    struct list numbers;
    union {
        long tag;
        double *weight;
    } extra;
    int *own, spare;
} w;
struct list idle = {.label = "constant"};
int untouched;

static void set(void *page, int protection, int value)
{
    mprotect(page, PAGE, PROT_READ | PROT_WRITE);
    *(int *)page = value;
    mprotect(page, PAGE, protection);
}

void reseal(void)
{
    set(&policy, PROT_READ, 1);
}
void nothing(void) {}
void bump(void)
{
    w.numbers.items[1]++;
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        prctl(PR_SET_DUMPABLE, 0);
    secret = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    guarded = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    w.numbers = (struct list){calloc(4, sizeof(int)), 4, "numbers", nothing};
    w.extra.weight = calloc(1, sizeof(double));
    w.own = &w.spare;
    set(secret, PROT_READ, 5);
    set(&policy, PROT_READ, 0);
    set(&hidden_policy, PROT_NONE, 3);
    munmap(guarded + PAGE, PAGE);
    reseal(); // BEFORE
    set(secret, PROT_READ, 6);
    set(&hidden_policy, PROT_NONE, 2);
    bump();
    nothing(); // AFTER
    return 0;
}
