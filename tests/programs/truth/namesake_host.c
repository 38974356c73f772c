/* Has a thread-local, and a variable with the name of a private one in namesake_library.c. */
int shifts;
__thread int depth;

void work(void);

int main(void)
{
    shifts++; // BEFORE
    depth++;
    work();
    return 0; // AFTER
}
