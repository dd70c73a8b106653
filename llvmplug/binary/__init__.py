"""From an ELF file to its regions: ELF, DWARF, symbols and control flow."""
