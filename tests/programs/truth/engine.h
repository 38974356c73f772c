// Compilers describe these classes only where their vtable or constructor is.
#pragma once

struct Engine {
    Engine();
    virtual ~Engine();
    int rpm = 0;
    double heat = 0;
};

struct Gauge {
    Gauge();
    int low = 0, high = 0;
};
