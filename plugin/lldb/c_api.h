/* The C side, as C++ sees it. No exception may cross into it. */
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <exception>
#include <string>

extern "C" {
#include "commands/command.h"
#include "core/arch/arch.h"
#include "core/elf/source_names.h"
#include "core/linux/process.h"
}

namespace memsnap
{

/* Runs `body`, which returns an error pointer. The SB API throws only when memory runs out. */
template <typename Body> ms_error *guarded(Body body) noexcept
{
    try {
        return body();
    } catch (const std::exception &) {
        return &ms_no_memory;
    }
}

/* MS_APPEND, for C++. */
template <typename Array, typename Item> ms_error *append(Array *array, const Item &item)
{
    return MS_APPEND(array, item);
}

/* A method that only newer LLDBs have, by its mangled name; null if this one lacks it. */
template <typename Function> Function *optional_api(const char *mangled)
{
    return reinterpret_cast<Function *>(dlsym(RTLD_DEFAULT, mangled));
}

} // namespace memsnap
