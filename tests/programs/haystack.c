/* Values in every kind of place, for `memsnap find` and `where`. Each is built at run time. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    WINDOW = 256 << 10,
    MANY = 5000
};

struct account {
    long id;
    char name[16];
    struct account *next;
};

struct __attribute__((packed)) header {
    char kind;
    uint64_t magic;
    int length;
};

struct account *accounts;
struct header header __attribute__((aligned(8)));
struct {
    int port;
    short small;
    float ratio;
    double scale;
    long negative;
    float bad;
    uint16_t half;
} config;
union {
    struct account *account;
    double number;
} either;
uintptr_t disguised;
void *untyped;
char *region, *straddling;
uintptr_t freed_at;
int many[MANY];
__thread int per_thread;
volatile int one = 1;

static void spell(char *to, const char *reversed)
{
    for (size_t length = strlen(reversed); length--;)
        *to++ = reversed[length];
}

static void leave_on_stack(void)
{
    volatile int deep[2048];
    deep[0] = 0x5eed1234 * one;
}

int main(void)
{
    int local = 0x5eed1234 * one;
    accounts = calloc(1, sizeof *accounts);
    accounts->next = calloc(1, sizeof *accounts);
    accounts->next->id = local;
    spell(accounts->next->name, "airotciv");
    config.port = per_thread = local;
    untyped = calloc(1, 200);
    ((int *)untyped)[5] = local;
    ((struct account **)untyped)[8] = either.account = accounts->next;
    disguised = (uintptr_t)accounts->next->name;

    config.small = 12345 * one;
    config.ratio = 1234.567f * one;
    config.scale = 1234.567 * one;
    config.negative = -123456789L * one;
    config.bad = -NAN;
    config.half = 0x63d1; /* 1000.5 */
    header.magic = 0x1122334455667788 * one;
    header.length = 0x00770066 * one;
    for (int i = 0; i < MANY; i++)
        many[i] = 0x0badf00d * one;

    region = mmap(0, 4 * WINDOW, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    straddling = (char *)(((uintptr_t)region + 2 * WINDOW) & -WINDOW) - 4;
    spell(straddling, "yradnuob\nssorca");

    int *gone = calloc(1, 100);
    gone[10] = local;
    freed_at = (uintptr_t)&gone[10];
    free(gone);
    leave_on_stack();
    return local == 0; // READY
}
