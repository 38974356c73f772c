/*
 * Which variables share an image with a kernel. The fat binaries in a loaded file are read when one
 * of that file's kernels is first traced. An image that the program makes as it runs is read when
 * it is handed to the driver.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/agent/cuda.h"
#include "plugin/agent/cuda_fatbin.h"

enum {
    WRAPPER_MAGIC = 0x466243b1, /* of the record that nvcc makes for each fat binary in a file */
    FATBIN_ALIGNMENT = 8,
    IMAGE_LIMIT = 64, /* of those that have one kernel */
};

typedef struct loaded_file {
    agent_section code, strings;
    uint64_t epoch; /* in which it was last seen */
    bool is_read, has_unreadable;
} loaded_file;

typedef struct listed_kernel {
    uint64_t hash;
    uint32_t image;
} listed_kernel;

typedef struct listed_variable {
    size_t name; /* its place in `names` */
    uint32_t image;
    bool is_managed;
} listed_variable;

/* Under agent_lock. They only grow, so an index stays good. */
static AGENT_TABLE(loaded_file) files;
static AGENT_TABLE(listed_kernel) kernels;
static AGENT_TABLE(listed_variable) variables;
static AGENT_TABLE(char) names;
static uint32_t image_count;
static uint64_t files_epoch;

static uint64_t hash_of(const char *name, size_t length)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)name[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* In a mangled name, the next part begins with its length. */
static bool has_part(const char *name, size_t length, const char *part)
{
    const char *found = memmem(name, length, part, strlen(part));
    const char *next = found ? found + strlen(part) : name + length;
    return next < name + length && *next >= '1' && *next <= '9';
}

bool drv_is_compilers_own(const char *name, size_t length)
{
    static const char *const prefixes[] = {
        "__unnamed_", "__cudart_", "__nv_", "__const",         "_ZTV",     "_ZTT", "_ZTC", "_ZTI",
        "_ZTS",       "__T2",      "__cr_", "precalc_xorwow_", "mrg32k3aM"};
    if (memchr(name, '$', length))
        return true;
    for (size_t i = 0; i < AGENT_COUNT(prefixes); i++)
        if (length >= strlen(prefixes[i]) && memcmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    /* Each file that includes Thrust, libcu++ or CuTe gets dozens of empty objects of its own. */
    return memmem(name, length, "_INTERNAL_", strlen("_INTERNAL_")) &&
           (has_part(name, length, "6thrust") || has_part(name, length, "4cuda") ||
            has_part(name, length, "3cub") || has_part(name, length, "4cute"));
}

static void add_symbol(void *image, fatbin_symbol_kind kind, const char *name, size_t length)
{
    uint32_t number = *(const uint32_t *)image;
    if (kind != FATBIN_KERNEL && drv_is_compilers_own(name, length))
        return;
    uint64_t hash = hash_of(name, length);
    agent_lock();
    if (kind == FATBIN_KERNEL) {
        AGENT_APPEND(&kernels, (listed_kernel){hash, number});
    } else if (agent_reserve(&names.items, &names.size, names.count + length + 1, 1)) {
        AGENT_APPEND(&variables, (listed_variable){names.count, number, kind == FATBIN_MANAGED});
        memcpy(names.items + names.count, name, length);
        names.count += length + 1;
    }
    agent_unlock();
}

static uint32_t number_image(void)
{
    return __atomic_add_fetch(&image_count, 1, __ATOMIC_RELAXED);
}

static void read_image(const uint8_t *image, size_t size)
{
    fatbin_reader reader = {add_symbol, &(uint32_t){number_image()}};
    fatbin_read(&reader, image, size);
    fatbin_reader_free(&reader);
}

/* False if any of them could not be read. */
static bool read_fat_binaries(agent_section code)
{
    uint32_t number;
    fatbin_reader reader = {add_symbol, &number};
    bool is_understood = true;
    for (size_t at = 0; at < code.size;) {
        size_t size = fatbin_size(code.start + at, code.size - at);
        number = number_image();
        is_understood &= size ? fatbin_read(&reader, code.start + at, size) : !code.start[at];
        at += size ? size : FATBIN_ALIGNMENT;
    }
    fatbin_reader_free(&reader);
    return is_understood;
}

static void add_file(const agent_section *sections, void *epoch)
{
    loaded_file found = {sections[0], sections[1], *(const uint64_t *)epoch};
    agent_lock();
    size_t i = 0;
    while (i < files.count && (files.items[i].code.start != found.code.start ||
                               files.items[i].code.size != found.code.size))
        i++;
    if (i < files.count)
        files.items[i].epoch = found.epoch;
    else
        AGENT_APPEND(&files, found);
    agent_unlock();
}

/* Returns the epoch of the files that are loaded now. */
static uint64_t find_files(void)
{
    uint64_t epoch = agent_library_epoch();
    if (__atomic_load_n(&files_epoch, __ATOMIC_ACQUIRE) != epoch)
        agent_each_file((const char *[]){".nv_fatbin", ".rodata", NULL}, add_file, &epoch);
    __atomic_store_n(&files_epoch, epoch, __ATOMIC_RELEASE);
    return epoch;
}

/* Reads the files that name the kernel, as one that registers it with cudart must. */
static bool read_files_with(const char *kernel)
{
    uint64_t epoch = find_files();
    bool is_understood = true;
    loaded_file file;
    for (size_t i = 0; AGENT_GET(&files, i, &file); i++) {
        if (file.epoch < epoch || (file.is_read && !file.has_unreadable) || !file.strings.size ||
            !memmem(file.strings.start, file.strings.size, kernel, strlen(kernel) + 1))
            continue;
        file.has_unreadable = file.is_read || !read_fat_binaries(file.code);
        is_understood &= !file.has_unreadable;
        agent_lock();
        files.items[i].is_read = true;
        files.items[i].has_unreadable = file.has_unreadable;
        agent_unlock();
    }
    return is_understood;
}

static size_t find_images(const char *kernel, uint32_t *out)
{
    uint64_t hash = hash_of(kernel, strlen(kernel));
    size_t count = 0;
    agent_lock();
    for (size_t i = kernels.count; i-- > 0 && count < IMAGE_LIMIT;)
        if (kernels.items[i].hash == hash)
            out[count++] = kernels.items[i].image;
    agent_unlock();
    return count;
}

static bool is_among(const uint32_t *images, size_t count, uint32_t image)
{
    for (size_t i = 0; i < count; i++)
        if (images[i] == image)
            return true;
    return false;
}

bool drv_each_variable(const char *kernel, drv_variable_visitor *visit, void *context)
{
    uint32_t images[IMAGE_LIMIT];
    /* Even if it is listed already, since a kernel in another file may have the same name. */
    bool is_understood = read_files_with(kernel);
    size_t count = find_images(kernel, images);
    bool has_all = true;
    listed_variable variable;
    for (size_t i = 0; AGENT_GET(&variables, i, &variable); i++) {
        if (!is_among(images, count, variable.image))
            continue;
        char name[4096];
        agent_lock();
        AGENT_SET(name, "%s", names.items + variable.name);
        agent_unlock();
        has_all &= visit(context, name, variable.is_managed);
    }
    /* Where several images have such a kernel, the others' variables are bound to be missing. */
    return count == 1 ? has_all : count || is_understood;
}

static bool is_in_a_file(const uint8_t *image)
{
    uint64_t epoch = find_files();
    loaded_file file;
    for (size_t i = 0; AGENT_GET(&files, i, &file); i++)
        if (file.epoch >= epoch &&
            agent_address(image) - agent_address(file.code.start) < file.code.size)
            return true;
    return false;
}

/* (&module, image, ...) */
uint64_t drv_on_load_image(agent_call *call)
{
    uint64_t result = agent_proceed(call);
    const uint8_t *image = DRV_ARGUMENT(1);
    if ((int)result != 0 || memcmp(image, &(uint32_t){WRAPPER_MAGIC}, sizeof(uint32_t)) == 0)
        return result;
    if (!fatbin_size(image, FATBIN_UNKNOWN_SIZE) || !is_in_a_file(image))
        read_image(image, FATBIN_UNKNOWN_SIZE);
    return result;
}

/* (&module, path, ...) */
uint64_t drv_on_load_file(agent_call *call)
{
    uint64_t result = agent_proceed(call);
    int file = (int)result == 0 ? open(DRV_ARGUMENT(1), O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return result;
    struct stat status;
    size_t size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    void *image = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (image != MAP_FAILED) {
        read_image(image, size);
        munmap(image, size);
    }
    return result;
}
