/* One real change among the kinds that are hidden by default. */
#include <sys/rseq.h>
#include <unistd.h>

#include "fixture.h"

int real;
char *scratch_address;
struct rseq *rseq_area;

static void use_stack(char fill)
{
    char scratch[4096];
    for (int i = 0; i < 4096; i++)
        scratch[i] = fill;
    scratch_address = scratch;
}

int main(void)
{
    rseq_area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
    use_stack(1);
    STOP();    // BEFORE
    getppid(); /* the first call, so the loader binds it */
    use_stack(2);
    real = 1;
    STOP(); // AFTER
    return 0;
}
