/* One structure for each clause of clauses.memtypes. With an argument, it allocates otherwise. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct row {
    int id, score;
};

struct table {
    struct row *rows;
    short a, b; /* no name says that these are the rows in use and the room */
} table;

struct token {
    const char *start;
    unsigned n;
} token;

enum kind {
    NUMBER,
    REAL,
    STRING,
    ROW
};

struct string {
    int n;
    char chars[];
};

struct value {
    enum kind kind;
    void *data;
    union {
        long number;
        double real;
        struct row *row;
    } u;
} values[3];

struct cell {
    enum kind kind;
    int note;
    union {
        long number;
        struct row *row;
    };
} cell;

struct type {
    const char *name;
} list_type = {"list"}, other_type = {"other"};

typedef struct {
    const struct type *type;
} object;

struct list {
    object base;
    long first, second;
};
object *root;

struct link {
    struct link *next;
};

struct job {
    long id;
    struct link link;
    long state;
};

struct queue {
    struct link *head;
} queue;

struct entry {
    struct entry *next;
    char *name;
    void *value;
};

struct map {
    struct entry **buckets;
    int size;
};

struct server {
    struct map rows, counters;
    uintptr_t tagged;
    void *scratch;
    long stat_hits, stat_misses, port;
} server;

/* The length lies in front of the characters. */
typedef char *counted;
counted title;

void *anything;
struct row *spare;

static void *make(size_t size)
{
    return calloc(1, size);
}

static struct row *make_row(int id, int score)
{
    struct row *row = make(sizeof *row);
    *row = (struct row){id, score};
    return row;
}

static struct entry **find(struct map *map, const char *name)
{
    struct entry **at = &map->buckets[name[0] % map->size];
    while (*at && strcmp((*at)->name, name) != 0)
        at = &(*at)->next;
    return at;
}

static void put(struct map *map, const char *name, void *value)
{
    struct entry *entry = make(sizeof *entry);
    *entry = (struct entry){NULL, strdup(name), value};
    *find(map, name) = entry;
}

static void fill_maps(int is_reversed)
{
    static const char *names[] = {"ann", "eve", "bob", "say \"hi\"\033[2J"};
    server.rows = (struct map){make(4 * sizeof(void *)), 4};
    server.counters = (struct map){make(4 * sizeof(void *)), 4};
    for (int n = 0; n < 4; n++) {
        int i = is_reversed ? 3 - n : n;
        put(&server.rows, names[i], make_row(i, 10 * i));
        put(&server.counters, names[i], (void *)(intptr_t)(100 + i));
    }
}

static struct job *jobs(int index)
{
    struct link *link = queue.head;
    while (index--)
        link = link->next;
    return (struct job *)((char *)link - offsetof(struct job, link));
}

static void fill(int is_reversed)
{
    if (is_reversed)
        spare = make(200);
    table = (struct table){make(8 * sizeof(struct row)), 3, 8};
    token = (struct token){strdup("while (x)"), 5};
    values[0] = (struct value){NUMBER, .u.number = 1};
    values[1] = (struct value){STRING, make(sizeof(struct string) + 8), .u.real = 1.5};
    *(struct string *)values[1].data = (struct string){5};
    memcpy(((struct string *)values[1].data)->chars, "hello", 5);
    values[2] = (struct value){ROW, .u.row = make_row(7, 70)};
    cell = (struct cell){ROW, .row = make_row(8, 80)};
    root = make(sizeof(struct list));
    *(struct list *)root = (struct list){{&list_type}, 1, 2};
    for (int id = 3; id > 0; id--) {
        struct job *job = make(sizeof *job);
        *job = (struct job){id, {queue.head}, 0};
        queue.head = &job->link;
    }
    fill_maps(is_reversed);
    server.tagged = (uintptr_t)make_row(9, 90) | 3;
    server.scratch = make_row(10, 100);
    title = (char *)make(4 + 16) + 4;
    ((int *)title)[-1] = 5;
    memcpy(title, "draft", 5);
    anything = make(40 * sizeof(struct row));
}

static void change(void)
{
    table.rows[2].score = 22;
    table.rows[5].score = 55;
    *(char *)token.start = 'W';
    values[0].u.number = 2;
    ((struct string *)values[1].data)->chars[0] = 'j';
    values[2].u.row->score = 71;
    cell.row->score = 81;
    ((struct list *)root)->second = 20;
    jobs(1)->state = 4;
    ((struct row *)(*find(&server.rows, "eve"))->value)->score = 11; // EVE
    ((struct row *)(*find(&server.rows, "say \"hi\"\033[2J"))->value)->score = 31;
    (*find(&server.counters, "bob"))->value = (void *)200;
    put(&server.counters, "zoe", (void *)5);
    struct entry **ann = find(&server.counters, "ann"), *gone = *ann;
    *ann = gone->next;
    free(gone->name);
    free(gone);
    ((struct row *)(server.tagged & ~7UL))->score = 91;
    ((struct row *)server.scratch)->score = 101;
    ((int *)title)[-1] = 6;
    memcpy(title, "report", 6);
    for (int i = 0; i < 40; i++)
        ((struct row *)anything)[i] = (struct row){i + 1, i + 1};
}

/* The new job takes the block of the one that has gone. */
static void rotate(void)
{
    struct job *job = jobs(0);
    queue.head = job->link.next;
    *job = (struct job){9};
    jobs(1)->link.next = &job->link;
}

static void count_hit(void)
{
    server.stat_hits++;
    server.stat_misses++;
}

/* Each of these leaves what a rule cannot make sense of, and changes what lies behind it. */
int nonsense;

static void spoil(void)
{
    if (nonsense == 1 || nonsense == 2)
        table.a = table.b = nonsense == 1 ? -3 : 30000;
    if (nonsense == 1 || nonsense == 2)
        table.rows[1].id = 99;
    if (nonsense == 3)
        jobs(2)->link.next = &jobs(1)->link;
    if (nonsense == 4) {
        values[2].kind = 77;
        values[2].u.row++;
    }
    if (nonsense == 5) {
        token.n = -1;
        *(char *)token.start = '?';
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    fill(argc > 1);
    change();    // BEFORE
    count_hit(); // AFTER
    spoil();     // COUNTED
    rotate();    // SPOILED
    return 0;    // ROTATED
}
