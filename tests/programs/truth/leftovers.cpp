/* usage: leftovers TEXT OFFSET. Text and a union that also hold a pointer to the same thing. */
#include <cstdlib>
#include <cstring>
#include <string>

char buffer[32];
union {
    char text[24];
    void *words[3];
} either;
std::string *line;

int main(int, char **argv)
{
    void *volatile shift = malloc(atoi(argv[2]));
    void *block = malloc(500);
    memcpy(buffer + 8, &block, sizeof block);
    buffer[0] = buffer[20] = either.text[0] = argv[1][0];
    either.words[1] = block;
    line = new std::string(argv[1]);
    return !shift; // READY
}
