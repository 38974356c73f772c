// Paths that pass bases and members which have no name or no data.
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "../fixture.h"

struct Point {
    int x, y;
};

struct Empty {
};
struct Policy : Empty {
};
struct Holder {
    Point *target = new Point{};
};
struct WithBase : Holder, Policy {
} with_base;
struct WithMember {
    Point *target = new Point{};
    [[no_unique_address]] Policy policy;
} with_member;

struct Tag {
    long tag = 0;
};
struct Stack : Tag, std::vector<int> {
};
struct Index : std::map<int, int> {
};
struct Owner : std::unique_ptr<Point> {
};
struct Maybe : std::optional<Point *> {
};
struct Columns : std::vector<int>, std::vector<char *> {
};

struct {
    Stack stack;
    Index index;
    Owner owner;
    Maybe maybe;
    Columns columns;
} all;

struct Base {
    int id;
};
struct Derived : Base {
    int id;
};
union Number {
    int whole;
    float real;
};
struct Flags {
    unsigned wide_and_first : 8, wide_and_second : 8, wide_and_third : 8, last : 1;
};

std::optional<int> padded = 1, emptied;
std::optional<Derived> late;
std::vector<Number> numbers(1);
std::vector<Flags> flags(1);

int main()
{
    all.stack.resize(3);
    all.index[7] = 0;
    all.owner.reset(new Point{});
    all.maybe.emplace(new Point{});
    std::vector<int> &column = all.columns;
    column.resize(3);
    STOP(); // BEFORE
    with_base.target->x = 1;
    with_member.target->y = 2;
    all.stack[1] = 3;
    all.index[7] = 4;
    all.owner->y = 5;
    all.maybe.value()->x = 6;
    column[2] = 7;
    reinterpret_cast<char *>(&padded)[sizeof padded - 1] ^= 1;
    emptied = 8;
    emptied.reset();
    late = Derived{{1}, 2};
    numbers[0].whole = 9;
    numbers.reserve(100);
    flags[0].last = 1;
    flags.reserve(100);
    STOP(); // AFTER
    return 0;
}
