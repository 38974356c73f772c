/* Objects reached in every way that a WHAT can spell. Links with library.c. */
#include <stdlib.h>

#include "fixture.h"

int *library_unexported(void);
void library_change(void);

struct pager {
    int pages, version;
};

struct table {
    long rows;
};

struct database {
    struct pager pager;
    struct table *current;
    void *opaque;
};

struct {
    int port;
    unsigned busy : 1, dirty : 1;
} config = {80};
int table[8];
int twin = 1;
int shadowed = 1;
int *in_library;
unsigned char large[1 << 20];

static void count_query(void)
{
    static int queries;
    queries++;
}

int main(void)
{
    int n = 16, shadowed = 10;
    float *y = calloc(n, sizeof *y);
    struct database *db = calloc(1, sizeof *db);
    db->current = calloc(1, sizeof(struct table));
    db->opaque = calloc(1, sizeof(struct table));
    in_library = library_unexported();
    STOP(); // BEFORE
    config.port = 443;
    config.dirty = 1;
    table[2] = 2, table[3] = 3, table[6] = 6, table[7] = 7;
    y[1] = 1.5F, y[15] = 2.5F;
    db->pager.version = 4;
    db->current->rows = 11;
    ((struct table *)db->opaque)->rows = 12;
    twin++;
    shadowed++;
    large[sizeof large - 1] = 1;
    count_query();
    library_change();
    STOP(); // AFTER
    return 0;
}
