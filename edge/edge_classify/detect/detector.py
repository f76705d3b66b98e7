"""The detector that cards and microphones share."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from edge_classify.detect.calls import CallCounter
from edge_classify.detect.context import WINDOWS_AFTER
from edge_classify.detect.events import Event, EventTracker
from edge_classify.detect.faint_events import FaintTracker
from edge_classify.detect.model import Model
from edge_classify.detect.network import NO_FEATURES, ScoredWindow, ScoreMap
from edge_classify.detect.second_look import Rescorer
from edge_classify.detect.spectrogram import Hop, StreamingSpectrogram
from edge_classify.detect.windows import Window, Windower


class Detector:
    """Finds the events in one channel. Each method returns those that have just ended.

    `on_window` is told the start, in seconds, and the scores of every window, so none is screened.
    With `keep_faint`, events somewhat below the threshold collect in `faint_events`. With more
    `hops_at_once`, events come later and are the same, and each stage finds its code and data still
    in the cache.
    """

    def __init__(
        self,
        model: Model,
        sample_rate: int,
        on_window: Callable[[float, ScoreMap], None] | None = None,
        *,
        keep_faint: bool = False,
        hops_at_once: int = 1,
    ) -> None:
        info = model.info
        self._on_window = on_window
        self._network = model.network
        self._namer, self._species_thresholds = model.namer, model.species_thresholds
        self._front_end = info.front_end
        self._spectrogram = StreamingSpectrogram(sample_rate, info.front_end)
        self._windower = Windower(info.front_end)
        self._screening = None if on_window else model.screening_scorer()
        look, judge = info.second_look, model.judge_network
        self._rescorer = Rescorer(look, info.labels, judge) if look and judge else None
        hops_late = hops_at_once + WINDOWS_AFTER + 1  # A screened window may wait for the next.
        self._calls = CallCounter(info.front_end, self._spectrogram.column_s, hops_late)
        self._hops_at_once = hops_at_once
        self._waiting: list[Hop] = []
        self._rivals = []
        if info.rivals:  # Imported here, so that only such models pay for scipy.ndimage.
            from edge_classify.detect.rivals import Rivals

            self._rivals = [Rivals(labels, info) for labels in info.rivals]
        axes = info.front_end, self._spectrogram.column_s, sample_rate / 2
        self._trackers = {
            info.labels.index(label): EventTracker(label, threshold, *axes, model.feature_pool())
            for label, threshold in info.thresholds.items()
        }
        self._faint_trackers = {
            info.labels.index(label): FaintTracker(label, threshold, *axes, model.feature_pool())
            for label, threshold in info.thresholds.items()
            if keep_faint
        }
        self.faint_events: list[Event] = []

    @property
    def open_events(self) -> list[Event]:
        """The events that are still growing, as they stand. A species is named only at the end."""
        events = [event for tracker in self._trackers.values() for event in tracker.open_events]
        if namer := self._namer:
            return [replace(each, false_alarm=namer.named(each).false_alarm) for each in events]
        return events

    def feed(self, samples: NDArray[Any]) -> list[Event]:
        """Take the next samples: signed integers or floats, any number of them."""
        return self.feed_hops(self._spectrogram.feed(samples))

    def feed_hops(self, hops: Iterable[Hop]) -> list[Event]:
        """Take sound that is already a spectrogram."""
        events: list[Event] = []
        for hop in hops:
            self._waiting.append(hop)
            if len(self._waiting) == self._hops_at_once:
                events += self._score_waiting()
        return events

    def skip(self, frames: int) -> list[Event]:
        """Let time pass that was not recorded."""
        return self.feed_hops(self._spectrogram.skip(frames))

    def finish(self) -> list[Event]:
        """Analyse what is left of the last window, and end the stream."""
        events = self.feed_hops(self._spectrogram.finish())
        events += self._score_waiting()
        events += self._score(self._windower.finish(), math.inf)
        for tracker in self._trackers.values():
            events += map(self._completed, tracker.close())
        for faint in self._faint_trackers.values():
            self.faint_events += map(self._completed, faint.close())
        return events

    def _completed(self, event: Event) -> Event:
        counted = self._calls.counted(event)
        return self._namer.named(counted, self._species_thresholds) if self._namer else counted

    def _score_waiting(self) -> list[Event]:
        hops, self._waiting = self._waiting, []
        if not hops:
            return []
        windows = list(self._windower.feed(self._calls.keeping(hops)))
        return self._score(windows, hops[-1].first_column - self._front_end.hop_columns)

    def _score(self, windows: Iterable[Window], drawn_to: float) -> list[Event]:
        """`drawn_to` is the column up to which every window that will begin has now come."""
        scored: Iterable[ScoredWindow] = map(self._scored, windows)
        if self._screening:
            scored, drawn_to = self._screening.feed(windows, drawn_to)
        scored = map(self._without_beaten_rivals, scored)  # Before a doubt can change their order.
        if self._rescorer:
            scored = self._rescorer.feed(scored, drawn_to)
        return [event for each in scored for event in self._track(each)]

    def _scored(self, window: Window) -> ScoredWindow:
        if self._front_end.view == "plain":
            return ScoredWindow.of(window, self._network)
        # Imported here, so that only such models pay for scipy.ndimage.
        from edge_classify.detect.views import score_views

        scores = score_views(self._network, self._network.label_count, window, self._front_end)
        return ScoredWindow(window, scores, NO_FEATURES)

    def _without_beaten_rivals(self, scored: ScoredWindow) -> ScoredWindow:
        for rivals in self._rivals:
            scored = replace(scored, scores=rivals.without_beaten(scored.window, scored.scores))
        return scored

    def _track(self, scored: ScoredWindow) -> list[Event]:
        window, scores, features = scored.window, scored.scores, scored.features
        if self._on_window:
            self._on_window(window.first_column * self._spectrogram.column_s, scores)
        events: list[Event] = []
        for index, tracker in self._trackers.items():
            own = window, scores[:, :, index], scored.best_scores[index]
            events += map(self._completed, tracker.add(*own, features))
            if faint := self._faint_trackers.get(index):
                ended = faint.add(*own, tracker.is_open, features)
                self.faint_events += map(self._completed, ended)
        return events
