/* Its `shifts` never changes, unlike that of namesake_host.c. */
static volatile int shifts = 7;
int jobs;

void work(void)
{
    jobs += shifts;
}
