/* The samples lie apart, as a model does in a partition of its own. */
MEMORY {
  FLASH   : ORIGIN = 0x00000000, LENGTH = 1M
  SAMPLES : ORIGIN = 0x00100000, LENGTH = 1M
  RAM     : ORIGIN = 0x20000000, LENGTH = 64K
}

SECTIONS {
  .samples : { *(.samples) } > SAMPLES
} INSERT AFTER .got;
