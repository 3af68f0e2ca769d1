"""Which files a language server takes."""

from piplug.model.plugins import Server


def languages(server: Server) -> dict[str, str]:
    """The protocol's name for the language of each file ending."""
    declared = server["config"].get("extensionToLanguage")
    pairs = declared.items() if isinstance(declared, dict) else ()
    return {f".{ending.lstrip('.')}": name for ending, name in pairs if ending.strip(".") and isinstance(name, str)}


def language_of(server: Server, path: str) -> str | None:
    """An ending in the same case comes first, since `.c` is C and `.C` is C++; then the longest."""
    fitting = [(ending, name) for ending, name in languages(server).items() if path.lower().endswith(ending.lower())]
    return max(fitting, key=lambda pair: (path.endswith(pair[0]), len(pair[0])))[1] if fitting else None
