import io
import json
import re
import shutil
from collections import Counter
from datetime import timedelta

import numpy as np
import pytest
import soundfile

from edge_classify.app.access import Access
from edge_classify.app.server import create_app
from edge_classify.errors import UserError
from edge_classify.store import review_queue
from edge_classify.store.review_queue import Order, read_queue, score_band
from edge_classify.store.selection import Selection
from tests.support.surveys import DUSK, call, exported, record

TOKEN = "a-token-for-these-tests"


@pytest.fixture
def client(store):
    return create_app(store.folder, Access.for_host("127.0.0.1")).test_client()


def queue(client, **query):
    return client.get("/queue", query_string=query).json["event_ids"]


def unjudged(*ids):
    return [{"id": each, "revision": None} for each in ids]


def test_orders_and_filters(store, client):
    late = record(
        store, [call(score=0.7), call("insect", 0.6, score=0.8)], DUSK + timedelta(days=1)
    )
    early = record(store, [call(score=0.9), call(offset_s=0.6, score=0.6)], site="pond")
    assert queue(client) == [late[1], early[0], late[0], early[1]]
    assert queue(client, order="uncertain") == [early[1], late[0], late[1], early[0]]
    assert queue(client, order="time") == early + late
    assert queue(client, label="bat", site="hedge") == [late[0]]
    assert queue(client, last_night="2024-09-03", min_score=0.7) == [early[0]]
    client.post("/verdicts", json={"events": unjudged(*early), "verdict": "rejected"})
    assert queue(client, order="time") == late
    assert queue(client, order="time", verdict="rejected", label="bat") == early


def test_a_sample_reaches_the_scarce_scores_first(store, client):
    scores = [0.99] * 40 + [0.52, 0.53, 0.76, 0.77]
    ids = record(store, [call("bat", 0.02 * n, 0.01, score) for n, score in enumerate(scores)])
    first = [scores[ids.index(event)] for event in queue(client, order="sample")[:6]]
    assert Counter(round(score, 1) for score in first) == {0.5: 2, 0.8: 2, 1.0: 2}


@pytest.mark.parametrize("order", Order)
def test_a_short_queue_is_the_start_of_the_whole_one(store, monkeypatch, order):
    rng = np.random.default_rng(0)
    labels = rng.choice(["bat", "insect", "small_mammal"], 900, p=[0.8, 0.18, 0.02]).tolist()
    scores = rng.uniform(0.5, 1, 900).round(2).tolist()
    record(store, [call(labels[n], n / 1000, 0.001, scores[n]) for n in range(900)])
    monkeypatch.setattr(review_queue, "_SAMPLE_SIZE", 300)
    whole, short = (read_queue(store, Selection(), order, length) for length in (1000, 100))
    assert whole.complete and not short.complete
    assert len(set(whole.event_ids)) == 900 and len(short.event_ids) == 100
    if order is Order.SAMPLE:
        bands = {(labels[i - 1], score_band(scores[i - 1])) for i in short.event_ids}
        assert len(bands) >= 0.8 * len(set(zip(labels, map(score_band, scores), strict=True)))
    else:
        assert short.event_ids == whole.event_ids[:100]


@pytest.mark.parametrize(
    ("manner", "query", "seconds", "heard_hz"),
    [
        ("slowed", {}, 1.0, 4500),
        ("slowed", {"start_ms": -175, "end_ms": 225}, 4.0, 4500),
        ("heterodyne", {}, 1.0, 2000),
    ],
)
def test_playback_brings_the_call_into_hearing(store, client, manner, query, seconds, heard_hz):
    [event] = record(store, [call(khz=45)])
    answer = client.get(f"/events/{event}/{manner}.wav", query_string=query)
    samples, rate = soundfile.read(io.BytesIO(answer.data))
    assert len(samples) / rate == pytest.approx(seconds, abs=0.001)
    assert np.abs(np.fft.rfft(samples)).argmax() / seconds == pytest.approx(heard_hz, abs=50)
    assert 0.5 < np.abs(samples).max() < 1
    part = client.get(f"/events/{event}/{manner}.wav", headers={"Range": "bytes=0-1"})
    assert part.status_code == 206  # An iPhone plays nothing without this.


def test_an_event_without_its_sound_says_so(store, client, tmp_path):
    [event] = record(store, [call()])
    shutil.rmtree(tmp_path / "card")
    assert "Put the card back" in client.get(f"/events/{event}").json["html"]
    assert "at hand" in client.get(f"/events/{event}/card").json["html"]
    assert "Put the card back" in client.get(f"/events/{event}/slowed.wav").json["error"]


def test_only_the_stores_own_audio_is_served(store, client, tmp_path):
    [event] = record(store, [call()], clips=True)
    other = shutil.move(next(store.folder.glob("clips/*/*")), tmp_path / "private.wav")
    store.db.execute("UPDATE files SET path = ?", [str(other)])
    assert client.get(f"/events/{event}/slowed.wav").status_code == 400
    store.db.execute("UPDATE clips SET file = '../private.wav'")
    assert client.get(f"/events/{event}/slowed.wav").status_code == 400
    assert client.get("/static/../app.py").status_code == 404


@pytest.mark.parametrize(
    "path",
    [
        *("/queue?order=best", "/queue?min_score=nan", "/queue?first_night=soon", "/queue?label=x"),
        *("/events/77", f"/events/{10**30}", "/events/1?start_ms=soon"),
        "/precision?precision=90",
    ],
)
def test_a_bad_question_gets_a_reason(store, client, path):
    record(store, [call()])
    answer = client.get(path)
    assert answer.status_code in (400, 404)
    assert not re.search("Input should|_|pydantic", answer.json["error"].replace("small_m", ""))


@pytest.mark.parametrize(
    "request_",
    [
        {"json": {"events": unjudged(1), "verdict": "maybe"}},
        {"json": {"events": unjudged(1), "verdict": "relabelled", "label": " "}},
        {"json": {"events": unjudged(1, 10**30), "verdict": "confirmed"}},
        {"json": {"events": unjudged(1) * 100_000, "verdict": "confirmed"}},
        {"data": "[" * 50_000, "content_type": "application/json"},
        {
            "data": json.dumps({"events": unjudged(1), "verdict": "confirmed"}),
            "content_type": "text/plain",
        },
        *(
            {"json": {"events": unjudged(1), "verdict": "confirmed"}, "headers": headers}
            for headers in [
                {"Origin": "http://elsewhere.example"},
                {"Origin": "http://localhost:3000"},
                {"Origin": "null"},
                {"Sec-Fetch-Site": "cross-site"},
                {"Host": "elsewhere.example", "Origin": "http://elsewhere.example"},
            ]
        ),
    ],
)
def test_a_bad_or_foreign_post_changes_nothing(store, client, request_):
    record(store, [call()])
    answer = client.post("/verdicts", **request_)
    assert 400 <= answer.status_code < 500 and answer.json["error"]
    assert [row["verdict"] for row in exported(store.folder)] == [""]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *(("localhost:9000", 200), ("127.0.0.1", 200), ("[::1]:8765", 200)),
        *(("elsewhere.example", 403), ("localhost.elsewhere.example", 403), ("192.0.2.7", 403)),
    ],
)
def test_on_loopback_it_answers_only_to_loopback_names(client, host, status):
    assert client.get("/", headers={"Host": host}).status_code == status


def test_on_a_network_everything_needs_the_token(store):
    [event] = record(store, [call()])
    assert len(Access.for_host("0.0.0.0").token) >= 20
    with pytest.raises(UserError, match="16"):
        Access.for_host("0.0.0.0", "1234")
    client = create_app(store.folder, Access.for_host("0.0.0.0", TOKEN)).test_client()
    pi, paths = "http://192.0.2.7:8765", ["/", "/queue", f"/events/{event}/slowed.wav"]
    for path in [*paths, "/?token=wröng"]:
        assert client.get(path, base_url=pi).status_code == 403
    assert client.get(f"/?token={TOKEN}", base_url="http://elsewhere.example").status_code == 403
    welcome = client.get(f"/?token={TOKEN}", base_url=pi)
    assert welcome.location == "/" and "HttpOnly" in welcome.headers["Set-Cookie"]
    for path in paths:
        assert client.get(path, base_url=pi).status_code == 200


@pytest.mark.parametrize("computer", ["Hedge", "Hedge.local", "hedge.lan"])
def test_on_a_network_it_answers_to_its_local_name(store, monkeypatch, computer):
    monkeypatch.setattr("socket.gethostname", lambda: computer)
    client = create_app(store.folder, Access.for_host("0.0.0.0", TOKEN)).test_client()
    assert client.get(f"/?token={TOKEN}", base_url="http://hedge.local:8765").status_code == 302
