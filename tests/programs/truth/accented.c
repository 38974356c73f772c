/* Names that are not ASCII. The tests also build it at paths that are not. */
int größe;

__attribute__((noinline)) void zähle(void)
{
    größe++; // COUNT
}

int main(void)
{
    zähle(); // START
    zähle();
    return 0; // END
}
