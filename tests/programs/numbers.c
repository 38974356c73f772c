/* Small arrays of each kind of number. */
#include <stdint.h>

uint16_t halves[256], brains[256]; /* f16 and bf16, which not every compiler has */
double doubles[100];
long double wide[40];
int16_t counts[6][50];
unsigned char bytes[600], more_bytes[16];

/* Its floats straddle every page border. */
struct __attribute__((packed)) {
    char tag;
    float values[3000];
} packed;

static void fill(void)
{
    for (int i = 0; i < 256; i++) {
        halves[i] = 0x3c00; /* 1 */
        brains[i] = 0x3f80;
    }
    for (int i = 0; i < 100; i++)
        doubles[i] = 1000;
}

static void change(void)
{
    for (int i = 0; i < 256; i += 4) {
        halves[i] = 0x4100; /* 2.5 */
        brains[i] = 0x4020;
    }
    halves[8] = 0x7e00; /* NaN */
    brains[8] = 0xff80; /* -Inf */
    for (int i = 0; i < 100; i++)
        doubles[i] += i / 64.0;
    for (int i = 10; i < 30; i++)
        wide[i] = i / 4.0L;
    for (int i = 0; i < 6; i++)
        counts[i][3] = counts[i][40] = (int16_t)(-1000 * (i + 1));
    for (int i = 0; i < 3000; i++)
        packed.values[i] = 0.1F;
    for (int i = 100; i < 400; i++)
        bytes[i] = (unsigned char)(i % 7 * 40);
    more_bytes[2] = 10;
    more_bytes[3] = 255;
}

int main(void)
{
    fill();
    change(); // BEFORE
    return 0; // AFTER
}
