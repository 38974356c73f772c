/*
 * Runs command lines with one fault each. Every run must end in an error or in the right output,
 * leave earlier snapshots and files whole, work when it is tried again, and leak nothing.
 *
 * usage: sweep FOLDER [COUNT|sites|all] [WORD]
 *
 * FOLDER has what make-cores.sh made. For each line and kind of fault, it fails a seeded sample of
 * COUNT events, or the first from each call stack, or all. WORD picks lines or a kind.
 */
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tests/faults/inject.h"
#include "tests/faults/stage.h"

#define SAVED "save pre;@after"
#define BOTH SAVED ";save post"
#define SPILLED "set memory-limit 64K;" SAVED
#define PROBE "memdiff pre --json"
#define EARLIER "an earlier file"

typedef struct {
    const char *setup, *line;
    bool is_partial; /* it may fail half done, and says so */
} scene;

static const scene scenes[] = {
    {"", "save pre"},
    {SAVED, "save pre config grid *config.list --region stack"},
    {SPILLED, "save pre"},
    {SAVED, "memdiff pre"},
    {SPILLED, "memdiff pre -A --show all"},
    {SAVED, "memdiff pre --json -o " OUTPUT_FILE},
    {SAVED, "memdiff pre --csv --ignore grid --update"},
    {SAVED, "memdiff pre --raw"},
    {SAVED, "memdiff pre --stat"},
    {SAVED, "memdiff pre --html -o " OUTPUT_FILE},
    {SAVED, "memdiff pre --replay -- grid"},
    {SAVED, "memdiff pre --atol 20 -- grid \"*(struct node *)config.list->next\" *numbers"},
    {BOTH, "memdiff pre post --only increased"},
    {BOTH ";@other;save again", "memdiff post again --ignore-changed pre..post"},
    {"save pre;@other", "memdiff pre"},
    {SAVED, "where config.list->next"},
    {SAVED, "where malloc"},
    {SAVED, "where *config.list"},
    {SAVED, "find config.list->next"},
    {SAVED, "find 1.5 --in pre --json"},
    {SAVED, "memdiff pre --growth"},
    {SAVED, "verify"},
    {SAVED, "verify pre --json"},
    {SAVED, "resolve --json config.list->next grid"},
    {SAVED, "resolve --in pre config.list->next"},
    {SAVED, "describe ../rules", true},
    {SAVED ";describe ../rules", "memdiff pre"},
    {BOTH ";describe ../rules", "export pre post -o " OUTPUT_FILE},
    {BOTH, "list"},
    {SAVED, "show pre"},
    {SAVED, "restore pre config grid", true},
    {BOTH, "export pre post -o " OUTPUT_FILE},
    {"save pre grid;@after", "export pre --raw -o " OUTPUT_FILE},
    {BOTH ";export post -o file.msnap", "import file.msnap --as pre"},
    {SAVED, "import ../after.core --as pre"},
    {BOTH ";export pre post -o file.msnap", "diff file.msnap"},
    {"", "diff ../before.core ../after.core"},
    {"", "size ../assorted"},
    {"", "size ../assorted.map ../assorted --json"},
};

static const char *const kind_names[FAULT_KINDS] = {
    "allocation", "exhaustion", "file", "debugger", "death", "interrupt", "library"};

/* What runs with no fault have found. Each run is a process of its own. */
static struct {
    outcome result, probe_before, probe_after;
    size_t events;
    uint64_t sites[EVENT_LIMIT];
} * known;

static struct {
    stage stage;
    const scene *scene;
    fault_kind kind;
    size_t event, memory, files;
} now;

static bool is_same(const outcome *a, const outcome *b)
{
    return a->failed == b->failed && a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

static bool prints_same(const outcome *a, const outcome *b)
{
    return a->failed == b->failed && a->printed == b->printed &&
           memcmp(a->bytes, b->bytes, a->printed) == 0;
}

static void complain(const char *problem, const char *detail)
{
    dprintf(STDOUT_FILENO, "FAILED: %s, %s %zu: %s %s\n", now.scene->line, kind_names[now.kind],
            now.event, problem, detail);
    inject_print_site();
    _exit(1);
}

static void complain_of(const outcome *got, const outcome *right, const char *problem)
{
    size_t at = 0;
    while (at < got->size && at < right->size && got->bytes[at] == right->bytes[at])
        at++;
    at -= ms_min(at, 30);
    ms_text text = {0};
    ms_text_format(&text, "%s: ", got->message);
    ms_text_add_escaped(&text, got->bytes + at, ms_min(got->size - at, 100), false);
    ms_text_add(&text, " INSTEAD OF ");
    ms_text_add_escaped(&text, right->bytes + at, ms_min(right->size - at, 100), false);
    complain(problem, ms_text_string(&text));
}

static void on_signal(int number)
{
    inject_stop();
    complain("ended by", sigabbrev_np(number));
}

static void on_exit_call(void)
{
    inject_stop();
    complain("it called", "exit");
}

static void write_earlier_file(void)
{
    FILE *file = fopen(OUTPUT_FILE, "w");
    if (!file || fputs(EARLIER, file) < 0 || fclose(file) != 0)
        _exit(2);
}

static bool contains(const outcome *run, const char *text)
{
    return memmem(run->bytes, run->size, text, strlen(text)) != NULL;
}

static bool has_whole_file(const outcome *run)
{
    const char *file = run->bytes + run->printed;
    size_t size = run->size - run->printed;
    const outcome *right = &known->result;
    if (now.kind == FAULT_INTERRUPT && contains(run, "\"complete\": false"))
        return true;
    return (size == strlen(EARLIER) && memcmp(file, EARLIER, size) == 0) ||
           (size == right->size - right->printed &&
            memcmp(file, right->bytes + right->printed, size) == 0);
}

static void check_folder(void)
{
    DIR *folder = opendir(".");
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (ms_starts_with(entry->d_name, OUTPUT_FILE ".") && unlink(entry->d_name) == 0)
            complain("it left", entry->d_name);
    closedir(folder);
}

static void learn_before(void)
{
    stage_run(&now.stage, PROBE, &known->probe_before);
}

static void learn(void)
{
    inject_start(now.kind, SIZE_MAX, known->sites);
    known->events = ms_min(stage_run(&now.stage, now.scene->line, &known->result), EVENT_LIMIT);
    if (known->result.failed)
        complain("with no fault:", known->result.message);
    stage_run(&now.stage, PROBE, &known->probe_after);
}

static void try_fault(void)
{
    static outcome run, probe;
    inject_start(now.kind, now.event, NULL);
    stage_run(&now.stage, now.scene->line, &run);
    /* A file that cannot be read may cost its names, with a note that says why. */
    bool has_note = !run.failed && contains(&run, "Input/output error");
    if (run.failed && !*run.message)
        complain("an error with no message", "");
    if (!run.failed && !has_note && !is_same(&run, &known->result))
        complain_of(&run, &known->result, "another output, and no error");
    if (run.failed && !has_whole_file(&run))
        complain("a damaged file after", run.message);
    check_folder();

    stage_run(&now.stage, PROBE, &probe);
    bool is_undone = run.failed && prints_same(&probe, &known->probe_before);
    if (!is_undone && !has_note && !prints_same(&probe, &known->probe_after) &&
        !(run.failed && now.scene->is_partial))
        complain_of(&probe, &known->probe_before, "the next diff is another");
    if (is_undone) {
        stage_run(&now.stage, now.scene->line, &run);
        if (!is_same(&run, &known->result))
            complain_of(&run, &known->result, "a second try gives another output");
    }

    stage_close(&now.stage);
    if (held_memory() != now.memory || held_files() != now.files)
        complain("it leaked", held_files() != now.files ? "a descriptor" : "memory");
}

/* Forks would share the file of spilled pages, so each has to make its own. */
static bool spills(void)
{
    return strcmp(now.scene->setup, SPILLED) == 0;
}

static bool passes_alone(void (*job)(void))
{
    write_earlier_file();
    pid_t child = fork();
    if (child == 0) {
        static const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGALRM};
        for (size_t i = 0; i < MS_COUNT(fatal); i++)
            sigaction(fatal[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
        atexit(on_exit_call);
        alarm(120);
        if (spills())
            stage_prepare(&now.stage, now.scene->setup);
        job();
        _exit(0);
    }
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

/* Puts the events to try at the front of `events`, and returns how many they are. */
static size_t choose_events(const char *amount, size_t *events)
{
    size_t count = 0;
    for (size_t event = 0; event < known->events; event++) {
        size_t earlier = strcmp(amount, "all") == 0 ? count : 0;
        while (earlier < count && known->sites[events[earlier]] != known->sites[event])
            earlier++;
        if (earlier == count)
            events[count++] = event;
    }
    size_t wanted = strtoul(amount, NULL, 10);
    for (size_t i = 0; i < wanted && i < count; i++) {
        size_t other = i + (size_t)lrand48() % (count - i), chosen = events[other];
        events[other] = events[i];
        events[i] = chosen;
    }
    return wanted ? ms_min(wanted, count) : count;
}

static size_t runs, failures;

static void sweep_scene(const char *amount, const char *word)
{
    static size_t events[EVENT_LIMIT];
    stage_open(&now.stage);
    if (!spills())
        stage_prepare(&now.stage, now.scene->setup);
    failures += !passes_alone(learn_before);
    for (now.kind = 0; now.kind < FAULT_KINDS; now.kind++) {
        bool is_named = *word && strcmp(word, kind_names[now.kind]) == 0;
        /* libdw does not survive every failure of its own, so that kind has to be asked for. */
        if (!is_named && (now.kind == FAULT_LIBRARY || !strstr(now.scene->line, word)))
            continue;
        if (!passes_alone(learn)) {
            failures++;
            break;
        }
        size_t count = choose_events(amount, events);
        for (size_t i = 0; i < count; i++, runs++) {
            now.event = events[i];
            failures += !passes_alone(try_fault);
        }
    }
    stage_close(&now.stage);
}

/* The C library keeps what it allocates for call stacks, times and messages. */
static void warm_up(void)
{
    inject_start(FAULT_FILE, 0, NULL);
    inject_fails(FAULT_FILE);
    inject_stop();
    stage_open(&now.stage);
    stage_prepare(&now.stage, SAVED ";list;show pre;memdiff pre");
    stage_close(&now.stage);
    write_earlier_file();
    now.memory = held_memory();
    now.files = held_files();
}

int main(int argc, char **argv)
{
    char folder[] = "sweep-XXXXXX";
    known = mmap(NULL, sizeof *known, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (argc < 2 || known == MAP_FAILED || chdir(argv[1]) || !mkdtemp(folder) || chdir(folder)) {
        fputs("usage: sweep FOLDER [COUNT|sites|all] [WORD]\n", stderr);
        return 2;
    }
    srand48(1);
    warm_up();
    for (now.scene = scenes; now.scene < scenes + MS_COUNT(scenes); now.scene++)
        sweep_scene(argc > 2 ? argv[2] : "sites", argc > 3 ? argv[3] : "");
    dprintf(STDOUT_FILENO, "%zu faults, %zu failures\n", runs, failures);
    unlink(OUTPUT_FILE);
    unlink("file.msnap");
    /* Each run has checked for leaks, and LeakSanitizer mistakes the loader's blocks for some. */
    _exit(chdir("..") || rmdir(folder) || failures || !runs);
}
