/*
 * The kernels and variables in CUDA's device code. The driver can find a variable by name, but
 * cannot list them. An image is a cubin, PTX, or a fat binary with one of those for each
 * architecture.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    FATBIN_KERNEL,
    FATBIN_VARIABLE,
    FATBIN_MANAGED,
} fatbin_symbol_kind;

/* Start from `{visit, context}`, and end with fatbin_reader_free. */
typedef struct fatbin_reader {
    /* The name lasts only for the call, and has no terminator. */
    void (*visit)(void *context, fatbin_symbol_kind kind, const char *name, size_t length);
    void *context;

    uint8_t *unpacked;
    size_t room;
    void *zstd;
} fatbin_reader;

/* For an image whose size only its own contents tell. */
#define FATBIN_UNKNOWN_SIZE (SIZE_MAX / 4)

/* The size of the fat binary that starts here, or 0. */
size_t fatbin_size(const uint8_t *image, size_t limit);
/* False if it is in no form that is understood. */
bool fatbin_read(fatbin_reader *reader, const uint8_t *image, size_t size);
void fatbin_reader_free(fatbin_reader *reader);
