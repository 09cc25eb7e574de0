"""What examples/consumer gets from tenon as its subproject, through a wrap-git file.

The subproject is only configured, and the programs are linked with the main build.
test_routes.py builds it too.
"""

import ctypes
import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from checkout import BUILD, ROOT
from project.parents import parent_with_git_wrap
from project.shell import CONSUMER, DIGITS, output_of, symbols


def functions_of(library):
    """Those that the library alone defines, unlike inline functions and templates."""
    names = {name for name, kind in symbols(library, "-C").items() if kind == "T"}
    assert names
    return names


@dataclass
class Consumer:
    build: Path
    own_flags: list[list[str]]
    tenon_flags: list[list[str]]

    def make(self, target):
        output_of("ninja", "-j", str(os.cpu_count()), target, cwd=self.build)
        return self.build / target


@pytest.fixture(scope="module")
def consumer(tmp_path_factory):
    source = parent_with_git_wrap(tmp_path_factory.mktemp("project"))
    build = source / "build"
    output_of("meson", "setup", build, source, "--force-fallback-for=tenon,tenon-onnx")

    own_flags, tenon_flags = [], []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        group = tenon_flags if "subprojects/tenon/" in entry["file"] else own_flags
        group.append(shlex.split(entry["command"]))
    assert own_flags and tenon_flags
    return Consumer(build, own_flags, tenon_flags)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    build = tmp_path_factory.mktemp("linked")
    paths = f"{BUILD / 'meson-uninstalled'}:{os.environ.get('PKG_CONFIG_PATH', '')}"
    environment = os.environ | {"PKG_CONFIG_PATH": paths}
    output_of("meson", "setup", build, CONSUMER, "--wrap-mode=nofallback", env=environment)
    return Consumer(build, [], [])


def with_prefix(flags, prefix):
    return [flag for flag in flags if flag.startswith(prefix)]


def test_each_project_keeps_its_standard(consumer):
    for flags in consumer.own_flags:
        assert with_prefix(flags, "-std=") == ["-std=c++23"]
    for flags in consumer.tenon_flags:
        assert with_prefix(flags, "-std=")[-1] == "-std=c++20"


def test_a_debug_parent_gets_a_release_library(consumer):
    for flags in consumer.own_flags:
        assert with_prefix(flags, "-O") == ["-O0"]
        assert "-DNDEBUG" not in flags
    for flags in consumer.tenon_flags:
        is_outer = "tenon-onnx" in flags[-3] or "tenon-mpi" in flags[-3]
        assert with_prefix(flags, "-O") == ["-O2" if is_outer else "-O3"]
        assert "-DNDEBUG" in flags


def test_the_parents_werror_stays_with_the_parent(consumer):
    assert all("-Werror" in flags for flags in consumer.own_flags)
    assert not any("-Werror" in flags for flags in consumer.tenon_flags)


def test_dependencies_are_system_headers(consumer):
    for flags in consumer.tenon_flags:
        for flag in with_prefix(flags, "-I"):
            assert "subprojects/tenon" in flag


def test_the_parent_sees_only_folders_that_hold_tenon(consumer):
    for flags in consumer.own_flags:
        folders = [consumer.build / flag[2:] for flag in with_prefix(flags, "-I../subprojects")]
        assert sorted(folder.name for folder in folders) == ["capabilities", "include"]
        for folder in folders:
            assert os.listdir(folder) == ["tenon"]
        assert not with_prefix(flags, ("-DHWY", "-march", "-fconstexpr", "-fvisibility"))


def test_a_subproject_has_no_program_or_tests(consumer):
    targets = json.loads(output_of("meson", "introspect", "--targets", consumer.build))
    ours = {target["name"]: target for target in targets if target["subproject"] == "tenon"}
    assert sorted(ours) == ["tenon", "tenon-mpi", "tenon-onnx", "tenon-regex"]
    for target in ours.values():
        assert target["type"] == "static library"
        assert not target["build_by_default"]
        assert not target["installed"]


def test_a_tensor_user_builds_no_onnx_code(consumer):
    commands = output_of("ninja", "-t", "commands", "multiply", cwd=consumer.build)
    assert "/src/core/" in commands
    assert "/src/onnx/" not in commands


def test_the_tensor_program_runs(built):
    assert output_of(built.make("multiply")) == "f32 [2, 2] sums to 155\n"


def test_the_onnx_program_reads_the_digit(built):
    assert output_of(built.make("predict"), *DIGITS) == "7\n"


def test_a_plugin_runs_and_does_not_export_the_library(built):
    plugin = built.make("libplugin.so")
    function = ctypes.CDLL(plugin).sum_of_squares
    function.argtypes = [ctypes.c_double, ctypes.c_double]
    function.restype = ctypes.c_double
    assert function(3, 4) == 25

    library = functions_of(BUILD / "src" / "libtenon.a")
    assert library & symbols(plugin, "-C").keys()
    assert not library & symbols(plugin, "-C", "--dynamic").keys()


@pytest.mark.parametrize("name", ["libtenon.a", "libtenon-onnx.a"])
def test_no_public_function_takes_a_type_of_fmt(name):
    functions = functions_of(BUILD / "src" / name)
    public = [function for function in functions if not function.startswith("tenon::detail::")]
    assert [function for function in public if "fmt::" in function] == []


def test_missing_dependencies_make_one_message(tmp_path):
    environment = os.environ | {"PKG_CONFIG": "false", "CMAKE": "false"}
    command = ["meson", "setup", tmp_path, ROOT, "--wrap-mode=nofallback", "-Dtests=disabled"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    before, message = result.stdout.split("ERROR: ")
    assert result.returncode != 0 and before
    assert "libhwy 1.2 or later: libhwy-dev in Debian 13, libhwy in conda-forge" in message
    assert "fmt 10 or later" in message
    assert "catch2" not in message
