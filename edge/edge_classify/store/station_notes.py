"""Small JSON documents that the listener keeps about itself."""

from edge_classify.store.database import Store


def read_note(store: Store, name: str) -> str | None:
    row = store.db.execute("SELECT body FROM station_notes WHERE name = ?", [name]).fetchone()
    return row["body"] if row else None


def write_note(store: Store, name: str, body: str) -> None:
    store.db.execute(
        "INSERT INTO station_notes VALUES (:name, :body)"
        " ON CONFLICT (name) DO UPDATE SET body = :body WHERE body != :body",
        {"name": name, "body": body},
    )
