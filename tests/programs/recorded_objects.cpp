/* An object to record in optimised code. usage: recorded_objects [RATE] */
#include <unistd.h>

#include <cstdlib>
#include <vector>

struct Mesh {
    std::vector<double> heights = std::vector<double>(64);
    int *owners = new int[4];
    long steps = 0;

    __attribute__((always_inline)) void count()
    {
        *static_cast<volatile long *>(&steps) = steps + 1;
    }
};

/* The C library has a variable named `domain` too. */
extern "C" __attribute__((noinline)) void advance(Mesh &domain, double rate, __int128 seed)
{
    domain.count();
    for (double &height : domain.heights)
        height += rate + static_cast<double>(seed);
}

Mesh *volatile mesh; /* or gcc would drop the stores to members that nothing reads */

int main(int argc, char **argv)
{
    mesh = new Mesh;
    for (int i = 0; i < 3; i++)
        advance(*mesh, i && argc > 1 ? strtod(argv[1], nullptr) : 2, getpid() < 0); // CALL
    return 0;
}
