/*
 * Blocks that pile up and blocks that are lost, in known numbers. The work is done on a thread that
 * ends, so that no register or stack slot is left to hold a lost block by chance.
 */
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <pthread.h>

struct Snap {
    Snap *next;
} * head;

struct Cursor {
    long row, column, flags;
};

struct Iter {
    virtual ~Iter() {}
    long state[8] = {};
    Cursor *cursor = new Cursor();
};

struct Item {
    Item *next;
    char *name;
};

struct {
    Item *items[16];
} cache;

struct Tree {
    Tree *left, *right;
    long key;
} * root;

struct Shape {
    virtual ~Shape() {}
    Shape *next = nullptr;
} * shapes;
struct Circle : Shape {
    double radius = 1;
};
struct Box : Shape {
    double sides[6] = {};
};

struct Session {
    long id, padding[10];
} * sessions[8];

struct Request {
    long id, padding[20];
} * requests[6];
struct Reply {
    char text[168];
} * replies[6];

struct Job {
    long padding[30];
} * jobs[20];

std::map<int, Cursor *> by_id;
void *opaque;
uintptr_t disguised;
char *interior;
long *numbers;

static void plant(Tree **at, long key)
{
    while (*at)
        at = key < (*at)->key ? &(*at)->left : &(*at)->right;
    *at = new Tree{nullptr, nullptr, key};
}

static void prepare()
{
    for (long i = 0; i < 8; i++)
        sessions[i] = new Session{i + 1};
    for (long i = 0; i < 6; i++)
        requests[i] = new Request{i + 1};
    for (Job *&job : jobs)
        job = new Job();
    numbers = static_cast<long *>(calloc(1, 1000));
    new Iter(); /* lost before the first snapshot, so no growth */
}

static void work()
{
    for (int i = 0; i < 6; i++) { /* the same blocks, for another use */
        delete requests[i];
        requests[i] = nullptr;
        replies[i] = new Reply{"done"};
    }
    for (int i = 0; i < 500; i++) {
        head = new Snap{head};
        if (i % 10 == 0)
            new Iter();
    }
    for (int i = 0; i < 100; i++) {
        cache.items[i % 16] = new Item{cache.items[i % 16], strdup("an item's name")};
        plant(&root, i * 37 % 101);
    }
    for (int i = 0; i < 30; i++) {
        Shape *shape = i % 3 ? static_cast<Shape *>(new Circle) : new Box;
        shape->next = shapes;
        shapes = shape;
        by_id[i] = new Cursor();
    }
    for (int i = 0; i < 7; i++) {
        void **link = static_cast<void **>(calloc(1, 120));
        link[3] = opaque;
        opaque = link;
        strcpy(static_cast<char *>(calloc(1, 328)), "lost text");
    }
    void **ring = static_cast<void **>(calloc(1, 392));
    ring[0] = calloc(1, 392);
    *static_cast<void **>(ring[0]) = ring;
    disguised = reinterpret_cast<uintptr_t>(calloc(1, 520));
    interior = static_cast<char *>(calloc(1, 584)) + 100;
    for (int i = 0; i < 3; i++)
        sessions[i] = nullptr;
    numbers = static_cast<long *>(realloc(numbers, 9000));
    memset(numbers, 0, 9000);

    /* Only a block that is then freed points to this one. */
    void **holder = static_cast<void **>(calloc(1, 648));
    holder[20] = calloc(1, 712);
    free(holder);
    for (int i = 0; i < 15; i++) {
        delete jobs[i];
        jobs[i] = nullptr;
    }
}

static void *run_prepare(void *)
{
    prepare();
    return nullptr;
}

static void *run_work(void *)
{
    work();
    return nullptr;
}

static void on_thread(void *(*function)(void *))
{
    pthread_t thread;
    pthread_create(&thread, nullptr, function, nullptr);
    pthread_join(thread, nullptr);
}

extern "C" __attribute__((weak)) void __lsan_do_leak_check();

/* With no destructor run, so that a checker sees the heap as it is now. */
static void leave(int status)
{
    if (__lsan_do_leak_check)
        __lsan_do_leak_check();
    _Exit(status);
}

int main(int argc, char **)
{
    on_thread(run_prepare);
    if (argc == 1) // BEFORE
        on_thread(run_work);
    Snap *cursor = head ? head->next->next : nullptr;
    leave(cursor == head && argc == 1); // AFTER
}
