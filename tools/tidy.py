"""Runs clang-tidy on the C++ sources that have changed since they last passed.

Most of its time goes to headers, so it reads neighbouring sources as one. Those of a batch that
fails are then checked alone.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIGURATION = ROOT / ".clang-tidy"
INCLUDE_FOLDERS = [ROOT / name for name in ("include", "capabilities", "src", "tests", ".")]
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)
# What a line that is not indented declares.
DECLARED = re.compile(
    r"^(?:(?:struct|class|enum class) (\w+)"
    r"|(?!namespace|template|using namespace)\w.*?[ *&](\w+)(?:[({;]| =))",
    re.MULTILINE,
)
LARGEST_BATCH = 12

# One Highway target, and the one that needs no intrinsics headers, which are slow to parse.
COMMON_FLAGS = ["-std=c++20", "-DHWY_COMPILE_ONLY_EMU128", "-DHWY_BROKEN_EMU128=0"]

# Parsing these once saves a third of the time.
PRECOMPILED = ["algorithm", "chrono", "complex", "filesystem", "functional", "map", "memory"]
PRECOMPILED += ["ranges", "set", "unordered_map", "variant", "vector", "fmt/ranges.h"]


def all_sources() -> list[Path]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.cpp"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return [ROOT / name for name in names if (ROOT / name).exists()]


def compiled_sources(build: Path) -> dict[Path, list[str]]:
    """Each source that the build compiles, alone or in a unit of its making, with its flags."""
    flags: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["directory"], entry["file"]).resolve()
        members = [source]
        if build.resolve() in source.parents:
            names = INCLUDE.findall(source.read_text())
            members = [(ROOT / "src" / name).resolve() for name in names]
        flags |= dict.fromkeys(members, shlex.split(entry["command"]))
    return flags


def build_flags(build: Path) -> dict[Path, list[str]]:
    """The macros and system folders of each."""
    return {
        source: [word for word in words if word.startswith(("-D", "-isystem"))]
        for source, words in compiled_sources(build).items()
    }


@functools.cache
def direct_includes(file: Path) -> list[Path]:
    folders = [file.parent, *INCLUDE_FOLDERS]
    paths = (folder / name for name in INCLUDE.findall(file.read_text()) for folder in folders)
    return [path.resolve() for path in paths if path.is_file()]


def with_own_headers(source: Path) -> set[Path]:
    found = {source}
    pending = [source]
    while pending:
        added = set(direct_includes(pending.pop())) - found
        found |= added
        pending += added
    return found


@functools.cache
def tool_identity() -> bytes:
    version = subprocess.check_output(["clang-tidy", "--version"])
    return version + CONFIGURATION.read_bytes() + Path(__file__).read_bytes()


def fingerprint(source: Path, flags: list[str]) -> str:
    """Covers all that decides the verdict, but not where the checkout is."""
    digest = hashlib.sha256(tool_identity() + shlex.join(flags).encode())
    for file in [source, *sorted(with_own_headers(source) - {source})]:
        digest.update(os.path.relpath(file, ROOT).encode() + b"\0" + file.read_bytes() + b"\0")
    return digest.hexdigest()


def precompile(folder: Path) -> Path:
    header = folder / "common.hpp"
    header.write_text("".join(f"#include <{name}>\n" for name in PRECOMPILED))
    flags = [*COMMON_FLAGS, "-fpch-instantiate-templates"]
    subprocess.check_call(["clang++", *flags, "-w", "-c", header, "-o", folder / "common.pch"])
    return folder / "common.pch"


@functools.cache
def names_in(source: Path) -> set[str]:
    return {"".join(groups) for groups in DECLARED.findall(source.read_text())}


def batches(flags: dict[Path, list[str]]) -> list[list[Path]]:
    """The sources of a batch have one folder and the same flags, and seem to share no name."""
    found: list[list[Path]] = []

    def fits(source: Path, batch: list[Path]) -> bool:
        is_alike = source.parent == batch[0].parent and flags[source] == flags[batch[0]]
        is_apart = all(names_in(source).isdisjoint(names_in(other)) for other in batch)
        return is_alike and is_apart and len(batch) < LARGEST_BATCH

    for source in flags:
        if batch := next((batch for batch in found if fits(source, batch)), None):
            batch.append(source)
        else:
            found.append([source])
    return found


def check(batch: list[Path], flags: list[str]) -> list[Path]:
    """Prints the faults, and gives the sources that have none."""
    includes = [f"-I{folder}" for folder in INCLUDE_FOLDERS]
    includes += [word for source in batch[:-1] for word in ("-include", str(source))]
    command = ["clang-tidy", "--quiet", f"--config-file={CONFIGURATION}", str(batch[-1])]
    command += ["--", *COMMON_FLAGS, *flags, *includes]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode == 0:
        return batch
    if len(batch) > 1:
        return [passed for source in batch for passed in check([source], flags)]
    print(result.stdout or result.stderr, end="", flush=True)
    return []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    parser.add_argument("cache", type=Path, help="where passes are recorded")
    parser.add_argument("files", type=Path, nargs="*", help="the default is every source")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    known_flags = build_flags(arguments.build)
    sources = [file.resolve() for file in arguments.files] or all_sources()
    flags = {source: known_flags.get(source, []) for source in sources}
    stamps = {source: arguments.cache / fingerprint(source, flags[source]) for source in sources}
    changed = {source: flags[source] for source in sources if not stamps[source].exists()}
    failed = len(changed)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        common = ["-include-pch", str(precompile(Path(folder)))] if changed else []
        for passed in pool.map(lambda each: check(each, common + flags[each[0]]), batches(changed)):
            failed -= len(passed)
            for source in passed:
                stamps[source].touch()
    unchanged = len(sources) - len(changed)
    print(f"clang-tidy: {len(changed)} checked, {unchanged} unchanged, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
