/* Strings from the target, made safe for each format. */
#pragma once

#include "core/base/text.h"

/* A quoted JSON string, also safe inside an HTML script. Invalid UTF-8 becomes `\\xNN` as text. */
void ms_json_bytes(ms_text *out, const void *bytes, size_t size);
/* A null string is JSON's null. */
void ms_json_string(ms_text *out, const char *string);

/* One CSV field of text, quoted as needed. A spreadsheet will not take it for a formula. */
void ms_csv_text(ms_text *out, const char *string);
