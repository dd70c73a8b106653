from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

def open_model(decoder: object, architecture: bytes, cpu: bytes, faithful: bool, /) -> object: ...
def open_code(model: object, instructions: tuple[tuple[Any, ...], ...], /) -> object: ...
def last_lacking(code: object, lacking: bytes, /) -> tuple[int, int] | None: ...

# The total cycles, the steady state, keys of timings, dependencies, pressure, lifetimes, statistics
# and bottlenecks.
Arrays = tuple[bytes, ...]
Simulated = tuple[int, float, list[bytes], tuple[Any, ...], tuple[Any, Any], bytes, Arrays, Arrays]

def simulate(
    code: object,
    settings: tuple[int | bytes, ...],
    wanted: int,
    timeline_iterations: int,
    naming: object,
    /,
) -> Simulated: ...
def carried_chains(links: tuple[tuple[Any, ...], ...], chain: type[T], /) -> list[T]: ...
def follow_strides(
    code: tuple[tuple[Any, ...], ...],
    habits: dict[int, tuple[int, int]],
    result_register: str,
    watched: dict[int, list[int | None]],
    touch: type[T],
    /,
) -> list[tuple[int | None, T]]: ...
def predict_blocks(
    model: object,
    blocks: tuple[bytes, ...],
    iterations: int,
    threads: int,
    lacking: bytes,
    most_instructions: int,
    /,
) -> list[tuple[float, int] | tuple[None, int, int, int, int]]: ...
def open_decoder(table: bytes, /) -> object: ...
def decode_at(
    decoder: object, code: bytes | bytearray | memoryview, offset: int, alone: bool = ..., /
) -> tuple[int, int, int, tuple[int, ...], int, int] | None: ...
def decode_instructions(
    vocabulary: tuple[Any, ...], code: bytes | bytearray | memoryview, address: int, alone: bool, /
) -> tuple[list[Any], int]: ...
def sweep(
    decoder: object, code: bytes | bytearray | memoryview, address: int, branches_only: bool, /
) -> tuple[bytes, bytes, bytes, bytes]: ...
def has_no_exit(decoder: object, code: bytes | bytearray | memoryview, /) -> bool: ...
def flow_graph(
    decoder: object,
    parts: tuple[tuple[int, bytes, int], ...],
    roots: bytes,
    jumps: bytes,
    stops: bytes,
    padding: bytes,
    all_code: bool,
    /,
) -> tuple[object, bytes, bytes, bytes, bytes, bytes]: ...
def routes(
    graph: object, rows: bytes, is_loop: bool, start: int, most: int, route: type[T], /
) -> tuple[list[T], int]: ...
def sketch_loop(
    graph: object, blocks: bytes, header: int, sketch: type[T], jump: Callable[[int], bytes], /
) -> T | None: ...
def sketch_function(
    tools: tuple[object, bytes, Callable[[int], bool], type[T], Callable[[int], bytes]],
    address: int,
    code: memoryview,
    /,
) -> list[T] | None: ...
def open_replay(
    model: object,
    hierarchy: bytes,
    headers: bytes,
    code: bytes,
    words: bytes,
    areas: bytes,
    stretch_lengths: bytes,
    regions: int,
    /,
) -> object: ...
def feed_replay(replay: object, piece: bytes, /) -> None: ...
def survey_tables(replay: object, /) -> tuple[bytes, bytes, bytes, bytes]: ...
def start_replay(replay: object, odds: bytes, budget: int, /) -> None: ...
def finish_replay(replay: object, /) -> None: ...
def time_replay(replay: object, timer: int, timers: int, /) -> None: ...
def replay_tables(
    replay: object, /
) -> tuple[bytes, bytes, bytes, bytes, bytes, bytes, bytes, bytes]: ...
def probe_seconds(probe: int, size: int, spacing: int, huge_pages: bool, /) -> float: ...
