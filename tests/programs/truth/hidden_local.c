/* Locals that inner ones of the same name hide at the second stop. */
#include <stdlib.h>

int main(void)
{
    int count = 1;
    long *total = calloc(1, sizeof *total);
    count = 2; // BEFORE
    *total = 5;
    {
        short count = 30;
        char total = 0;
        {
            long count = 400;
            total = count > 0; // AFTER
        }
    }
    count = 3;
    *total = 6;
    return 0; // END
}
