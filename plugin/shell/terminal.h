/* The stand-alone program's side of a command: its output, its progress line and Ctrl-C. */
#pragma once

#include "commands/command.h"

enum {
    MS_EXIT_SAME = 0,
    MS_EXIT_DIFFERENT = 1,
    MS_EXIT_TROUBLE = 2,
};

/* From now on SIGINT, SIGTERM and SIGHUP end a command in good order. A second one kills. */
void ms_terminal_catch_signals(void);
/* The signal that has come since then, or 0. */
int ms_terminal_signal(void);
/* If one has come, dies of it, so that the parent sees the usual status. */
void ms_terminal_obey_signal(void);

/* Prints and frees the error, which may be null. Returns the exit status that it stands for. */
int ms_terminal_report(ms_error *error);

/* Runs a command on standard output and reports its error. Returns its exit status. */
int ms_terminal_run(const ms_command *command, ms_session *session, ms_front_end front_end,
                    size_t argc, const char *const *argv);
