/* The rows for bytes that belong to no one file. Scripts match these names. */
#pragma once

#define MS_FILL_LABEL "[fill]"
#define MS_MISC_LABEL "[misc]"
#define MS_LTO_LABEL "[lto]"
#define MS_STRINGS_LABEL "[merged strings]"
#define MS_NO_SOURCE_LABEL "[no source]"
