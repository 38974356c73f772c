/* Line editing with GNU readline: history, and commands/complete.h on Tab. There is only one. */
#pragma once

#include "core/session/session.h"

void ms_editor_begin(ms_session *session);
/* The caller frees the line. It is empty after a signal, and null at the end of the input. */
char *ms_editor_read(const char *prompt);
void ms_editor_end(void);
