"""Prints docs/reference.md: each public header's declarations, with their contracts."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = [ROOT / "include", ROOT / "capabilities"]

INTRODUCTION = """# API reference

`tools/dev docs` generates this page from the public headers. Names are in the namespace `tenon`,
and those of `tenon/onnx` in `tenon::onnx`. `<tenon/tenon.hpp>` and `<tenon/onnx.hpp>` include all
but `tenon/eigen.hpp`, `tenon/mdspan.hpp`, `tenon/reference.hpp` and `tenon/mpi.hpp`, whose names
are in `tenon::mpi`.
"""

SCAFFOLDING = re.compile(r"#|namespace [\w:]+ \{$|\}  // namespace|// (clang-format|NOLINT)")
# The brace that opens the body of a function or the value of a constant, and what leads up to it.
BODY = re.compile(
    r"(?<=[)\]])( const| &&)?( noexcept)?\s*(\s:\s[^;]*?[)}]\s*)?\{| = std::to_array<\w+>\(\{"
)


def skip_braces(text: str, start: int) -> int:
    """The position after the brace that closes the one before `start`."""
    depth = 1
    for match in re.compile(r"//.*|'.'|[{}]").finditer(text, start):
        depth += {"{": 1, "}": -1}.get(match[0], 0)
        if depth == 0:
            return match.end()
    raise ValueError("a brace is never closed")


def without_bodies(text: str) -> str:
    kept = ""
    position = 0
    while match := BODY.search(text, position):
        if "//" in text[text.rfind("\n", 0, match.start()) : match.start()]:
            kept += text[position : match.end()]
            position = match.end()
            continue
        kept += text[position : match.start()].removesuffix(" = []") + (match[1] or "") + ";"
        position = skip_braces(text, match.end())
        position = len(text) - len(text[position:].lstrip("();"))
    return kept + text[position:]


def section(name: str, text: str) -> str:
    summary, _, rest = text.partition("#pragma once")
    code = re.sub(r"^namespace detail \{.*?^\}  // namespace detail", "", rest, flags=re.M | re.S)
    code = "\n".join(line for line in code.splitlines() if not SCAFFOLDING.match(line))
    code = re.sub(r"\n+ private:\n.*?^\};", "\n};", without_bodies(code), flags=re.M | re.S)
    code = re.sub(r"\n{3,}", "\n\n", code).strip()
    prose = re.sub(r"^// ?", "", summary, flags=re.M).strip()
    # The block is marked c++, since the tests compile those marked cpp as samples.
    return f"\n## {name}\n\n{prose}\n\n```c++\n{code}\n```\n" if code else ""


def page() -> str:
    headers = {
        path.relative_to(folder).as_posix(): path
        for folder in FOLDERS
        for path in folder.rglob("*.hpp")
    }
    names = sorted(headers, key=lambda name: ("onnx" in name, name.count("/"), name))
    return INTRODUCTION + "".join(section(name, headers[name].read_text()) for name in names)


if __name__ == "__main__":
    print(page(), end="")
