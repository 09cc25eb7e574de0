"""Keeps a pickled session from turning into that of another model."""

import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path

from tenon.errors import InvalidFile


def version_of(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


class ModelFiles:
    """The files of a model as they are now. They are hashed only when a pickle needs it."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._versions = {path: version_of(path) for path in paths}

    @functools.cached_property
    def digests(self) -> list[bytes]:
        return [self._digest(path) for path in self._versions]

    def expect(self, digests: list[bytes]) -> None:
        for path, digest, expected in zip(self._versions, self.digests, digests, strict=False):
            if digest != expected:
                raise InvalidFile(f"{str(path)!r} has changed since the session was pickled")

    def _digest(self, path: Path) -> bytes:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        if version_of(path) != self._versions[path]:
            raise InvalidFile(
                f"cannot pickle the session: {str(path)!r} has changed since it loaded"
            )
        return digest
