/* GDB's stepping, stop events and watchpoints, as an ms_stepper. */
#pragma once

#include "core/target/stepper.h"

extern ms_stepper ms_gdb_stepper;
