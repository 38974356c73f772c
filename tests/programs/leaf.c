/* A leaf function, whose locals lie below the stack pointer in the x86-64 red zone. */

static int leaf(int addend)
{
    int sum = 1;
    sum += addend; // BEFORE
    return sum;    // AFTER
}

static int temporary(int value)
{
#ifdef __cplusplus
    int &&bound = 1, *unnamed = &bound;
#else
    int *unnamed = (int[]){1};
#endif
    *unnamed = value; // UNNAMED
    return *unnamed;  // WRITTEN
}

int main(void)
{
    int result = leaf(4);
    return result + temporary(42) != 47; // END
}
