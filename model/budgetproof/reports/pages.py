"""Self-contained pages. Each template extends `base.html`."""

import re
from pathlib import Path

_LETTERS = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]+"
_RIGHT_TO_LEFT = re.compile(f"{_LETTERS}(?:[ _-]{_LETTERS})*")
_LEFT_TO_RIGHT_MARK = "\u200e"
_PIECES = re.compile(r"(<(script|style|title)>.*?</\2>|<[^>]*>)|[^<]+", re.DOTALL)


def render_page(template: str, **context: object) -> str:
    """A template of `reports/templates/`, with every value escaped. `base.html` needs a `title`."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters["figure"] = "{:,}".format
    page = environment.get_template(template).render(context)
    return _PIECES.sub(_isolated, page).encode(errors="backslashreplace").decode()


def _isolated(piece: re.Match[str]) -> str:
    """Keep a browser from moving the figures after a right-to-left name to its other side.

    In the page's text a tag does that, since an invisible mark would be copied with a key.
    """
    form = rf"\g<0>{_LEFT_TO_RIGHT_MARK}" if piece[1] else r"<bdi>\g<0></bdi>"
    return _RIGHT_TO_LEFT.sub(form, piece[0])
