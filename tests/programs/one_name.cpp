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

Der d;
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
    STOP(); // AFTER
}
