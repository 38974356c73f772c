/* A large buffer in which no two pages are alike. Its argument is the size in MiB. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "fixture.h"

unsigned char *data;
size_t size;
int phase;

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    size = (size_t)(argc > 1 ? atoi(argv[1]) : 1024) << 20;
    data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t *words = (uint64_t *)data;
    size_t count = size / sizeof *words;
    for (size_t i = 0; i < count; i++)
        words[i] = (i + 1) * 0x9e3779b97f4a7c15;
    STOP(); // FILLED

    for (size_t i = 0; i < 1000; i++)
        data[i * (size / 1000)] ^= 0xff;
    phase = 1;
    STOP(); // SCATTERED

    for (size_t i = 0; i < count; i++)
        words[i] ^= 0x00ff00ff00ff00ff;
    phase = 2;
    STOP(); // ALTERNATED

    /* Not for ever: a debugger that is killed may leave it behind. */
    for (int second = 0; second < 120; second++)
        sleep(1);
}
