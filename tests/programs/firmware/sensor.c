/* A sensor loop with no operating system. It runs on a Cortex-M3, and on PowerPC under qemu-user.
 */
#include <stdint.h>

enum mode {
    IDLE,
    SAMPLING
};

struct sensor {
    uint32_t count;
    int16_t offset;
    enum mode mode;
    struct __attribute__((packed)) {
        unsigned gain : 3;
        int trim : 7;
        unsigned serial : 29;
    } fuses;
    float scale;
    uint16_t *latest;
    char name[8];
};

struct link {
    struct link *next;
    uint32_t value;
};

struct sensor sensor = {.count = 1, .offset = 5, .fuses = {1, 2, 3}, .scale = 1.5f, .name = "off"};
uint16_t samples[32768];
uint8_t secret[6];
uint32_t ticks;
/* As if corrupted: it points at a UART, whose data register is emptied by reading it. */
struct link *wild = (struct link *)0x40004000;

void sample(int channel)
{
    volatile uint32_t reading = 40 + channel;
    samples[channel] = reading; // DEEP
}

void configure(void)
{
    sensor.count = 2;
    sensor.offset = -7;
    sensor.mode = SAMPLING;
    sensor.fuses.trim = -3;
    sensor.scale = 0.25f;
    sensor.latest = &samples[2];
    sensor.name[1] = 'n';
    sensor.name[2] = 0;
    secret[0] = 1;
}

void scribble(void)
{
    volatile uint32_t scratch[8];
    for (int i = 0; i < 8; i++)
        scratch[i] = 0xdead0000 + i;
}

void leave_traces(void)
{
    scribble(); // NESTED
    return;     // QUIET
}

void task(void)
{
    volatile int step = 1;
    scribble(); // TASK_BEFORE
    step = 2;
    ticks++;
    ticks += 0; // TASK_AFTER
}

#ifdef __arm__
struct {
    uint32_t control, value, reload;
} timer __attribute__((section(".timer")));
uint64_t task_stacks[2][64];
/* A stack at the top of a pool that holds other things too. */
struct {
    uint32_t blocks;
    uint64_t space[64];
} pool;

__attribute__((naked)) void run_on(void (*entry)(void), void *top)
{
    __asm__(".cfi_undefined lr; push {r4, lr}; mov r4, sp; mov sp, r1; blx r0;"
            "mov sp, r4; pop {r4, pc}");
}

void pool_task(void)
{
    task_stacks[0][3] = 0; // POOL_BEFORE
    pool.blocks++;
    task_stacks[0][3] = 9;
    ticks += 0; // POOL_AFTER
}

void corrupt_caller(void)
{
    /* The saved frame pointer, from which the debugger finds the caller's frame. */
    uint32_t *saved = (uint32_t *)__builtin_dwarf_cfa() - 1;
    *saved = 0x40004000;
    for (;;)
        ticks += 0; // CORRUPTED
}

void doomed(void)
{
    volatile int local = 0;
    corrupt_caller();
}
#endif

int main(void)
{
    volatile int phase = 1;
    configure(); // BEFORE
    phase = 2;
    sample(2); // AFTER
    leave_traces();
    phase += 0; // SETTLED
#ifdef __arm__
    run_on(task, task_stacks + 2);
    run_on(pool_task, &pool + 1);
    doomed();
#endif
    return 0;
}

void reset(void)
{
    main();
    for (;;)
        continue;
}

#ifdef __arm__
extern char ram_top[];
void *const vectors[] __attribute__((section(".vectors"))) = {ram_top, reset};
#endif
