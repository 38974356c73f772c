/*
 * Maps files with the names of NVIDIA's devices, laid out as in a process that has a CUDA context.
 * They are in a /dev that only this process sees. With an argument it also has "managed memory".
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define SIZE (2 << 20)

int *doorbell, *managed;

static void require(int is_true, const char *what)
{
    if (!is_true) {
        perror(what);
        exit(1);
    }
}

static void write_file(const char *path, const char *format, unsigned number)
{
    FILE *file = fopen(path, "w");
    require(file && fprintf(file, format, number) > 0 && fclose(file) == 0, path);
}

static void make_own_dev(void)
{
    unsigned user = getuid(), group = getgid();
    if (unshare(CLONE_NEWUSER) == 0) { /* a chroot allows none, and root needs none */
        write_file("/proc/self/setgroups", "deny", 0);
        write_file("/proc/self/uid_map", "0 %u 1", user);
        write_file("/proc/self/gid_map", "0 %u 1", group);
    }
    require(unshare(CLONE_NEWNS) == 0, "unshare");
    require(mount(NULL, "/dev", NULL, MS_REC | MS_PRIVATE, NULL) == 0, "a private /dev");
    require(mount("none", "/dev", "tmpfs", 0, NULL) == 0, "mount");
    require(mkdir("/dev/dev", 0700) == 0, "mkdir");
}

static int *map(const char *path, unsigned long address)
{
    int file = open(path, O_RDWR | O_CREAT, 0600);
    require(file >= 0 && ftruncate(file, SIZE) == 0, path);
    return mmap((void *)address, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

void submit(void)
{
    ++*doorbell;
    if (managed)
        ++*managed;
}

int main(int argc, char **argv)
{
    make_own_dev();
    doorbell = map("/dev/dev/nvidia0", 0x200200000);
    map("/dev/dev/nvidiactl", 0x205000000);
    map("/dev/dev/nvidia-uvm", 0x205200000);
    managed = argc > 1 ? map("/dev/dev/nvidia-uvm", 0) : NULL;
    /* Their paths then start at that file system's root, even when seen from inside a chroot. */
    require(umount2("/dev", MNT_DETACH) == 0, "umount");
    submit();
    return 0;
}
