/*
 * A library whose builds differ only in the name of one variable, -DCOUNTER=NAME, or in how many
 * pages of constants come before its data, -DPAGES=N.
 */
#ifndef COUNTER
#define COUNTER served
#endif

#ifdef PAGES
__attribute__((used)) static const char constants[PAGES * 4096] = {1};
#endif

int COUNTER = 1;
long tallies[4096];

void serve(void)
{
    COUNTER++;
}
