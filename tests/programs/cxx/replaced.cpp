// Elements that move while the containers in them are copied, or swapped for others as large.
#include <deque>
#include <list>
#include <map>
#include <set>
#include <vector>

struct Row {
    std::vector<int> v;
    std::vector<bool> bits;
    std::deque<int> d;
    std::list<int> l;
    std::map<int, int> m;
    std::set<int> s;
    std::multimap<int, int> mm;

    explicit Row(int n)
        : v{1, n}, bits{true, n > 2}, d{1, n}, l{1, n}, m{{1, n}}, s{1, n}, mm{{1, n}}
    {
    }
};

std::vector<Row> copied(1, Row(2)), swapped(1, Row(2));
std::vector<int> grown{1};

void grow()
{
    grown.resize(100000);
}

int main()
{
    Row *other = new Row(3);
    copied.reserve(8); // BEFORE
    swapped.reserve(8);
    std::swap(swapped[0], *other);
    grow(); // AFTER
    delete other;
}
