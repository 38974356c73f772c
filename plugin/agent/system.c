/* Memory, time and libraries. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "plugin/agent/internal.h"

enum {
    MILLISECOND = 1000000,
    SPIN_NS = 200000,
    HIGH_DESCRIPTOR = 900,
    SECTION_LIMIT = 4,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void agent_lock(void)
{
    pthread_mutex_lock(&lock);
}

void agent_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

/* Snapshots know the agent's memory by the name of this file. Returns -1 if there can be none. */
static int create_file(size_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size)
        return -1;
    int file = memfd_create("memsnap-agent", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file >= 0 && ftruncate(file, (off_t)size) != 0) {
        close(file);
        return -1;
    }
    return file;
}

static void *map_file(size_t size, int flags, int file)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : flags, file, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_DONTDUMP);
    return memory;
}

void *agent_map(size_t size)
{
    int file = create_file(size);
    void *memory = map_file(size, MAP_PRIVATE, file);
    if (file >= 0)
        close(file);
    return memory;
}

void *agent_map_shared(size_t size, int *descriptor)
{
    int file = create_file(size);
    void *memory = map_file(size, MAP_SHARED, file);
    /* A high number leaves the program's own descriptors as they would have been. */
    if (descriptor)
        *descriptor = memory && file >= 0 && fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) == 0
                          ? fcntl(file, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR)
                          : -1;
    if (file >= 0)
        close(file);
    return memory;
}

bool agent_reserve(void *address_of_items, size_t *size, size_t count, size_t item_size)
{
    void **items = address_of_items;
    if (count * item_size <= *size)
        return true;
    size_t larger = 2 * count * item_size + 4096;
    void *moved = agent_map(larger);
    if (!moved)
        return false;
    if (*items) {
        memcpy(moved, *items, *size);
        munmap(*items, *size);
    }
    *items = moved;
    *size = larger;
    return true;
}

static bool read_at(int file, void *bytes, size_t size, uint64_t offset)
{
    return pread(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

bool agent_peek(uint64_t address, void *bytes, size_t size)
{
    struct iovec to = {bytes, size};
    struct iovec from = {agent_pointer(address), size};
    ssize_t got = process_vm_readv(getpid(), &to, 1, &from, 1, 0);
    if (got >= 0 || errno == EFAULT)
        return got == (ssize_t)size;
    /* Sandboxes and emulators refuse that call. */
    int file = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_read = read_at(file, bytes, size, address);
    close(file);
    return is_read;
}

uint64_t agent_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 * MILLISECOND + (uint64_t)now.tv_nsec;
}

agent_deadline agent_deadline_start(void)
{
    return (agent_deadline){memsnap_agent.settings.timeout_ms * MILLISECOND, agent_clock_ns(), 0};
}

bool agent_deadline_wait(agent_deadline *deadline)
{
    uint64_t nap = deadline->waited_ns / 16;
    if (deadline->waited_ns < SPIN_NS)
        sched_yield();
    else
        nanosleep(&(struct timespec){0, nap < MILLISECOND ? (long)nap : MILLISECOND}, NULL);
    uint64_t now = agent_clock_ns();
    uint64_t passed = now - deadline->last_ns;
    if (passed > UINT64_C(50) * MILLISECOND)
        passed = UINT64_C(50) * MILLISECOND;
    deadline->last_ns = now;
    deadline->waited_ns += passed;
    return deadline->waited_ns < deadline->left_ns;
}

bool agent_fail_timeout(agent_job *job, const char *what)
{
    return agent_fail(job, "%s within %g s; 'memsnap set device-timeout SECONDS' allows longer",
                      what, (double)memsnap_agent.settings.timeout_ms / 1000);
}

typedef struct library_search {
    size_t skip;
    char path[4096];
} library_search;

static int take_path(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    library_search *search = context;
    if (search->skip--)
        return 0;
    AGENT_SET(search->path, "%s", info->dlpi_name);
    return 1;
}

/*
 * Finds the loaded library that defines `symbol`. RTLD_DEFAULT would miss one that was loaded
 * privately, as Python loads them.
 */
static void *open_library_with(const char *symbol)
{
    library_search search;
    for (size_t i = 0; search.skip = i, dl_iterate_phdr(take_path, &search); i++) {
        void *library = dlopen(search.path[0] ? search.path : NULL, RTLD_LAZY | RTLD_NOLOAD);
        if (library && dlsym(library, symbol))
            return library;
        if (library)
            dlclose(library);
    }
    return NULL;
}

bool agent_bind(const agent_runtime *runtime)
{
    if (__atomic_load_n(runtime->is_bound, __ATOMIC_ACQUIRE))
        return true;
    /* It stays open, since its functions are kept. */
    void *library = open_library_with(runtime->imports[0].name);
    bool complete = library;
    for (const agent_import *import = runtime->imports; library && import->name; import++) {
        *(void **)import->pointer = dlsym(library, import->name);
        complete &= import->optional || *(void **)import->pointer;
    }
    (void)dlerror();
    __atomic_store_n(runtime->is_bound, complete, __ATOMIC_RELEASE);
    return complete;
}

typedef struct section_search {
    const char *const *names;
    agent_file_visitor *visit;
    void *context;
} section_search;

static bool is_loaded(const struct dl_phdr_info *info, const ElfW(Shdr) * section)
{
    for (const ElfW(Phdr) *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++)
        if (p->p_type == PT_LOAD && section->sh_addr >= p->p_vaddr &&
            section->sh_addr + section->sh_size <= p->p_vaddr + p->p_memsz)
            return section->sh_flags & SHF_ALLOC;
    return false;
}

/* Section headers are not loaded, so they come from the file. */
static int search_file(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const section_search *search = context;
    int file = open(info->dlpi_name[0] ? info->dlpi_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ElfW(Ehdr) header;
    ElfW(Shdr) names, section;
    agent_section found[SECTION_LIMIT] = {0};
    bool valid =
        read_at(file, &header, sizeof header, 0) &&
        read_at(file, &names, sizeof names, header.e_shoff + header.e_shstrndx * sizeof names);
    for (size_t i = 0; valid && i < header.e_shnum; i++) {
        char name[64] = {0};
        if (!read_at(file, &section, sizeof section, header.e_shoff + i * sizeof section) ||
            !is_loaded(info, &section) ||
            pread(file, name, sizeof name - 1, (off_t)(names.sh_offset + section.sh_name)) <= 0)
            continue;
        for (size_t j = 0; j < SECTION_LIMIT && search->names[j]; j++)
            if (strcmp(name, search->names[j]) == 0)
                found[j] = (agent_section){agent_pointer(info->dlpi_addr + section.sh_addr),
                                           section.sh_size};
    }
    close(file);
    if (found->size)
        search->visit(found, search->context);
    return 0;
}

void agent_each_file(const char *const *names, agent_file_visitor *visit, void *context)
{
    dl_iterate_phdr(search_file, &(section_search){names, visit, context});
}

typedef struct section_visit {
    agent_section_visitor *visit;
    void *context;
} section_visit;

static void visit_first(const agent_section *sections, void *context)
{
    const section_visit *to = context;
    to->visit(sections->start, sections->size, to->context);
}

void agent_each_section(const char *name, agent_section_visitor *visit, void *context)
{
    agent_each_file((const char *[]){name, NULL}, visit_first, &(section_visit){visit, context});
}

static int take_epoch(struct dl_phdr_info *info, size_t size, void *epoch)
{
    (void)size;
    *(uint64_t *)epoch = info->dlpi_adds + info->dlpi_subs;
    return 1;
}

uint64_t agent_library_epoch(void)
{
    uint64_t epoch = 0;
    dl_iterate_phdr(take_epoch, &epoch);
    return epoch;
}
