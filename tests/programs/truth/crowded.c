/* A few changes that matter, among many that could push them off the screen. */
#include <alloca.h>
#include <stdlib.h>

#include "../fixture.h"

enum {
    ROWS = 500,
    SLOTS = 40,
    DEPTH = 7,
    NODES = 50,
};

struct {
    struct {
        int hits, spare;
    } rows[ROWS];
    int after_rows;
} table;

struct node {
    int visits;
} * nodes[NODES];

struct account {
    long balance;
};

struct {
    struct account *account;
} * bank;

struct {
    int state;
} session;

static NOINLINE void descend(int depth)
{
    long scratch[4] = {-1, -2, -3, -4};
    KEEP(scratch);
    if (depth)
        descend(depth - 1);
    else
        STOP(); // AFTER
}

static NOINLINE void smash(void)
{
    void *volatile *return_address = (void **)__builtin_frame_address(0) + 1;
    STOP(); // INTACT
    session.state = 3;
    *return_address = (void *)0x4141;
    STOP(); // SMASHED
}

int main(void)
{
    volatile long *slots = alloca(SLOTS * sizeof *slots);
    for (int i = 0; i < SLOTS; i++)
        slots[i] = 0;
    for (int i = 0; i < NODES; i++)
        nodes[i] = calloc(1, sizeof *nodes[i]);
    bank = calloc(1, sizeof *bank);
    bank->account = calloc(1, sizeof *bank->account);
    srand(1);
    STOP(); // BEFORE
    for (int i = 0; i < SLOTS; i++)
        slots[i] = 1;
    STOP(); // SLOTS_FILLED
    for (int i = 0; i < ROWS; i++)
        table.rows[i].hits = 1;
    table.after_rows = 7;
    session.state = 2;
    for (int i = 0; i < NODES; i++)
        nodes[i]->visits++;
    bank->account->balance = 99;
    srand(2);
    descend(DEPTH - 1);
    smash();
}
