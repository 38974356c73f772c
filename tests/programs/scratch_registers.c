/* Pointers in argument registers, which the callee goes on to use for something else. */
int first[4], second[4];

__attribute__((noinline)) void inner(int *target)
{
    target[1] = 1;
    __asm__ volatile("" : : "r"(target) : "memory");
}

__attribute__((noinline)) void middle(int *target)
{
    target[2] = 2;
    inner(second);
    second[3] = 3;
}

__attribute__((noinline)) void outer(int *passed_on)
{
    middle(passed_on);
    second[0] = 4;
}

int main(void)
{
    outer(first);
    return 0;
}
