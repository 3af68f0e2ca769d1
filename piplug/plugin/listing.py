"""What the model is told of skills, commands and agents, and what that costs."""

from collections.abc import Sequence

from piplug.model.plugins import Document, Inventory, short_name, skills_and_commands
from piplug.plugin.frontmatter import flag


def is_listed(document: Document) -> bool:
    """Whether the model is told of this skill or command. A pi prompt template is only ever typed."""
    meta = document.get("meta", {})
    return not flag(meta.get("disable-model-invocation")) and not meta.get("pi")


def listing_line(document: Document) -> str:
    about = f"{document['description']} {document.get('meta', {}).get('when_to_use', '')}"
    return f"- {document['name']}: {' '.join(about.split())[:1536]}"


def prompt_tokens(inventory: Inventory, off: Sequence[str] = ()) -> int:
    """Roughly what the plugin's listings add to every prompt, at four characters to a token."""
    listed = (*filter(is_listed, skills_and_commands(inventory)), *inventory["agents"])
    return sum(len(listing_line(document)) + 1 for document in listed if short_name(document["name"]) not in off) // 4
