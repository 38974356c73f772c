/* Loading descriptions: those that the user names, and the one beside the program. */
#pragma once

#include "core/session/session.h"

/* As ms_descriptions_add, from a file. */
ms_error *ms_describe_file(ms_operation *op, const char *path, const ms_snapshot *program,
                           ms_text *remarks);
/* Loads PROGRAM.memtypes if it is there, and again whenever it has been edited. */
ms_error *ms_describe_program(ms_operation *op, const ms_snapshot *snapshot);
