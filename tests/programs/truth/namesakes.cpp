// Different things that have one name.
#include <vector>

#include "../fixture.h"

void build_theirs();
void change_theirs();

namespace
{
struct Node {
    int low, high;
};
struct List {
    Node *head;
} mine;
std::vector<Node> nodes(2);
} // namespace

struct Root {
    int id = 0;
};
struct Left : Root {
};
struct Right : Root {
};
struct Twice : Left, Right {
} twice;

struct Shared {
    long id = 0;
};
struct Upper : virtual Shared {
    long up = 0;
};
struct Lower : virtual Shared {
    long down = 0;
};
struct Diamond : Upper, Lower {
};
Lower *diamond = new Diamond;

template <typename T> T limit;

typedef char Lanes __attribute__((vector_size(16)));
Lanes lanes;

void tick()
{
    {
        static int calls;
        calls += 1;
    }
    {
        static int calls;
        calls += 2;
    }
}

int main()
{
    mine.head = new Node{};
    build_theirs();
    STOP(); // BEFORE
    mine.head->high = 1;
    nodes[1].high = 2;
    change_theirs();
    twice.Left::id = 3;
    twice.Right::id = 4;
    diamond->id = 5;
    limit<long> = 6;
    limit<short> = 7;
    lanes[3] = 8;
    tick();
    STOP(); // AFTER
    return 0;
}
