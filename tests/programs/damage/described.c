/* Breaks, one after another, what a description of its table claims. */
#include <stdlib.h>

#include "../fixture.h"

struct job {
    long id, cost;
    struct job *next;
};

struct table {
    long *rows;
    int used;
    struct job *jobs;
} table;

NOINLINE static void free_rows(void)
{
    free(table.rows);
    STOP(); // FREEING
}

NOINLINE static void add_job(void)
{
    struct job *job = calloc(1, sizeof *job);
    job->next = table.jobs;
    table.jobs = job;
}

int main(void)
{
    table = (struct table){calloc(10, sizeof(long)), 10};
    add_job();
    add_job();
    add_job();
    table.used = 100; // SOUND
    table.used = 10;  // TOO_LONG
    free_rows();
    table.used = 0; // FREED
    free(table.jobs->next->next);
    table.jobs->next->next = table.jobs->next; // JOB_FREED
    _Exit(0);                                  // CYCLE
}
