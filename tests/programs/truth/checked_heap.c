/* `subject` does to the heap what the first argument names. */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PIECE = 100000,
    PIECES = 8,
    LARGE = 1 << 20
};

struct account {
    long id, owner, balance, limit, rate;
};

static const char *deed;

static int is(const char *name)
{
    return strcmp(deed, name) == 0;
}

static void borrow_pieces(int kept)
{
    char *pieces[PIECES];
    for (int i = 0; i < PIECES; i++)
        pieces[i] = memset(malloc(PIECE), 'a' + i, PIECE);
    for (int i = kept; i < PIECES; i++)
        free(pieces[i]);
}

static void borrow_account(long balance)
{
    struct account *account = malloc(sizeof *account);
    account->balance = balance;
    free(account);
}

void subject(struct account *given)
{
    if (is("first") || is("grow") || is("thread"))
        borrow_pieces(0);
    if (is("leak"))
        borrow_pieces(PIECES - 1);
    if (is("shrink"))
        malloc_trim(0);
    if (is("mmap"))
        mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (is("sbrk")) {
        sbrk(LARGE);
        borrow_pieces(0);
    }
    if (is("release") || is("write-before") || is("write-after") || is("write-after-many")) {
        given->balance = 1;
        free(given);
    }
    if (is("write-after-many"))
        for (int i = 0; i < 100; i++)
            free(malloc(200));
    if (is("write-after") || is("write-after-many"))
        given->balance = 2;
    if (is("reuse"))
        for (long i = 1; i < 5; i++)
            borrow_account(i);
    if (is("write-after-own")) {
        struct account *own = malloc(sizeof *own);
        own->balance = 1;
        free(own);
        own->balance = 2;
    }
    /* More than a cache takes, so that some go to a fastbin, and on to a bin. */
    if (is("bins")) {
        struct account *accounts[12];
        for (int i = 0; i < 12; i++)
            accounts[i] = memset(malloc(sizeof **accounts), i + 1, sizeof **accounts);
        for (int i = 0; i < 12; i++)
            if (i != 8)
                free(accounts[i]);
        free(malloc(2000));
        free(accounts[8]);
    }
}

/* Whether the first thread waits for this one, and so no longer changes its own stack. */
static int is_main_waiting(void)
{
    char path[64], text[16] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", getpid());
    int file = open(path, O_RDONLY);
    read(file, text, sizeof text - 1);
    close(file);
    return atoi(text) == SYS_futex;
}

static void *run(void *unused)
{
    while (!is_main_waiting())
        sched_yield();
    subject(NULL);
    return unused;
}

int main(int argc, char **argv)
{
    deed = argv[argc - 1];
    if (!is("shrink"))
        mallopt(M_TRIM_THRESHOLD, 64 * LARGE);
    if (is("thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, run, NULL);
        return pthread_join(thread, NULL);
    }
    subject(is("first") ? NULL : calloc(1, is("release") ? LARGE : sizeof(struct account)));
    return 0;
}
