/* What `memsnap verify` prints, and the parts of it that a diff's warnings have too. */
#pragma once

#include "core/base/json.h"
#include "core/snapshot/named.h"
#include "core/verify/verify.h"

/* Writes a sentence about damage, with a line for each of its clauses. */
void ms_write_clauses(ms_sink *out, const char *sentence);
/* A line for each command, with the command at its end. */
void ms_write_advice(ms_sink *out, const ms_advice *advice);
/* The field `next`, unless there is no command. */
void ms_write_advice_json(ms_json *json, const ms_advice *advice);

/* For one that has its text. */
void ms_write_finding(ms_sink *out, const ms_finding *finding);
void ms_write_verification(ms_sink *out, ms_named_snapshot checked, const ms_verification *result);
void ms_write_verification_json(ms_sink *out, ms_named_snapshot checked,
                                const ms_verification *result);
