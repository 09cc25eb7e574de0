"""Runs clang-tidy on the C++ sources that have changed since they last passed."""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIGURATION = ROOT / ".clang-tidy"
INCLUDE_FOLDERS = [ROOT / name for name in ("include", "capabilities", "src", "tests", ".")]
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)

# One Highway target, and the one that needs no intrinsics headers, which are slow to parse.
COMMON_FLAGS = ["-std=c++20", "-DHWY_COMPILE_ONLY_EMU128", "-DHWY_BROKEN_EMU128=0"]


def all_sources() -> list[Path]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.cpp"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return [ROOT / name for name in names if (ROOT / name).exists()]


def build_flags(build: Path) -> dict[Path, list[str]]:
    """The macros and system folders of each source that the build compiles."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["directory"], entry["file"]).resolve()
        words = shlex.split(entry["command"])
        flags[source] = [word for word in words if word.startswith(("-D", "-isystem"))]
    return flags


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


def check(source: Path, flags: list[str], stamp: Path) -> bool:
    includes = [f"-I{folder}" for folder in INCLUDE_FOLDERS]
    command = ["clang-tidy", "--quiet", f"--config-file={CONFIGURATION}", str(source)]
    command += ["--", *COMMON_FLAGS, *includes, *flags]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    parser.add_argument("cache", type=Path, help="where passes are recorded")
    parser.add_argument("files", type=Path, nargs="*", help="the default is every source")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    known_flags = build_flags(arguments.build)
    sources = [file.resolve() for file in arguments.files] or all_sources()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = []
        for source in sources:
            flags = known_flags.get(source, [])
            stamp = arguments.cache / fingerprint(source, flags)
            if not stamp.exists():
                runs.append(pool.submit(check, source, flags, stamp))
    failed = sum(not run.result() for run in runs)
    print(f"clang-tidy: {len(runs)} checked, {len(sources) - len(runs)} unchanged, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
