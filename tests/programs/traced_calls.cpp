// Every way for a call to end. The first argument chooses one.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

int depths[4];
int slots[4];
int progress, handled, inlined_calls;
float samples[16];
std::jmp_buf escape;

// clang-format off
extern "C" void scale(float *v, int n, float by) { for (int i = 0; i < n; i++) v[i] *= by; }
// clang-format on

extern "C" void descend(int depth)
{
    depths[depth] = depth + 1;
    if (depth < 2)
        descend(depth + 1);
}

extern "C" void bump(int *slot)
{
    ++*slot;
    std::this_thread::yield();
}

extern "C" void leave(int how)
{
    progress += 10;
    if (how == 'j')
        std::longjmp(escape, 1);
    if (how == 't')
        throw std::runtime_error("thrown");
    if (how == 'x')
        std::exit(0);
    if (how == 'k')
        std::abort();
    std::jmp_buf inner;
    if (how == 'i' && !setjmp(inner))
        std::longjmp(inner, 1);
    try {
        if (how == 'i')
            throw 1;
    } catch (int) {
    }
    progress++; // LAST_LINE
}

__attribute__((always_inline)) inline void tiny()
{
    inlined_calls++;
}

static void try_leaving(int how)
{
    try {
        if (!setjmp(escape))
            leave(how);
        else
            handled++;
    } catch (const std::exception &) {
        handled++;
    }
}

int main(int argc, char **argv)
{
    const std::string mode = argc > 1 ? argv[1] : "";
    for (float &sample : samples)
        sample = 1;
    if (mode == "threads") {
        std::vector<std::thread> threads;
        for (int &slot : slots)
            threads.emplace_back([&slot] {
                for (int i = 0; i < 5; i++)
                    bump(&slot);
            });
        for (std::thread &thread : threads)
            thread.join();
    } else if (!mode.empty()) {
        for (const char how : mode)
            try_leaving(how);
    } else {
        descend(0);
        tiny();
        scale(samples, 2, 3); // FIRST_SCALE
        scale(samples + 4, 3, 1);
        scale(samples + 8, 1, __builtin_nanf(""));
        progress = 1; // AFTER_NAN
        scale(samples + 12, 1, 2);
    }
    return 0; // END
}
