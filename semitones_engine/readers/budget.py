"""Holds one reading to its limits. Sizes are checked before memory or disk is spent on them."""

import shutil
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from semitones_engine.spec.errors import LimitError
from semitones_engine.spec.read_options import ReadLimits

MEMORY_SHARE = 8
"""What stays in memory gets this many times less of the expansion allowance than a stream."""


@dataclass
class Budget:
    limits: ReadLimits
    scratch: Path
    """A folder for temporary files, on the disk that the dataset goes to."""
    upload_bytes: int
    n_files: int = 0
    expanded: int = 0
    declared: int = 0
    held: Counter[str] = field(default_factory=Counter)
    """Bytes in memory, by the file that they came from."""

    def check(self, limit: str, amount: int, what: str) -> None:
        """Refuse an `amount` of `what` that is past the field of ReadLimits named `limit`."""
        most = getattr(self.limits, limit)
        if amount > most:
            raise LimitError(
                "too_many_" + limit.removeprefix("max_"),
                f"The input has {amount:,} {what}; the limit is {most:,}. Send less, or have "
                f"the limit `{limit}` raised.",
            )

    def check_shape(self, n_cells: int, n_features: int) -> None:
        self.check("max_cells", n_cells, "cells")
        self.check("max_features", n_features, "features")

    def check_expansion(self, name: str, size: int, stored: int, *, share: int = 1) -> None:
        """Refuse `size` bytes that come out of only `stored` bytes."""
        limits = self.limits
        if size > limits.expansion_allowance // share + limits.max_expansion * stored:
            raise LimitError(
                "expands_too_much",
                f"{name!r} expands to {size:,} bytes or more, far beyond what real data of its "
                "size does. If it is real, save it with a sparse matrix or without compression, "
                "or have the limit `max_expansion` raised.",
            )

    def count_file(self, count: int = 1) -> None:
        self.n_files += count
        self.check("max_members", self.n_files, "or more files")

    def count_expanded(self, name: str, size: int) -> None:
        """Count decompressed bytes. The total is what stops compression inside compression."""
        self.expanded += size
        self.check("max_bytes", self.expanded, "or more bytes once decompressed")
        self.check_expansion(name, self.expanded, self.upload_bytes)

    def count_declared(self, size: int) -> None:
        """Count a matrix by the size that its file gives for it."""
        self.declared += size
        self.check("max_bytes", self.declared, "bytes of matrices")

    def hold(self, name: str, size: int) -> None:
        """Count bytes that are about to be kept in memory."""
        self.held[name] += size
        total = self.held.total()
        self.check("max_annotation_bytes", total, "or more bytes of names and annotations")
        self.check_expansion(name, total, self.upload_bytes, share=MEMORY_SHARE)

    def has_room(self, size: int) -> bool:
        return self.held.total() + size <= self.limits.max_annotation_bytes

    def check_disk(self, size: int) -> None:
        free = shutil.disk_usage(self.scratch).free
        if free - size < self.limits.min_free_bytes:
            raise LimitError(
                "not_enough_disk",
                f"Reading needs at least {size:,} more bytes of disk; {free:,} are free, and "
                f"{self.limits.min_free_bytes:,} must stay so (`min_free_bytes`). Delete datasets "
                "or add space, then try again.",
            )
