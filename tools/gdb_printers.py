"""Shows tensors in gdb. Load it with `source gdb_printers.py`.

It reads memory and calls nothing, so it works on core files, and with a release build of tenon.
"""

import math
import struct
from typing import Any

import gdb

# The formats of `struct`. Complex numbers have two fields.
FORMATS = {
    **{"bool": "?", "i8": "b", "i16": "h", "i32": "i", "i64": "q", "u8": "B", "u16": "H"},
    **{"u32": "I", "u64": "Q", "f16": "e", "bf16": "H", "f32": "f", "f64": "d"},
    **{"c64": "ff", "c128": "dd", "bool32": "I"},
}
# Longer tensors show only this many entries at the ends of each axis.
MOST_IN_FULL = 200
EDGE = 3


def unpack(layout: str, address: int) -> tuple[Any, ...]:
    memory = gdb.selected_inferior().read_memory(address, struct.calcsize(layout))
    return struct.unpack(layout, memory)


def integers(value: gdb.Value) -> list[int]:
    # Every standard library begins a vector with its two ends.
    first, end = unpack("PP", int(value["spilled_"].address))
    if first != end:
        return list(unpack(f"{min(max(end - first, 0) // 8, 64)}q", first))
    return list(unpack(f"{min(int(value['size_']), 6)}q", int(value["inline_"].address)))


def element(dtype: str, address: int) -> str:
    """A float of 8 bits shows its code."""
    if dtype not in FORMATS:
        return hex(unpack("B", address)[0])
    parts = unpack(FORMATS[dtype], address)
    if dtype == "bf16":
        parts = struct.unpack("f", struct.pack("I", parts[0] << 16))
    if len(parts) == 2:
        return f"{complex(*parts):g}"
    return f"{parts[0]:g}" if isinstance(parts[0], float) else str(parts[0]).lower()


def nested(dtype: str, address: int, axes: list[tuple[int, int]], shortens: bool) -> str:
    if not axes:
        return element(dtype, address)
    (size, pitch), inner = axes[0], axes[1:]
    is_cut = shortens and size > 2 * EDGE
    positions = [*range(EDGE), *range(size - EDGE, size)] if is_cut else range(size)
    entries = [nested(dtype, address + at * pitch, inner, shortens) for at in positions]
    if is_cut:
        entries.insert(EDGE, "...")
    return f"[{', '.join(entries)}]"


class ListPrinter:
    def __init__(self, value: gdb.Value) -> None:
        self.value = value

    def to_string(self) -> str:
        return str(integers(self.value))


class TensorPrinter:
    def __init__(self, value: gdb.Value) -> None:
        self.value = value

    def to_string(self) -> str:
        dtype = str(self.value["dtype_"]).rpartition(":")[2].lower()
        shape, strides = integers(self.value["shape_"]), integers(self.value["strides_"])
        head = f"{dtype}{shape}"
        if math.prod(shape) <= 0 or dtype in ("f4e2m1", "i4", "u4", "i2", "u2"):
            return head
        # A shared pointer begins with its target, and the storage with its memory.
        (storage,) = unpack("P", int(self.value["storage_"].address))
        (base,) = unpack("P", storage)
        if base == 0:
            return f"{head}, not yet computed"
        size = struct.calcsize(FORMATS.get(dtype, "B"))
        axes = [(length, stride * size) for length, stride in zip(shape, strides, strict=True)]
        first = base + int(self.value["offset_"])
        return f"{head} = {nested(dtype, first, axes, math.prod(shape) > MOST_IN_FULL)}"


def printer_for(value: gdb.Value) -> ListPrinter | TensorPrinter | None:
    if value.type.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
    name = value.type.strip_typedefs().tag
    if value.address is None:
        return None
    if name in ("tenon::Tensor", "tenon::SelectedCopy"):
        return TensorPrinter(value)
    is_list = name in ("tenon::IntList", "tenon::Shape", "tenon::Strides")
    return ListPrinter(value) if is_list else None


gdb.pretty_printers.append(printer_for)
