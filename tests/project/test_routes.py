"""Routes that build the library again, for one SIMD target and without optimisation."""

import os
import re
from pathlib import Path

import pytest
from checkout import ROOT
from project.installed import (
    assert_cmake_works,
    assert_pkg_config_works,
    install_and_move,
    library_folder,
)
from project.parents import parent_with_archive, parent_with_git_wrap
from project.shell import DIGITS, commit_checkout, output_of, symbols

pytestmark = pytest.mark.slow

CLANG = {"CXX": "ccache clang++"}


@pytest.fixture(scope="module")
def oldest():
    description = Path(__file__).with_name("oldest.yml")
    return Path(output_of(ROOT / "tools" / "dev", "environment", description).strip())


def build_and_run(source, environment, *options):
    build = source / "build"
    quick = [
        "-Dtenon:simd=host",
        "-Dtenon:buildtype=plain",
        "--force-fallback-for=tenon,tenon-onnx",
    ]
    output_of("meson", "setup", build, source, *quick, *options, env=os.environ | environment)
    assert "warning" not in output_of("ninja", "-C", build, "-j", str(os.cpu_count()))
    assert output_of(build / "multiply") == "f32 [2, 2] sums to 155\n"
    assert output_of(build / "predict", *DIGITS) == "7\n"


def test_static_from_git_with_the_oldest_tools(tmp_path, oldest):
    paths = f"{oldest}/lib/pkgconfig:{oldest}/share/pkgconfig"
    environment = {"CXX": f"ccache {oldest}/bin/g++", "PKG_CONFIG_PATH": paths}
    # This Highway was built by a later GCC, and needs a later libgcc_s than the compiler's own.
    environment["LDFLAGS"] = f"-L{oldest}/lib"
    # An optional library from the main environment would bring the headers of the others along.
    options = ["-Dcpp_std=c++20", "-Dauto_features=disabled"]
    build_and_run(parent_with_git_wrap(tmp_path), environment, *options)


def test_shared_from_the_archive_with_clang_and_another_fmt(tmp_path, oldest):
    source = parent_with_archive(tmp_path)
    # The parent's own folder comes first on its include path, and is not on tenon's.
    (source / "fmt").symlink_to(oldest / "include" / "fmt")
    listing = source / "meson.build"
    # Clang refuses the checks that fmt 10 makes at compile time, and FMT_CONSTEVAL turns them off.
    flags = "'-DFMT_HEADER_ONLY', '-DFMT_CONSTEVAL=', '-w'"
    own_fmt = f"add_project_arguments({flags}, language: 'cpp')\ntenon_dep ="
    listing.write_text(listing.read_text().replace("tenon_dep =", own_fmt, 1))
    build_and_run(source, CLANG, "-Dtenon:default_library=shared")
    versions = {
        name.split("::")[1]
        for name in symbols(source / "build/predict", "-C")
        if name.startswith("fmt::")
    }
    assert versions == {"v10"}


def test_shared_libraries_installed_and_moved(tmp_path):
    options = ["-Ddefault_library=shared", "-Dtests=disabled", "-Dsimd=host", "-Doptimization=0"]
    output_of("meson", "setup", tmp_path / "build", ROOT, *options)
    output_of("ninja", "-C", tmp_path / "build", "-j", str(os.cpu_count()))
    prefix = install_and_move(tmp_path / "build", tmp_path)
    assert "the model runs" in output_of(prefix / "bin" / "tenon", "check", DIGITS[0])
    assert_pkg_config_works(prefix, tmp_path)
    assert_cmake_works(prefix, tmp_path / "cmake")
    for name in ("libtenon.so", "libtenon-onnx.so", "libtenon-mpi.so"):
        library = library_folder(prefix) / name
        assert f"[{name}.0]" in output_of("readelf", "--dynamic", library)
        exported = symbols(library, "--dynamic")
        assert exported
        assert [each for each in exported if not re.match("_Z[A-Z]*5tenon", each)] == []


def test_the_wraps_stand_in_for_the_system(tmp_path):
    """Meson downloads them, unless MESON_PACKAGE_CACHE_DIR has them."""
    source, build = tmp_path / "source", tmp_path / "build"
    commit_checkout(source)
    options = ["-Dauto_features=disabled", "-Dprogram=enabled", "-Dsimd=host", "-Doptimization=0"]
    wraps = ["fmt", "highway", "nlohmann_json", "cli11"]
    forced = f"--force-fallback-for={','.join(wraps)}"
    output_of("meson", "setup", build, source, *options, forced, env=os.environ | CLANG)
    output_of("ninja", "-C", build, "-j", str(os.cpu_count()), "tenon", "classify-digit")
    assert not re.search("libfmt|libhwy", output_of("readelf", "--dynamic", build / "tenon"))
    assert "the model runs" in output_of(build / "tenon", "check", DIGITS[0])
    assert "The digit is 7" in output_of(build / "classify-digit", *DIGITS)
