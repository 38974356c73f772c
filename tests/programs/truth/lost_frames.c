/* usage: lost_frames NUMBER [lost]. With `lost`, no debugger can unwind from leaf to main. */
#include <stdlib.h>

void leaf(void) {}

void dead_end(void);
__asm__(".globl dead_end\n.type dead_end, @function\ndead_end:\n"
        ".cfi_startproc\n.cfi_undefined rip\n"
        "push %rbp\nxor %ebp, %ebp\npush $0\npush $0\ncall leaf\nadd $16, %rsp\npop %rbp\nret\n"
        ".cfi_endproc\n.size dead_end, . - dead_end\n");

int main(int argc, char **argv)
{
    int number = atoi(argv[1]);
    if (argc > 2)
        dead_end();
    else
        leaf();
    return number;
}
