/* The library that crowd.c loads many copies of. */
int member_count;
