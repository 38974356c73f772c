/* For programs that are debugged at any level of optimisation. */
#pragma once

/* A place for a mark: every earlier store is in memory, and no later one. */
#define STOP() __asm__ volatile("nop" ::: "memory")

/* Keeps a variable in memory although nothing reads it. */
#define KEEP(variable) __asm__ volatile("" ::"r"(&(variable)) : "memory")

#define NOINLINE __attribute__((noinline))
