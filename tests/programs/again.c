/* Executes itself once more, with an argument. */
#include <unistd.h>

#include "fixture.h"

int generation;

int main(int argc, char **argv)
{
    generation = argc;
    STOP(); // STARTED
    if (argc == 1)
        execl(argv[0], argv[0], "again", (char *)0);
    return 0;
}
