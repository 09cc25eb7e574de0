"""tools/tidy.py reports faults in our headers, and its cache never hides one."""

import shutil
import subprocess
import sys

from checkout import ROOT


def make_checkout(folder):
    for name in ["tools", "src", "build"]:
        (folder / name).mkdir(parents=True)
    shutil.copy(ROOT / "tools" / "tidy.py", folder / "tools")
    shutil.copy(ROOT / ".clang-tidy", folder)
    (folder / "build" / "compile_commands.json").write_text("[]")
    (folder / "src" / "source.cpp").write_text('#include "outer.hpp"\n')
    (folder / "src" / "outer.hpp").write_text('#include "inner.hpp"\n')
    (folder / "src" / "inner.hpp").write_text("int good_name();\n")
    return folder


def tidy(checkout, *others):
    command = [sys.executable, "tools/tidy.py", "build", "../cache", *others, "src/source.cpp"]
    return subprocess.run(command, cwd=checkout, capture_output=True, text=True)


def test_a_pass_is_shared_between_checkouts(tmp_path):
    assert "1 checked, 0 unchanged, 0 failed" in tidy(make_checkout(tmp_path / "first")).stdout
    assert "0 checked, 1 unchanged, 0 failed" in tidy(make_checkout(tmp_path / "second")).stdout


def test_a_fault_in_an_indirect_header_fails_every_time(tmp_path):
    checkout = make_checkout(tmp_path / "checkout")
    assert tidy(checkout).returncode == 0
    (checkout / "src" / "inner.hpp").write_text("int BadName();\n")
    for _ in range(2):
        result = tidy(checkout)
        assert result.returncode == 1
        assert "BadName" in result.stdout


def test_a_batch_blames_only_the_source_that_has_a_fault(tmp_path):
    checkout = make_checkout(tmp_path / "checkout")
    (checkout / "src" / "first.cpp").write_text("int BadName();\n")
    result = tidy(checkout, "src/first.cpp")
    assert "first.cpp:1:5" in result.stdout
    assert "2 checked, 0 unchanged, 1 failed" in result.stdout
