// The same names as in namesakes.cpp, for other types of the same size.
#include <vector>

namespace
{
struct Node {
    float x, y;
};
struct List {
    Node *head;
} theirs;
std::vector<Node> points(2);
} // namespace

void build_theirs()
{
    theirs.head = new Node{};
}

void change_theirs()
{
    theirs.head->y = 1.5;
    points[1].y = 2.5;
}
