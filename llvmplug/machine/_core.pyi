def open_model(decoder: object, architecture: bytes, cpu: bytes, /) -> object: ...
def simulate(
    model: object,
    code: bytes,
    places: bytes,
    settings: tuple[int | bytes, ...],
    wanted: int,
    timeline_iterations: int,
    log_limit: int,
    /,
) -> tuple[float, int, tuple[bytes, bytes, bytes] | None, bytes, bytes, bytes]: ...
def predict_blocks(
    model: object,
    blocks: tuple[bytes, ...],
    iterations: int,
    lacking: bytes,
    most_instructions: int,
    /,
) -> list[tuple[float, int] | tuple[None, int, int, int, int]]: ...
