"""Runs build tools, and reads what they make."""

import shutil
import subprocess

from checkout import ROOT

DIGITS = [ROOT / "examples" / "digits" / name for name in ("digits.onnx", "digit.npy")]
CONSUMER = ROOT / "examples" / "consumer"


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def symbols(file, *options):
    """The kind of each defined symbol, by its name."""
    listing = output_of("nm", "--defined-only", *options, file)
    rows = (line.split(maxsplit=2) for line in listing.splitlines())
    return {row[2]: row[1] for row in rows if len(row) == 3}


def commit_checkout(folder):
    """Makes a repository of the files as they are now, committed or not, and gives its URL."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "-z"]
    for name in output_of(*listing, cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=tenon", "-c", "user.email=tenon@example.invalid"]
    for command in (["init", "--initial-branch=main"], ["add", "."], ["commit", "-m", "Copy"]):
        output_of(*git, *command, cwd=folder)
    return folder.as_uri()
