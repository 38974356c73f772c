/*
 * Stand-ins for runtimes that need hardware. With -DLOWER this is HSA, with -DLIBRARY a runtime on
 * top of it whose one function is UPPER, and otherwise a program that calls one or the other.
 */
#include <string.h>

int hsa_queue_create(void);
int UPPER(void);

#if defined LOWER
int hsa_queue_create(void)
{
    return 0;
}
#elif defined LIBRARY
int UPPER(void)
{
    return hsa_queue_create();
}
#else
int main(int argc, char **argv)
{
    return argc > 1 && strcmp(argv[1], "lower") == 0 ? hsa_queue_create() : UPPER();
}
#endif
