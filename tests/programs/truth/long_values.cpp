// Small changes in text and other values that are too long to write out whole.
#include <cstdlib>
#include <cstring>
#include <string>

#include "../fixture.h"

constexpr size_t SIZE = 1 << 20;

char arena[SIZE];
char zeros[SIZE];
char line[8192] = "hello";
char limit[4096];
char rewritten[10000];
union {
    char text[SIZE];
    int numbers[SIZE / sizeof(int)];
} either;
char *allocated;
std::string edited, grown;

int main()
{
    memset(arena, 'a', SIZE);
    allocated = static_cast<char *>(malloc(SIZE));
    memset(allocated, 'm', SIZE);
    edited.assign(SIZE, 'e');
    grown.reserve(2 * SIZE);
    grown.assign(SIZE, 'g');
    STOP(); // BEFORE
    arena[500000]++;
    memcpy(arena + 600000, "one a two", 9);
    memcpy(zeros + 70000, "x\0y", 3);
    strcpy(line, "help");
    limit[4000] = 'x';
    memset(rewritten, 'r', sizeof rewritten);
    either.numbers[1000] = 'u';
    memcpy(allocated + 7000, "heap", 4);
    memcpy(&edited[9000], "string", 6);
    grown += "tail";
    STOP(); // AFTER
}
