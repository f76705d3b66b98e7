"""What `edge-train fit` asks of a method."""

from dataclasses import dataclass
from pathlib import Path

from edge_classify_train.data.library import Library


@dataclass(frozen=True, slots=True)
class Job:
    library: Library
    out: Path
    seed: int = 0
    allow_loss: bool = False
    """Write the model even if quantizing it costs accuracy."""

    @property
    def work_folder(self) -> Path:
        """For caches and checkpoints. It outlives an interrupted run, but not a finished one."""
        return self.out.with_name(f"{self.out.name}.work")

    @property
    def report_path(self) -> Path:
        return self.out.with_suffix(".html")
