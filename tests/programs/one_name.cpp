// Things that have more than one possible name: hidden members, and what libstdc++ wraps.
#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "fixture.h"

struct Base {
    int id;
};
struct Der : Base {
    int id;
};
struct Holder {
    std::array<int, 4> a;
    std::optional<int> o;
};
struct Owner {
    std::unique_ptr<int> u;
};

struct Padded {
    char c;
    int i;
};

Der d;
std::optional<int> late;
std::optional<Padded> padded = Padded{};
std::vector<Holder> moved(1, {{}, 1});
Holder h = {{}, 1};
Owner owner;
int *p, *q;
std::vector<Der> v(1);

int main()
{
    STOP(); // BEFORE
    d.Base::id = 5;
    h.a[2] = 7;
    *h.o = 9;
    p = &h.a[2];
    q = &*h.o;
    owner.u.reset(new int(3));
    v[0].Base::id = 6;
    v.push_back({});
    late = 10;
    reinterpret_cast<char *>(&*padded)[2] ^= 1;
    *moved[0].o = 46;
    moved.push_back({});
    STOP(); // AFTER
}
