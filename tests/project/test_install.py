"""The main build, installed and then moved."""

import pytest
from checkout import BUILD
from project.installed import assert_cmake_works, assert_pkg_config_works, install_and_move
from project.shell import output_of


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install_and_move(BUILD, tmp_path_factory.mktemp("install"))


def test_pkg_config_finds_it(prefix, tmp_path):
    assert_pkg_config_works(prefix, tmp_path)


def test_cmake_finds_it(prefix, tmp_path):
    assert_cmake_works(prefix, tmp_path)


def test_the_program_runs(prefix):
    assert output_of(prefix / "bin" / "tenon", "--version").startswith("tenon ")
