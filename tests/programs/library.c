/* A shared library. Once stripped, it has no symbol for the array after `exported`. */

int exported[2] = {1, 1};
static int unexported[8] = {1};
static int twin = 50; /* database.c has one too */

int *library_unexported(void)
{
    return unexported;
}

void library_change(void)
{
    exported[1] = 2;
    unexported[1] = 2;
    twin++;
}
