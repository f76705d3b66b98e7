"""What `edge-train fit` or `edge-train experiment` asks of a method."""

import shutil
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
        return Path(f"{self.out.resolve()}.edge-train-work")

    @property
    def report_path(self) -> Path:
        return self.out.with_suffix(".html")

    def clean_up(self) -> None:
        shutil.rmtree(self.work_folder)
