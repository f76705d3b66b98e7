import json

import numpy as np
import pytest

from edge_classify.errors import UserError
from tests.support.replay import AUDIOMOTH, Replay, night_sound
from tests.support.servers import Webhook, wait_for

BAT_EVERY_5_S = night_sound(5, 1)


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server


def station(tmp_path, webhook, *rules, sound=BAT_EVERY_5_S, alerts=None, **options):
    usual = {"rules": rules, "webhook": {"url": webhook.url}, "health_every_hours": 0}
    return Replay(tmp_path, sound, alerts=usual | (alerts or {}), site="North", **options)


def sent(replay, webhook):
    wait_for(lambda: not replay.rows("SELECT * FROM outbox"), "the outbox to empty")
    return webhook.accepted


def test_three_events_raise_one_alert_and_the_next_waits_for_the_cool_down(tmp_path, webhook):
    rule = {"label": "Bat", "events": 3, "within_minutes": 1, "cooldown_minutes": 0.45}
    first, second = sent(station(tmp_path, webhook, rule).run(45), webhook)
    assert first["text"].startswith("North: 3 bat events within 1 minutes")
    assert first["first_event"][11:19] in ("22:00:00", "22:00:01")
    assert first["last_event"][11:19] in ("22:00:10", "22:00:11")
    assert second["last_event"][11:19] in ("22:00:40", "22:00:41")
    assert first["id"] != second["id"]


def test_events_too_far_apart_or_of_another_label_raise_none(tmp_path, webhook):
    rules = [{"label": "bat", "events": 2, "within_minutes": 0.05}, {"label": "insect"}]
    replay = station(tmp_path, webhook, *rules).run(15)
    assert len(replay.rows("SELECT * FROM events WHERE label = 'bat'")) == 3
    assert sent(replay, webhook) == []


def test_counts_and_cool_downs_survive_reboots(tmp_path, webhook):
    for minute, alerts_so_far in enumerate([0, 1, 1, 1]):
        options = {"start": f"2026-06-01T22:0{minute}:00+00:00", "boot_id": str(minute)}
        replay = station(tmp_path, webhook, {"label": "bat", "events": 2}, **options).run(5)
        assert len(sent(replay, webhook)) == alerts_so_far


def test_a_date_that_went_back_does_not_silence_the_rules(tmp_path, webhook):
    for year in ("2026", "2025"):
        options = {"start": f"{year}-06-01T22:00:00+00:00", "boot_id": year}
        replay = station(tmp_path, webhook, {"label": "bat"}, **options).run(5)
    assert len(sent(replay, webhook)) == 2


def test_deafness_is_told_once_across_restarts_and_so_is_recovery(tmp_path, webhook):
    replay = station(tmp_path, webhook, sound=night_sound(2)).at(1, inputs=[])
    assert sent(replay.run(400), webhook) == []
    replay.run(400).at(900, inputs=[AUDIOMOTH]).run(165)
    assert [message["state"] for message in sent(replay, webhook)] == ["unplugged", "listening"]


def test_a_microphone_that_works_only_for_moments_is_told_of(tmp_path, webhook):
    replay = station(tmp_path, webhook, sound=night_sound(2), alerts={"deaf_after_minutes": 1})
    for at_s in range(0, 100, 20):
        replay.at(at_s + 1, is_stalled=True).at(at_s + 20, is_stalled=False)
    assert [message["state"] for message in sent(replay.run(100), webhook)] == ["stalled"]


def test_a_warning_of_clipping_does_not_hide_later_deafness(tmp_path, webhook):
    loud = np.sign(night_sound(2)) * np.int16(32767)
    replay = station(tmp_path, webhook, sound=loud, alerts={"deaf_after_minutes": 0.02})
    replay.at(9, inputs=[]).run(30)
    assert [message["state"] for message in sent(replay, webhook)] == ["clipping", "unplugged"]


def test_only_the_latest_health_message_waits_for_the_link(tmp_path, webhook):
    webhook.answer = lambda body: 503
    replay = station(tmp_path, webhook, alerts={"health_every_hours": 4 / 3600}).run(12)
    [waiting] = replay.rows("SELECT body FROM outbox")
    health = json.loads(waiting["body"])
    assert (health["kind"], health["state"]) == ("health", "listening")
    assert 8 <= health["tonight"]["effort_s"] <= 12


def test_a_rule_that_could_never_fire_is_refused(tmp_path, webhook):
    with pytest.raises(UserError, match=r"does not detect 'rat'.*small_mammal"):
        station(tmp_path, webhook, {"label": "rat"}).run(1)
