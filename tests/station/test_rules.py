"""Clear bouts, and trying rules on stored events."""

import json
import re
from dataclasses import replace
from datetime import timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml

from edge_classify.batch import demo_sounds
from edge_classify.config.settings import Rule
from edge_classify.detect.events import Event
from edge_classify.station.rules import RuleCounter, Watch
from edge_classify.store.database import open_store
from edge_classify.store.verdicts import confirm, mark_unsure, reject, relabel
from tests.support.batch import run
from tests.support.replay import RATE, Replay, night_sound
from tests.support.servers import Webhook
from tests.support.surveys import DUSK, call, record

SAMPLE = (Path(__file__).parents[2] / "deploy" / "station.yaml").read_text()
[SAMPLE_RULE] = yaml.safe_load(re.sub(r"(?m)^#(?=\w|  )", "", SAMPLE))["alerts"]["rules"]


@cache
def mouse_every_5_s():
    sound = night_sound(5).copy()
    whistles = demo_sounds.mouse_whistles(np.random.default_rng(2), 2)
    sound[RATE : 3 * RATE] += (whistles * 32767).astype(np.int16)
    return sound


def alerts_live(folder, sound, seconds, rule):
    with Webhook() as webhook:
        alerts = {"rules": [rule], "webhook": {"url": webhook.url}, "health_every_hours": 0}
        Replay(folder / "results", sound, alerts=alerts, site="North").run(seconds)
    return sorted(webhook.accepted, key=lambda message: message["time"])


def tried(folder, *rules, options=(), expect=0, **settings):
    config = folder / "rules.yaml"
    config.write_text(json.dumps({"alerts": {"rules": rules}} | settings))
    return run("alerts", "--config", config, "--out", folder / "results", *options, expect=expect)


def totals(folder, rule, **settings):
    [result] = json.loads(tried(folder, rule, options=["--json"], **settings))["rules"]
    return {each.pop("site"): each for each in result["recorders"]}


def test_one_clear_bout_meets_the_sample_rule(tmp_path):
    [alert] = alerts_live(tmp_path, mouse_every_5_s(), 5, SAMPLE_RULE)
    assert re.match(r"North: small_mammal heard, a bout of \d+ calls", alert["text"])
    assert (alert["events"], alert["first_event"]) == (1, alert["last_event"])


def test_thirty_real_rat_calls_in_two_bouts_meet_the_sample_rule(tmp_path, real_audio):
    files = sorted(real_audio.glob("corpus/train/small_mammal/bushwick-nightcrawlers/*"))[:30]
    sound = night_sound(20).copy()
    for number, file in enumerate(files):
        samples, _ = soundfile.read(file, dtype="int16")
        start = round((1 + 10 * (number // 15) + 0.25 * (number % 15)) * RATE)
        sound[start : start + len(samples)] += samples
    [alert] = alerts_live(tmp_path, sound, 20, SAMPLE_RULE)
    assert int(alert["time"][17:19]) < 10


@pytest.mark.parametrize(
    ("rule", "alerts"),
    [
        ({"events": 1, "cooldown_minutes": 0}, 4),
        ({"events": 3, "cooldown_minutes": 0}, 4),
        ({"events": 3, "cooldown_minutes": 0.15}, 2),
        ({"events": 3, "cooldown_minutes": 0, "bout_calls": 0}, 1),
        ({"events": 2, "cooldown_minutes": 0, "bout_calls": 100}, 2),
    ],
)
def test_stored_events_give_the_alerts_that_the_station_sent(tmp_path, rule, alerts):
    rule = {"label": "small_mammal"} | rule
    assert len(alerts_live(tmp_path, mouse_every_5_s(), 20, rule)) == alerts
    assert totals(tmp_path, rule)["North"]["alerts"] == alerts


@pytest.mark.parametrize(
    ("label", "calls", "score", "alerts"),
    [
        ("small_mammal", 5, 0.8, 1),
        ("small_mammal", 4, 0.95, 0),
        ("small_mammal", 12, 0.79, 0),
        ("small_mammal", None, 0.95, 0),
        ("bat", 20, 0.95, 0),
    ],
)
def test_a_clear_bout_is_a_small_mammals_with_enough_calls(tmp_path, label, calls, score, alerts):
    with open_store(tmp_path / "results", create=True) as store:
        record(store, [replace(call(label, score=score), calls=calls)])
    assert totals(tmp_path, {"label": label, "events": 3})["hedge"]["alerts"] == alerts


@pytest.fixture
def reviewed(tmp_path):
    """Six nights with two events each, and a quiet one. Another site has one event."""
    pair = [call("small_mammal", 0.1, score=0.7), call("small_mammal", 0.7, score=0.9)]
    with open_store(tmp_path / "results", create=True) as store:
        nights = [record(store, pair, DUSK + timedelta(days=n)) for n in range(6)]
        record(store, [call("bat")], DUSK + timedelta(days=6))
        record(store, pair[:1], site="barn")
        reject(store, *nights[0], nights[1][0], nights[2][0], nights[3][0], nights[4][0])
        relabel(store, nights[1][1], name="bat")
        confirm(store, nights[2][1])
        relabel(store, nights[3][1], name="wood mouse")
        mark_unsure(store, nights[4][1])
    return tmp_path


def test_alerts_are_counted_by_the_week_and_by_what_review_decided(reviewed):
    lines = tried(reviewed, {"label": "small_mammal", "events": 2}).splitlines()
    assert [re.sub(r" \(.*\)", "", line) for line in lines] == [
        "Rule 1: small_mammal, 2 events within 10 minutes",
        "  barn: 0 alerts in 1 night.",
        "  hedge: 6 alerts in 7 nights, or 6 a week. "
        "When checked, 2 rejected, 2 verified and 2 undecided.",
    ]


def test_a_trial_keeps_to_the_least_score_and_the_thresholds(reviewed):
    rule = {"label": "small_mammal"}
    assert totals(reviewed, rule)["barn"]["alerts_a_week"] == 7
    assert totals(reviewed, rule | {"min_score": 0.8})["barn"]["alerts"] == 0
    assert totals(reviewed, rule, thresholds={"small_mammal": 0.8})["barn"]["alerts"] == 0


def test_recordings_with_no_time_are_left_out_and_counted(tmp_path):
    soundfile.write(tmp_path / "mouse.wav", mouse_every_5_s(), RATE)
    run(tmp_path / "mouse.wav", "--out", tmp_path / "results", "--jobs", 1)
    output = tried(tmp_path, SAMPLE_RULE)
    assert "the rule was not tried" in output
    assert "Left out, with no time: 1 recording." in output


def test_a_trial_with_no_rule_or_a_misspelt_one_is_refused(reviewed):
    assert "no alerts.rules" in tried(reviewed, expect=1)
    assert "does not detect 'smal mamal'" in tried(reviewed, {"label": "smal mamal"}, expect=1)


@pytest.mark.parametrize(
    ("name_score", "texts"),
    [
        (0.3, [None, "small_mammal heard"]),
        (0.6, ["Wood mouse heard"] * 2),
        (None, ["Wood mouse heard"] * 2),
    ],
)
def test_a_doubtful_name_alerts_only_as_its_group(name_score, texts):
    event = Event("Wood mouse", 0, 1, 0.9, 4e4, 6e4, named_from="small_mammal")
    said = []
    for labels in ["Wood mouse"], ["small_mammal", "Wood mouse"]:
        watch = Watch(Rule(label=labels[0]), frozenset(labels), frozenset())
        alert = RuleCounter(watch, {}, {}).count(1, replace(event, name_score=name_score), 0)
        said.append(alert and alert.text)
    assert said == texts
