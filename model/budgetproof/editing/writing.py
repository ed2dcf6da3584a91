"""Changing settings in the text of a design file, with its comments and layout kept."""

import unicodedata
from collections.abc import Mapping, MutableMapping
from typing import Any

from budgetproof.designs import Design, parse_design
from budgetproof.editing.keys import lower_end, path_of, with_values
from budgetproof.vocabulary import InputError

_BOM = "\ufeff"


def with_changes(text: str, design: Design, changes: Mapping[str, int]) -> str:
    """The text of a design, as it is with `with_values`. That is checked by reading it."""
    changed = edited(text, design, changes)
    read, meant = parse_design(changed, design.source), with_values(design, changes)
    if (read.kinds, read.items, read.rules) != (meant.kinds, meant.items, meant.rules):
        raise InputError(f"{design.source}: cannot write the remedy; make its changes by hand")
    return changed


def edited(text: str, design: Design, changes: Mapping[str, int]) -> str:
    """The same, without that check. One change of several need not make a design by itself."""
    import tomlkit  # Few runs write a design, and the others need not wait for this.

    is_crlf = text.count("\r\n") == text.count("\n") > 0
    body = text.removeprefix(_BOM)
    try:
        document = tomlkit.parse(body.replace("\r\n", "\n") if is_crlf else body)
        for key, value in changes.items():
            table: Any = document
            *outer, last = path_of(key)
            for name in outer:
                table = table[_spelling(table, name)]
            _write(table, _spelling(table, last), lower_end(design, key), value)
        body = tomlkit.dumps(document)
    except tomlkit.exceptions.TOMLKitError as error:
        raise InputError(f"{design.source}: cannot keep its layout: {error}") from error
    mark = _BOM if text.startswith(_BOM) else ""
    return mark + (body.replace("\n", "\r\n") if is_crlf else body)


def _spelling(table: Mapping[str, Any], name: str) -> str:
    """How the file writes a name or a key, if it has it."""
    same = (x for x in table if unicodedata.normalize("NFC", x) == name)
    return next(same, dashed if (dashed := name.replace("_", "-")) in table else name)


def _write(table: MutableMapping[str, Any], key: str, least: int, value: int) -> None:
    """`least` is the lower end of the range that the key has now, stated or not."""
    import tomlkit

    figure = tomlkit.value(f"{value:_}")
    if isinstance(ends := table.get(key), list):
        ends[1] = figure
        if least > value:
            ends[0] = tomlkit.value(f"{value:_}")
    elif key not in table and key in ("returns", "summary") and least < value:
        table[key] = tomlkit.value(f"[{least:_}, {value:_}]")
    else:
        table[key] = figure
