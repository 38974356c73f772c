// Built without debug info.
#include <string>

struct Note {
    int id;
    std::string text;
};

extern Note *note;
extern std::string *title;
void shout();

int main()
{
    note = new Note{1, "body"};
    title = new std::string("title");
    shout();
}
