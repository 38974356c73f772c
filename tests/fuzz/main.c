/* libFuzzer's entry points: choosing a target, and the limits that hold for all of them. */
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "core/base/file.h"
#include "tests/fuzz/fuzz.h"

enum {
    /* Of the processor, for one input. libFuzzer's own limit would trip on a busy machine. */
    SECONDS_ALLOWED = 4,
};

static const fuzz_target *const targets[] = {
    &fuzz_blocks, &fuzz_core,      &fuzz_elf,    &fuzz_heap,  &fuzz_line, &fuzz_mappings, &fuzz_npy,
    &fuzz_python, &fuzz_recording, &fuzz_replay, &fuzz_rules, &fuzz_size, &fuzz_snapshot};
static const fuzz_target *target;
static char scratch[] = P_tmpdir "/memsnap-fuzz-XXXXXX";
static DIR *home;

void fuzz_fail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("ERROR: ", stderr);
    vfprintf(stderr, format, args);
    va_end(args);
    fputs("\n", stderr);
    abort();
}

void fuzz_must(ms_error *error)
{
    if (error)
        fuzz_fail("%s", error->message);
}

bool fuzz_ok(ms_error *error)
{
    ms_error_free(error);
    return !error;
}

uint64_t fuzz_take(fuzz_input *input, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size && input->size; i++, input->size--)
        number |= (uint64_t)*input->bytes++ << 8 * i;
    return number;
}

char *fuzz_string(fuzz_input input)
{
    char *string = strndup((const char *)input.bytes, input.size);
    fuzz_must(string ? NULL : &ms_no_memory);
    return string;
}

void fuzz_write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "we");
    if (!file || (size && fwrite(bytes, 1, size, file) != size) || fclose(file) != 0)
        fuzz_must(ms_fail_errno("cannot write '%s'", path));
}

static void empty_scratch(void)
{
    DIR *folder = opendir(scratch);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
}

static void remove_scratch(void)
{
    rmdir(scratch);
}

static void on_too_slow(int signal)
{
    static const char message[] = "ERROR: this input takes too long\n";
    (void)signal;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    abort();
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    bool prepares = false;
    /* libFuzzer leaves alone the options that start with two dashes. */
    for (char **word = *argv; word < *argv + *argc; word++) {
        prepares |= strcmp(*word, "--prepare") == 0;
        if (ms_starts_with(*word, "--subjects="))
            fuzz_subjects_folder = realpath(strchr(*word, '=') + 1, NULL);
        for (size_t i = 0; i < MS_COUNT(targets) && ms_starts_with(*word, "--target="); i++)
            if (strcmp(strchr(*word, '=') + 1, targets[i]->name) == 0)
                target = targets[i];
    }
    if (!fuzz_subjects_folder || (!target && !prepares))
        fuzz_fail("give --subjects=FOLDER and --target=NAME, as tests/fuzz/run.py does");
    if (prepares) {
        fuzz_prepare_subjects();
        exit(0);
    }
    if (!mkdtemp(scratch) || !(home = opendir(".")) || !freopen("/dev/null", "r", stdin))
        fuzz_must(ms_fail_errno("cannot make a scratch folder"));
    atexit(remove_scratch);
    signal(SIGPROF, on_too_slow);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (chdir(scratch) != 0)
        fuzz_must(ms_fail_errno("cannot enter '%s'", scratch));
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = SECONDS_ALLOWED}, NULL);
    target->run((fuzz_input){bytes, size});
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    empty_scratch();
    return fchdir(dirfd(home));
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    return target->mutate ? target->mutate(bytes, size, room, seed)
                          : LLVMFuzzerMutate(bytes, size, room);
}
