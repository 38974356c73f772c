// It constructs no string, so Clang only declares the class.
#include <string>

#include "../fixture.h"

struct Note {
    int id;
    std::string text;
};

Note *note;
std::string *title;

void shout()
{
    char *first = title->data(), *second = note->text.data();
    STOP(); // BEFORE
    *first = 'T';
    *second = 'B';
    STOP(); // AFTER
}
