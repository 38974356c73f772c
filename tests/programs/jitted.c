/* Two modules for lli, the second built with -DSECOND. It calls libc where a test stops. */
#include <unistd.h>

#ifdef SECOND
static int calls = 10;

void audit(int count)
{
    calls += count;
}
#else
void audit(int count);

static int calls = 1;
struct account {
    long id;
    int balance;
} account = {7, 100};

int main(void)
{
    audit(0);
    getppid();
    account.balance -= 30;
    calls++;
    audit(2);
    getpgrp();
    return 0;
}
#endif
