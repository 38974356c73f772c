/* How much more memory the program can use before the kernel ends it. */
#pragma once

#include <stdint.h>

/* The least of what the machine has available and what the program's control groups have left. */
uint64_t agent_free_memory(void);
