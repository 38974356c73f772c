#include "engine.h"

Engine::Engine() {}
Engine::~Engine() {}
Gauge::Gauge() {}
