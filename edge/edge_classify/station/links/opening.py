"""The links that the settings ask for."""

from collections.abc import Callable
from functools import partial

from edge_classify.config.alerts import AlertSettings
from edge_classify.errors import require_extra
from edge_classify.station.links.webhook import post_to_webhook
from edge_classify.store.outbox import Message

Send = Callable[[Message], None]
"""Returns once the message is acknowledged, or raises LinkError."""


def open_links(settings: AlertSettings) -> dict[str, Send]:
    """By destination. Nothing is sent, and no connection is made."""
    links: dict[str, Send] = {}
    if settings.mqtt:
        require_extra("mqtt", "paho")
        from edge_classify.station.links.mqtt import publish

        links["mqtt"] = partial(publish, settings.mqtt)
    if settings.webhook:
        links["webhook"] = partial(post_to_webhook, settings.webhook)
    if settings.notify:
        require_extra("notify", "apprise")
        from edge_classify.station.links.notify import Notifier

        for number, address in enumerate(settings.notify, 1):
            notifier = Notifier(f"notify.{number}", address)
            destination = notifier.destination
            if destination in links:  # Two addresses may differ only in their secrets.
                destination += f"-{number}"
            links[destination] = notifier.send
    return links
