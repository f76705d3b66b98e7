"""The files on which starter_model.py tests a model."""

import csv
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import starter_audio as audio

SOCIAL, SOCIAL_SOURCE = "social call", "maRce10/NatureSounds"
LAID_SNR_DB = 25


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


class Trials:
    """The corpus's recordings, and those that are made from them once and then kept."""

    def __init__(self, corpus: Path, scratch: Path) -> None:
        self.corpus, self.scratch = corpus.resolve(), scratch.resolve()
        self.rows = [
            row | {"number": at} | ({"kind": SOCIAL} if row["source"] == SOCIAL_SOURCE else {})
            for at, row in enumerate(read_table(corpus / "manifest.csv"))
        ]

    @cached_property
    def _noises(self) -> list:
        return audio.field_noises(self.corpus, self.rows)

    def _noise(self, number: int):
        return self._noises[number % len(self._noises)]

    def _made(self, name: str, make: Callable[[Path], None]) -> Path:
        path = (self.scratch / name).resolve()
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            make(path.with_suffix(".partial"))
            path.with_suffix(".partial").rename(path)
        return path

    def bare(self, row: dict) -> Path:
        return self.corpus / row["file"]

    def audible(self, row: dict) -> Path:
        make = partial(audio.audible_over_hiss, self.bare(row), row["number"])
        return self._made(f"audible/{row['number']}.wav", make)

    def laid(self, row: dict) -> Path:
        number, snr_db = row["number"], row.get("snr_db", LAID_SNR_DB)
        make = partial(audio.laid_in_noise, self.bare(row), self._noise(number), snr_db, number)
        return self._made(f"laid/{number}-{snr_db}dB.wav", make)

    def clipped(self, row: dict) -> Path:
        return self._made(f"clipped/{row['number']}.wav", partial(audio.overloaded, self.bare(row)))

    def wild(self, kind: Callable, number: int) -> Path:
        make = partial(audio.wild_call_in_noise, kind, self._noise(number), LAID_SNR_DB, number)
        return self._made(f"wild/{kind.__name__}-{number}.wav", make)

    def backgrounds(self) -> list[Path]:
        write = partial(audio.write, rate=audio.FIELD_RATE)
        return [
            self._made(f"wild/background-{number}.wav", partial(write, samples=noise))
            for number, noise in enumerate(self._noises)
        ]

    def smooth_rat_call(self) -> Path:
        return self._made("wild/smooth_rat_call.wav", audio.smooth_rat_call)

    def hour(self) -> list[Path]:
        return sorted(self._made("hour", audio.synthetic_hour).iterdir())
