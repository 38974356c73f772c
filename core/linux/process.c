#include "core/linux/process.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "core/base/file.h"
#include "core/linux/pagemap.h"
#include "core/linux/shared_memory.h"

typedef struct {
    char text[48];
} proc_path;

static proc_path path_of(uint64_t tid, const char *file)
{
    proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%" PRIu64 "/%s", tid, file);
    return path;
}

static uint64_t status_field(const ms_text *status, const char *label)
{
    const char *found = strstr(ms_text_string(status), label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

int ms_process_open_file(uint64_t tid, const char *file)
{
    return open(path_of(tid, file).text, O_RDONLY | O_CLOEXEC);
}

uint64_t ms_process_status(uint64_t tid, const char *field)
{
    MS_AUTO(ms_text_free) ms_text status = {0};
    char label[32];
    snprintf(label, sizeof label, "\n%s:", field);
    ms_error_free(ms_read_file(path_of(tid, "status").text, &status));
    return status_field(&status, label);
}

bool ms_process_is_trapped(uint64_t tid)
{
    MS_AUTO(ms_text_free) ms_text status = {0};
    ms_error_free(ms_read_file(path_of(tid, "status").text, &status));
    const char *pending = strstr(ms_text_string(&status), "\nSigPnd:");
    return strstr(ms_text_string(&status), "\nState:\tt") ||
           (pending && strtoull(pending + strlen("\nSigPnd:"), NULL, 16) & 1U << (SIGTRAP - 1));
}

/* The pid of the tracer in a process's status; 0 unless that works for this debugger. */
static uint64_t find_our_tracer(const ms_text *status)
{
    MS_AUTO(ms_text_free) ms_text tracer = {0};
    uint64_t tracer_id = status_field(status, "\nTracerPid:"), self = (uint64_t)getpid();
    if (tracer_id)
        ms_error_free(ms_read_file(path_of(tracer_id, "status").text, &tracer));
    /* GDB traces by itself, and LLDB through an lldb-server that it starts. */
    uint64_t pid = status_field(&tracer, "\nTgid:");
    return pid == self || status_field(&tracer, "\nPPid:") == self ? pid : 0;
}

bool ms_process_is_launched(uint64_t pid)
{
    MS_AUTO(ms_text_free) ms_text status = {0};
    ms_error_free(ms_read_file(path_of(pid, "status").text, &status));
    uint64_t tracer = find_our_tracer(&status);
    return tracer && tracer == status_field(&status, "\nPPid:");
}

const char *ms_process_doubt(uint64_t tid)
{
    MS_AUTO(ms_text_free) ms_text status = {0};
    ms_error_free(ms_read_file(path_of(tid, "status").text, &status));
    if (!find_our_tracer(&status))
        return "the process is not one that this debugger traces on this machine";
    if (!strstr(ms_text_string(&status), "\nState:\tt"))
        return "the kernel does not show the process as stopped";
    return NULL;
}

/* Takes the separator before it too. Never passes the end of the line. */
static uint64_t take_number(char **at, int base)
{
    *at += strspn(*at, " :");
    return isxdigit((unsigned char)**at) ? strtoull(*at, at, base) : 0;
}

ms_error *ms_parse_mappings(const char *text, ms_arena *arena, ms_mappings *out)
{
    for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        char *at;
        ms_mapping mapping = {.range.start = strtoull(line, &at, 16), .name = ""};
        if (*at == '-')
            mapping.range.end = strtoull(at + 1, &at, 16);
        /* Every search of the mappings relies on their order. */
        uint64_t floor = out->count ? out->items[out->count - 1].range.end : 0;
        if (mapping.range.start < floor || mapping.range.end <= mapping.range.start || end - at < 5)
            return ms_fail("cannot understand the memory map's line '%.*s'", (int)(end - line),
                           line);
        mapping.flags = (at[1] == 'r' ? MS_READABLE : 0) | (at[2] == 'w' ? MS_WRITABLE : 0) |
                        (at[3] == 'x' ? MS_EXECUTABLE : 0) |
                        (at[4] == 's' ? MS_SHARED : MS_PRIVATE);
        at += 5;
        mapping.offset = take_number(&at, 16);
        uint64_t major = take_number(&at, 16), minor = take_number(&at, 16);
        mapping.file = (ms_file_id){makedev(major, minor), take_number(&at, 10)};
        at += strspn(at, " ");
        if (at < end && !(mapping.name = ms_arena_format(arena, "%.*s", (int)(end - at), at)))
            return &ms_no_memory;
        MS_TRY(MS_APPEND(out, mapping));
    }
    return NULL;
}

ms_error *ms_process_mappings(uint64_t tid, ms_arena *arena, ms_mappings *out)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    MS_TRY(ms_read_file(path_of(tid, "maps").text, &text));
    return ms_parse_mappings(ms_text_string(&text), arena, out);
}

typedef struct {
    ms_space space;
    pid_t tid;
    int memory_fd;
    ms_ranges anonymous;
    ms_mappings shared;
    ms_arena names;
    ms_work *work;
} process;

static ms_error *read_process(ms_space *space, uint64_t address, void *bytes, size_t size,
                              size_t *got)
{
    const process *p = (process *)space;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the other process's */
    struct iovec local = {bytes, size}, remote = {(void *)(uintptr_t)address, size};
    ssize_t count = process_vm_readv(p->tid, &local, 1, &remote, 1, 0);
    if (count < 0 && errno == ESRCH)
        return ms_fail("the process ended while its memory was being read");
    *got = count < 0 ? 0 : (size_t)count;
    /* This slower way reads what the program itself may not, such as PROT_NONE pages. */
    if (*got < size) {
        count = pread(p->memory_fd, (char *)bytes + *got, size - *got, (off_t)(address + *got));
        *got += count < 0 ? 0 : (size_t)count;
    }
    return NULL;
}

static ms_error *find_zeros(ms_space *space, const ms_ranges *within, ms_ranges *out)
{
    const process *p = (process *)space;
    /* An absent page of a file or of shared memory is only not loaded, unless it is a hole. */
    MS_AUTO(ms_array_free) ms_ranges candidates = {0}, holes = {0}, touched = {0};
    MS_TRY(ms_ranges_add_common(&candidates, within, &p->anonymous));
    MS_EACH (mapping, &p->shared)
        MS_TRY(ms_shared_memory_holes((uint64_t)p->tid, mapping, within, p->work, &holes));
    MS_TRY(ms_ranges_unite(&candidates, &holes));
    if (ms_ranges_size(&candidates) < MS_PAGEMAP_WORTH_ASKING)
        return NULL;
    MS_AUTO(ms_close_fd) int fd = ms_process_open_file((uint64_t)p->tid, "pagemap");
    if (fd < 0)
        return NULL;
    MS_TRY(ms_pagemap_touched(fd, &candidates, p->work, &touched));
    return ms_ranges_add_difference(out, &candidates, &touched);
}

static void destroy(ms_space *space)
{
    process *p = (process *)space;
    ms_close_fd(&p->memory_fd);
    ms_array_free(&p->anonymous);
    ms_array_free(&p->shared);
    ms_arena_free(&p->names);
    free(p);
}

ms_error *ms_process_open(uint64_t tid, ms_platform platform, const ms_ranges *anonymous,
                          const ms_mappings *mappings, ms_work *work, ms_space **out)
{
    static const ms_space_ops ops = {
        .read = read_process, .find_zeros = find_zeros, .destroy = destroy};
    process *p = malloc(sizeof *p);
    if (!p)
        return &ms_no_memory;
    *p = (process){.space = {.ops = &ops, .platform = platform, .concurrent = true},
                   .tid = (pid_t)tid,
                   .memory_fd = ms_process_open_file(tid, "mem"),
                   .work = work};
    MS_AUTO(ms_space_drop) ms_space *space = &p->space;
    if (p->memory_fd < 0)
        return ms_fail_errno("cannot open %s", path_of(tid, "mem").text);
    MS_TRY(ms_ranges_unite(&p->anonymous, anonymous));
    MS_EACH (mapping, mappings) {
        if (!ms_may_be_shared_memory(mapping))
            continue;
        ms_mapping copy = *mapping;
        copy.name = ms_arena_string(&p->names, mapping->name);
        MS_TRY(copy.name ? MS_APPEND(&p->shared, copy) : &ms_no_memory);
    }
    *out = MS_TAKE(space);
    return NULL;
}
