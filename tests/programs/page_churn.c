/*
 * Random operations on memory, in rounds: all the ways for a page's contents to change. Its
 * arguments are a seed and the number of rounds, after which it runs itself again with exec.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

#define PAGE 4096L
#define HUGE (512 * PAGE)
#define SLOT (2 * HUGE)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

enum {
    SLOTS = 6,
    SHARED_SLOT = 0,
    FILE_SLOT = 1,
    FIRST_FREE_SLOT = 2, /* these are mapped, moved and unmapped at will */
    OPERATIONS_A_ROUND = 12,
    COLLAPSE = 25, /* MADV_COLLAPSE */
};

char *arena;
static long sizes[SLOTS];
static char *grown;
static long grown_size;
static int file, own_memory;
static uint64_t state;

static long below(long limit)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (long)((state >> 33) % (uint64_t)limit);
}

static void must(int worked)
{
    if (!worked)
        abort();
}

static void scribble(char *start, long size, int count)
{
    while (size && count--)
        start[below(size)] = (char)below(256);
}

static void map_afresh(int slot)
{
    char *start = arena + slot * SLOT;
    munmap(start, SLOT);
    sizes[slot] = below(2) ? SLOT : (32 + below(900)) * PAGE;
    must(mmap(start, sizes[slot], READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0) == start);
    if (below(2))
        madvise(start, sizes[slot], MADV_HUGEPAGE);
    for (long at = 0; at < sizes[slot]; at += PAGE * (1 + below(2)))
        start[at] = (char)(1 + below(255));
}

/* Either fails, harmlessly, where earlier operations have split the mapping. */
static void move_or_resize(int slot)
{
    char *start = arena + slot * SLOT;
    int other = FIRST_FREE_SLOT + (int)below(SLOTS - FIRST_FREE_SLOT);
    long size = (32 + below(SLOT / PAGE - 32)) * PAGE;
    if (other == slot) {
        if (mremap(start, sizes[slot], size, 0) == start)
            sizes[slot] = size;
        return;
    }
    int leaves_mapping = below(2) ? MREMAP_DONTUNMAP : 0;
    munmap(arena + other * SLOT, SLOT);
    sizes[other] = sizes[slot];
    if (mremap(start, sizes[slot], sizes[slot], MREMAP_MAYMOVE | MREMAP_FIXED | leaves_mapping,
               arena + other * SLOT) == MAP_FAILED)
        map_afresh(other);
    else if (!leaves_mapping)
        map_afresh(slot);
}

static void move_the_break(void)
{
    long size = below(200) * PAGE;
    must(brk(grown + below(grown_size / PAGE + 1) * PAGE) == 0 && brk(grown + size) == 0);
    grown_size = size;
    scribble(grown, size, 100);
}

static void write_in_a_child(char *start, long size)
{
    pid_t child = fork();
    if (child == 0) {
        scribble(arena + SHARED_SLOT * SLOT, SLOT, 3);
        scribble(start, size, 3);
        _exit(0);
    }
    must(child > 0 && waitpid(child, NULL, 0) == child);
}

static void operate(void)
{
    int slot = (int)below(SLOTS);
    char *start = arena + slot * SLOT, byte = (char)below(256);
    long offset = below(sizes[slot] / PAGE) * PAGE;
    long size = (1 + below((sizes[slot] - offset) / PAGE)) * PAGE;
    char *page = start + offset;
    switch (below(14)) {
    case 0:
        must(pread(file, page + 100, 50, below(PAGE)) == 50);
        break;
    case 1:
        must(pwrite(own_memory, &byte, 1, (off_t)(uintptr_t)page) == 1);
        break;
    case 2:
        must(pwrite(file, &byte, 1, below(SLOT)) == 1);
        break;
    case 3:
        madvise(page, size, MADV_DONTNEED);
        (void)*(volatile char *)page;
        break;
    case 4:
        /* A whole page table goes with these. */
        madvise(start, sizes[slot] < HUGE ? sizes[slot] : HUGE, MADV_DONTNEED);
        break;
    case 5:
        if (madvise(page, size, MADV_FREE) == 0)
            madvise(page, size, MADV_PAGEOUT);
        /* What is left could vanish at any moment, even between two looks at one stop. */
        for (long at = 0; at < size; at += PAGE)
            if (page[at] || at % (2 * PAGE))
                *(volatile char *)&page[at] = page[at];
        break;
    case 6:
        must(mprotect(page, size, PROT_READ) == 0 && mprotect(page, size, READ_WRITE) == 0);
        scribble(page, size, 2);
        break;
    case 7:
        if (slot >= FIRST_FREE_SLOT)
            must(mmap(page, size, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0) == page);
        break;
    case 8:
        if (slot >= FIRST_FREE_SLOT)
            below(2) ? map_afresh(slot) : move_or_resize(slot);
        break;
    case 9:
        move_the_break();
        break;
    case 10:
        write_in_a_child(page, size);
        break;
    case 11:
        madvise(start, sizes[slot], COLLAPSE);
        break;
    default:
        scribble(start, sizes[slot], 20);
    }
}

/* The kernel writes to a registered buffer through its own mapping, so there is no fault. */
static void read_into_pinned_memory(char *buffer)
{
    struct io_uring_params layout = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    int has_ring = ring >= 0 && syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS,
                                        &(struct iovec){buffer, PAGE}, 1) == 0;
    STOP(); // PINNED
    if (has_ring) {
        char *queue = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
        struct io_uring_sqe *entry =
            mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
        *entry = (struct io_uring_sqe){
            .opcode = IORING_OP_READ_FIXED, .fd = file, .addr = (uintptr_t)buffer, .len = 64};
        *(unsigned *)(queue + layout.sq_off.tail) = 1;
        must(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
    } else {
        must(pread(file, buffer, 64, 0) == 64);
    }
    STOP(); // TRANSFERRED
}

int main(int argc, char **argv)
{
    must(argc == 3);
    state = strtoull(argv[1], NULL, 0);
    file = open(".", O_TMPFILE | O_RDWR, 0600);
    own_memory = open("/proc/self/mem", O_RDWR);
    char text[2 * PAGE];
    memset(text, 'x', sizeof text);
    must(ftruncate(file, SLOT) == 0 && write(file, text, sizeof text) > 0);
    grown = (char *)(((uintptr_t)sbrk(0) + PAGE - 1) & -PAGE);

    /* Far from where the debugger or the C library would map anything. */
    arena = (char *)0x200000000000;
    sizes[SHARED_SLOT] = sizes[FILE_SLOT] = SLOT;
    must(mmap(arena, SLOT, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == arena);
    must(mmap(arena + SLOT, SLOT, READ_WRITE, MAP_PRIVATE | MAP_FIXED, file, 0) == arena + SLOT);
    for (int slot = FIRST_FREE_SLOT; slot < SLOTS; slot++)
        map_afresh(slot);

    for (int round = atoi(argv[2]); round > 0; round--) {
        STOP(); // ROUND
        for (int i = 0; i < OPERATIONS_A_ROUND; i++)
            operate();
    }
    map_afresh(FIRST_FREE_SLOT);
    STOP(); // CHURNED
    read_into_pinned_memory(arena + FIRST_FREE_SLOT * SLOT);
    execl("/proc/self/exe", argv[0], "99", "1", NULL);
    return 1;
}
