/* Mappings that are awkward to read, and ones that appear, grow and vanish. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fixture.h"

#define PAGE 4096L
#define WRITABLE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

char *holed, *past_end, *forbidden, *locked, *untouched_file, *dropped_shared, *dropped_private;
char *appearing, *growing, *vanishing;

/* At fixed places far apart, so that no two merge and nothing else lands in a hole. */
static char *map(long pages, int flags, int fd)
{
    static char *next = (char *)0x200000000000;
    next += 1 << 20;
    return mmap(next, pages * PAGE, WRITABLE, flags | MAP_FIXED_NOREPLACE, fd, 0);
}

static char *map_filled(long pages, int flags, int fill)
{
    return memset(map(pages, flags, -1), fill, pages * PAGE);
}

static int one_page_file(int fill)
{
    char page[PAGE];
    int fd = open("backing", O_RDWR | O_CREAT, 0600);
    unlink("backing");
    write(fd, memset(page, fill, PAGE), PAGE);
    return fd;
}

int main(void)
{
    holed = map_filled(3, ANONYMOUS, 1);
    munmap(holed + PAGE, PAGE);
    past_end = map(4, MAP_PRIVATE, one_page_file(2));
    forbidden = map_filled(1, ANONYMOUS, 3);
    mprotect(forbidden, PAGE, PROT_NONE);
    locked = map_filled(1, ANONYMOUS, 4);
    /* Neither of these two is present in the page tables, and neither is zero. */
    untouched_file = map(1, MAP_PRIVATE, one_page_file(5));
    dropped_shared = map_filled(1, MAP_SHARED | MAP_ANONYMOUS, 6);
    madvise(dropped_shared, PAGE, MADV_DONTNEED);
    dropped_private = map(1, ANONYMOUS, -1);
    dropped_private[8] = 7;
    growing = map_filled(1, ANONYMOUS, 8);
    vanishing = map_filled(2, ANONYMOUS, 9);
    STOP(); // BEFORE

    holed[PAGE - 1] = 0x11;
    holed[2 * PAGE] = 0x12;
    past_end[8] = 0x22;
    mprotect(forbidden, PAGE, WRITABLE);
    forbidden[8] = 0x33;
    mprotect(forbidden, PAGE, PROT_NONE);
    locked[8] = 0x44;
    mprotect(locked, PAGE, PROT_READ);
    untouched_file[8] = 0x55;
    dropped_shared[8] = 0x66;
    madvise(dropped_private, PAGE, MADV_DONTNEED);
    growing[8] = (char)0x88;
    mremap(growing, PAGE, 4 * PAGE, 0);
    munmap(vanishing, 2 * PAGE);
    appearing = map_filled(5, ANONYMOUS, 10);
    STOP(); // AFTER
    return 0;
}
