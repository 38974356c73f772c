/* usage: big_arrays floats|noise|halves|bytes. Changes much of one very large array. */
#include <stdint.h>
#include <string.h>

enum {
    MIB = 1 << 20,
};

union {
    float floats[64 * MIB];
    uint16_t halves[128 * MIB];
    unsigned char bytes[1024 * MIB];
} data;

__attribute__((noinline)) static void change(const char *what)
{
    if (strcmp(what, "floats") == 0)
        for (int i = 0; i < 64 * MIB; i++)
            data.floats[i] += i == 60 * MIB ? 5000 : (float)(i % 1000 + 1);
    if (strcmp(what, "noise") == 0)
        for (uint32_t i = 0, random = 1; i < 64 * MIB; i++)
            data.floats[i] += (float)((random = random * 1664525 + 1013904223) >> 31);
    if (strcmp(what, "halves") == 0)
        for (int i = 0; i < 128 * MIB; i++)
            data.halves[i] += (uint16_t)(i % 1000 + 1);
    if (strcmp(what, "bytes") == 0)
        for (int i = 0; i < 1024 * MIB; i += 2)
            data.bytes[i]++;
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "floats";
    memset(&data, 0x3c, strcmp(what, "bytes") == 0 ? sizeof data.bytes : sizeof data.floats);
    change(what); // FILLED
    return 0;     // CHANGED
}
