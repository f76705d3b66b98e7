import pytest

from edge_classify.app.access import Access
from edge_classify.app.server import create_app
from edge_classify.store.database import open_store
from tests.support.batch import query, table
from tests.support.species import judge, mostly
from tests.support.surveys import exported


@pytest.fixture
def client(out):
    return create_app(out, Access.for_host("127.0.0.1")).test_client()


def bats_in(out):
    sql = "SELECT replace(file, '.wav', ''), id FROM judged_events WHERE detected_as = 'bat'"
    return dict(query(out, sql))


def suggestions(client, out):
    events = bats_in(out).items()
    return {file: client.get(f"/events/{each}/card").json["suggestion"] for file, each in events}


def test_names_are_offered_for_unjudged_events_and_never_stored(client, out):
    judge(out, "High", "High0", "High1")
    judge(out, "noise", "Steep0", "Steep1", "Steep2")
    before = exported(out), table(out, "detections")
    assert not any(suggestions(client, out).values())
    assert "High (bat): 2 examples" in client.post("/learning", json={}).json["account"]
    offered = suggestions(client, out)
    assert mostly([offered.pop(f"High{animal}") or "bat" for animal in (2, 3, 4)], "High")
    assert [offered.pop(f"Steep{animal}") for animal in (3, 4)] == ["noise"] * 2
    assert not any(offered.values())
    assert (exported(out), table(out, "detections")) == before

    client.post(
        "/undo", json={"verdicts": [each for (each,) in query(out, "SELECT id FROM verdicts")]}
    )
    assert "nothing to learn" in client.post("/learning", json={}).json["error"]
    assert not any(suggestions(client, out).values())


def test_an_event_that_was_judged_meanwhile_keeps_its_verdict(client, out):
    judge(out, "Low", "High1")
    ids = [bats_in(out)[file] for file in ("High0", "High1")]
    events = [{"id": each, "revision": None, "suggestion": "High"} for each in ids]
    assert client.post("/taken-suggestions", json={"events": events}).status_code == 409
    assert [row["final_label"] for row in exported(out, "--verdict", "verified")] == ["Low"]


def test_the_likest_come_first_within_the_filters(client, out):
    bats = bats_in(out)

    def likest(file, **filters):
        asked = {"order": "like", "like": bats[file], "label": "bat"} | filters
        return client.get("/queue", query_string=asked).json

    whole = likest("High3")
    assert whole["complete"] and sorted(whole["event_ids"]) == sorted(bats.values())
    assert whole["event_ids"][0] == bats["High3"]
    assert set(whole["event_ids"][:5]) == {bats[f"High{animal}"] for animal in range(5)}
    assert likest("High3", length=4) == {"event_ids": whole["event_ids"][:4], "complete": False}
    judge(out, "High", "High3")
    assert likest("High3")["event_ids"] == whole["event_ids"][1:]

    with open_store(out) as store, store.transaction():
        store.db.execute("DELETE FROM event_features WHERE event_id = ?", [bats["High0"]])
    assert likest("High3")["event_ids"][-1] == bats["High0"]
    assert "High0.wav at 0.5 s cannot be compared" in likest("High0")["error"]
