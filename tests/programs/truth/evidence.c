/* Pointers whose targets are, and are not, what they seem. */
#include <stdlib.h>
#include <string.h>

#include "../fixture.h"

/* The first object of a pool ends in a one-element array, and an account follows it. */
struct tower {
    long key;
    struct tower *next[1];
};
struct account {
    long id, balance;
    long *price;
};

/* A slice starts where the buffer does. */
struct buffer {
    unsigned char *start, *end;
};
struct {
    struct {
        size_t len;
        unsigned char *data;
    } line;
    struct buffer *in;
} request;

/* `args` has no elements, and lies on a stale pointer to the machine. */
struct value {
    long u, z;
};
struct machine {
    long flags, ops;
    struct value **args;
    int nargs;
};

/* The slot past `count` still points at a block that is now an account. */
struct stack {
    struct value **items;
    size_t count, capacity;
};

struct {
    struct value *slots[4];
    int count;
} small_stack;

struct counted {
    int nwords;
    short words[];
};

/* `end` points just past the array, at the next object of a pool. */
struct span {
    long *begin, *end;
};

/* Two types claim a slot of a pool. The false one would read its neighbour's name as a value. */
struct wrapper {
    long tag;
    struct value *inner;
};

struct tower *tower;
struct machine *machine;
struct stack stack;
struct counted *counted;
struct span span;
struct wrapper *stale;
struct account *carved;
void *hidden_account, *hidden_owner, *after_span;
long *first_field;
float *weights;
int weight_count = 6;
char *title;

/* Each points at a freed block that becomes another's: before the first stop, and after it. */
struct account *under_text, *under_untyped;
char *text;
void *untyped;

static void *carve(size_t size)
{
    static void *pool;
    static size_t used;
    pool = pool ? pool : calloc(1, 4096);
    used += size;
    return (char *)pool + used - size;
}

static void build(void)
{
    tower = carve(sizeof *tower);
    struct account *account = hidden_account = carve(sizeof *account);
    *account = (struct account){1, 100, carve(16)};
    span.begin = carve(2 * sizeof(long));
    span.end = after_span = carve(sizeof(long));
    carved = carve(sizeof *carved);
    stale = (struct wrapper *)&carved->balance;
    carved->price = calloc(3, sizeof(long));

    request.in = malloc(sizeof *request.in);
    request.line.data = request.in->start = calloc(1, 1024);
    request.in->end = request.in->start + 1024;
    request.line.len = 24;

    machine = calloc(1, sizeof *machine);
    void **scratch = calloc(1, 64);
    scratch[2] = machine;
    machine->args = (struct value **)&scratch[2];

    stack = (struct stack){calloc(8, sizeof(struct value *)), 1, 8};
    stack.items[0] = calloc(1, sizeof(struct value));
    stack.items[1] = hidden_owner = calloc(1, sizeof *account);

    small_stack.slots[small_stack.count++] = calloc(1, sizeof(struct value));
    small_stack.slots[1] = hidden_owner;

    counted = calloc(1, sizeof *counted + 40 * sizeof(short));
    counted->nwords = 40;
    first_field = &((struct account *)calloc(1, sizeof *account))->id;
    weights = calloc(weight_count, sizeof *weights);
    title = calloc(1, 20);

    under_text = malloc(sizeof *under_text);
    under_untyped = malloc(sizeof *under_untyped);
    free(under_text);
    text = strncpy(malloc(24), "fourteenbars", 24);
    free(under_untyped);
}

static void change(void)
{
    ((struct account *)hidden_account)->balance = 5;
    *((struct account *)hidden_account)->price = 77;
    *(long *)after_span = 9;
    carved->price[1] = 12;
    request.in->start[30] = 1;
    machine->ops = 15;
    stack.items[0]->z = 3;
    small_stack.slots[0]->z = 4;
    ((struct account *)hidden_owner)->balance = 8;
    counted->words[30] = 31;
    ((struct account *)first_field)->id = 6;
    ((struct account *)first_field)->balance = 7;
    weights[5] = 1.5F;
    strcpy(title, "hello");
    text[8] = 'C';
    untyped = memset(malloc(24), 0x33, 24);
}

int main(void)
{
    build();
    STOP(); // BEFORE
    change();
    STOP(); // AFTER
    return 0;
}
