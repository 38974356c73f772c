/* Frames that are hard to unwind. In each, a local goes from 1 to 7 between two pauses. */
#include <alloca.h>
#include <csignal>
#include <cstdlib>
#include <string>
#include <sys/syscall.h>
#include <unistd.h>

#define OPAQUE extern "C" __attribute__((noinline))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

OPAQUE void pause_here()
{
    KEEP(0);
}

static volatile bool throws;

/* Leaves other values in dead stack at each call, where a misplaced local would show them. */
OPAQUE void may_throw(void *first, void *second, void *third)
{
    volatile long litter[40];
    for (auto &word : litter)
        word = rand();
    KEEP(first);
    KEEP(second);
    KEEP(third);
    if (throws)
        throw 1;
}

/* A register that usually holds the frame pointer has a buffer's address, which misleads LLDB 19.
 */
OPAQUE void buffer_in_rbp()
{
    struct {
        long words[12];
    } steady{};
    char key[32] = "key";
    std::string text = "x";
#ifdef __OPTIMIZE__
    register char *buffer __asm__("rbp") = key;
#else
    char *buffer = key;
#endif
    steady.words[3] = 1;
    may_throw(&steady, key, &text);
    __asm__ volatile("" : "+r"(buffer));
    pause_here();
    steady.words[3] = 7;
    may_throw(&steady, buffer, &text);
    __asm__ volatile("" : "+r"(buffer));
    pause_here();
    may_throw(&steady, buffer, &text);
}

static inline __attribute__((always_inline)) void change(int *local)
{
    *local = 1;
    KEEP(local);
    pause_here();
    *local = 7;
    KEEP(local);
    pause_here();
    KEEP(local);
}

OPAQUE void realigned_with_alloca(int size)
{
    alignas(64) int aligned;
    void *scratch = alloca(size);
    KEEP(scratch);
    change(&aligned);
    KEEP(scratch);
}

static int *interrupted_local;

static void on_signal(int)
{
    change(interrupted_local);
}

/* A leaf, so its local is below the stack pointer when the signal comes. */
OPAQUE void in_red_zone(pid_t pid)
{
    int below_sp;
    interrupted_local = &below_sp;
    long call = SYS_kill;
    __asm__ volatile("syscall" : "+a"(call) : "D"(pid), "S"(SIGURG) : "rcx", "r11", "memory");
    interrupted_local = nullptr;
}

/* Moves the frame pointer that it saved for its caller, as an overflow by one byte would. */
OPAQUE void spoil_frame_pointer(int *local)
{
    auto *saved = static_cast<char *volatile *>(__builtin_frame_address(0));
    *saved -= 0x200;
    change(local);
    *saved += 0x200;
}

OPAQUE void victim()
{
    int misplaced;
    KEEP(__builtin_frame_address(0));
    spoil_frame_pointer(&misplaced);
    KEEP(&misplaced);
}

int main(int argc, char **)
{
    static char signal_stack[1 << 16];
    stack_t stack = {signal_stack, 0, sizeof signal_stack};
    struct sigaction action = {};
    action.sa_handler = on_signal;
    action.sa_flags = SA_ONSTACK;
    sigaltstack(&stack, nullptr);
    sigaction(SIGURG, &action, nullptr);

    buffer_in_rbp();
    realigned_with_alloca(argc * 100);
    in_red_zone(getpid());
    victim();
    return 0;
}
