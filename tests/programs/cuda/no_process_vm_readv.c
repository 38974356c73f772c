/* Refuses process_vm_readv, as some sandboxes do. */
#include <errno.h>

long process_vm_readv(void)
{
    errno = EPERM;
    return -1;
}
