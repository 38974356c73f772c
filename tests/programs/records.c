/* Memory that compresses as a real heap does: records of counters, pointers, floats and text. */
#include <stdio.h>
#include <stdlib.h>

#include "fixture.h"

struct record {
    long id;
    struct record *next;
    double weight;
    char name[24];
    int flags[4];
} * records;
size_t count;

int main(int argc, char **argv)
{
    count = ((size_t)(argc > 1 ? atoi(argv[1]) : 1024) << 20) / sizeof *records;
    records = calloc(count, sizeof *records);
    for (size_t i = 0; i < count; i++) {
        unsigned long chance = (i + 1) * 0x9e3779b97f4a7c15;
        records[i] = (struct record){(long)i, &records[(chance >> 20) % count], (double)i / 7};
        snprintf(records[i].name, sizeof records[i].name, "user%lu", chance >> 44);
        records[i].flags[chance >> 62] = 1;
    }
    STOP(); // FILLED
    for (size_t i = 0; i < 1000; i++)
        records[i * (count / 1000)].id = -1;
    STOP(); // SCATTERED
    return 0;
}
