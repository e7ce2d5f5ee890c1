"""Running out of memory, which torch and its loaders report as other kinds of error."""

import re

SIGNS = re.compile(r"out of memory|(can't|cannot) allocate memory|not enough memory|bad_alloc")


def raise_if_out_of_memory(error: BaseException) -> None:
    if isinstance(error, MemoryError) or SIGNS.search(str(error).lower()):
        detail = " ".join(str(error).split())[:300]
        said = "ran out of memory" + (f" ({detail})" if detail else "")
        raise MemoryError(detail if detail.startswith("ran out of memory") else said) from None
