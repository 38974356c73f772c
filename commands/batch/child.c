#include "commands/batch/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "core/base/scope.h"

typedef struct {
    const char *path;
    const char *const *argv;
    bool is_stopped;
    int log;
    const int *kept;
} request;

/*
 * The program's descriptors, such as MPI's socket, are not the tool's to hold. Nor is a library
 * that is preloaded for the program, such as an OpenCL runtime, safe in it.
 */
static bool keep_only(const int *kept)
{
    DIR *open_ones = opendir("/proc/self/fd");
    for (const struct dirent *entry; open_ones && (entry = readdir(open_ones));) {
        long fd = strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO)
            fcntl((int)fd, F_SETFD, fd == kept[0] || fd == kept[1] ? 0 : FD_CLOEXEC);
    }
    return open_ones && closedir(open_ones) == 0 && unsetenv("LD_PRELOAD") == 0;
}

/* In the child. Returns only if a step has failed. */
static void become(const request *r, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (r->is_stopped) {
        /* Under Yama, only an ancestor may attach unless the process names another. */
        prctl(PR_SET_PTRACER, parent);
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            return;
    } else if (setsid() < 0 || dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0 ||
               dup2(r->log, STDOUT_FILENO) < 0 || dup2(r->log, STDERR_FILENO) < 0 ||
               !keep_only(r->kept)) {
        return;
    }
    execv(r->path, (char *const *)r->argv);
}

static ms_error *start(ms_child *child, const request *r)
{
    int ends[2], failure = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return ms_fail_errno("cannot run '%s'", r->path);
    MS_AUTO(ms_close_fd) int reading = ends[0];
    pid_t parent = getpid();
    child->pid = fork();
    if (child->pid == 0) {
        become(r, parent);
        failure = errno;
        _exit(write(ends[1], &failure, sizeof failure) < 0 ? 126 : 127);
    }
    failure = child->pid < 0 ? errno : 0;
    close(ends[1]);
    if (!failure && TEMP_FAILURE_RETRY(read(reading, &failure, sizeof failure)) == 0)
        return NULL;
    errno = failure;
    return ms_fail_errno("cannot run '%s'%s", r->path,
                         r->is_stopped && failure == EPERM ? " under ptrace" : "");
}

static bool stops(ms_child *child, int number)
{
    if (TEMP_FAILURE_RETRY(waitpid(child->pid, &child->status, WUNTRACED)) != child->pid)
        return false;
    child->has_ended = !WIFSTOPPED(child->status);
    return !child->has_ended && WSTOPSIG(child->status) == number;
}

ms_error *ms_child_start_stopped(ms_child *child, const char *path, const char *const *argv)
{
    MS_TRY(start(child, &(request){path, argv, .is_stopped = true}));
    if (!stops(child, SIGTRAP) ||
        ptrace(PTRACE_DETACH, child->pid, NULL, (void *)(uintptr_t)SIGSTOP) != 0 ||
        !stops(child, SIGSTOP))
        return ms_fail("cannot stop '%s' at its first instruction", path);
    return NULL;
}

ms_error *ms_child_start_quiet(ms_child *child, const char *const *argv, int log, const int kept[2])
{
    return start(child, &(request){argv[0], argv, .log = log, .kept = kept});
}

void ms_child_signal(const ms_child *child, int number)
{
    if (child->pid > 1 && !child->has_ended)
        kill(child->pid, number);
}

bool ms_child_has_ended(ms_child *child)
{
    if (child->pid > 1 && !child->has_ended)
        child->has_ended = waitpid(child->pid, &child->status, WNOHANG) == child->pid;
    return child->has_ended;
}

void ms_child_end(ms_child *child)
{
    ms_child_signal(child, SIGKILL);
    if (child->pid > 1 && !child->has_ended)
        TEMP_FAILURE_RETRY(waitpid(child->pid, &child->status, 0));
    child->has_ended = true;
}
