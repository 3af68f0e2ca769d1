"""The active plugins' language servers, as the bridge sees them. Where there are none, nothing more is imported."""

import threading

from piplug.pi.channel import Host, Refused, explain
from piplug.pi.hooks.calls import Calls, TimedResult
from piplug.pi.messages import ResultChanges, ToolRequest, with_note
from piplug.pi.plugins import Plugin
from piplug.pi.tools.protocol import Reply
from piplug.plugin.language_servers import languages
from piplug.plugin.support import language_server_gap


class LanguageServers:
    def __init__(self, calls: Calls, plugins: list[Plugin], replaced: threading.Event) -> None:
        declared = [
            (plugin, server)
            for plugin in plugins
            for server in plugin.inventory["lsp_servers"]
            if server["name"] not in plugin.off and not language_server_gap(plugin.inventory, server)
        ]
        self.extensions = list(dict.fromkeys(ending for _, server in declared for ending in languages(server)))
        self._calls, self._pool = calls, None
        if declared:
            from piplug.pi.lsp.pool import Pool

            self._pool = Pool(calls, declared, replaced)

    def after_tool(self, host: Host, event: TimedResult) -> ResultChanges | None:
        """pi's answer to `tool_result`, with new diagnostics. The hooks go first, since one may reformat the file."""
        changes = self._calls.after(host, event)
        try:
            note = self._pool and self._pool.diagnostics_after(host, event)
        except Exception as error:  # pi would drop the hooks' changes too, and one may have hidden a secret
            self._calls.session.warn(host, f"A result went without diagnostics: {explain(error)}")
            note = None
        return with_note(event, changes, note) if note else changes

    def answer(self, host: Host, call: ToolRequest) -> Reply:
        if not self._pool:
            raise Refused("No language server is on")
        return self._pool.answer(host, call)

    def stop(self) -> None:
        if self._pool:
            self._pool.stop()
