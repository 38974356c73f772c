/* More of the table of known buffers, whose main functions are in agent.h. */
#pragma once

#include <stdbool.h>

/* Whether any known buffer is uninitialised. It takes no lock. */
bool agent_has_uninitialised(void);
