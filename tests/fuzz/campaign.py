"""Runs the targets of tenon-fuzz. The corpus and the findings stay in the build folder."""

import argparse
import hashlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checkout import BUILD
from fuzz.seeds import LARGEST, all_seeds

FUZZER = BUILD / "tests" / "fuzz" / "tenon-fuzz"
# What each gets in a full campaign.
MINUTES = {"graph": 60} | dict.fromkeys(
    ["onnx", "value", "numpy", "safetensors", "wire", "state", "einsum"], 10
)


def plant(folder, cases=()):
    """Writes the seeds of every target."""
    seeds, vocabulary = all_seeds(cases)
    for target, contents in seeds.items():
        for name in ("seeds", "corpus"):
            (folder / target / name).mkdir(parents=True, exist_ok=True)
        (folder / target / "vocabulary.onnx").write_bytes(vocabulary)
        for content in contents:
            (folder / target / "seeds" / hashlib.sha1(content).hexdigest()).write_bytes(content)


def fuzz(folder, target, *flags):
    """Returns whether it found nothing, and its count of runs or its report."""
    limits = ["-timeout=20", "-malloc_limit_mb=512", "-rss_limit_mb=3000", "-len_control=0"]
    size = f"-max_len={2 * LARGEST if target in ('graph', 'onnx') else 1024}"
    # The entropic schedule would take half of the time, with so much code.
    command = [FUZZER, "corpus", "seeds", size, *limits, "-mutate_depth=3", "-entropic=0", *flags]
    environment = os.environ | {"TENON_FUZZ_TARGET": target}
    log = folder / target / "log"
    with log.open("w") as file:
        status = subprocess.call(command, cwd=folder / target, env=environment, stderr=file)
    text = log.read_text(errors="replace")
    if status != 0:
        return False, re.split(r"^#\d+\t.*\n", text, flags=re.MULTILINE)[-1]
    return True, text.splitlines()[-1]


def main():
    parser = argparse.ArgumentParser(prog="tools/dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"by default all: {', '.join(MINUTES)}")
    parser.add_argument("--minutes", type=float, help="for each; by default 10, and 60 for graph")
    parser.add_argument(
        "--cases",
        type=Path,
        action="append",
        default=[],
        help="more ONNX test folders to start from",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(MINUTES):
        parser.error(f"there is no target {unknown.pop()}")
    folder = BUILD / "campaign"
    plant(folder, arguments.cases)

    def run(target):
        seconds = round(60 * (arguments.minutes or MINUTES[target]))
        is_clean, text = fuzz(folder, target, f"-max_total_time={max(seconds, 1)}")
        print(f"{target}: {text if is_clean else f'a finding is in {folder / target}'}", flush=True)
        print("" if is_clean else text, end="")
        return is_clean

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(run, arguments.targets or MINUTES))) else 1


if __name__ == "__main__":
    sys.exit(main())
