"""The `schedule` section of station.yaml."""

import re
from datetime import time
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from edge_classify.config.loading import Section

_TIME = re.compile(r"([01]?[0-9]|2[0-4])[:.h]([0-5][0-9])(?::00)?")
_KEYS_OF_MODE = {
    "always": set(),
    "hours": {"start", "end"},
    "night": {"minutes_before_sunset", "minutes_after_sunrise"},
}


def _time_of_day(value: object) -> time:
    if isinstance(value, time):
        return value
    if match := _TIME.fullmatch(str(value)):
        return time(int(match[1]) % 24, int(match[2]))
    raise ValueError("must be a time on the 24-hour clock, such as 20:30")


Mode = Annotated[Literal["always", "hours", "night"], BeforeValidator(lambda v: str(v).lower())]
TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]


class ScheduleSettings(Section):
    mode: Mode = "always"
    start: TimeOfDay | None = None
    end: TimeOfDay | None = None
    minutes_before_sunset: float = Field(default=30, ge=-360, le=360)
    minutes_after_sunrise: float = Field(default=30, ge=-360, le=360)

    @model_validator(mode="after")
    def _check_keys_suit_the_mode(self) -> Self:
        if idle := sorted(self.model_fields_set - _KEYS_OF_MODE[self.mode] - {"mode"}):
            needed = next(mode for mode, keys in _KEYS_OF_MODE.items() if idle[0] in keys)
            raise ValueError(f"{idle[0]} has no effect with mode: {self.mode}; it is for {needed}")
        if self.mode == "hours" and (None in (self.start, self.end) or self.start == self.end):
            raise ValueError("mode: hours needs a start and a different end, such as 20:00, 06:00")
        return self
