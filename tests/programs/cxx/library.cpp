/* Each type of the standard library that memsnap reads. It builds with libstdc++ and libc++. */
#include <array>
#include <atomic>
#include <bitset>
#include <cmath>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <valarray>
#include <variant>
#include <vector>
#if __cplusplus > 201703L
#include <span>
#endif

#include "record.h"

struct Point {
    int x, y;
};

struct alignas(32) Wide {
    int x;
};

struct Large {
    int id;
    char rest[300];
};

struct Empty {
};

struct Either : std::variant<int, Point> {
};

struct Base {
    virtual ~Base() = default;
};

struct Derived : Base {
    int own = 0;
};

struct CountingDeleter {
    int calls = 0;
    void operator()(Point *point)
    {
        calls++, delete point;
    }
};

template <class T> struct Tagged : std::allocator<T> {
    long tag = 7;
    Tagged() = default;
    template <class U> Tagged(const Tagged<U> &) {}
    template <class U> struct rebind {
        using other = Tagged<U>;
    };
};

struct World {
    std::vector<int> v{1, 2, 3, 4};
    std::vector<Point, Tagged<Point>> points{{1, 2}, {3, 4}};
    std::vector<bool> flags = std::vector<bool>(100), few = std::vector<bool>(8);
    std::bitset<100> bits;
    std::bitset<5> small;
    std::valarray<double> samples = std::valarray<double>(1.0, 400);
    std::array<int, 3> a{1, 2, 3};
    std::string s = "short", text = "a string that has left its object";
    std::wstring ws = L"w", wide_text = L"a wide string on the heap";
    std::u16string utf16 = u"sixteen bits for each of them";
    std::u32string utf32 = U"ab";
    std::deque<int> d = std::deque<int>(3000);
    std::deque<Large> large = std::deque<Large>(40);
    std::list<int> l{7, 8, 9}, three{1, 2, 3};
    std::list<Wide, Tagged<Wide>> aligned{{1}, {2}};
    std::forward_list<int> chain{4, 5, 6};
    std::map<std::string, int> m{{"a", 1}, {"b", 2}};
    std::map<int, int> numbers{{1, 10}, {2, 20}, {3, 30}};
    std::map<std::wstring, int> wide_keys{{L"né", 1}};
    std::multimap<int, int> many{{1, 10}, {1, 11}};
    std::set<int> set{1, 2};
    std::unordered_map<int, long> um{{1, 10}, {2, 20}};
    std::unordered_map<int, std::list<int>> lists{{5, {1, 2}}};
    std::unordered_set<int> seen;
    std::unique_ptr<Point> owned{new Point{1, 2}};
    std::unique_ptr<Point, CountingDeleter> counted{new Point{1, 2}};
    std::unique_ptr<Base> object{new Derived};
    std::shared_ptr<Point> shared = std::make_shared<Point>(Point{1, 2}), copy;
    std::optional<int> some = 5, none;
    std::variant<int, double, std::string> choice = 1, same = 1;
    std::variant<std::monostate, Point, std::vector<int>> shape = std::vector<int>{1, 2};
    std::variant<int, int> twice;
    Either either;
    std::tuple<int, Empty, double, std::vector<int>> tuple{1, {}, 2.5, {1, 2}};
    std::vector<std::tuple<int, long>> pairs{{1, 2}};
    std::atomic<int> counter{0};
    std::atomic<bool> ready{false};
    std::atomic<Point *> latest{new Point{1, 2}};
    std::string_view view, window;
#if __cplusplus > 201703L
    std::span<int> borrowed{v}, span{new int[4]{}, 4};
    std::span<int, 2> fixed{new int[2]{}, 2};
#endif
} w;

char *buffer;

__attribute__((noinline)) void change_values()
{
    SET(w.v[2], 30);
    SET(w.points[1].y, 40);
    CHANGE("w.flags[70]", bool(w.flags[70]), w.flags[70] = true);
    CHANGE("w.flags[72]", bool(w.flags[72]), w.flags[72] = true);
    CHANGE("w.flags[99]", bool(w.flags[99]), w.flags[99] = true);
    CHANGE("w.bits[64]", w.bits.test(64), w.bits.set(64));
    CHANGE("w.bits[65]", w.bits.test(65), w.bits.set(65));
    CHANGE("w.small[4]", w.small.test(4), w.small.set(4));
    SET(w.samples[300], 1.5);
    SET(w.a[1], 22);
    SET(w.s, "shirt");
    CHANGE("w.text", w.text, w.text[0] = 'A');
    CHANGE("w.ws", w.ws, w.ws[0] = L'é');
    CHANGE("w.wide_text", w.wide_text, w.wide_text[2] = L'€');
    CHANGE("w.utf16", w.utf16, w.utf16[0] = u'Ś');
    CHANGE("w.utf32", w.utf32, w.utf32[1] = U'ß');
    SET(w.d[2500], 2);
    SET(w.large[33].id, 3);
    SET_AS("w.l[1]", *++w.l.begin(), 88);
    SET_AS("w.aligned[1].x", w.aligned.back().x, 20);
    SET_AS("w.chain[1]", *++w.chain.begin(), 55);
    SET(w.m["b"], 20);
    SET(w.numbers[3], 33);
    SET_AS("w.wide_keys[\"né\"]", w.wide_keys.begin()->second, 2);
    SET_AS("w.many[#1]", w.many.rbegin()->second, 12);
    SET(w.um[2], 22);
    SET_AS("w.lists[5][1]", w.lists[5].back(), 3);
    SET(w.owned->x, 5);
    SET(w.counted->y, 6);
    SET_AS("w.object->own", static_cast<Derived &>(*w.object).own, 2);
    SET(w.shared->y, 4);
    SET(w.some.value(), 6);
    SET_AS("w.choice.get<0>()", std::get<0>(w.choice), 2);
    SET_AS("w.either.get<0>()", std::get<0>(w.either), 3);
    SET_AS("w.shape.get<2>()[1]", std::get<2>(w.shape)[1], 9);
    SET_AS("w.tuple.get<0>()", std::get<0>(w.tuple), 4);
    SET_AS("w.tuple.get<2>()", std::get<2>(w.tuple), 0.5);
    SET_AS("w.tuple.get<3>()[0]", std::get<3>(w.tuple)[0], 7);
    SET_AS("w.pairs[0].get<1>()", std::get<1>(w.pairs[0]), 8);
    CHANGE("w.counter", w.counter.load(), w.counter++);
    CHANGE("w.ready", w.ready.load(), w.ready = true);
    SET_AS("w.latest->y", w.latest.load()->y, 3);
    SET(w.view, w.view.substr(2, 5));
    CHANGE("w.window", w.window, const_cast<char &>(w.window[1]) = 'X');
#if __cplusplus > 201703L
    SET(w.span[2], 8);
    SET(w.fixed[1], 9);
#endif
}

__attribute__((noinline)) void change_shapes()
{
    w.v.push_back(5), w.v[0] = 10;
    w.flags[97] = true, w.flags.push_back(true);
    w.few[1] = true, w.few.resize(200);
    w.samples.resize(2, 3.0);
    w.s = "a much longer string than fits inside";
    w.ws += L"\U0001f600 and more", w.utf16 = u"\U0001f600";
    w.d.pop_front(), w.d.push_back(9);
    w.l.push_front(6);
    w.chain.push_front(3);
    w.m["c"] = 3, w.set.insert(4), w.seen.insert(8), w.um.erase(1);
    w.copy = w.shared;
    w.some.reset(), w.none = 7;
    w.choice = "text", w.same = 1.0, w.twice.emplace<1>(0);
    w.shape = Point{3, 4};
    w.pairs.emplace_back(3, 4);
}

__attribute__((noinline)) void mark()
{
    w.flags[3] = w.flags[4] = true;
    w.chain.front()++;
}

/* Each word leads into one block, and lower than the last, which makes sense to no container. */
template <class T> void corrupt(T &container)
{
    static char *block = new (std::align_val_t(256)) char[4096]{};
    char *words[sizeof container / sizeof(char *)];
    for (size_t i = 0; i < std::size(words); i++)
        words[i] = block + 2001 - 16 * i;
    memcpy((void *)&container, words, sizeof words);
}

template <class... T> void corrupt_all(T &...containers)
{
    (corrupt(containers), ...);
}

/* Its locals start as the leftovers of `dirty`. */
__attribute__((noinline)) void construct()
{
    STOP(); // UNBUILT
    std::vector<int> numbers{1, 2};
    std::string name = "a name that is too long to be short";
    std::forward_list<int> links{1};
    std::variant<int, std::string> either = 4;
    std::vector<bool> marks(3, true);
    std::vector<int> taken = std::move(numbers);
    std::string kept = std::move(name);
    asm volatile("" ::"r"(&numbers), "r"(&name), "r"(&links), "r"(&either), "r"(&marks),
                 "r"(&taken), "r"(&kept));
    STOP(); // BUILT
}

__attribute__((noinline)) void dirty()
{
    char bytes[4096];
    memset(bytes, 0xa5, sizeof bytes);
    asm volatile("" ::"r"(bytes) : "memory");
}

int main()
{
    buffer = strdup("a first view");
    w.view = buffer;
    w.window = std::string_view(strdup("0123456789") + 2, 4);
    w.flags.reserve(128);
    STOP(); // VALUES
    change_values();
    STOP(); // SHAPES
    change_shapes();
    STOP(); // NUMBERS
    w.samples[1] = NAN;
    STOP(); // POISONED
    mark();
    dirty();
    construct();
    STOP(); // SOUND
    corrupt_all(w.v, w.flags, w.samples, w.text, w.wide_text, w.d, w.l, w.chain, w.m, w.um, w.view,
                w.choice);
#if __cplusplus > 201703L
    corrupt(w.span);
#endif
    void **second = (void **)&*++w.three.begin() - 2;
    second[0] = second[1] = nullptr;
    STOP(); // CORRUPT
    _exit(0);
}
