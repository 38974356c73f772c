/* C++ names: namespaces, bases, static members and templates. */
#include "fixture.h"

namespace game
{
struct Named {
    int id = 1;
};

struct Mortal {
    virtual ~Mortal();
    int health = 100;
};

struct Player : Named, Mortal {
    int score = 0;
    static int population;
};

struct Left : virtual Named {
    int left = 0;
};

struct Right : virtual Named {
    int right = 0;
};

struct Diamond : Left, Right {
    int bottom = 0;
};

template <typename T, int N> struct Stack {
    T items[N];
};

enum class Phase : char {
    Lobby,
    Playing,
};

Mortal::~Mortal() = default;

int Player::population;
Player player;
Diamond diamond;
Stack<short, 4> moves;
Phase phase;

namespace stats
{
int counter;
}

void tick()
{
    static int ticks;
    ticks++;
}
} // namespace game

int main()
{
    STOP(); // BEFORE
    game::player.id = 2;
    game::player.health = 90;
    game::player.score = 5;
    game::Player::population = 1;
    game::diamond.id = 3;
    game::diamond.right = 4;
    game::moves.items[2] = 8;
    game::phase = game::Phase::Playing;
    game::stats::counter = 7;
    game::tick();
    STOP(); // AFTER
}
