/*
 * Damaging real memory as a wild pointer would. An input is a list of edits, which are aimed at and
 * near the words that are not zero, so a few bytes of it reach into megabytes of subject.
 */
#pragma once

#include "tests/fuzz/fuzz.h"

typedef struct fuzz_region {
    ms_range range;
    uint8_t *bytes;             /* borrowed */
    MS_ARRAY(uint32_t) targets; /* offsets */
} fuzz_region;

typedef struct fuzz_old_byte {
    uint8_t *at, value;
} fuzz_old_byte;

/* Start from `{.word_size = ...}`. It lasts as long as the program. */
typedef struct fuzz_canvas {
    unsigned word_size;
    MS_ARRAY(fuzz_region) regions;
    MS_ARRAY(fuzz_old_byte) undo;
} fuzz_canvas;

/* Each region is as likely to be hit as any other, whatever its size. One of zeros is left out. */
void fuzz_canvas_add(fuzz_canvas *canvas, ms_range range, uint8_t *bytes);
void fuzz_scribble(fuzz_canvas *canvas, fuzz_input edits);
void fuzz_canvas_restore(fuzz_canvas *canvas);
/* For an input of FUZZ_CHOICE_BYTES and then edits. */
size_t fuzz_mutate_edits(uint8_t *bytes, size_t size, size_t room, uint64_t seed);
