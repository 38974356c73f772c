#include "core/linux/userfault.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "core/arch/arch.h"
#include "core/linux/process.h"

enum {
    /* Features of Linux 6.7, which Debian 12's headers lack. */
    PROTECT_UNPOPULATED = 1 << 13,
    PROTECT_ASYNCHRONOUSLY = 1 << 15,
    /* UFFD_USER_MODE_ONLY needs no privilege, and the kernel's own writes are still seen. */
    OPEN_FLAGS = O_CLOEXEC | UFFD_USER_MODE_ONLY,
};

static ms_error *enable(int fd)
{
    struct uffdio_api api = {UFFD_API, PROTECT_UNPOPULATED | PROTECT_ASYNCHRONOUSLY};
    if (ioctl(fd, UFFDIO_API, &api) != 0)
        return ms_fail("this kernel has no asynchronous write protection, which came with 6.7");
    return NULL;
}

/* Duplicates one of the process's descriptors. `out` is -1 on failure. */
static ms_error *copy_descriptor(uint64_t pid, int theirs, int *out)
{
    MS_AUTO(ms_close_fd) int process = (int)syscall(SYS_pidfd_open, (pid_t)pid, 0);
    *out = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, theirs, 0);
    return *out < 0 ? ms_fail_errno("cannot borrow a descriptor from the process") : NULL;
}

/*
 * Fails if the program has other seccomp filters than the debugger, since one may kill it for an
 * unexpected call. Filters that they share are tested by check_kernel.
 */
static ms_error *check_filters(uint64_t tid)
{
    uint64_t self = (uint64_t)getpid();
    if (ms_process_status(tid, "Seccomp") != ms_process_status(self, "Seccomp") ||
        ms_process_status(tid, "Seccomp_filters") != ms_process_status(self, "Seccomp_filters"))
        return ms_fail("the program has a seccomp filter, which might kill it for the call");
    return NULL;
}

static ms_error *check_kernel(void)
{
    MS_AUTO(ms_close_fd) int own = (int)syscall(SYS_userfaultfd, OPEN_FLAGS);
    if (own < 0)
        return ms_fail_errno("this kernel or container does not allow userfaultfd");
    return enable(own);
}

ms_error *ms_userfault_obtain(uint64_t pid, uint64_t tid, ms_platform platform,
                              ms_system_caller *call, void *context, int *out)
{
    const ms_arch *arch = ms_arch_of(platform);
    if (!arch->system_calls.userfaultfd || arch->system_calls.pointer_size != platform.pointer_size)
        return ms_fail("it works on x86, AArch64 and 64-bit RISC-V, but not on this processor");
    MS_TRY(check_filters(tid));
    MS_TRY(check_kernel());
    int theirs, closed;
    MS_TRY(call(context, arch->system_calls.userfaultfd, OPEN_FLAGS, &theirs));
    if (theirs < 0)
        return ms_fail("the program could not open a userfaultfd; it may be out of descriptors");
    ms_error *error = copy_descriptor(pid, theirs, out);
    ms_error *unclosed = call(context, arch->system_calls.close, (uint64_t)theirs, &closed);
    if (unclosed) {
        ms_error_free(error);
        return ms_error_wrap(unclosed, "descriptor %d stays open in the program", theirs);
    }
    return error ? error : enable(*out);
}

bool ms_userfault_watch(int fd, ms_range mapping)
{
    struct uffdio_register request = {{mapping.start, ms_range_size(mapping)},
                                      UFFDIO_REGISTER_MODE_WP};
    return ioctl(fd, UFFDIO_REGISTER, &request) == 0;
}

bool ms_userfault_disarm(int fd, ms_range mapping)
{
    struct uffdio_writeprotect request = {{mapping.start, ms_range_size(mapping)},
                                          UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
    return ioctl(fd, UFFDIO_WRITEPROTECT, &request) == 0;
}
