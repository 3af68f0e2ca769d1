"""The `LSP` tool's nine operations, and their answers as text."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from lsprotocol import types as lsp

from piplug.pi.channel import Host, Refused
from piplug.pi.lsp.connection import Connection, path_of, uri_of
from piplug.pi.lsp.files import SourceFile, shown_path
from piplug.pi.lsp.questions import Answer, Question
from piplug.pi.lsp.reading import Reader
from piplug.pi.session import visible_lines
from piplug.util import text

MAX_RESULTS, MAX_LINE, MAX_HOVER = 200, 200, 8000


class _Place(NamedTuple):
    uri: str
    position: lsp.Position
    label: str = ""  # without one, the line's text is shown


class Inquiry:
    """One call of the tool."""

    def __init__(self, host: Host, connection: Connection, reader: Reader, file: SourceFile, cwd: str) -> None:
        self._host, self._connection, self._reader, self._file, self._cwd = host, connection, reader, file, cwd
        self._document = {"textDocument": {"uri": uri_of(file.path)}}

    def answer(self, question: Question) -> Answer:
        """Raises `Refused` with the server's reason."""
        operation = question["operation"]
        if operation == "documentSymbol":
            symbols = self._ask(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL, self._document)
            return self._listing(self._symbols(symbols), "symbol")
        if operation == "workspaceSymbol":
            symbols = self._ask(lsp.WORKSPACE_SYMBOL, {"query": question.get("query", "")})
            return self._listing(self._symbols(symbols), "symbol")
        line = question["line"] - 1
        position = {"line": line, "character": self._file.offset(line, question["character"])}
        at = {**self._document, "position": position}
        if operation == "hover":
            return self._hover(at)
        finders: dict[str, tuple[Callable[[Mapping[str, object]], Iterable[_Place]], str]] = {
            "goToDefinition": (self._definitions, "definition"),
            "goToImplementation": (self._implementations, "implementation"),
            "findReferences": (self._references, "reference"),
            "prepareCallHierarchy": (self._functions, "function"),
            "incomingCalls": (self._callers, "incoming call"),
            "outgoingCalls": (self._callees, "outgoing call"),
        }
        find, noun = finders[operation]
        return self._listing(find(at), noun)

    def _ask(self, method: str, params: Mapping[str, object]) -> list[Any]:
        result = self._connection.request(method, params, lambda: self._host.cancelled)
        return list(result) if isinstance(result, list | tuple) else [result] if result else []

    def _definitions(self, at: Mapping[str, object]) -> Iterable[_Place]:
        return map(_location, self._ask(lsp.TEXT_DOCUMENT_DEFINITION, at))

    def _implementations(self, at: Mapping[str, object]) -> Iterable[_Place]:
        return map(_location, self._ask(lsp.TEXT_DOCUMENT_IMPLEMENTATION, at))

    def _references(self, at: Mapping[str, object]) -> Iterable[_Place]:
        return map(_location, self._ask(lsp.TEXT_DOCUMENT_REFERENCES, {**at, "context": {"includeDeclaration": True}}))

    def _functions(self, at: Mapping[str, object]) -> Iterable[_Place]:
        items: list[lsp.CallHierarchyItem] = self._ask(lsp.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY, at)
        return [_Place(item.uri, item.selection_range.start, _label(item)) for item in items]

    def _calls(self, method: str, at: Mapping[str, object]) -> Iterator[Any]:
        for item in self._ask(lsp.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY, at):
            # A function that is defined in a guarded file would give away what it calls.
            if not (path := path_of(item.uri)) or self._reader.file(path):
                yield from self._ask(method, {"item": item})

    def _callers(self, at: Mapping[str, object]) -> Iterator[_Place]:
        call: lsp.CallHierarchyIncomingCall
        for call in self._calls(lsp.CALL_HIERARCHY_INCOMING_CALLS, at):
            for site in call.from_ranges or [call.from_.selection_range]:
                yield _Place(call.from_.uri, site.start, f"in {_label(call.from_)}")

    def _callees(self, at: Mapping[str, object]) -> Iterator[_Place]:
        call: lsp.CallHierarchyOutgoingCall
        for call in self._calls(lsp.CALL_HIERARCHY_OUTGOING_CALLS, at):
            yield _Place(call.to.uri, call.to.selection_range.start, _label(call.to))

    def _symbols(
        self, symbols: Iterable[lsp.DocumentSymbol | lsp.SymbolInformation | lsp.WorkspaceSymbol], outer: str = ""
    ) -> Iterator[_Place]:
        for symbol in symbols:
            if isinstance(symbol, lsp.DocumentSymbol):
                yield _Place(uri_of(self._file.path), symbol.selection_range.start, _label(symbol, outer))
                yield from self._symbols(symbol.children or (), symbol.name)
            else:
                where = symbol.location
                start = where.range.start if isinstance(where, lsp.Location) else lsp.Position(0, 0)
                yield _Place(where.uri, start, _label(symbol, symbol.container_name))

    def _hover(self, at: Mapping[str, object]) -> Answer:
        """What a hover shows comes from the file that defines the symbol."""
        if self._connection.capabilities.get("definitionProvider") not in (None, False):
            for path in filter(None, (path_of(place.uri) for place in self._definitions(at))):
                if not self._reader.file(path):
                    raise Refused("the symbol is defined in a file that may not be read")
        contents = [hover.contents for hover in self._ask(lsp.TEXT_DOCUMENT_HOVER, at)]
        parts = contents[0] if contents and isinstance(contents[0], list | tuple) else contents
        said = "\n\n".join(part if isinstance(part, str) else part.value for part in parts).strip()
        if len(said) > MAX_HOVER:
            said = f"{said[:MAX_HOVER]}\n[Cut at {MAX_HOVER:,} characters]"
        return Answer(visible_lines(said), 1, 1) if said else Answer("The server knows nothing of this position.", 0, 0)

    def _listing(self, found: Iterable[_Place], noun: str) -> Answer:
        places = list({(place.uri, repr(place.position), place.label): place for place in found}.values())
        rows = [(place.uri, row) for place in places[:MAX_RESULTS] if (row := self._row(place))]
        files = len({uri for uri, _ in rows})
        lines = [f"{text.count(len(rows), noun)} in {text.count(files, 'file')}:" if rows else f"No {noun}s found."]
        lines += [row for _, row in rows]
        if withheld := len(places[:MAX_RESULTS]) - len(rows):
            lines.append(f"[Left out: {withheld:,} in files that may not or cannot be read]")
        if len(places) > MAX_RESULTS:
            lines.append(f"[Left out: {len(places) - MAX_RESULTS:,} beyond the first {MAX_RESULTS}]")
        return Answer("\n".join(lines), len(rows), files)

    def _row(self, place: _Place) -> str | None:
        line, offset = place.position.line, place.position.character
        if not (path := path_of(place.uri)):
            where, about = f"{text.visible(text.shorten(place.uri, MAX_LINE))}:{line + 1}:{offset + 1}", place.label
        elif file := self._reader.file(path):
            where, about = f"{shown_path(path, self._cwd)}:{file.place(line, offset)}", place.label or file.line(line)
        else:
            return None
        return f"{where}: {text.visible(text.shorten(about, MAX_LINE))}".removesuffix(": ")


def _location(target: lsp.Location | lsp.LocationLink) -> _Place:
    if isinstance(target, lsp.LocationLink):
        return _Place(target.target_uri, target.target_selection_range.start)
    return _Place(target.uri, target.range.start)


def _label(
    symbol: lsp.DocumentSymbol | lsp.SymbolInformation | lsp.WorkspaceSymbol | lsp.CallHierarchyItem,
    outer: str | None = None,
) -> str:
    label = f"{lsp.SymbolKind(symbol.kind).name.lower()} {symbol.name}"
    return f"{label} (in {outer})" if outer else label
