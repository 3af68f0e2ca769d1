"""The extensions and themes of the active pi packages. `js/packages.mjs` loads them."""

import os

from piplug.pi.channel import Host, Refused
from piplug.pi.messages import Reason
from piplug.pi.plugins import Plugin
from piplug.pi.session import PiSession
from piplug.util import text


def extensions(plugins: list[Plugin]) -> list[dict[str, str]]:
    """Each one's `file`, and the `label` that messages give it."""
    return [
        {"file": os.path.join(plugin.root, path), "label": text.visible(f"`{plugin.name}`'s extension `{path}`")}
        for plugin in plugins
        for path in plugin.inventory["extensions"]
    ]


def themes(plugins: list[Plugin]) -> list[str]:
    return [os.path.join(plugin.root, path) for plugin in plugins for path in plugin.inventory["pi_themes"]]


def start_extensions(session: PiSession, host: Host, plugins: list[Plugin], event: Reason) -> None:
    for extension in extensions(plugins):
        label = extension["label"]
        try:
            if clashes := host.ask("loadExtension", **extension, event=event):
                session.warn(host, f"{label} loads without {text.listing(clashes)}, which pi already has")
        except Refused as error:
            session.warn(host, f"{label} does not load: {text.shorten(str(error), 300)}")
