"""The public headers stand alone, and compile with Clang as well as with the build's compiler."""

import re

import pytest
from project.compilers import CLANG, DEFAULT, PUBLIC_FOLDERS, compile_text

HEADERS = {
    path.relative_to(folder).as_posix(): path
    for folder in PUBLIC_FOLDERS
    for path in sorted(folder.rglob("*.hpp"))
}
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


@pytest.mark.parametrize("header", HEADERS)
def test_compiles_alone_with_clang(header, tmp_path):
    result = compile_text(CLANG, f"#include <{header}>\n" * 2, tmp_path, *WARNINGS)
    assert result.returncode == 0, result.stderr


def test_only_public_standard_and_fmt_headers_are_included():
    strays = [
        (header, name)
        for header, path in HEADERS.items()
        for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE)
        if name not in HEADERS and not re.fullmatch(r"[a-z_]+|fmt/\w+\.h", name)
    ]
    assert strays == [("tenon/eigen.hpp", "Eigen/Core"), ("tenon/mpi.hpp", "mpi.h")]


def test_only_the_inline_formatters_name_fmt():
    users = [
        name for name, path in HEADERS.items() if re.search(r"fmt::(?!print)", path.read_text())
    ]
    assert users == ["tenon/format.hpp"]


@pytest.mark.parametrize("compiler", [DEFAULT, CLANG], ids=["default", "clang"])
def test_the_whole_table_can_be_read_within_default_constexpr_limits(compiler, tmp_path):
    text = """
        #include <tenon/capability.hpp>
        constexpr int native_rows() {
          int count = 0;
          for (const auto& row : tenon::capabilities()) {
            count += row.result == tenon::Support::Native;
          }
          return count;
        }
        static_assert(native_rows() > 0);
    """
    result = compile_text(compiler, text, tmp_path, *WARNINGS)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("header", ["tenon/tenon.hpp", "tenon/onnx.hpp", "tenon/capability.hpp"])
def test_the_first_error_below_cpp20_says_what_to_do(header, tmp_path):
    result = compile_text(CLANG, f"#include <{header}>\n", tmp_path, "-std=c++17", "-Wfatal-errors")
    assert result.returncode != 0
    assert "tenon needs C++20 or later" in result.stderr


DISCARDS = {
    "masked_fill(x, x, 7);": True,
    "x.to(tenon::DType::F64);": True,
    "sum(x, {1});": True,
    "x + x;": True,
    "masked_fill(x, x, 7, into(x));": False,
    "sum(x, {1}, into(x));": False,
    "x += x;": False,
}


def test_only_a_result_that_goes_nowhere_is_warned_of(tmp_path):
    lines = ["#include <tenon/tenon.hpp>", "void f(const tenon::Tensor& x) {", *DISCARDS, "}"]
    messages = compile_text(CLANG, "\n".join(lines), tmp_path).stderr
    warned = {lines[int(line) - 1] for line in re.findall(r"unit.cpp:(\d+):\d+: warning", messages)}
    assert warned == {line for line, is_lost in DISCARDS.items() if is_lost}


@pytest.mark.parametrize("compiler", [DEFAULT, CLANG], ids=["default", "clang"])
@pytest.mark.parametrize("statement", ["a[0] = b;", "a(0, 1) = 2.5;", "a[a > 0] = b;"])
def test_assigning_to_a_subscript_points_to_copy(compiler, statement, tmp_path):
    text = f"#include <tenon/tenon.hpp>\nvoid f(tenon::Tensor a, tenon::Tensor b) {{ {statement} }}"
    errors = re.findall(r"error: .*", compile_text(compiler, text, tmp_path).stderr)
    assert len(errors) == 1 and "use copy(b, into(a[0]))" in errors[0]
