/* The numbers of the zip format that its reader and its writer share. All are little-endian. */
#pragma once

enum {
    MS_ZIP_MEMBER = 0x04034b50,
    MS_ZIP_DESCRIPTOR = 0x08074b50,
    MS_ZIP_ENTRY = 0x02014b50,
    MS_ZIP_END = 0x06054b50,
    MS_ZIP_END64 = 0x06064b50,
    MS_ZIP_LOCATOR = 0x07064b50,

    MS_ZIP_MEMBER_SIZE = 30,
    MS_ZIP_ENTRY_SIZE = 46,
    MS_ZIP_END_SIZE = 22,
    MS_ZIP_END64_SIZE = 56,
    MS_ZIP_LOCATOR_SIZE = 20,

    MS_ZIP_EXTRA64 = 1, /* the extra field with the numbers that 32 bits cannot hold */
    MS_ZIP_STORED = 0,
    MS_ZIP_DEFLATED = 8,
};
