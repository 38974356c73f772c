/* QEMU's mps2-an385 board. */
MEMORY {
    FLASH (rx) : ORIGIN = 0, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
    TIMER (rw) : ORIGIN = 0x40000000, LENGTH = 4K
}
ENTRY(reset)
ram_top = ORIGIN(RAM) + LENGTH(RAM);
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .data : { *(.data*) } > RAM
    .bss : { *(.bss*) *(COMMON) } > RAM
    .timer (NOLOAD) : { *(.timer) } > TIMER
}
