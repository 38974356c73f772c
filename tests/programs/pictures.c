/* Changes whose shape is known: a tile, a missed edge, one NaN, and a known count in each area. */
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "fixture.h"

float tile[1024][1024];
float edge[1000][1000];
float series[1 << 20];
struct particle {
    int id;
    float mass;
} particles[256];
char greeting[64] = "hello";
int counter = 1;
_Thread_local int per_thread;

#define MARKUP "\"<img src=x onerror=window.injected=1></script>\""
__asm__(".data\n.type " MARKUP ", @object\n.size " MARKUP ", 4\n" MARKUP ":\n"
        "markup_bytes: .long 0\n.text");
extern int markup_bytes;

static void *reserve(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(void)
{
    int local = 0;
    char *block = reserve(8192);
    STOP(); // BEFORE
    for (int i = 256; i < 512; i++)
        for (int j = 512; j < 768; j++)
            tile[i][j] = (float)(j - 511);
    for (int i = 0; i < 1000; i++)
        for (int j = 0; j < 999; j++)
            edge[i][j] = 1;
    for (int i = 0; i < 1 << 20; i++)
        series[i] = i == 700001 ? NAN : 2;
    particles[100].id = 7;
    strcpy(greeting, "</script><!--");
    counter = markup_bytes = per_thread = local = 2;
    memset(block, 1, 100);
    KEEP(local);
    STOP(); // AFTER
    reserve(1 << 20);
    STOP(); // GROWN
    return 0;
}
