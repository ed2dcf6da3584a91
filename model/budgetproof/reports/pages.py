"""Self-contained pages. Each template extends `base.html`."""

from pathlib import Path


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
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["figure"] = "{:,}".format
    page = environment.get_template(template).render(context)
    return page.encode(errors="backslashreplace").decode()
