"""Copies of examples/consumer that reach tenon by different routes."""

import hashlib
import shutil

from project.shell import CONSUMER, commit_checkout, output_of

PROVIDED = "\n[provide]\ndependency_names = tenon, tenon-onnx\n"


def parent_with(folder, wrap):
    source = folder / "consumer"
    shutil.copytree(CONSUMER, source, ignore=shutil.ignore_patterns("tenon", "build*"))
    (source / "subprojects" / "tenon.wrap").write_text(wrap + PROVIDED)
    return source


def parent_with_git_wrap(folder):
    url = commit_checkout(folder / "repository")
    return parent_with(folder, f"[wrap-git]\nurl = {url}\nrevision = main\n")


def parent_with_archive(folder):
    commit_checkout(folder / "repository")
    output_of("meson", "setup", folder / "release", folder / "repository")
    output_of("meson", "dist", "--no-tests", "-C", folder / "release")
    (archive,) = (folder / "release" / "meson-dist").glob("*.tar.xz")
    lines = [
        "[wrap-file]",
        f"directory = {archive.name.removesuffix('.tar.xz')}",
        f"source_url = {archive.as_uri()}",
        f"source_filename = {archive.name}",
        f"source_hash = {hashlib.sha256(archive.read_bytes()).hexdigest()}\n",
    ]
    return parent_with(folder, "\n".join(lines))
