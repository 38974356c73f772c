/* Heap objects with a natural name each, and traps that tempt a pointer walk into a false one. */
#include <stdlib.h>
#include <string.h>

#include "fixture.h"

struct pager {
    int pages, version;
};

struct db {
    struct pager *pager;
    char *title;
    struct cell *cells;
    int cell_count;
    struct secret *opaque; /* defined in heap_secret.c */
    void *untyped;
    struct parser *parser; /* dangles into dead stack */
};

struct cell {
    long id;
    union {
        long i;
        double r;
    } u;
};

struct parser {
    struct pager *outer;
};

struct node {
    long val;
    struct node *next;
};

struct packet {
    int length;
    short words[];
};

/* A collector's list of headers, each the start of something larger. */
struct header {
    struct header *next;
    char tag;
};

struct table {
    struct header *next;
    char tag, log_size;
    long slots[6];
};

struct secret *make_secret(void);
void touch_secret(struct secret *secret);

static struct node *list;
static struct header *all_objects;
static struct {
    struct node *free_list[4]; /* slots above `free_count` are stale */
    int free_count;
} pool;
static __thread long *per_thread;

NOINLINE static void parse(struct db *db, void *bait)
{
    /* Deep enough to outlive the calls that follow. */
    struct parser parsers[512] = {{bait}};
    db->parser = parsers;
    KEEP(parsers);
}

static struct node *nth(int index)
{
    struct node *node = list;
    while (index--)
        node = node->next;
    return node;
}

NOINLINE static void change_what_has_no_variable(void)
{
    nth(2)->val = 22;
    nth(20)->val = 2020;
    nth(999)->val = 9999;
    ((struct table *)all_objects)->log_size = 3;
    ((struct table *)all_objects)->slots[1] = 99;
    pool.free_list[1]->val = 77;
}

NOINLINE static void build(struct db *db)
{
    db->pager = calloc(1, sizeof *db->pager);
    db->pager->version = 3;
    db->title = strcpy(calloc(1, 40), "draft");
    db->cell_count = 6;
    db->cells = calloc(6, sizeof *db->cells);
    db->cells[4].u.i = 1;
    db->opaque = make_secret();
    db->untyped = calloc(1, 64);
    for (int i = 0; i < 1000; i++) {
        struct node *node = calloc(1, sizeof *node);
        node->next = list;
        list = node;
    }
    all_objects = calloc(1, sizeof(struct table));
    pool.free_list[1] = calloc(1, sizeof(struct node));
    per_thread = calloc(1, sizeof *per_thread);
    parse(db, db->untyped);
}

int main(void)
{
    struct db *db = calloc(1, sizeof *db);
    build(db);
    int n = 100;
    float *samples = calloc(n, sizeof *samples);
    struct packet *packet = calloc(1, sizeof *packet + 40 * sizeof(short));
    struct node **buckets = calloc(16, sizeof(struct node *));
    buckets[5] = calloc(1, sizeof(struct node));
    struct node *recycled = pool.free_list[0] = calloc(1, sizeof *recycled);
    /* A pointer to a first member looks just like one to an array. */
    struct cell *cell = calloc(1, sizeof *cell);
    long *first_member = &cell->id;
    struct pager *pagers = calloc(50, sizeof *pagers); /* nothing says how many they are */
    STOP();                                            // BEFORE
    pagers[7].version = 1;
    db->pager->version = 4;
    strcpy(db->title, "final");
    db->cells[3].id = 33;
    db->cells[4].u.i = 42;
    touch_secret(db->opaque);
    ((int *)db->untyped)[1] = 5;
    samples[70] = 1.5F;
    packet->words[0] = 1;
    packet->words[30] = 31;
    buckets[5]->val = 55;
    recycled->val = 8;
    cell->u.i = 6;
    *per_thread = 9;
    change_what_has_no_variable();
    STOP(); // AFTER
    KEEP(first_member);
    return db->cell_count + n + packet->length + (int)(samples[0] + buckets[5]->val) +
           (int)(recycled->val + cell->id) + pagers->pages;
}
