// Arrays of every kind that NumPy has a dtype for, and of some that it lacks.
#include <array>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <vector>

enum Phase {
    SOLID = -1,
    LIQUID = 2
};

struct Tagged {
    short tag;
};

struct Particle : Tagged {
    double position[3];
    char name[5];
    bool is_alive;
    Phase phase;
    struct {
        float charge;
    };
    short tag;
    unsigned low : 3, high : 7;
    union {
        int as_int;
        float as_float;
    } either;
};

float grid[3][4];
std::complex<double> waves[2] = {{1, 2}, {3, -4}};
_Complex float c_waves[2] = {1, 2};
long double wide[2] = {0.5, 1.25};
uint16_t halves[2] = {0x3c00, 0xc000};
std::array<int64_t, 3> fixed = {-1, 0, 1};
double scalar = 2.5;
Particle particles[2];

int main()
{
    int n = 5;
    for (int i = 0; i < 12; i++)
        grid[i / 4][i % 4] = i * 0.5f;
    std::vector<double> samples = {1, 2, 3}, nothing;
    samples.reserve(100);
    uint32_t *counts = (uint32_t *)calloc(n, sizeof *counts);
    counts[4] = 4000000000;
    particles[1] = {{7}, {1, 2, 3}, "neon", true, SOLID, {-1.5}, 8, 5, 1, {9}};
    grid[2][1] = -1; // FILLED
    return 0;        // CHANGED
}
