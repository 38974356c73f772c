/* Types whose DWARF leaves out something that their bytes depend on. */
#include <stdlib.h>

#include "../fixture.h"

struct rgb {
    unsigned char r, g, b;
};
_Atomic struct rgb colours[3];
struct {
    _Atomic struct rgb stops[3];
    int count;
} gradient;

__float128 quad = 1;
long double extended = 1;

#ifdef __clang__
_Complex __float128 wave;
_BitInt(7) seven;
#else
_Complex _Float128 wave;
struct __attribute__((scalar_storage_order("big-endian"))) {
    unsigned char version : 4, words : 4;
    unsigned short length;
    enum {
        PLAIN,
        SIGNED
    } kind;
    unsigned short ports[2];
    unsigned short flags : 3, fragment : 13;
} header;
#endif

struct __attribute__((packed)) {
    unsigned __int128 wide : 100, narrow : 28;
    __int128 small : 5;
} bits;

static unsigned char levels[8] = {1, 2, 3, 4, 5, 6, 7, 8};

int main(int argc, char **argv)
{
    (void)argv;
    int width = argc + 3;
    double(*rows)[width] = calloc(6, sizeof *rows);
    KEEP(rows);
    STOP(); // BEFORE
    colours[2] = (struct rgb){0, 7, 0};
    gradient.stops[2] = (struct rgb){0, 8, 0};
    quad += 0x1p-100Q;
    extended = 1000;
    ((__float128 *)&wave)[1] = 4;
    bits.wide = 1 << 16;
    bits.narrow = 9;
    bits.small = -3;
    rows[3][2] = 7.5;
    levels[6] += argc;
#ifdef __clang__
    seven = -1;
#else
    header.version = 4;
    header.length = 20;
    header.kind = SIGNED;
    header.ports[1] = 443;
    header.fragment = 0x100;
#endif
    STOP(); // AFTER
    return levels[6] + levels[2] + (int)rows[3][2];
}
