// A little of everything that a diff names, in little memory, so that it can be diffed very often.
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <map>
#include <pthread.h>
#include <string>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

#include "fixture.h"

struct node {
    node *next;
    int weight;
};

struct shape {
    virtual ~shape() = default;
};

struct square : shape {
    int side = 1;
};

struct settings {
    char name[16];
    unsigned mode : 3;
    union {
        int whole;
        float real;
    } value;
    node *list;
} config = {"first"};

float grid[64][64];
std::vector<int> *numbers;
std::map<int, std::string> labels;
shape *figure;
char *pages, *doomed;
thread_local int per_thread;
static pthread_barrier_t turn;

static void *work(void *)
{
    for (long rounds = 0;; rounds++) {
        per_thread = (int)rounds;
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
    }
}

extern "C" NOINLINE void checkpoint()
{
    STOP();
}

static void settle()
{
    pthread_barrier_wait(&turn);
    usleep(20000);
    checkpoint();
    pthread_barrier_wait(&turn);
}

static char *map_pages()
{
    return (char *)mmap(nullptr, 1 << 14, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
                        0);
}

int main(int argc, char **)
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 16);
    pthread_barrier_init(&turn, nullptr, 2);
    pthread_create(&thread, &small, work, nullptr);

    int local = argc;
    for (int i = 0; i < 4; i++)
        config.list = new node{config.list, i * argc};
    numbers = new std::vector<int>{1, 2, 3};
    labels[1] = "a label that is too long to be stored in place";
    figure = new square;
    pages = map_pages();
    doomed = strdup("to be freed");
    KEEP(local);
    settle();

    local++;
    strcpy(config.name, "second");
    config.mode = 5;
    config.value.real = 1.5F;
    config.list->next->weight = 77;
    for (int i = 0; i < 256; i++)
        grid[8 + i / 16][i % 16] = i ? (float)i : NAN;
    numbers->push_back(4);
    labels[2] = "two";
    static_cast<square *>(figure)->side = 2;
    pages[5000] = 1;
    map_pages()[0] = 1;
    free(doomed);
    settle();
    return local;
}
