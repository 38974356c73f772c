/* A leaf function, whose locals lie below the stack pointer in the x86-64 red zone. */

static int leaf(int addend)
{
    int sum = 1;
    sum += addend; // BEFORE
    return sum;    // AFTER
}

int main(void)
{
    int result = leaf(4);
    return result != 5; // END
}
