/* Reserves 1 TiB and touches a few pages. With an argument, it also maps an 8 TiB sparse file. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fixture.h"

#define TIB (1L << 40)

char *sparse, *huge_file;

int main(int argc, char **argv)
{
    int flags = MAP_PRIVATE | MAP_NORESERVE;
    sparse = mmap(NULL, TIB, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    sparse[0] = sparse[TIB - 1] = 1;
    if (argc > 1) {
        int fd = open(argv[1], O_RDWR | O_CREAT, 0600);
        unlink(argv[1]);
        ftruncate(fd, 8 * TIB);
        huge_file = mmap(NULL, 8 * TIB, PROT_READ, flags, fd, 0);
    }
    STOP(); // BEFORE
    sparse[TIB - 1] = 2;
    sparse[TIB / 2] = 3;
    STOP(); // AFTER
    return 0;
}
