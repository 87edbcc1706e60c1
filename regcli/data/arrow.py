"""Arrow's kernels, and views between Arrow and numpy, without the slow imports.

`pa.array`, `pa.scalar` and `to_numpy` import pandas. `pyarrow.compute`, which array methods such as
`cast` and `take` import, builds a wrapper for every kernel: that costs more than a small file does.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from pyarrow import _compute as kernels

from regcli.arrays import Floats, Ints, Mask

Strings: TypeAlias = Any  # a pyarrow.StringArray

POOL = pa.system_memory_pool()  # as fast as the default here, and it holds on to less
_NULL = pa.nulls(1, pa.string())[0]
_FIRST_EXPONENT = 1e10  # Arrow writes this as 1e+10


def call(kernel: str, *arguments: Any, options: Any = None) -> Any:
    """Run a kernel. A str among the arguments is a scalar."""
    operands = [strings([item])[0] if isinstance(item, str) else item for item in arguments]
    return kernels.call_function(kernel, operands, options, POOL)


def cast(array: Any, to: Any) -> Any:
    return array if array.type == to else call("cast", array, options=kernels.CastOptions.unsafe(to))


def is_number(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def from_bytes(data: Any, sizes: Ints) -> Strings:
    """Cut `data` into cells of these sizes."""
    offsets = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=offsets[1:])
    return pa.Array.from_buffers(pa.string(), len(sizes), [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def strings(texts: Iterable[str]) -> Strings:
    encoded = [text.encode(errors="replace") for text in texts]
    return from_bytes(b"".join(encoded), np.fromiter(map(len, encoded), np.int32, len(encoded)))


def to_bytes(cells: Strings) -> tuple[Ints, Ints]:
    """The cells' bytes end to end, and the offset of each cell and of the end."""
    bounds = _bounds(cells)
    data = np.frombuffer(cells.buffers()[2] or b"", np.uint8)[bounds[0] : bounds[-1]]
    return data, bounds - bounds[0] if bounds[0] else bounds


def _bounds(cells: Strings) -> Ints:
    return np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)


def from_numpy(values: Floats | Ints | Mask) -> Any:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def to_mask(flags: Any) -> Mask:
    """Booleans as numpy's, with null as False."""
    mask = _bits(flags, 1)
    return mask & present(flags) if flags.null_count else mask


def present(array: Any) -> Mask:
    return _bits(array, 0) if array.null_count else np.ones(len(array), bool)


def _bits(array: Any, buffer: int) -> Mask:
    bits = np.unpackbits(np.frombuffer(array.buffers()[buffer], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def to_floats(array: Any) -> Floats:
    """Numbers, or text that spells them plainly, with null as NaN."""
    array = cast(array, pa.float64())
    values = np.frombuffer(array.buffers()[1], np.float64, len(array), 8 * array.offset)
    return np.where(present(array), values, np.nan) if array.null_count else values


def spell_floats(values: Floats) -> Strings:
    """The shortest text that reads back the same, with NaN as null. Whole numbers get no exponent."""
    whole = (values == np.trunc(values)) & (np.abs(values) >= _FIRST_EXPONENT) & (np.abs(values) < 2.0**63)
    text = cast(from_numpy(values), pa.string())
    if whole.any():
        text = choose(whole, cast(from_numpy(np.where(whole, values, 0).astype(np.int64)), pa.string()), text)
    return blank(text, np.isnan(values))


def encode(cells: Strings) -> tuple[Ints, Strings]:
    """Each cell's place among the distinct cells (-1 for null), and those cells."""
    encoded = call("dictionary_encode", cells)
    codes = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(cells))
    return np.where(present(cells), codes, -1) if cells.null_count else codes, encoded.dictionary


def take(array: Any, rows: Ints) -> Any:
    return call("take", array, from_numpy(rows))


def choose(mask: Mask, chosen: Any, otherwise: Any) -> Any:
    return call("if_else", from_numpy(mask), chosen, otherwise) if mask.any() else otherwise


def blank(cells: Strings, mask: Mask) -> Strings:
    """Null where `mask` is set."""
    return choose(mask, _NULL, cells)


def only(cells: Strings, characters: bytes) -> bool:
    """Whether the cells are made of these characters alone. It is quickest if they are neighbours."""
    data = to_bytes(cells)[0]
    low, high = int(data.min(initial=255)), int(data.max(initial=0))
    if low < min(characters) or high > max(characters):
        return False
    return not any((data == other).any() for other in range(low, high) if other not in characters)


def lengths(cells: Strings) -> Ints:
    return np.diff(_bounds(cells))


def among(cells: Strings, choices: Strings) -> Mask:
    return to_mask(call("is_in", cells, options=kernels.SetLookupOptions(choices)))


def find(cells: Strings, text: str) -> Ints:
    """Where `text` first stands in each cell, or -1."""
    found = call("find_substring", cells, options=kernels.MatchSubstringOptions(text))
    return np.where(present(cells), np.frombuffer(found.buffers()[1], np.int32, len(cells)), -1)


def matches(cells: Strings, pattern: str) -> Mask:
    return to_mask(call("match_substring_regex", cells, options=kernels.MatchSubstringOptions(pattern)))


def replace(cells: Strings, pattern: str, replacement: str) -> Strings:
    options = kernels.ReplaceSubstringOptions(pattern, replacement)
    return call("replace_substring_regex", cells, options=options)


def join(*parts: Strings | str, separator: Strings | str = "") -> Strings:
    """Join cell by cell, with null as empty."""
    return call("binary_join_element_wise", *parts, separator, options=kernels.JoinOptions("replace"))
