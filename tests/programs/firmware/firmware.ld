/* Flash at address 0, which is where a linker also puts what it has discarded. */
MEMORY
{
  FLASH (rx) : ORIGIN = 0, LENGTH = 256K
  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 64K
}
ENTRY(reset_handler)
stack_top = ORIGIN(RAM) + LENGTH(RAM);

SECTIONS
{
  .isr_vector : { KEEP(*(.isr_vector)) } > FLASH
  .text : { *(.text .text.*) KEEP(*(.init .fini)) . = ALIGN(4); } > FLASH
  .rodata : { *(.rodata .rodata.*) . = ALIGN(4); } > FLASH
  .ARM.extab : { *(.ARM.extab*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .a_section_that_stays_empty : { *(.nothing) } > FLASH
  .ramfunc : { *(.ramfunc) . = ALIGN(4); } > RAM AT > FLASH
  .data : { *(.data .data.*) . = ALIGN(4); } > RAM AT > FLASH
  .bss : { *(.bss .bss.* COMMON) . = ALIGN(8); } > RAM
  .noinit (NOLOAD) : { *(.noinit) } > RAM
  .stack_reservation (NOLOAD) : { . += 512; } > RAM
  end = .;
  OVERLAY 0x20008000 : AT (0x30000)
  {
    .overlay_a { *(.overlay_a) }
    .overlay_b { *(.overlay_b) }
  }
}
