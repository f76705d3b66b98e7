import json
import threading
from contextlib import suppress

import pytest

from edge_classify.config.settings import AlertSettings
from edge_classify.station import delivery
from edge_classify.station.delivery import Outbox, OutboxSender, open_links
from edge_classify.station.status import read_status, status_lines
from edge_classify.store.database import open_store
from edge_classify.store.listening import backlog, held_back, save_messages, unsent_messages
from tests.support.replay import Replay, night_sound
from tests.support.servers import Broker, Webhook, wait_for

MANY_ROUNDS = 12


class Link:
    """An outbox with one destination, whose messages are told apart by a number."""

    def __init__(self, **settings):
        self.outbox = Outbox(open_links(AlertSettings(**settings)))
        [self.destination] = self.outbox.links
        self.sender = OutboxSender(self.outbox, self.destination)

    def add(self, *numbers, kind="alert"):
        for number in numbers:
            self.outbox.add(kind, json.dumps({"n": number}))
        return self

    def send(self, rounds=1):
        return [self.sender.send_round() for _ in range(rounds)][-1]

    def finish(self):
        self.sender.finish()
        self.sender.join()

    def left(self):
        """The number of each message that is left, and whether it is held back."""
        messages = self.outbox.messages(self.destination)
        return {json.loads(each.body)["n"]: each.is_held_back for each in messages}


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def link(webhook):
    return Link(webhook={"url": webhook.url, "token": "s3cret"})


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as broker:
        yield broker


def numbers(bodies):
    return [body["n"] for body in bodies]


def test_after_an_outage_the_newest_alert_goes_first_and_faults_stay_in_order(broker, caplog):
    link = Link(mqtt=broker.settings()).add(1).add(2, 3, kind="fault").add(4, 5)
    broker.stop()
    link.sender.start()
    wait_for(lambda: "MQTT broker 127.0.0.1: Connection refused" in caplog.text, "a failed try")
    link.finish()
    broker.start()
    assert link.send() is None
    assert [(topic[8:], body["n"]) for topic, body in broker.collect()] == [
        *(("alert", 5), ("alert", 4), ("alert", 1)),
        *(("fault", 2), ("fault", 3)),
    ]
    assert caplog.text.count("Connection refused") == 1
    assert "s3cret" not in caplog.text


def test_a_broker_gets_the_client_id_that_it_demands(broker):
    with (broker.folder / "acl").open("a") as acl:
        acl.write("pattern write only/%c/#\n")
    broker.stop()
    broker.start()
    assert "Not authorized" in Link(mqtt=broker.settings(topic="only/pi-7")).add(1).send()
    named = broker.settings(topic="only/pi-7", client_id="pi-7")
    assert "nobody is subscribed" in Link(mqtt=named).add(1).send()


def test_a_stopped_sender_begins_no_delivery_that_could_not_be_recorded(link, webhook):
    webhook.answer = lambda body: link.sender.stop() or 200
    link.add(1, 2).send()
    assert (numbers(webhook.accepted), link.left()) == ([2], {1: False})


def test_the_sender_tries_again_by_itself(link, webhook):
    webhook.answer = lambda body: 200 if len(webhook.requests) > 1 else 503
    link.add(1).sender.start()
    wait_for(lambda: webhook.accepted, "the second try")
    link.finish()


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        ({"password": "wrong-s3cret"}, "Not authorized"),
        ({"topic": "forbidden"}, "Not authorized"),
        ({"topic": "unread"}, "nobody is subscribed to unread/alert"),
        ({"ca_file": None}, "certificate verify failed"),
        ({"ca_file": "missing.crt"}, "No such file"),
        ({"ca_file": None, "tls": False}, "check the link, `port` and `tls`"),
    ],
)
def test_what_the_broker_did_not_take_is_kept_with_the_reason(broker, mistake, reason):
    link = Link(mqtt=broker.settings(**mistake)).add(1)
    failure = link.send()
    assert reason in failure
    assert "s3cret" not in failure
    assert [each.last_error for each in link.outbox.messages("mqtt")] == [failure]


def test_a_webhook_gets_a_long_backlog_with_its_token(link, webhook):
    assert link.add(*range(120)).send() is None
    assert numbers(webhook.accepted) == list(reversed(range(120)))
    path, headers = webhook.requests[0]
    assert (path, headers["Authorization"]) == ("/hook/s3cret-path?key=s3cret-key", "Bearer s3cret")


@pytest.mark.parametrize("status", [302, 400, 500, 503])
def test_a_refused_message_blocks_no_other_and_is_held_back(link, webhook, status):
    webhook.answer = lambda body: status if body["n"] == 2 else 200
    assert link.add(1, 2, 3).send() == f"webhook at 127.0.0.1: answered with HTTP {status}"
    assert (numbers(webhook.accepted), link.left()) == ([3, 1], {2: False})
    assert link.send(MANY_ROUNDS) is None
    assert link.left() == {2: True}
    for number in range(4, 4 + MANY_ROUNDS):
        link.add(number).send()
    assert len(webhook.requests) - len(webhook.accepted) <= 9
    assert link.left() == {}


@pytest.mark.parametrize("status", [302, 401, 404, 429, 500, 503])
def test_a_destination_that_takes_nothing_sets_nothing_aside(link, webhook, status):
    link.add(0).send()
    webhook.answer = lambda body: status
    link.add(1, 2, 3).send(MANY_ROUNDS)
    assert link.left() == {1: False, 2: False, 3: False}
    webhook.answer = lambda body: 200
    link.send()
    assert numbers(webhook.accepted) == [0, 3, 2, 1]


def test_a_message_that_was_set_aside_is_tried_again_when_another_gets_through(link, webhook):
    webhook.answer = lambda body: 400
    link.add(1).send(MANY_ROUNDS)
    assert (link.left(), len(webhook.requests)) == ({1: True}, 5)
    webhook.answer = lambda body: 200
    link.add(2).send()
    assert numbers(webhook.accepted) == [2, 1]


def test_many_refused_alerts_do_not_keep_back_a_fault(link, webhook):
    webhook.answer = lambda body: 200 if body["n"] == 99 else 500
    link.add(*range(30)).add(99, kind="fault").send()
    assert numbers(webhook.accepted) == [99]


def test_a_message_set_aside_by_a_short_outage_arrives_by_itself(link, webhook, monkeypatch):
    monkeypatch.setattr(delivery, "_LAST_RETRY_S", 0.01)
    webhook.answer = lambda body: 200 if body["n"] == 1 else 503
    link.add(1, 2).send(MANY_ROUNDS)
    assert link.left() == {2: True}
    monkeypatch.setattr(delivery, "_FIRST_RETRY_S", 0.01)
    link.sender.start()
    wait_for(lambda: len(webhook.requests) > 10, "further tries")
    webhook.answer = lambda body: 200
    wait_for(lambda: numbers(webhook.accepted) == [1, 2], "the alert")
    link.finish()


def test_a_message_that_is_blamed_is_not_repeated_for_ever(link, webhook, monkeypatch):
    monkeypatch.setattr(delivery, "_LAST_RETRY_S", 0.01)
    monkeypatch.setattr(delivery, "_FIRST_RETRY_S", 0.01)
    webhook.answer = lambda body: 400
    link.add(1).sender.start()
    wait_for(lambda: not link.left(), "it to be given up")
    link.finish()
    assert len(webhook.requests) == 8


def test_the_outbox_has_limits_and_its_copy_survives_a_failed_save(tmp_path, monkeypatch):
    monkeypatch.setattr(delivery, "MAX_WAITING", 3)
    monkeypatch.setattr(delivery, "MAX_PICTURES", 2)
    outbox = Outbox({"notify.1": None})
    for number in "1234":
        outbox.add("alert", number, b"picture")
        with suppress(OSError), outbox.saving():
            raise OSError
    with open_store(tmp_path, create=True) as store, outbox.saving() as changes:
        save_messages(store, changes)
        kept = [(each.body, each.picture) for each in unsent_messages(store)]
        assert kept == [("2", None), ("3", b"picture"), ("4", b"picture")]
        assert backlog(store) == (3, None)
        assert [each.body for each in held_back(store, 9)[1]] == ["1"]


def station(tmp_path, **links):
    alerts = {"rules": [{"label": "bat"}], "health_every_hours": 0, **links}
    return Replay(tmp_path / "results", night_sound(5, 1), alerts=alerts, site="North")


def test_messages_wait_across_a_restart(tmp_path, webhook):
    webhook.answer = lambda body: 503
    replay = station(tmp_path, webhook={"url": webhook.url}).run(5)
    status = read_status(replay.settings.out)
    assert status_lines(status)[-1].endswith(
        "1 message (webhook at 127.0.0.1: answered with HTTP 503)"
    )
    webhook.answer = lambda body: 200
    replay.at(5.5, lambda: wait_for(lambda: webhook.accepted, "delivery")).run(1)
    assert [body["kind"] for body in webhook.accepted] == ["alert"]
    assert read_status(replay.settings.out).backlog == 0


def test_status_shows_a_message_whose_destination_has_gone(tmp_path, webhook):
    webhook.answer = lambda body: 503
    station(tmp_path, webhook={"url": webhook.url}).run(5)
    Replay(tmp_path / "results", night_sound(2)).run(1)
    status = read_status(tmp_path / "results")
    assert (status.backlog, status.set_aside) == (0, 1)
    assert status_lines(status)[-1].strip() == (
        "2026-06-01 22:00 North: bat heard (not yet checked) "
        "(its address under alerts.webhook is no longer in the settings)"
    )


def test_a_link_that_hangs_holds_up_neither_listening_nor_the_other_link(tmp_path, webhook, broker):
    released = threading.Event()
    webhook.answer = lambda body: released.wait() and 200
    replay = station(tmp_path, webhook={"url": webhook.url}, mqtt=broker.settings())

    def look_and_release():
        try:
            assert [topic for topic, _ in wait_for(broker.collect, "MQTT")] == ["field/a/alert"]
            assert len(replay.rows("SELECT * FROM events WHERE label = 'bat'")) == 2
        finally:
            released.set()

    replay.at(10, look_and_release).run(10.5)


def test_a_microphone_plugged_in_again_by_day_ends_its_fault(tmp_path, webhook):
    alerts = {"webhook": {"url": webhook.url}, "deaf_after_minutes": 1, "health_every_hours": 0}
    schedule = {"mode": "night"}
    place = {"latitude": 51.5, "longitude": 0, "schedule": schedule, "alerts": alerts}
    replay = Replay(tmp_path, night_sound(2), "2026-06-01T12:00:00+00:00", **place)
    working, replay.inputs = replay.inputs, []
    replay.at(100, inputs=working).run(200)
    assert [body["state"] for body in webhook.accepted] == ["unplugged", "paused"]
