/* One variable of every kind, each changed between BEFORE and AFTER. */
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "fixture.h"

enum state {
    FAILED = -1,
    IDLE,
    RUNNING,
};

enum level {
    LOW,
    HIGH = 3,
};

struct slot {
    int id;
    short weights[2][3];
};

typedef struct config {
    char name[8];
    unsigned uid;
    enum state state, last_state;
    bool admin;
    struct slot slots[3];
    struct slot *next;
    int (*handler)(void);
    union {
        int i;
        float f;
    } value;
    struct {
        int x, y;
    };
    unsigned low : 3, middle : 5;
    int sign : 4;
    enum level level : 2;
} config_t;

struct __attribute__((packed)) packed {
    unsigned first : 3;
    int straddler : 7;
    unsigned last : 29;
};

config_t config = {.name = "al", .uid = 1000, .value.i = 1, .low = 5, .middle = 1};
struct packed packed = {5, 1, 0x1234567}, packed_tail = {5, 1, 0x1234567};
struct slot pool[4];
int64_t smallest;
uint64_t largest;
float tenth, infinite;
double third, not_a_number, minus_zero;
unsigned char bytes[4];
int cube[2][3][4];
int ramp[64];
int spanning[1 << 18]; /* from the file's last page into anonymous memory */
struct {
    char tag;
    int count;
} padded;
static int file_static = 1;

static int on_event(void)
{
    return 0;
}

static NOINLINE void count_call(void)
{
    static int calls = 10;
    calls++;
    KEEP(calls);
    {
        static short nested;
        nested = 7;
        KEEP(nested);
    }
}

static NOINLINE void change_globals(void)
{
    for (int i = 2; i < 8; i++)
        config.name[i] = "alexandr"[i];
    config.state = RUNNING;
    config.last_state = FAILED;
    config.admin = true;
    config.slots[2].id = 4;
    config.slots[1].weights[1][2] = -2;
    config.next = &pool[3];
    config.handler = on_event;
    config.value.f = 1.5F;
    config.y = 9;
    config.middle = 17;
    config.sign = -3;
    config.level = HIGH;
    packed.straddler = -33;
    packed_tail.last = 0x1edcba98;
    smallest = INT64_MIN;
    largest = UINT64_MAX;
    tenth = 0.1F;
    infinite = -INFINITY;
    third = 1.0 / 3;
    not_a_number = NAN;
    minus_zero = -0.0;
    bytes[1] = 200;
    cube[1][2][3] = 123;
    for (int i = 10; i < 20; i++)
        ramp[i] = i;
    spanning[0] = 1;
    spanning[(1 << 18) - 1] = 2;
    ((volatile char *)&padded)[2] = 0x55;
    file_static = 2;
    KEEP(file_static);
    count_call();
}

static NOINLINE void inner(struct slot *callers)
{
    int own = 1;
    KEEP(own);
    STOP(); // BEFORE
    change_globals();
    own = 2;
    callers->weights[0][1] = 6;
    STOP(); // AFTER
    KEEP(own);
}

int main(void)
{
    struct slot outer = {0};
    KEEP(outer);
    inner(&outer);
    STOP(); // END
    KEEP(outer);
    return 0;
}
