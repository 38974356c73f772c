/*
 * Leaks that old pointers in malloc's rounding lead to, and lists that are held at both ends. The
 * work is done on a thread that ends, so that no register or stack slot holds a block by chance.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    struct entry *prev, *next;
    long padding[10];
};
struct list {
    struct entry *cursor, *first, *last, *spare_first, *spare_last;
} list;
struct entry *head, *tail;

void *inside, *dangling, *sound, *headed, *left, *right;
char *text;

/* A block of 72 usable bytes, of which 60 were asked for. The last word is from its former use. */
static void *with_leftover(void *value)
{
    void **former = calloc(1, 72);
    former[8] = value;
    return realloc(former, 60);
}

static void *chain(int length, size_t size, size_t link)
{
    void *first = NULL;
    while (length--) {
        void **block = calloc(1, size);
        block[link] = first;
        first = block;
    }
    return first;
}

static void append(struct entry **first, struct entry **last, int count)
{
    while (count--) {
        struct entry *entry = calloc(1, sizeof *entry);
        entry->prev = *last;
        *last = *(*last ? &(*last)->next : first) = entry;
    }
}

static void *prepare(void *unused)
{
    append(&list.first, &list.last, 4);
    append(&head, &tail, 1);
    left = calloc(1, 24);
    right = calloc(1, 24);
    *(void **)left = strcpy(calloc(1, 280), "much the same as it was before");
    *(void **)right = strcpy(calloc(1, 280), "one thing");
    void *gone = calloc(1, 2000);
    dangling = with_leftover(gone);
    free(gone);
    return unused;
}

static void *work(void *unused)
{
    calloc(1, 2000); /* where `gone` was */
    inside = with_leftover((char *)chain(5, 120, 0) + 48);
    headed = with_leftover((char *)calloc(1, 200) + 16); /* as a pointer behind a header looks */
    text = strcpy(with_leftover(chain(3, 136, 0)), "a name");
    sound = chain(9, 152, 18); /* linked by their last words */

    /* A part points into the middle of its whole, which comes later in memory. */
    void **part = calloc(1, 168), **whole = calloc(1, 184);
    whole[2] = part;
    part[1] = &whole[2];

    /* Two owners swap blocks, of which one looks as it did. */
    void **one = left, **other = right, *kept = *one;
    *one = strcpy(*other, "something else entirely");
    *other = kept;
    ((char *)kept)[12] = 'E';

    append(&list.first, &list.last, 20);
    list.cursor = list.last->prev->prev;
    append(&list.spare_first, &list.spare_last, 7);
    append(&head, &tail, 11);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, prepare, NULL);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, work, NULL); // BEFORE
    pthread_join(thread, NULL);
    return 0; // AFTER
}
