/* Text that means something to a terminal, JSON, CSV or a debugger's command line. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "fixture.h"

char text[48], invalid[8];
int renamed; /* the test gives its symbol a hostile name */

int main(void)
{
    prctl(PR_SET_NAME, "\033[31mthread\n");
    int local = 0;
    const char *file = "\033[31mfile\",\a";
    int fd = open(file, O_RDWR | O_CREAT, 0600);
    ftruncate(fd, 4096);
    char *mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    STOP(); // BEFORE
    strcpy(text, "\033[2J\"a\",b\\\r\n`quit`%s%n\xc2\x9b\xe2\x80\xae");
    strcpy(invalid, "\xff\xc0\x9b");
    renamed = local = mapped[0] = 1;
    STOP(); // AFTER
    return unlink(file);
}
