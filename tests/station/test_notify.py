"""Apprise addresses, against a mail server and an HTTP server on loopback."""

import base64
import io
from email.header import decode_header
from urllib.parse import unquote_plus

import apprise
import numpy as np
import pytest
from PIL import Image

from edge_classify.config.settings import AlertSettings
from edge_classify.errors import UserError
from edge_classify.station import delivery
from edge_classify.station.alerts import compose
from edge_classify.station.coverage import Boot, Station
from edge_classify.station.delivery import open_links
from edge_classify.station.doctor import try_links
from edge_classify.station.links import LinkError, RefusedError
from edge_classify.station.status import read_status
from edge_classify.store.listening import Message
from tests.support.replay import Replay, night_sound
from tests.support.servers import MailServer, NtfyServer, Webhook, free_port, wait_for


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server


@pytest.fixture
def http():
    with Webhook() as server:
        server.address = f"json://user:s3cret@127.0.0.1:{server.server_port}/s3cret-path"
        yield server


@pytest.fixture
def ntfy():
    with NtfyServer() as server:
        yield server


def send(address, picture=None):
    body = compose("alert", Station("pi"), Boot("a", 1_780_000_000, False), 0, {"text": "rat"})
    [link] = open_links(AlertSettings(notify=address)).values()
    link.send(Message("", "alert", body, picture))


def listen(folder, *addresses, until):
    alerts = {"rules": [{"label": "bat"}], "health_every_hours": 0, "notify": addresses}
    replay = Replay(folder, night_sound(5, 1), alerts=alerts, site="<b>North</b>")
    return replay.at(4.5, lambda: wait_for(until, "the alert")).run(5)


def test_an_alert_arrives_by_mail_with_a_spectrogram_of_the_call(tmp_path, mail):
    listen(tmp_path, mail.address, until=lambda: mail.accepted)
    [message] = mail.accepted
    assert message["Subject"] == "<b>North</b>: bat"
    text = message.get_body(["plain"]).get_content()
    assert text.splitlines() == [
        "<b>North</b>: bat heard (not yet checked)",
        "2026-06-01 22:00 UTC",
    ]
    assert not any(
        "<b>" in part.get_content()
        for part in message.walk()
        if part.get_content_subtype() == "html"
    )
    [attachment] = message.iter_attachments()
    picture = np.asarray(Image.open(io.BytesIO(attachment.get_content())).convert("L"))
    dark_khz = 125 * (1 - np.nonzero(picture < 80)[0] / len(picture))
    assert 35 < np.median(dark_khz) < 80


def test_each_address_is_a_destination_of_its_own(tmp_path, mail, http):
    mail.reply = "554 s3cret-of-the-server"
    listen(tmp_path, mail.address, http.address, until=lambda: http.accepted)
    assert base64.b64decode(http.accepted[0]["attachments"][0]["base64"]).startswith(b"\x89PNG")
    status = read_status(tmp_path)
    assert (status.backlog, status.backlog_reason[:17]) == (1, "notify.1 (E-Mail)")
    assert "s3cret" not in status.model_dump_json()
    assert not any(b"s3cret" in file.read_bytes() for file in tmp_path.glob("detections*"))


@pytest.mark.parametrize("slip", ["", "&from=typo@example.org"])
def test_a_waiting_alert_outlasts_a_change_to_the_list_or_its_address(tmp_path, mail, http, slip):
    mail.reply = "451 Try later"
    http.answer = lambda body: 503
    replay = listen(tmp_path, http.address, mail.address + slip, until=lambda: http.requests)
    assert read_status(tmp_path).backlog_reason.count("notify.") == 2
    mail.reply, replay.sound = "250 OK", night_sound(2)
    alerts = AlertSettings(notify=mail.address, health_every_hours=0)
    replay.settings = replay.settings.model_copy(update={"alerts": alerts})
    replay.at(5.5, lambda: wait_for(lambda: mail.accepted, "the alert")).run(1)
    assert [each["Subject"] for each in mail.accepted] == ["<b>North</b>: bat"]
    as_json = read_status(tmp_path).model_dump(mode="json")  # Its keys are released.
    assert (as_json["backlog"], as_json["set_aside"], len(as_json["latest_set_aside"])) == (0, 1, 1)


def test_ntfy_takes_a_message(http):
    send(f"ntfy://127.0.0.1:{http.server_port}/island?mode=private&image=no")
    [message] = http.accepted
    assert (message["topic"], message["title"]) == ("island", "pi: alert")
    assert "the station's clock is not trusted" in message["message"]


@pytest.mark.parametrize(
    "address",
    [
        "ntfy://127.0.0.1:{port}/island?mode=private",
        "tgram://123456789:s3cret/987654321",
        f"discord://{'1' * 24}/{'t' * 64}",
    ],
    ids=["ntfy", "Telegram", "Discord"],
)
def test_a_chat_service_is_sent_the_words_and_the_picture(http, monkeypatch, address):
    address = address.format(port=http.server_port)
    service = type(apprise.Apprise.instantiate(address))
    loopback = f"http://127.0.0.1:{http.server_port}/"
    monkeypatch.setattr(service, "notify_url", loopback, raising=False)
    send(address, b"PNG of the call")
    words = [decode_header(headers.get("X-Message", "")) for _, headers in http.requests]
    sent = repr([http.accepted, words, [unquote_plus(path) for path, _ in http.requests]])
    assert (sent.count("pi: rat"), sent.count("PNG of the call")) == (1, 1)
    assert "github.com" not in sent + "".join(str(headers) for _, headers in http.requests)


def test_a_service_that_refuses_the_picture_still_gets_the_words(http):
    http.answer = lambda body: 413 if body["attachments"] else 200
    send(http.address, b"picture")
    assert [body["attachments"] for body in http.accepted] == [[]]


@pytest.mark.parametrize("status", [302, 400, 500])
def test_a_refusal_is_named_by_its_status(http, status):
    http.answer = lambda body: status
    with pytest.raises(RefusedError, match=rf"^notify.1 \(JSON\): answered with HTTP {status}$"):
        send(http.address)


def test_an_outage_or_a_wrong_password_is_not_the_fault_of_the_message(mail):
    closed = f"json://127.0.0.1:{free_port()}/s3cret"
    for address in (closed, mail.address.replace(mail.PASSWORD, "wrong-s3cret")):
        with pytest.raises(LinkError, match="check the link, address and login") as failure:
            send(address)
        assert not isinstance(failure.value, RefusedError)
        assert "s3cret" not in str(failure.value)
    assert mail.accepted == []


@pytest.fixture
def has_set_aside(monkeypatch, caplog):
    """Makes retries quick, and gives a check that a message has been held back."""
    monkeypatch.setattr(delivery, "_FIRST_RETRY_S", 0.01)
    monkeypatch.setattr(apprise.URLBase, "throttle", lambda *_, **__: None)
    return lambda: "A message is held back" in caplog.text


def set_aside(folder):
    return [each.reason for each in read_status(folder).latest_set_aside]


def test_each_ntfy_topic_gets_an_alert_once_though_another_refuses(tmp_path, ntfy, has_set_aside):
    ntfy.forbidden = ["s3cret-boat"]
    address = ntfy.address("warden", "ranger", "s3cret-boat")
    replay = listen(tmp_path, address, until=has_set_aside)
    assert sorted(ntfy.topics) == ["ranger", "warden"]
    assert set_aside(tmp_path) == ["notify.1, target 3 (ntfy): answered with HTTP 403"]
    assert read_status(tmp_path).backlog == 0

    replay.sound = night_sound(2)
    for topics, expected in [
        (["warden", "ranger", "s3cret-boat"], ["ranger", "warden"]),  # A restart.
        (["warden", "ranger", "boat"], ["boat", "ranger", "warden"]),  # The topic is corrected.
    ]:
        alerts = AlertSettings(notify=ntfy.address(*topics), health_every_hours=0)
        replay.settings = replay.settings.model_copy(update={"alerts": alerts})
        replay.run(1)
        assert sorted(ntfy.topics) == expected
    assert set_aside(tmp_path) == []


@pytest.mark.parametrize("key", ["to", "cc", "bcc"])
def test_each_mailbox_gets_an_alert_once_though_another_refuses(tmp_path, mail, has_set_aside, key):
    mail.unknown_mailboxes = ["gone@example.org"]
    others = "gone@example.org,ranger@example.org"
    address = mail.address + (f",{others}" if key == "to" else f"&{key}={others}")
    listen(tmp_path, address, until=has_set_aside)
    assert sorted(mail.recipients) == ["ranger@example.org", "warden@example.org"]
    assert set_aside(tmp_path) == ["notify.1, target 2 (E-Mail): the message was not accepted"]


def test_removing_a_target_that_refuses_repeats_nothing_to_the_others(tmp_path, ntfy):
    ntfy.forbidden = ["boat"]
    replay = listen(tmp_path, ntfy.address("warden", "boat"), until=lambda: ntfy.topics)
    alerts = AlertSettings(notify=ntfy.address("warden"), health_every_hours=0)
    replay.settings = replay.settings.model_copy(update={"alerts": alerts})
    replay.sound = night_sound(2)
    replay.run(1)
    assert (ntfy.topics, read_status(tmp_path).backlog) == (["warden"], 0)


def test_nothing_is_held_back_while_every_target_refuses(tmp_path, ntfy, monkeypatch):
    monkeypatch.setattr(delivery, "_FIRST_RETRY_S", 0.001)
    ntfy.forbidden = ["warden", "boat"]
    listen(tmp_path, ntfy.address("warden", "boat"), until=lambda: len(ntfy.requests) > 30)
    assert (read_status(tmp_path).backlog, set_aside(tmp_path)) == (2, [])


def test_the_doctor_tries_each_target(ntfy):
    ntfy.forbidden = ["boat"]
    links = open_links(AlertSettings(notify=ntfy.address("warden", "boat")))
    body = compose("test", Station("pi"), Boot("a", 1_780_000_000, True), 0, {"text": "test"})
    assert [(each.check, each.outcome) for each in try_links(links, body)] == [
        ("notify.1, target 1", "ok"),
        ("notify.1, target 2", "failed"),
    ]


def test_too_many_targets_are_refused(ntfy):
    with pytest.raises(UserError, match="over 50 targets"):
        open_links(AlertSettings(notify=ntfy.address(*(f"topic{n}" for n in range(51)))))


def test_words_that_went_before_a_refused_picture_are_not_sent_again(http, monkeypatch):
    address = f"discord://{'1' * 24}/{'t' * 64}"
    service = type(apprise.Apprise.instantiate(address))
    monkeypatch.setattr(service, "notify_url", f"http://127.0.0.1:{http.server_port}/")
    http.answer = lambda body: 413 if "PNG of the call" in repr(body) else 200
    send(address, b"PNG of the call")
    assert (repr(http.accepted).count("pi: rat"), len(http.requests)) == (1, 2)
