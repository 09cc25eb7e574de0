"""Gives a wheel the libraries that it needs and their licence texts, from the environment."""

import argparse
import json
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PREFIX = Path(sys.prefix)
PLATFORM = f"manylinux_2_28_{platform.machine()}"
# The packages whose code is compiled into the module.
COMPILED_IN = {"cli11", "dlpack", "libgcc", "libstdcxx", "nanobind", "nlohmann_json"}
# GCC's libraries come only with their exception to the GPL, so these texts are from other packages.
GNU_TEXTS = {"GPL-3.0": ("ld_impl", "COPYING3"), "LGPL-2.1": ("libiconv", "COPYING.LIB")}


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)


def only_entry(folder: Path, pattern: str = "*") -> Path:
    (entry,) = folder.glob(pattern)
    return entry


def carry_libgcc(libraries: Path) -> None:
    """Highway converts halves with a function of GCC 12, which older systems lack."""
    own = libraries / "libgcc_s-highway.so.1"
    shutil.copy(PREFIX / "lib" / "libgcc_s.so.1", own)
    run("strip", own)
    run("patchelf", "--set-soname", own.name, own)
    highway = only_entry(libraries, "libhwy-*")
    run("patchelf", "--replace-needed", "libgcc_s.so.1", own.name, highway)
    run("patchelf", "--set-rpath", "$ORIGIN", highway)
    # auditwheel takes a version of that name for the system's, whichever library defines it.
    for path in (own, highway):
        path.write_bytes(path.read_bytes().replace(b"GCC_12.0.0\0", b"OWN_12.0.0\0"))


def packages_in(libraries: Path) -> list[dict[str, Any]]:
    """conda's records of them. auditwheel puts a hash after the stem of each library's name."""
    wanted = {f"lib/{path.name.rpartition('-')[0]}" for path in libraries.iterdir()}
    found = []
    for path in sorted((PREFIX / "conda-meta").glob("*.json")):
        record = json.loads(path.read_text())
        owned = wanted & {name.partition(".so")[0] for name in record["files"] if ".so." in name}
        if owned or record["name"] in COMPILED_IN:
            found.append(record)
        wanted -= owned
    if wanted:
        sys.exit(f"no package of the environment has {', '.join(sorted(wanted))}")
    return found


def cached_licences(package: dict[str, Any]) -> Path:
    return Path(package["extracted_package_dir"], "info", "licenses")


def copy_licences(package: dict[str, Any], folder: Path) -> None:
    cached = cached_licences(package)
    installed = [PREFIX / name for name in package["files"] if name.startswith("share/licenses/")]
    if cached.is_dir():
        shutil.copytree(cached, folder)
    elif installed:
        folder.mkdir(parents=True)
        for path in installed:
            shutil.copy(path, folder)
    else:
        sys.exit(f"{cached} is missing: delete {PREFIX}, so that it is made again")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("destination", type=Path, help="a folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        grafted, unpacked, packed = (Path(name, step) for step in ("grafted", "unpacked", "packed"))
        run("auditwheel", "repair", "--no-update-tags", "--strip", "-w", grafted, arguments.wheel)
        run("wheel", "unpack", "--dest", unpacked, only_entry(grafted))
        root = only_entry(unpacked)
        libraries = only_entry(root, "*.libs")
        carry_libgcc(libraries)
        licences = only_entry(root, "*.dist-info") / "licenses"
        for package in packages_in(libraries):
            copy_licences(package, licences / package["name"])
        for title, (holder, file) in GNU_TEXTS.items():
            record = json.loads(only_entry(PREFIX / "conda-meta", f"{holder}*").read_text())
            shutil.copy(cached_licences(record) / file, licences / title)
        packed.mkdir()
        run("wheel", "pack", "--dest-dir", packed, root)
        # This fails if anything in it needs a later system.
        target = ["--plat", PLATFORM, "--only-plat", "-w", arguments.destination]
        run("auditwheel", "repair", *target, only_entry(packed))


if __name__ == "__main__":
    main()
