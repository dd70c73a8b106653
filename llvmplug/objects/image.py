"""An object file as one address space.

Every section of an object starts at address 0, and its references are still relocations. Here its
sections are laid out as a linker would, so that the rest of the package reads objects and linked
files alike. `Image.shown` turns such an address back into the one that users see.
"""

from bisect import bisect_right

from llvmplug.arch.linking import linking_of
from llvmplug.objects.leb128 import padded, unsigned
from llvmplug.objects.model import SECTION, Fixup, Fixups, ObjectFile, Section, Symbol

_FIRST_ADDRESS = 0x10000
_CACHE_LINE = 64
_OUTSIDE_SPACING = 256  # between the made-up addresses of undefined symbols
_ADDRESS_LIMIT = 1 << 64


class Image:
    """The sections of a file at distinct addresses, with relocations applied on demand."""

    def __init__(self, file: ObjectFile) -> None:
        self.file = file
        self.architecture = file.architecture
        self.target = linking_of(file.architecture)
        self._outside = 0
        self.bases = self._lay_out() if file.is_relocatable else [s.address for s in file.sections]
        self._loaded = sorted(
            (s for s in file.sections if s.is_loaded and s.size and s.has_bytes),
            key=lambda section: self.bases[section.index],
        )
        self._starts = [self.bases[section.index] for section in self._loaded]
        self._check_places()
        self._fixups: dict[int, Fixups] = {}
        self._linked: dict[int, memoryview] = {}

    def _check_places(self) -> None:
        """An address must name one instruction, which rules out overlays of code."""
        end = code_end = 0
        for start, section in zip(self._starts, self._loaded, strict=True):
            if not 0 <= start < _ADDRESS_LIMIT - section.size:
                raise self.file.damaged("a section lies past the end of the address space")
            if start < (end if section.is_code else code_end):
                raise self.file.damaged(f"code shares the address {start:#x} with another section")
            end = max(end, start + section.size)
            code_end = end if section.is_code else code_end

    def _lay_out(self) -> list[int]:
        """Code, then undefined symbols, then data, so that branches reach their targets."""
        bases = [0] * len(self.file.sections)
        address = _FIRST_ADDRESS
        for code in (True, False):
            for section in self.file.sections:
                if section.is_loaded and section.is_code == code:
                    bases[section.index] = address
                    address += (min(section.size, 1 << 32) // _CACHE_LINE + 1) * _CACHE_LINE
            if code:
                self._outside = address
                address += _OUTSIDE_SPACING * len(self.file.symbols())
        return bases

    def code_sections(self) -> list[Section]:
        """The sections that hold instructions, by address."""
        return [section for section in self._loaded if section.is_code]

    def section_at(self, address: int) -> Section | None:
        """The section that holds the byte at `address`."""
        i = bisect_right(self._starts, address) - 1
        if i >= 0 and address - self._starts[i] < self._loaded[i].size:
            return self._loaded[i]
        return None

    def code_section(self, begin: int, end: int) -> Section | None:
        """The section of instructions that holds all of a range."""
        section = self.section_at(begin)
        if section and section.is_code and end <= self.bases[section.index] + section.size:
            return section
        return None

    def shown(self, address: int) -> int:
        """An address as users see it: in an object, from the start of its section."""
        section = self.section_at(address) if self.file.is_relocatable else None
        return address - self.bases[section.index] if section else address

    def address_of(self, symbol: Symbol) -> int:
        """The address of a defined symbol."""
        return symbol.value + (self.bases[symbol.section] if self.file.is_relocatable else 0)

    def read(self, begin: int, end: int, linked: bool = True) -> memoryview:
        """The bytes of a range, cut short at the end of its section."""
        section = self.section_at(begin)
        if not section:
            return memoryview(b"")
        base = self.bases[section.index]
        data = self.linked(section) if linked else self.file.view(section)
        return data[begin - base : max(end - base, 0)]

    def linked(self, section: Section) -> memoryview:
        """A section's bytes with its relocations applied."""
        if section.index not in self._linked:
            data = self.file.view(section)
            if (fixups := self.fixups(section)).places:
                data = memoryview(bytearray(self.file.contents(section)))
                for fixup in fixups:
                    self._apply(section, data, fixup)
            self._linked[section.index] = data
        return self._linked[section.index]

    def _apply(self, section: Section, data: memoryview, fixup: Fixup) -> None:
        offset, kind, symbol, addend = fixup
        if not kind:
            return
        address = self.bases[section.index] + offset
        value = self.symbol_address(symbol, kind.through_got) + addend
        if kind.is_second_half:
            value, address = self._first_half(section, value)
        try:
            if kind.size:
                old = int.from_bytes(data[offset : offset + kind.size], "little")
                new = kind.compute(old, value, address) % (1 << 8 * kind.size)
                data[offset : offset + kind.size] = new.to_bytes(kind.size, "little")
            else:
                old, end = unsigned(data, offset)
                data[offset:end] = padded(kind.compute(old, value, address), end - offset)
        except (IndexError, ValueError):
            raise self.file.damaged(f"a relocation lies outside section {section.name}") from None

    def _first_half(self, section: Section, address: int) -> tuple[int, int]:
        """The value and place of the fixup at `address`, which another completes."""
        for _, kind, symbol, addend in self.fixups(section).at(address - self.bases[section.index]):
            if kind:
                return self.symbol_address(symbol, kind.through_got) + addend, address
        return address, address

    def symbol_address(self, index: int, through_got: bool = False) -> int:
        """What a relocation against the symbol with this index refers to."""
        symbol = self._symbol(index)
        if index and (through_got or not symbol.section):
            return self._outside + _OUTSIDE_SPACING * index
        return self.address_of(symbol)

    def _symbol(self, index: int) -> Symbol:
        try:
            return self.file.symbols()[index]
        except IndexError:
            raise self.file.damaged("a relocation names a symbol that does not exist") from None

    def outside_symbol(self, address: int) -> Symbol | None:
        """In an object, the undefined symbol or GOT entry that was given this address."""
        index, rest = divmod(address - self._outside, _OUTSIDE_SPACING)
        symbols = self.file.symbols() if self.file.is_relocatable else []
        return symbols[index] if not rest and 0 < index < len(symbols) else None

    def has_fixups(self, begin: int, end: int) -> bool:
        """Whether a relocation lies in a range."""
        section = self.section_at(begin) if self.file.is_relocatable else None
        if not section:
            return False
        base = self.bases[section.index]
        return not self.fixups(section).places.keys().isdisjoint(range(begin - base, end - base))

    def relocated_symbol(self, begin: int, end: int) -> str | None:
        """The name of what a relocation within an instruction refers to."""
        section = self.section_at(begin) if self.file.is_relocatable else None
        if not section:
            return None
        fixups, base = self.fixups(section), self.bases[section.index]
        for offset in range(begin - base, end - base):
            for _, kind, index, _ in fixups.at(offset):
                if index and not (kind and kind.is_second_half):
                    symbol = self._symbol(index)
                    is_section = symbol.type == SECTION
                    return self.file.sections[symbol.section].name if is_section else symbol.name
        return None

    def fixups(self, section: Section) -> Fixups:
        """The fixups of a section, which are read once."""
        if section.index not in self._fixups:
            self._fixups[section.index] = self.file.fixups(section)
        return self._fixups[section.index]
