/* Counts without end. For each line of its input it counts once more, and answers. */
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

long counter, lines;

__attribute__((noinline)) void count(int step)
{
    counter += step;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (char line[8];;) {
        puts("alive");
        fflush(stdout);
        while (poll(&(struct pollfd){.events = POLLIN}, 1, 1) <= 0)
            count(1); // COUNT
        if (read(STDIN_FILENO, line, sizeof line) <= 0)
            return 0;
        count(1);
        lines++;
    }
}
