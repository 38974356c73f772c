/* Aborts inside the C library, with `local` at the value of its argument's digit. */
#include <stdlib.h>

int main(int argc, char **argv)
{
    volatile int local = argv[argc - 1][0] - '0';
    if (local)
        abort();
    return 0;
}
