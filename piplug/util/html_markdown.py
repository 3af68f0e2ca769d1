"""A program that turns the HTML on its input into Markdown. Its arguments are the page's address and charset."""

import sys
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

_NOT_TEXT = "script, style, template, svg, iframe, title"


def _absolute(target: str, base: str) -> str:
    """Empty for what cannot be fetched, such as an image that is written out in the page."""
    try:
        return "" if target.startswith("data:") else urljoin(base, target)
    except ValueError:
        return ""


def as_markdown(html: bytes, url: str, charset: str) -> str:
    page = BeautifulSoup(html, "html.parser", from_encoding=charset or None)
    title = page.title.get_text(" ", strip=True) if page.title and not page.h1 else ""
    if base := page.select_one("base[href]"):
        url = _absolute(str(base["href"]), url)
    for element in page.select(_NOT_TEXT):
        element.extract()
    for attribute in ("href", "src"):
        for element in page.select(f"[{attribute}]"):
            element[attribute] = _absolute(str(element[attribute]), url)
    converter = MarkdownConverter(heading_style="atx", bullets="-", escape_underscores=False, escape_asterisks=False)
    try:
        body = converter.convert_soup(page).strip()
    except RecursionError:  # Tags that are never closed nest without end.
        body = page.get_text("\n", strip=True)
    return f"# {title}\n\n{body}" if title and body else body


if __name__ == "__main__":
    sys.stdout.buffer.write(as_markdown(sys.stdin.buffer.read(), *sys.argv[1:]).encode(errors="replace"))
