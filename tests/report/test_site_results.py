import re

import pytest

from edge_classify.report.site_results import read_stations
from edge_classify.store.database import open_store
from edge_classify.store.selection import Selection
from tests.support.batch import run
from tests.support.replay import AUDIOMOTH, Replay, below_24_khz, night_sound

HISS = night_sound(2)


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stations")

    def station(site, day):
        start = f"2026-06-0{day}T22:00:00+00:00"
        return Replay(folder / site, HISS, start, boot_id=site, site=site, timezone="UTC+12")

    station("Well", 5).run(4)
    station("Died <b>", 1).at(2, inputs=[]).run(8)
    deaf = station("Never", 5)
    deaf.inputs = []
    deaf.at(1, inputs=[AUDIOMOTH], sound=below_24_khz(HISS)).run(4)
    undated = station("Undated", 9)
    undated.set_clock(trusted=False)
    undated.run(2)
    for _ in range(2):
        sources = [folder / site for site in ("Well", "Died <b>", "Never", "Undated")]
        run("merge", *sources, "--out", folder / "all")
    return folder / "all"


def test_each_station_has_its_last_sound_its_share_and_its_faults(merged):
    with open_store(merged) as store:
        died, never, undated, well = read_stations(store, Selection())
    assert (well.share_covered, well.days_silent, well.faults) == (1, 0, [])
    assert well.last_heard.isoformat() == "2026-06-06T10:00:04+12:00"
    assert (died.share_covered, died.days_silent) == (pytest.approx(0.25, abs=0.01), 4)
    assert [(fault.cause, fault.gaps) for fault in died.faults] == [("unplugged", 1)]
    assert (never.last_heard, never.share_covered) == (None, 0)
    assert (undated.last_heard, undated.may_lack_outages) == (None, True)


def test_the_report_shows_them_in_one_table(merged):
    html = (merged / "report.html").read_text(encoding="utf-8")
    table = html.partition('id="stations"')[2].partition("</section>")[0]
    text = " ".join(re.sub(r"<[^>]+>", " ", table).split())
    assert "Died &lt;b&gt;" in text
    assert (
        "2026-06-02 10:00 UTC+12:00 4 days before the latest station 2 s 25% unplugged: 6 s" in text
    )
    assert "no true date 2 s at most 100% no true date: 2 s" in text
    assert "never" in text


def test_an_outage_is_among_what_needs_attention(merged):
    html = (merged / "report.html").read_text(encoding="utf-8")
    attention = html.partition('id="attention"')[2].partition("</section>")[0]
    notes = dict(re.findall(r"<tr><th>(.*?)</th><td.*?>(.*?)</td>", attention))
    assert "not listen for 6.0 s on 1 night (1 June 2026): unplugged." in notes["Died &lt;b&gt;"]
    assert "Well" not in notes
