/* A large container, chosen by the argument, and then a change. It prints how long filling took. */
#include <Eigen/Core>
#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

const long FLOATS = 64 << 20, ENTRIES = 1000000, CHOSEN = 777777;

std::vector<float> floats;
std::vector<bool> flags;
Eigen::MatrixXf matrix;
std::map<long, long> sorted;
std::unordered_map<long, long> hashed;
std::unordered_map<std::string, long> names;

extern "C" __attribute__((noinline)) void stop_here()
{
    asm volatile("" ::: "memory");
}

void fill(const std::string &what)
{
    if (what == "floats")
        floats.assign(FLOATS, 1);
    if (what == "matrix")
        matrix.setOnes(8192, 8192);
    if (what == "flags")
        flags.assign(32 * FLOATS, true);
    for (long i = 0; what == "sorted" && i < ENTRIES; i++)
        sorted[i] = i;
    for (long i = 0; what == "hashed" && i < ENTRIES; i++)
        hashed[i] = i;
    for (long i = 0; what == "names" && i < ENTRIES; i++)
        names["key" + std::to_string(i)] = i;
}

int main(int, char **argv)
{
    auto start = std::chrono::steady_clock::now();
    fill(argv[1]);
    printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    fflush(stdout);
    stop_here();
    for (float &value : floats)
        value += 1;
    matrix.array() += 1;
    if (!flags.empty())
        flags[CHOSEN] = false;
    if (!sorted.empty())
        sorted[CHOSEN]++;
    if (!hashed.empty())
        hashed[CHOSEN]++;
    if (!names.empty())
        names["key777777"]++;
    stop_here();
}
