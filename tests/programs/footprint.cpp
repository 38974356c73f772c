// Variables of known sizes, in each place that debug info can keep one.
#include <cstdio>

namespace store
{
int table[100] = {1};

int remember(int value)
{
    static volatile char history[1000];
    return history[value]++;
}
} // namespace store

thread_local int per_thread[60];

int main(int argc, char **)
{
    std::printf("%d\n", store::table[argc] + store::remember(argc) + per_thread[argc]++);
}
