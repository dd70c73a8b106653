"""Telling which CPU this machine has, from what Linux says of it."""

import os

# Intel's family 6, by model number.
INTEL = {
    "nehalem": (0x1A, 0x1E, 0x1F, 0x2E),
    "westmere": (0x25, 0x2C, 0x2F),
    "sandybridge": (0x2A, 0x2D),
    "ivybridge": (0x3A, 0x3E),
    "haswell": (0x3C, 0x3F, 0x45, 0x46),
    "broadwell": (0x3D, 0x47, 0x4F, 0x56),
    "skylake": (0x4E, 0x5E, 0x8E, 0x9E, 0xA5, 0xA6),
    "skylake-avx512": (0x55,),
    "cannonlake": (0x66,),
    "icelake-client": (0x7D, 0x7E),
    "icelake-server": (0x6A, 0x6C),
    "tigerlake": (0x8C, 0x8D),
    "rocketlake": (0xA7,),
    "alderlake": (0x97, 0x9A),
    "raptorlake": (0xB7, 0xBA, 0xBF),
    "meteorlake": (0xAA, 0xAC),
    "arrowlake": (0xB5, 0xC5, 0xC6),
    "lunarlake": (0xBD,),
    "pantherlake": (0xCC,),
    "sapphirerapids": (0x8F,),
    "emeraldrapids": (0xCF,),
    "graniterapids": (0xAD, 0xAE),
    "bonnell": (0x1C, 0x26, 0x27, 0x35, 0x36),
    "silvermont": (0x37, 0x4A, 0x4C, 0x4D, 0x5A, 0x5D),
    "goldmont": (0x5C, 0x5F),
    "goldmont-plus": (0x7A,),
    "tremont": (0x86, 0x8A, 0x96, 0x9C),
    "gracemont": (0xBE,),
    "sierraforest": (0xAF,),
}

# AMD's, by family and the first model number of each range.
AMD = {
    0x15: ((0, "bdver1"), (0x02, "bdver2"), (0x30, "bdver3"), (0x60, "bdver4")),
    0x16: ((0, "btver2"),),
    0x17: ((0, "znver1"), (0x30, "znver2")),
    0x18: ((0, "znver1"),),
    0x19: ((0, "znver3"), (0x10, "znver4"), (0x20, "znver3"), (0x60, "znver4")),
    0x1A: ((0, "znver5"),),
}

# AArch64, by implementer and part.
ARM = {
    0x41: {
        0xD03: "cortex-a53",
        0xD04: "cortex-a35",
        0xD05: "cortex-a55",
        0xD07: "cortex-a57",
        0xD08: "cortex-a72",
        0xD09: "cortex-a73",
        0xD0A: "cortex-a75",
        0xD0B: "cortex-a76",
        0xD0C: "neoverse-n1",
        0xD0D: "cortex-a77",
        0xD40: "neoverse-v1",
        0xD41: "cortex-a78",
        0xD44: "cortex-x1",
        0xD46: "cortex-a510",
        0xD47: "cortex-a710",
        0xD48: "cortex-x2",
        0xD49: "neoverse-n2",
        0xD4D: "cortex-a715",
        0xD4E: "cortex-x3",
        0xD4F: "neoverse-v2",
        0xD80: "cortex-a520",
        0xD81: "cortex-a720",
        0xD82: "cortex-x4",
        0xD84: "neoverse-v3",
        0xD85: "cortex-x925",
        0xD87: "cortex-a725",
        0xD8E: "neoverse-n3",
    },
    0x43: {0x0A1: "thunderxt88", 0x0AF: "thunderx2t99"},
    0x46: {0x001: "a64fx"},
    0x48: {0xD01: "tsv110"},
    0x51: {0x001: "oryon-1", 0xC00: "falkor"},
    0x61: dict.fromkeys(range(0x20, 0x30), "apple-m1")
    | dict.fromkeys(range(0x30, 0x40), "apple-m2"),
    0x6D: {0xD49: "neoverse-n2"},
    0xC0: {0xAC3: "ampere1", 0xAC4: "ampere1a", 0xAC5: "ampere1b"},
}

# For an x86 CPU that the tables lack: the newest flag that it has.
BY_FLAG = (("avx512_fp16", "sapphirerapids"), ("avx512f", "x86-64-v4"), ("avx2", "x86-64-v3"))


def name_from_cpuinfo(text: str) -> str | None:
    """LLVM's name for the first processor of /proc/cpuinfo."""
    pairs = (line.partition(":") for line in text.split("\n\n")[0].splitlines())
    fields = {key.strip(): value.strip() for key, _, value in pairs}

    def number(key: str) -> int:
        try:
            return int(fields.get(key, ""), 0)
        except ValueError:
            return -1

    if "CPU part" in fields:
        return ARM.get(number("CPU implementer"), {}).get(number("CPU part"))
    family, model = number("cpu family"), number("model")
    if fields.get("vendor_id") == "GenuineIntel":
        names = [name for name, models in INTEL.items() if family == 6 and model in models]
    else:
        names = [name for first, name in AMD.get(family, ()) if model >= first]
    flags = fields.get("flags", "").split()
    return names[-1] if names else next((name for flag, name in BY_FLAG if flag in flags), None)


def identify_host() -> tuple[str, str | None]:
    """This machine's architecture, and its CPU if that can be told."""
    machine = os.uname().machine
    try:
        with open("/proc/cpuinfo", encoding="utf-8", errors="replace") as stream:
            name = name_from_cpuinfo(stream.read(8192))
    except OSError:
        name = None
    return {"arm64": "aarch64", "amd64": "x86_64"}.get(machine, machine), name
