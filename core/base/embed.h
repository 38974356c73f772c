/* Text files as strings in the program. The build sets MS_EMBED_FOLDER for the file that uses this.
 */
#pragma once

#define MS_EMBED_FILE(file) ".incbin \"" MS_EMBED_FOLDER "/" file "\"\n"

/* Defines `symbol` as one or more MS_EMBED_FILE, joined. */
#define MS_EMBED_STRING(symbol, files)                                                             \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol ":\n" files  \
            ".byte 0\n.popsection\n");                                                             \
    extern const char symbol[] __attribute__((visibility("hidden")))
