/* The board's first two memories, as flash and as RAM. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 1M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}
ENTRY(reset)
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .data : ALIGN(8) { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
  data_image = LOADADDR(.data);
  .bss : { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > RAM
  end = ALIGN(8);
  stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
