// Names that lead elsewhere after the first stop. With an argument, it allocates in another order.
#include <cstdlib>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "../fixture.h"

struct Setting {
    long value;
};
struct Header {
    long len, hash;
};
struct Node {
    long val;
    Node *next;
};

Setting *config, *limit, *front, *back, *pooled[2];
struct Choice {
    Setting *first_made;
} * choice;
void *untyped[2];
Header *agent;
Node *head, *cursor;
std::vector<Setting *> owners;
std::list<Setting> queue;
std::map<std::string, Setting> by_name;

static void build(bool is_swapped)
{
    Setting **order[] = {&config, &limit};
    auto *pool = static_cast<Setting *>(calloc(64, sizeof(Setting)));
    for (int i = 0; i < 2; i++) {
        int which = i ^ int(is_swapped);
        *order[which] = new Setting{which && !is_swapped ? 20 : 10};
        *(pooled[which] = pool + 4 + 8 * i) = {which && is_swapped ? 31 : 30 + 10 * which};
        by_name[which ? "two" : "one"] = {which && is_swapped ? 22 : 1 + which};
    }
    choice = new Choice{*order[is_swapped]};
    if (is_swapped)
        by_name["extra"] = {0};
    front = new Setting[40]{{is_swapped ? 0x56 : 0x55}};
    KEEP(front);
    front = new Setting{1};
    back = new Setting{2};
    cursor = head = new Node{1, new Node{2, new Node{3, nullptr}}};
    owners = {new Setting{50}};
    queue = {{60}};
    // Last, so that malloc's own pointer to the top of the heap touches one of them.
    for (int i = 0; i < 2; i++)
        untyped[i ^ int(is_swapped)] = new long(100 + (i ^ int(is_swapped)));
}

NOINLINE static void bump(Setting *setting)
{
    setting->value++;
    STOP(); // INSIDE
}

int main(int argc, char **)
{
    auto *arena = static_cast<Header *>(calloc(16, sizeof(Header)));
    arena[4] = {11, 7};
    build(argc > 1);
    {
        int first[8] = {1, 2, 3, 4, 5, 6, 7, 8};
        KEEP(first);
        STOP(); // BEFORE
    }
    {
        float second[8] = {1, 2, 3, 4, 5, 6, 7, 8};
        KEEP(second);
        *(agent = arena + 4) = {5, 7};
        std::swap(front, back);
        front->value = 9;
        cursor = head->next->next;
        cursor->val = 33;
        owners.resize(100);
        owners[0]->value = 51;
        queue.front().value = 61;
        queue.push_front({0});
        by_name["a"] = {0};
        by_name["two"].value = 3;
        STOP(); // AFTER
    }
    bump(config);
    return 0;
}
