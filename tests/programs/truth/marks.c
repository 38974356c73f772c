/* A guess, an object that is new since BEFORE, and blocks that several pointers lead into. */
#include <stdlib.h>

#include "../fixture.h"

struct header {
    long length, hash;
};

struct {
    void *cursor, *pool;
    struct header *agent;
} request;

int *samples;
int plain;

struct {
    void *buffer;
} * owner;

int main(void)
{
    samples = calloc(100, sizeof *samples);
    owner = calloc(1, sizeof *owner);
    owner->buffer = calloc(1, 64);
    request.pool = calloc(1, 4096);
    request.cursor = (char *)request.pool + 1024;
    *(struct header *)((char *)request.pool + 64) = (struct header){11, 7};
    goto leave_a_pointer;
work:
    STOP(); // BEFORE
    plain = 1;
    samples[70] = 3;
    request.agent = (struct header *)((char *)request.pool + 64);
    *request.agent = (struct header){5, 7};
    ((char *)request.pool)[2000] = 1;
    ((char *)owner->buffer)[9] = 1;
    STOP(); // AFTER
    return 0;

    /* Stands for what an earlier call leaves in the slot of a variable that is declared later. */
leave_a_pointer:;
    void *not_yet = owner->buffer;
    KEEP(not_yet);
    goto work;
}
