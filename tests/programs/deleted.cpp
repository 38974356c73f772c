// operator delete need not call free. With no quarantine, each call uses the same block.
#include <unistd.h>

struct point {
    long x, y, z;
};

extern "C" const char *__asan_default_options()
{
    return "quarantine_size_mb=0:thread_local_quarantine_size_kb=0";
}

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
