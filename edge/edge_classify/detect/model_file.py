"""The model file: a TFLite flatbuffer, with its description in a zip appended to it."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.learned import Learned
from edge_classify.detect.screen import Screen
from edge_classify.detect.second_look import SecondLook
from edge_classify.errors import UserError

FORMAT_VERSION = 3
BUNDLED_MODEL = Path(__file__).with_name("starter.tflite")
MAX_MODEL_BYTES = 1 << 30
_MAX_DESCRIPTION_BYTES = 32 << 20
_MAX_ATTACHMENT_BYTES = 2 << 20
_DESCRIPTION = "edge-classify.json"
_CHECKSUM = "network.sha256"  # A worn SD card must not change the weights unnoticed.
_REMEDY = "Use a .tflite file written by edge-train or edge-quantize, or copy it again."


class ModelInfo(BaseModel):
    """All that is needed, beside the network, to turn sound into labelled events."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    labels: tuple[str, ...] = Field(min_length=1)
    """In the order of the network's outputs."""
    thresholds: dict[str, Annotated[float, Field(gt=0, le=1)]]
    """The score that makes an event. A label without one, such as noise, never makes any."""
    rivals: tuple[Annotated[tuple[str, ...], Field(min_length=2)], ...] = ()
    """Sets of labels of which a call gets only one: the species of each animal group."""
    front_end: FrontEnd = FrontEnd()
    provenance: dict[str, JsonValue] = {}
    learned: Learned | None = None
    second_look: SecondLook | None = None
    screen: Screen | None = None

    @property
    def species_groups(self) -> dict[str, str]:
        """Each learned species, with the label of the events that may be given its name."""
        return self.learned.species_groups if self.learned else {}

    @property
    def event_labels(self) -> list[str]:
        """Every label that an event can have, with each group's species after it."""
        groups = self.species_groups
        return [
            name
            for label in self.labels
            if label in self.thresholds
            for name in (label, *(each for each in groups if groups[each] == label))
        ]

    @property
    def untested_on(self) -> list[str]:
        stated = self.provenance.get("untested_on")
        return [str(each) for each in stated] if isinstance(stated, list) else []

    @property
    def small_mammal_warning(self) -> str:
        """What its maker says of the small mammals that nobody has checked, or else nothing."""
        return str(self.provenance.get("small_mammal_warning") or "")

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("a label is repeated")
        if unknown := self.thresholds.keys() - set(self.labels):
            raise ValueError(f"thresholds for labels that it lacks: {', '.join(sorted(unknown))}")
        if not all(set(labels) <= self.thresholds.keys() for labels in self.rivals):
            raise ValueError("a label among its rivals has no threshold")
        if self.species_groups.keys() & set(self.labels):
            raise ValueError("a species has the name of a label")
        if self.second_look and not self.second_look.species.keys() <= set(self.labels):
            raise ValueError("its second look judges a label that it lacks")
        return self


def pack(
    flatbuffer: bytes, info: ModelInfo, attachments: Mapping[str, bytes] | None = None
) -> bytes:
    """Return the content of a model file. Equal arguments give equal bytes."""
    description = {"format_version": FORMAT_VERSION, **info.model_dump(mode="json")}
    content = io.BytesIO(flatbuffer)
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr(zipfile.ZipInfo(_DESCRIPTION), json.dumps(description, indent=1))
        archive.writestr(zipfile.ZipInfo(_CHECKSUM), hashlib.sha256(flatbuffer).hexdigest())
        archive.writestr(zipfile.ZipInfo("labels.txt"), "\n".join(info.labels) + "\n")
        for name, attachment in sorted((attachments or {}).items()):
            archive.writestr(zipfile.ZipInfo(name), attachment, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def read_attachment(content: bytes, name: str) -> bytes | None:
    """Return None for an attachment that is missing or damaged. The model works without it."""
    try:
        return _archive(content).open(name).read(_MAX_ATTACHMENT_BYTES)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError):
        return None


@lru_cache(maxsize=1)  # Its list of files may be thousands long.
def _archive(content: bytes) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(content))


def read_content(path: Path) -> bytes:
    if not path.is_file():
        raise UserError(f"{path}: there is no such model file. Check the path.")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise UserError(f"{path}: over 1 GiB, which is too large for a model. {_REMEDY}")
    return path.read_bytes()


def read_info(content: bytes, origin: str) -> ModelInfo:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        description = dict(json.loads(archive.open(_DESCRIPTION).read(_MAX_DESCRIPTION_BYTES)))
        version = description.pop("format_version")
        if version > FORMAT_VERSION:
            raise UserError(
                f"{origin}: its model format ({version}) is newer than this program reads "
                f"({FORMAT_VERSION}). Upgrade edge-classify."
            )
        checksum = hashlib.sha256(flatbuffer_in(content)).hexdigest()
        if archive.open(_CHECKSUM).read(64).decode() != checksum:
            raise not_a_model(origin, "its network is damaged")
        return ModelInfo.model_validate(description)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise not_a_model(origin, "its labels and settings are missing or damaged") from error


def flatbuffer_in(content: bytes) -> memoryview:
    """The network alone, without its description."""
    return memoryview(content)[: zipfile.ZipFile(io.BytesIO(content)).infolist()[0].header_offset]


def not_a_model(origin: str, cause: str) -> UserError:
    return UserError(f"{origin}: not a usable model, as {cause}. {_REMEDY}")
