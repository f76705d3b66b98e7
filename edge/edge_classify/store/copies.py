"""Files that repeat a recording. They are listed, and add nothing to any count."""

from edge_classify.recorders.discovery import Found, printable
from edge_classify.recorders.identity import Identity
from edge_classify.store.database import Store

DUPLICATE = "duplicate"


def is_known_copy(store: Store, found: Found, identity: Identity, of_fingerprint: str) -> bool:
    """Whether an earlier run listed this file as such, and it is untouched since."""
    row = store.db.execute(
        "SELECT 1 FROM copies WHERE (path, fingerprint, size_bytes, modified_at) = (?, ?, ?, ?)",
        [printable(str(found.path)), of_fingerprint, identity.size_bytes, identity.modified_at],
    ).fetchone()
    return row is not None


def merge_copies(store: Store, schema: str) -> None:
    store.db.execute(
        f"INSERT OR IGNORE INTO main.copies SELECT * FROM {schema}.copies"
        " WHERE (fingerprint, file) NOT IN (SELECT fingerprint, file FROM main.copies)"
    )
