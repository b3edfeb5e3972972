"""Large arrays are worked through in bands of rows, whose temporaries stay in the processor's cache."""

import math
from collections.abc import Iterator, Sequence

CACHED_VALUES = 1 << 16


def bands(shape: Sequence[int], fewest_rows: int = 1) -> Iterator[slice]:
    rows = max(CACHED_VALUES // math.prod(shape[1:]), fewest_rows)
    return (slice(top, min(top + rows, shape[0])) for top in range(0, shape[0], rows))
