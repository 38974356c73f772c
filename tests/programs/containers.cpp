/* Changes to each container of the standard library, a few between each pair of marks. */
#include <array>
#include <cstdlib>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "fixture.h"

struct Base {
    virtual ~Base() = default;
    int id = 1;
};

struct Listener {
    virtual ~Listener() = default;
    int heard = 0;
};

struct Der : Base, Listener {
    int hp = 100;
};

struct Item {
    std::string label;
    int count;
};

struct Point {
    int x, y;
    bool operator<(const Point &other) const
    {
        return x < other.x;
    }
};

struct alignas(32) Wide {
    double x;
};

struct World {
    std::vector<int> v{1, 2, 3, 4};
    std::string s = "short";
    std::string text = "a string that has left its object";
    std::array<int, 3> a{1, 2, 3};
    std::map<std::string, int> m{{"a", 1}, {"b", 2}};
    std::map<Point, int> places{{{1, 1}, 10}, {{2, 2}, 20}};
    std::set<int> set{3, 5};
    std::unordered_map<int, int> um{{1, 10}, {2, 20}};
    std::unordered_map<int, Wide> wide{{1, {1.0}}};
    std::vector<std::string> lines{"a line that stays put when its string moves"};
    std::list<long> l{7, 8, 9};
    std::deque<int> d = std::deque<int>(300, 0);
    std::vector<Item> items{{"bolt", 1}, {"nut", 2}};
    std::unique_ptr<Base> e = std::make_unique<Der>();
    std::unique_ptr<Listener> listener = std::make_unique<Der>();
    std::shared_ptr<Point> shared = std::make_shared<Point>();
    std::optional<int> some = 5, none;
    std::vector<bool> bits = std::vector<bool>(10);
} w;

NOINLINE static void change_values()
{
    w.v[2] = 30;
    w.text[0] = 'A';
    w.a[1] = 22;
    w.m["b"] = 20;
    w.places[{2, 2}] = 21;
    w.um[2] = 22;
    w.wide[1].x = 2;
    *std::next(w.l.begin()) = 88;
    w.d[200] = 2;
    w.items[1].count = 3;
    w.items[0].label = "screw";
    static_cast<Der *>(w.e.get())->hp = 90;
    static_cast<Der *>(w.listener.get())->hp = 80;
    w.shared->y = 4;
    *w.some = 6; // assigning the whole would copy a temporary's padding too
    w.bits[3] = true;
}

NOINLINE static void change_shapes()
{
    static std::shared_ptr<Point> second_owner = w.shared;
    w.v[0] = 10;
    w.v.push_back(5);
    w.s = "a much longer string than fits inside";
    w.text.pop_back();
    w.m["c"] = 3;
    w.set.insert(4);
    w.um.erase(1);
    w.l.push_front(6);
    w.d.push_back(9);
    w.lines[0][0] = 'A';
    w.lines.emplace_back("x");
    w.none = 7;
    w.some.reset();
}

/* Neither leaves a trace in the container's own bytes. */
NOINLINE static void change_quietly()
{
    w.m.erase("b");
    w.m["ba"] = 4;
    w.l.splice(std::next(w.l.begin()), w.l, std::next(w.l.begin(), 2));
}

NOINLINE static void scribble()
{
    auto *words = reinterpret_cast<unsigned long *>(&w);
    const size_t count = sizeof w / sizeof *words;
    for (int i = 0; i < 12; i++)
        words[random() % count] = i % 3 ? words[random() % count] : random();
}

int main()
{
    change_values();  // VALUES
    change_shapes();  // SHAPES
    change_quietly(); // QUIET
    for (int i = 0; i < 100; i++)
        scribble(); // SCRIBBLE
    _Exit(0);
}
