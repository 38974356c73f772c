/* One block changes, and another is freed. */
#include <stdlib.h>

long *kept, *lost;

int main(void)
{
    kept = calloc(8, sizeof *kept);
    lost = calloc(8, sizeof *lost);
    kept[0] = 1;
    kept[0] = 2; // BEFORE
    free(lost);
    return 0; // AFTER
}
