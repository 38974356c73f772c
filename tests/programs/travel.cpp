/* Every way in which a type can be reached, so that a snapshot file has to carry it. */
#include <cstdlib>
#include <cstring>
#include <string>
#include <unistd.h>
#include <vector>

#include "fixture.h"

struct Shape {
    virtual ~Shape() = default;
};

struct Circle : Shape {
    double radius = 1;
};

struct Point {
    int x, y;
};

struct Named {
    int id = 1;
};

struct Badge : virtual Named {
    int color = 0;
} badge;

/* No variable leads here: only a cast does. */
struct Secret {
    long code;
};

enum class Mode {
    Idle,
    Busy,
};

struct World {
    char name[8] = "old";
    Mode mode = Mode::Idle;
    unsigned level : 3;
    Point *cursor = nullptr;
    Shape *shape = nullptr;
    std::vector<Point> points;
    void *secret = nullptr;
} world;

Point spare[4];
float grid[16][16];
thread_local int per_thread = 1;

static NOINLINE void advance(Point *callers)
{
    static int calls;
    int own = 1;
    STOP(); // BEFORE
    calls++;
    own = 2;
    callers->y = 3;
    per_thread = 4;
    opterr = 5;
    badge.id = 9;
    std::strcpy(world.name, "new");
    world.mode = Mode::Busy;
    world.level = 6;
    world.cursor = &spare[3];
    world.points[1].x = 7;
    static_cast<Circle *>(world.shape)->radius = 2.5;
    static_cast<Secret *>(world.secret)->code = 8;
    for (float &cell : grid[2])
        cell = 0.5F;
    STOP(); // AFTER
    KEEP(own);
}

int main()
{
    Point outer = {0, 0};
    world.shape = new Circle;
    world.points.resize(3);
    world.secret = std::calloc(1, sizeof(Secret));
    advance(&outer);
    return 0;
}
