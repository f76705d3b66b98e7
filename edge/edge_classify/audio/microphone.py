"""Capture from a microphone into a ring buffer."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, Protocol

import numpy as np

from edge_classify.audio.microphone_choice import SoundInput, choose_input
from edge_classify.audio.ring import RingBuffer
from edge_classify.errors import UserError

BLOCK_S = 0.1
RING_S = 20  # An event and its lead take 8 s; the rest lets analysis fall behind and catch up.
_DEVICE_BUFFER_S = 0.5


@dataclass(frozen=True, slots=True)
class Arrival:
    """Frames `start` to `end` are in the ring, and came at `uptime_s`."""

    start: int
    end: int
    uptime_s: float
    after_overrun: bool = False


class Capture(Protocol):
    """An open source of live audio: a microphone, or a replay of one."""

    source: SoundInput
    sample_rate: int
    ring: RingBuffer

    @property
    def is_running(self) -> bool: ...

    def next_arrival(self, timeout_s: float) -> Arrival | None: ...

    def close(self) -> None: ...


class Microphone:
    """The first channel of a sound input, as 16-bit samples. Raises UserError if it cannot open."""

    def __init__(
        self, name: str | None, sample_rate: int | None, uptime_s: Callable[[], float]
    ) -> None:
        self._portaudio = _load_portaudio()
        self._uptime_s = uptime_s
        self._arrivals: SimpleQueue[Arrival] = SimpleQueue()
        self.source = choose_input(self._inputs(), name)
        self._stream = self._open([sample_rate] if sample_rate else self.source.likely_rates())
        self.sample_rate = round(self._stream.samplerate)
        self.ring = RingBuffer(RING_S * self.sample_rate, dtype=np.int16)
        try:
            self._stream.start()
        except self._portaudio.PortAudioError as error:
            self.close()
            raise UserError(
                f"'{self.source.name}' does not start ({error.args[0]}). Plug it in again."
            ) from error

    @property
    def is_running(self) -> bool:
        with suppress(self._portaudio.PortAudioError):
            return bool(self._stream.active)
        return False

    def next_arrival(self, timeout_s: float) -> Arrival | None:
        try:
            return self._arrivals.get(timeout=timeout_s)
        except Empty:
            return None

    def close(self) -> None:
        """Stop capturing. What has already arrived can still be read."""
        self._stream.close(ignore_errors=True)

    def _copy(self, block: Any, _frames: int, _times: Any, status: Any) -> None:
        start = self.ring.end
        self.ring.write(np.frombuffer(block, np.int16))
        self._arrivals.put(Arrival(start, self.ring.end, self._uptime_s(), status.input_overflow))

    def _inputs(self) -> list[SoundInput]:
        # PortAudio lists devices only as it starts, so would never see one that was plugged in.
        portaudio = self._portaudio
        try:
            with suppress(portaudio.PortAudioError):
                portaudio._terminate()
            portaudio._initialize()
        except portaudio.PortAudioError as error:
            raise UserError(f"The sound system does not answer ({error.args[0]}).") from error
        default = portaudio.default.device[0]
        return [
            SoundInput(n, device["name"], round(device["default_samplerate"]), n == default)
            for n, device in enumerate(portaudio.query_devices())
            if device["max_input_channels"]
        ]

    def _open(self, rates: list[int]) -> Any:
        for rate in rates:
            try:
                return self._portaudio.RawInputStream(
                    device=self.source.index,
                    samplerate=rate,
                    channels=1,
                    dtype="int16",
                    blocksize=round(BLOCK_S * rate),
                    latency=_DEVICE_BUFFER_S,
                    dither_off=True,
                    callback=self._copy,
                )
            except self._portaudio.PortAudioError as error:
                refusal = error.args[0]
        tried = f"{rates[0]} Hz" if len(rates) == 1 else "96 kHz or more"
        raise UserError(
            f"'{self.source.name}' does not open at {tried} ({refusal}); its own rate is "
            f"{self.source.default_rate} Hz. Stop any other program that uses it, and check the "
            "rate that it is set to and the `microphone` section of the settings."
        )


def _load_portaudio() -> Any:
    try:
        import sounddevice
    except Exception as error:  # Its own error class is out of reach when the import fails.
        raise UserError(
            f"The PortAudio library did not load ({error}). "
            "If it is not installed, run: sudo apt install libportaudio2"
        ) from error
    return sounddevice
