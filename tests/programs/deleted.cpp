// operator delete need not call free. With no quarantine, each call uses the same block.
#include <unistd.h>

struct point {
    long x, y, z;
};

void reuses(long value)
{
    delete new point{value, value, value};
}

int main()
{
    for (long i = 1; i < 5; i++)
        reuses(i);
    _exit(0);
}
