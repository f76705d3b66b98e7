"""Keeping one version of each row of the deployment sheet, when two folders are merged.

A row is known by what it says of a place, so an edit withdraws one row and gives another. The union
of two folders would hold both, if the other side had edited that row too, or given it again.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from edge_classify.names import name_key
from edge_classify.store.connection import Store
from edge_classify.store.deployments import IN_FORCE, deployment_from, withdraw
from edge_classify.store.records import NO_SITE, Deployment, Origin, Weight


class _Row(NamedTuple):
    deployment: Deployment
    in_force: bool
    corrected_at: float
    """When it last moved a recording, or 0."""


class _Version(NamedTuple):
    """A row that is in force on one side only."""

    row: Deployment
    corrected_at: float
    is_in_union: bool
    """It was last given after either side last withdrew it."""
    withdrawn_as: Deployment | None
    """The same row as the other side had it, if that side has withdrawn it."""

    @property
    def site(self) -> str:
        return name_key(self.row.site or NO_SITE)

    @property
    def source(self) -> tuple[str, str]:
        return self.row.recorder, self.row.folder

    @property
    def has_edited_details(self) -> bool:
        """Tell whether cells such as habitat changed after the other side last had this row."""
        row, before = self.row, self.withdrawn_as
        return bool(before and row.details != before.details and row.given_at > before.given_at)

    @property
    def standing(self) -> tuple[bool, bool, float, float, str]:
        """An edit outranks the row that it replaced. Of two edits, the later holds."""
        is_edit = self.withdrawn_as is None
        return self.is_in_union, is_edit, self.corrected_at, self.row.given_at, self.row.digest


@contextmanager
def joining_sheets(store: Store) -> Iterator[set[str]]:
    """Wrap the union of `main` and `other`. The set ends as the sites whose rows differed."""
    ours, theirs = _rows(store, "main"), _rows(store, "other")
    sites = {
        row.deployment.site or NO_SITE
        for digest, row in ours.items()
        if row.in_force and (twin := theirs.get(digest)) and twin.in_force
        if row.deployment.details != twin.deployment.details
    }
    yield sites
    joined = {digest for digest, row in _rows(store, "main").items() if row.in_force}
    for pair in _pairs(_versions(ours, theirs, joined), _versions(theirs, ours, joined)):
        dropped, kept = sorted(pair, key=lambda each: each.standing)
        if kept.is_in_union and _are_one_row(*pair):
            if dropped.is_in_union:
                withdraw(store, [dropped.row], dropped.row.given_at)
            if dropped.has_edited_details:
                _carry_details_over(store, dropped, kept.row)
            if dropped.is_in_union or dropped.has_edited_details:
                sites.add(kept.row.site or NO_SITE)


def _rows(store: Store, schema: str) -> dict[str, _Row]:
    query = f"""
        SELECT *, {IN_FORCE} AS in_force FROM {schema}.deployments LEFT JOIN (
            SELECT deployment_id AS id, max(decided_at) AS corrected_at FROM {schema}.assignments
            WHERE weight = {Weight.CORRECTED} GROUP BY 1
        ) USING (id)
        WHERE origin = '{Origin.SHEET}' AND given_at ORDER BY digest
    """
    return {
        row["digest"]: _Row(deployment_from(row), row["in_force"], row["corrected_at"] or 0)
        for row in store.db.execute(query)
    }


def _versions(side: dict[str, _Row], other: dict[str, _Row], joined: set[str]) -> list[_Version]:
    versions = []
    for digest, row in side.items():
        twin = other.get(digest)
        if row.in_force and not (twin and twin.in_force):
            withdrawn_as = twin.deployment if twin else None
            versions.append(
                _Version(row.deployment, row.corrected_at, digest in joined, withdrawn_as)
            )
    return versions


def _pairs(ours: list[_Version], theirs: list[_Version]) -> Iterator[tuple[_Version, _Version]]:
    """Yield each of ours with each of theirs that has its site, or its recorder and folder."""
    alike: dict[object, list[_Version]] = defaultdict(list)
    for each in theirs:
        for key in each.site, each.source:
            alike[key].append(each)
    for each in ours:
        yield from ((each, other) for other in {*alike[each.site], *alike[each.source]})


def _are_one_row(first: _Version, second: _Version) -> bool:
    """Tell two versions of a row from two visits, and from two recorders at one site."""
    one, other = first.row, second.row
    if not (one.span[0] < other.span[1] and other.span[0] < one.span[1]):
        return False
    if first.withdrawn_as or second.withdrawn_as:
        return True
    same_visit = one.start == other.start or (one.end is not None and one.end == other.end)
    return same_visit and (first.site, first.source) == (second.site, second.source)


def _carry_details_over(store: Store, dropped: _Version, kept: Deployment) -> None:
    """Give the kept row the dropped row's details, unless its own were edited too."""
    if dropped.withdrawn_as and kept.details == dropped.withdrawn_as.details:
        given_at = max(kept.given_at, dropped.row.given_at) + 0.001
        store.db.execute(
            "UPDATE main.deployments SET (details, given_at) = (?, ?) WHERE digest = ?",
            [json.dumps(dropped.row.details), given_at, kept.digest],
        )
