/* Memory of each kind that a snapshot may or may not be written back to. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "fixture.h"

enum {
    PAGE = 4096
};

int total = 1;
struct {
    unsigned mode : 3, level : 5;
} flags;
char *text, *shared, *sealed, *gone;

static char *map(int kind)
{
    return mmap(NULL, PAGE, PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS, -1, 0);
}

static void visit(void)
{
    int visitor = 9;
    KEEP(visitor);
    STOP(); // VISITING
}

int main(void)
{
    int local = 10;
    text = strdup("first");
    shared = map(MAP_SHARED);
    sealed = map(MAP_PRIVATE);
    gone = map(MAP_PRIVATE);
    STOP(); // BEFORE
    total = local = 20;
    flags.mode = flags.level = 5;
    memcpy(text, "later", 5);
    shared[0] = shared[2] = 1;
    visit();
    printf("%d %d %s %d\n", total, local, text, shared[0]);
    fflush(stdout);

    total = 30;
    sealed[0] = 1;
    mprotect(sealed, PAGE, PROT_READ);
    munmap(gone, PAGE);
    STOP(); // SEALED
    return 0;
}
