/* DWARF location expressions. Whatever cannot be evaluated exactly is unavailable. */
#pragma once

#include "core/arch/arch.h"
#include "core/elf/dwarf/dwarf.h"
#include "core/elf/dwarf/locals.h"

typedef struct ms_expression {
    Dwarf_Attribute attribute; /* where it came from; some operands are read through it */
    Dwarf_Op *ops;
    size_t count; /* 0 if there is no location */
} ms_expression;

typedef struct ms_dwarf_piece {
    ms_expression expression;
    ms_range bytes; /* of the variable; empty if the piece is not whole bytes */
    /* Where the next piece starts. */
    size_t next_op;
    uint64_t next_bit;
} ms_dwarf_piece;

typedef struct ms_dwarf_machine {
    ms_platform platform;
    const ms_frame_state *frame; /* null for a variable with static storage */
    uint64_t cfa, frame_base;    /* 0 if unknown */
} ms_dwarf_machine;

typedef struct ms_dwarf_location {
    ms_local_place kind;
    uint64_t where;
    uint8_t value_size; /* how many bytes of a value are known */
    bool is_static;     /* an address that does not depend on the frame */
    bool is_tls;        /* an offset into the thread-local block */
} ms_dwarf_location;

/* What an attribute says at `pc`, an address in the file. `attribute` may be null. */
ms_expression ms_expression_at(Dwarf_Attribute *attribute, uint64_t pc);
/* For an expression that is not in pieces, or for one piece. */
ms_dwarf_location ms_dwarf_evaluate(const ms_dwarf_machine *machine,
                                    const ms_expression *expression);
bool ms_expression_is_split(const ms_expression *expression);
/* Steps through the pieces, from `{0}`. */
bool ms_dwarf_next_piece(const ms_expression *whole, ms_dwarf_piece *piece);

/* The `size` bytes at a place, as an integer. The machine has a frame. */
bool ms_dwarf_fetch(const ms_dwarf_machine *machine, ms_dwarf_location place, uint64_t size,
                    uint64_t *out);

/* By its DWARF number. */
bool ms_dwarf_read_register(const ms_dwarf_machine *machine, uint64_t number, uint64_t *out,
                            uint8_t *size);
