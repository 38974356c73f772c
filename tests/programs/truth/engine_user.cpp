// Variables, members and bases whose classes only a library describes.
#include <map>
#include <string>

#include "../fixture.h"
#include "engine.h"

struct Turbo : Engine {
    int boost = 0;
};

struct Car {
    Engine engine;
    Gauge gauges[2];
    std::string name = "old";
    Engine *spare = new Engine;
};

Car car;
Turbo turbo;
Gauge gauge;
std::string story = "a string that is too long to fit inside";
std::map<std::string, int> scores{{"key", 1}};

int main()
{
    Engine local;
    KEEP(local);
    STOP(); // BEFORE
    car.engine.rpm = 1;
    car.gauges[1].high = 2;
    car.name[0] = 'O';
    car.spare->heat = 1.5;
    turbo.rpm = 3;
    turbo.boost = 4;
    gauge.low = 5;
    local.rpm = 6;
    story[0] = 'A';
    scores.begin()->second = 2;
    STOP(); // AFTER
    return 0;
}
