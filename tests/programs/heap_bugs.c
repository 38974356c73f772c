/* One memory bug on each marked line, with innocent look-alikes before them. */
#include <stdlib.h>
#include <string.h>

#include "fixture.h"

struct user {
    char name[8];
    int uid;
    char admin;
    long quota;
};

struct node {
    long key, pad, val;
    struct node *next;
};

struct session {
    long id, pad, balance;
    void *owner;
};

struct riff {
    char tag[4];
    int size;
};

struct label {
    long length;
    char text[4]; /* and as much more as malloc is asked for */
};

struct user g = {"al", 1000, 0, 50};
struct riff riff;

/* Hides a pointer's history from the compiler and the linters. */
NOINLINE static void *launder(void *pointer)
{
    KEEP(pointer);
    return pointer;
}

NOINLINE static void scratch(long value)
{
    struct node *node = malloc(sizeof *node);
    node->val = value;
    free(launder(node));
}

NOINLINE static void copy_dirty_padding(long quota)
{
    struct user copy;
    memset(&copy, 0x77, sizeof copy);
    memcpy(copy.name, g.name, sizeof copy.name);
    copy.uid = g.uid;
    copy.admin = g.admin;
    copy.quota = quota;
    memcpy(&g, &copy, sizeof g);
}

NOINLINE static void fill(char *to, const char *from, size_t size)
{
    while (size--)
        *to++ = *from++;
}

int main(void)
{
    static const char flood[] = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
    char *buf = calloc(1, 24);
    struct user *u = calloc(1, sizeof *u);
    struct node *n = calloc(1, sizeof *n), *m = calloc(1, 100);
    struct label *label = calloc(1, sizeof *label + 8);
    label->text[0] = 'a';
    *u = g;
    buf[0] = 'x';
    free(launder(n));
    free(launder(m));
    scratch(1);
    scratch(2);                                      // CHURN
    riff = (struct riff){{'R', 'I', 'F', 'F'}, 'A'}; // FIXED_WIDTH
    fill(label->text, "a long one", 11);
    copy_dirty_padding(51);                // STRUCT_COPY
    fill(g.name, "alexandria", 11);        // FIELD_OVERFLOW
    ((char *)launder(&g))[13] = 0x55;      // PADDING
    n->val = 1234;                         // AFTER_FREE
    struct session *s = malloc(sizeof *s); // REUSE
    *s = (struct session){.id = 1, .balance = 100};
    n->val = 5;           // AFTER_REUSE
    m->key = 7;           // FREE_LINK
    fill(buf, flood, 36); // BLOCK_OVERFLOW
    _Exit(0);             // END
}
