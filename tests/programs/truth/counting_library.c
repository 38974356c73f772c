/* A library whose builds differ only in the name of one variable: -DCOUNTER=NAME. */
#ifndef COUNTER
#define COUNTER served
#endif

int COUNTER = 1;
long tallies[4096];

void serve(void)
{
    COUNTER++;
}
