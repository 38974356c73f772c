/* The shell over snapshot files and cores: readline on a terminal, plain lines from a pipe. */
#pragma once

#include "core/session/session.h"

/*
 * Runs commands until the input ends. Returns the exit status: 0 at a terminal, and from a pipe
 * the worst that any command had.
 */
int ms_shell_run(ms_session *session);
