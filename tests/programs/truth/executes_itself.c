/* Runs twice. The second time it maps a page where the debugger put its first one. */
#include <sys/mman.h>
#include <unistd.h>

#include "../fixture.h"

char *page;

int main(int argc, char **argv)
{
    if (argc == 1)
        execl(argv[0], argv[0], "again", NULL); // FIRST
    page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 1; // BEFORE
    return 0;  // AFTER
}
