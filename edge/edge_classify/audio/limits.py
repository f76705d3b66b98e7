"""How odd a file may be before it is refused. Each limit is far above what recorders write."""

from edge_classify.errors import UserError

MAX_CHANNELS = 32
MIN_SAMPLE_RATE = 1_000
MAX_SAMPLE_RATE = 2_000_000
MAX_CHUNKS = 1_000
MAX_METADATA_BYTES = 1 << 20
MAX_SKIPPED_DAYS = 7
MAX_SILENCES = 500_000

COPY_AGAIN = "If this is a copy, copy it from the card again."


class BadAudio(UserError):
    """The file's content is at fault. A card that fails or goes away raises `OSError` instead."""

    def __init__(self, reason: str, remedy: str = COPY_AGAIN) -> None:
        super().__init__(reason, remedy)
        self.reason = reason
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.reason} {self.remedy}"


def check_format(rate: int, channels: int) -> None:
    if not 1 <= channels <= MAX_CHANNELS:
        raise BadAudio(
            f"The header gives {channels} channels; the limit is 1 to {MAX_CHANNELS}.",
            f"If that is true, save the channels as separate files. {COPY_AGAIN}",
        )
    if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
        raise BadAudio(
            f"The header gives a sample rate of {rate:,} Hz; the limit is "
            f"{MIN_SAMPLE_RATE:,} to {MAX_SAMPLE_RATE:,} Hz."
        )
