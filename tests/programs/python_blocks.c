/*
 * A library for python_blocks.py, which works with any version of CPython. It allocates and frees
 * at random with PyObject_Malloc. At each stop a file of the same name lists its live blocks:
 * address, size asked for, and the size that a pool gives for that.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *PyObject_Malloc(size_t), *PyMem_Malloc(size_t);
void PyObject_Free(void *), PyMem_Free(void *), PyObject_SetArenaAllocator(void *);

enum {
    SLOTS = 9000, /* enough for an arena or two */
    LARGEST = 480,
};

struct account {
    long id, balance, limit;
};

static struct {
    uintptr_t address; /* not a pointer, so that no block is named after it */
    size_t size;
} slots[SLOTS];
static unsigned seed = 1;
struct account *account, *stale;
char *name;
long interpreters_count;

static void churn(int rounds, const char *record)
{
    for (int i = 0; i < rounds; i++) {
        int slot = rand_r(&seed) % SLOTS;
        size_t size = 1 + (size_t)rand_r(&seed) % LARGEST;
        void *block = (void *)slots[slot].address;
        if (block) {
            (slot % 2 ? PyMem_Free : PyObject_Free)(block);
            slots[slot].address = 0;
            continue;
        }
        block = memset((slot % 2 ? PyMem_Malloc : PyObject_Malloc)(size), 'x', size);
        slots[slot].address = (uintptr_t)block;
        slots[slot].size = size;
    }
    int file = open(record, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (int i = 0; i < SLOTS; i++) {
        char line[80];
        int size = snprintf(line, sizeof line, "%zu %zu %zu\n", (size_t)slots[i].address,
                            slots[i].size, (slots[i].size + 15) / 16 * 16);
        if (slots[i].address && write(file, line, (size_t)size) < 0)
            abort();
    }
    close(file);
}

void only_allocates(void)
{
    void *blocks[SLOTS];
    for (int i = 0; i < SLOTS; i++)
        blocks[i] = memset(PyObject_Malloc(1 + i % 600), 'x', 1);
    for (int i = 0; i < SLOTS; i++)
        PyObject_Free(blocks[i]);
}

/* Leaves every pool as it was, and never enters free. */
void reuses(void)
{
    static const char *const texts[] = {"one text or another", "another text or one"};
    char *text = PyObject_Malloc(40);
    strcpy(text + 16, texts[text[16] == 'o']);
    PyObject_Free(text);
}

void leaks(void)
{
    memset(PyObject_Malloc(100), 'x', 100);
}

void writes(void)
{
    PyObject_Free(PyObject_Malloc(100));
    account->balance++;
}

static void *take_arena(void *context, size_t size)
{
    return malloc(size);
}

/* Some are older than this, and came from mmap. */
static void keep_arena(void *context, void *arena, size_t size) {}

void take_arenas_from_malloc(void)
{
    void *allocator[] = {NULL, take_arena, keep_arena};
    PyObject_SetArenaAllocator(allocator);
}

void work(void)
{
    account = memset(PyObject_Malloc(sizeof *account), 0, sizeof *account);
    churn(3 * SLOTS, "before"); // START
    churn(SLOTS, "after");      // BEFORE
    account->balance = 250;
    int rounds = 2; // AFTER
    while (rounds--) {
        only_allocates();
        reuses();
        reuses();
        leaks();
        writes();
    }
} // END

/* The debug hooks put check bytes behind a block. Without them a free one starts with a link. */
void strays(int has_hooks)
{
    name = PyObject_Malloc(10);
    stale = PyObject_Malloc(sizeof *stale);
    PyObject_Free(stale);
    if (has_hooks) // SOUND
        memset(name, 'x', 11);
    else
        stale->id = 0x4142;
    _exit(0); // DAMAGED
}

void count_blocks(long count)
{
    interpreters_count = count;
} // COUNTED
