"""Builds examples/consumer against an installed tenon."""

import os
import shlex

from project.compilers import DEFAULT
from project.shell import CONSUMER, DIGITS, output_of


def install_and_move(build, folder):
    """Gives a prefix that is not the one that the build was configured for."""
    output_of("meson", "install", "--no-rebuild", "-C", build, "--destdir", folder / "staged")
    prefix = next((folder / "staged").rglob("include/tenon")).parent.parent
    return prefix.rename(folder / "moved")


def library_folder(prefix):
    return next(prefix.rglob("tenon.pc")).parent.parent


def assert_pkg_config_works(prefix, folder):
    libraries = library_folder(prefix)
    paths = f"{libraries / 'pkgconfig'}:{os.environ.get('PKG_CONFIG_PATH', '')}"
    query = ["pkg-config", "--dont-define-prefix", "--cflags", "--libs", "tenon-onnx"]
    flags = shlex.split(output_of(*query, env=os.environ | {"PKG_CONFIG_PATH": paths}))
    flags += [f"-Wl,-rpath,{libraries}", "-o", folder / "predict"]
    output_of(*DEFAULT, "-std=c++20", CONSUMER / "predict.cpp", *flags)
    assert output_of(folder / "predict", *DIGITS) == "7\n"


def assert_cmake_works(prefix, folder):
    place = f"-Dtenon_DIR={library_folder(prefix) / 'cmake' / 'tenon'}"
    without_pkg_config = "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON"
    output_of("cmake", "-GNinja", "-S", CONSUMER, "-B", folder, place, without_pkg_config)
    output_of("cmake", "--build", folder)
    assert output_of(folder / "predict", *DIGITS) == "7\n"
