"""Includes point one way, and the build knows every source file."""

import re
from collections import Counter, defaultdict
from graphlib import TopologicalSorter

from checkout import BUILD, ROOT
from tidy import compiled_sources

# From the lowest layer up. A file belongs to the layer that has the longest prefix of its path.
LAYERS = {
    "dtype": ["include/tenon/dtype.hpp"],
    "capabilities": ["capabilities/"],
    "core": ["src/core/", "include/tenon/"],
    "kernels": ["src/kernels/", "src/precompiled/"],
    "reference": ["src/reference/"],
    "ops": ["src/ops/", "include/tenon/ops/"],
    "trace": ["src/trace/"],
    "io": [
        "src/io/",
        "include/tenon/archives.hpp",
        "include/tenon/dlpack.hpp",
        "include/tenon/files.hpp",
        "include/tenon/tenon.hpp",
    ],
    "onnx": ["src/onnx/", "include/tenon/onnx/", "include/tenon/onnx.hpp"],
    "mpi": ["src/mpi/", "include/tenon/mpi.hpp"],
    "cli": ["tools/cli/"],
    "python": ["python/"],
}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)


def files_in(*folders, pattern="*.[ch]pp"):
    return sorted(file for folder in folders for file in (ROOT / folder).rglob(pattern))


def name_of(file):
    return file.relative_to(ROOT).as_posix()


def height_of(file):
    matches = [
        (len(prefix), height)
        for height, prefixes in enumerate(LAYERS.values())
        for prefix in prefixes
        if name_of(file).startswith(prefix)
    ]
    assert matches, f"{name_of(file)} is in no layer"
    return max(matches)[1]


def included_by(file):
    folders = [file.parent, ROOT / "include", ROOT / "capabilities", ROOT / "src", ROOT]
    paths = (folder / name for name in INCLUDE.findall(file.read_text()) for folder in folders)
    return {path.resolve() for path in paths if path.is_file()}


def reachable_from(files):
    found = set(files)
    pending = list(files)
    while pending:
        added = included_by(pending.pop()) - found
        found |= added
        pending += added
    return found


def test_includes_point_down():
    edges = [
        (file, header)
        for file in files_in("include", "capabilities", "src", "tools/cli", "python")
        for header in included_by(file)
    ]
    assert edges
    upward = [(name_of(a), name_of(b)) for a, b in edges if height_of(a) < height_of(b)]
    assert upward == []


def test_no_folders_include_each_other_in_a_circle():
    """At every depth. The files that lie directly in a folder count as one more subfolder."""
    needs = defaultdict(set)
    for file in files_in("src"):
        if file.parent.name == "precompiled":
            continue
        for header in included_by(file):
            if ROOT / "src" not in header.parents or header.parent == file.parent:
                continue
            ours, theirs = ((*path.parent.parts, "*") for path in (file, header))
            depth = next(at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b)
            needs[ours[: depth + 1]].add(theirs[: depth + 1])
    assert len(needs) > 40
    TopologicalSorter(needs).prepare()


def test_no_folder_has_over_40_sources():
    counts = Counter(name_of(file.parent) for file in files_in("src"))
    assert {folder: count for folder, count in counts.items() if count > 40} == {}


def test_onnx_reaches_kernels_only_through_ops():
    kernels = ROOT / "src" / "kernels"
    files = files_in("src/onnx")
    assert files
    assert [name_of(f) for f in files if any(kernels in h.parents for h in included_by(f))] == []


def test_only_the_partitioner_hands_work_to_the_thread_pool():
    calls = re.compile(r"\b(threads|pool)(_|\(\))?(\.|->)run\(")
    callers = [name_of(file) for file in files_in("src") if calls.search(file.read_text())]
    assert callers == ["src/core/parallel/partitioner.cpp"]


def test_kernels_know_no_tensor():
    code = {file: re.sub("//.*", "", file.read_text()) for file in files_in("src/kernels")}
    assert code
    assert [name_of(file) for file in code if re.search(r"\bTensor\b", code[file])] == []


def test_every_source_is_built():
    built = compiled_sources(BUILD)
    sources = files_in("src", "tools", "tests", "examples", "python", pattern="*.cpp")
    consumer = ROOT / "examples" / "consumer"
    missing = [file for file in sources if file not in built and consumer not in file.parents]
    listing = (consumer / "meson.build").read_text()
    missing += [file for file in consumer.glob("*.cpp") if f"'{file.name}'" not in listing]
    assert missing == []


def test_every_private_header_is_used():
    folders = ["src", "tools", "python"]
    precompiled = files_in(*folders, pattern="precompiled/*.hpp")
    used = reachable_from(files_in(*folders, pattern="*.cpp") + precompiled)
    assert set(files_in(*folders, pattern="*.hpp")) - used == set()
