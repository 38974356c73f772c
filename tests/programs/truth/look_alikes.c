/* Healthy changes that look like corruption, and one bad change that looks like the loader's. */
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "../fixture.h"

struct line {
    char text[64];
    int length;
} line = {"short", 5};

struct entry {
    char name[8], extension[4];
} entry = {"AB", "C"};

struct padded {
    char kind;
    long value;
} padded = {'p', 7}, pair[2] = {{'q', 8}, {'q', 8}};

void **slot;

static void hook(void) {}

static void assign_equal_fields(void)
{
    struct padded copy;
    memset(&copy, 0x77, sizeof copy);
    copy.kind = padded.kind;
    copy.value = padded.value;
    padded = copy;
    pair[0] = pair[1];
    STOP(); // COPIED
}

/* A slot that lazy binding has not filled yet, and which so still points into this program. */
static void **find_unbound_slot(void)
{
    extern char __executable_start[], etext[];
    const ElfW(Dyn) *tag = _DYNAMIC;
    while (tag->d_tag != DT_PLTGOT)
        tag++;
    char **entries = (char **)tag->d_un.d_ptr + 3;
    while (*entries < __executable_start || *entries >= etext)
        entries++;
    return (void **)entries;
}

int main(void)
{
    ((char *)&pair[1])[1] = 0x55;
    /* 64 is also a printable character. */
    memset(line.text, 'x', sizeof line.text); // BEFORE
    line.length = sizeof line.text;
    memcpy(entry.name, "LONGNAME", sizeof entry.name);
    strcpy(entry.extension, "TXT");
    assign_equal_fields();
    slot = find_unbound_slot();
    *slot = (void *)hook;
    _exit(0); // HOOKED
}
