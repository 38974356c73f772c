/* Lets a program write down each change that it makes, as the program itself reads it. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct Shown {
    char text[200];
};

template <class... Arguments> Shown printed(const char *format, Arguments... arguments)
{
    Shown out;
    snprintf(out.text, sizeof out.text, format, arguments...);
    return out;
}

inline Shown shown(bool value)
{
    return printed("%s", value ? "true" : "false");
}
inline Shown shown(int value)
{
    return printed("%d", value);
}
inline Shown shown(long value)
{
    return printed("%ld", value);
}
inline Shown shown(double value)
{
    return printed("%g", value);
}

/* In UTF-8, up to U+FFFF. */
template <class Text, class = typename Text::traits_type> Shown shown(const Text &text)
{
    Shown out = {};
    char *at = out.text;
    for (unsigned c : text) {
        if (sizeof text[0] > 1 && c > 0x7ff)
            *at++ = 0xe0 | c >> 12, *at++ = 0x80 | (c >> 6 & 0x3f), *at++ = 0x80 | (c & 0x3f);
        else if (sizeof text[0] > 1 && c > 0x7f)
            *at++ = 0xc0 | c >> 6, *at++ = 0x80 | (c & 0x3f);
        else
            *at++ = c;
    }
    return out;
}

/* It allocates nothing. */
inline void record(const char *path, const Shown &before, const Shown &after)
{
    static int file = open("record", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    char line[600];
    long length = snprintf(line, sizeof line, "%s\t%s\t%s\n", path, before.text, after.text);
    if (write(file, line, length) != length)
        _exit(1);
}

#define CHANGE(path, value, ...)                                                                   \
    do {                                                                                           \
        Shown before = shown(value);                                                               \
        __VA_ARGS__;                                                                               \
        record(path, before, shown(value));                                                        \
    } while (0)
#define SET_AS(path, place, ...) CHANGE(path, place, place = __VA_ARGS__)
#define SET(place, ...) SET_AS(#place, place, __VA_ARGS__)
#define STOP() asm volatile("nop" ::: "memory")
