"""The JSON Schema of a design file, for editors. It follows from the keys that the reader has."""

from collections.abc import Mapping

from budgetproof.designs import forms, limits
from budgetproof.designs.schema import DESIGN, KEYS
from budgetproof.validation import Reader, flag
from budgetproof.vocabulary import FIGURES

_Schema = Mapping[str, object]

_MEANINGS = {
    "waive": "Guarantees that are reported, but kept out of the exit code.",
    "agents": "Each kind of agent, by name.",
    **{f"agents.{key}": FIGURES[name].about.meaning for key, name in KEYS.items()},
    "agents.count": "Copies under each copy of its parent. Default: 1.",
    "agents.model": "A model's name, which gives its price and window, or several to choose from.",
    "agents.cache": "The dearest cache that it writes to. Default: the dearest that its model has.",
    "agents.cache_hits": "Assume that what was sent before is read from the prompt cache.",
    "agents.resumes": "After a restart it keeps its children's results, and starts none again.",
    "agents.price": "What its calls cost.",
    "agents.price.input": "Dollars per million tokens that are sent.",
    "agents.price.output": "Dollars per million tokens that are generated.",
    "agents.price.cache_read": "The same, read from the prompt cache. Default: as input.",
    "agents.price.cache_write": "The same, written to the prompt cache. Default: as input.",
    "agents.price.fee": 'For each call, such as "$0.01". Default: that of its model, or none.',
    "agents.compaction": "How it compacts.",
    "agents.compaction.estimate": 'The share of the true tokens that it counts: ["50%", "100%"].',
    "agents.delegates": "Delegation to its own kind.",
    "agents.delegates.fanout": "Delegates under each layer.",
    "agents.delegates.depth": "Levels of delegates. Default: no end.",
    "agents.delegates.per_turn": "The most that one starts between two calls. Default: no limit.",
    "agents.delegates.keep": "The part of its pool that the first layer keeps. Default: 0.35.",
    "agents.delegates.decay": "What multiplies that part at each level. Default: 0.55.",
    "agents.delegates.minimum": "The least that a layer keeps. Default: 0.",
    "agents.delegates.leaf_floor": "A delegate's least floor. Default: 8,000 if there is a pool.",
    "items": "The shared working set.",
    "items.tokens": "Its size.",
    "items.handle": "The size of a handle to it. Default: it has none.",
    "accounts": "A limit that guards keep for each account, over all of its runs.",
    "accounts.spend": 'The most that one account is billed: tokens, or "$10".',
    "accounts.per": "The period, in UTC. Default: for ever.",
    "rules": "What the orchestrator enforces. An unnamed rule is off.",
    "rules.all": "Start from the strongest mode of every rule.",
    "rules.guard": "Exactly what a guard enforces of this design.",
}
"""What an editor shows for each key but the rules' own. Users' names are left out of the path."""

_FIGURE, _NAME = {"$ref": "#/$defs/figure"}, {"$ref": "#/$defs/name"}
_POSITIVE = {**_FIGURE, "not": {"const": 0}}
_DOLLARS = {"type": "string", "pattern": r"^\s*\$"}
_SHARE = {"type": "string", "pattern": forms.PERCENT_PATTERN}


def _one_or_two(end: _Schema) -> _Schema:
    return {"anyOf": [end, {"type": "array", "items": end, "minItems": 2, "maxItems": 2}]}


def _one_or_several(each: _Schema) -> _Schema:
    return {"anyOf": [each, {"type": "array", "items": each}]}


_DEFINITIONS = {
    "figure": {
        "anyOf": [
            {"type": "integer", "minimum": 0, "maximum": limits.FIGURE},
            {"type": "string", "pattern": forms.FIGURE_PATTERN},
        ]
    },
    "range": _one_or_two(_FIGURE),
    "name": {"type": "string", "minLength": 1, "maxLength": limits.NAME_LENGTH},
    "names": _one_or_several(_NAME),
}

_PLAIN: Mapping[Reader, _Schema] = {
    forms.figure: _FIGURE,
    forms.positive_figure: _POSITIVE,
    forms.figure_range: {"$ref": "#/$defs/range"},
    forms.fraction: {"type": "number", "minimum": 0, "maximum": 1},
    forms.spend: {"anyOf": [_FIGURE, _DOLLARS]},
    forms.rate: {"type": ["number", "string"], "minimum": 0, "maximum": limits.PRICE},
    forms.fee: _DOLLARS,
    forms.trigger: {"anyOf": [_POSITIVE, _SHARE]},
    forms.shares: _one_or_two(_SHARE),
    forms.name: _NAME,
    forms.names: {"$ref": "#/$defs/names"},
    flag: {"type": "boolean"},
}


def json_schema() -> dict[str, object]:
    """It cannot check how names refer to each other."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "budgetproof design",
        **_schema_of(DESIGN, ()),
        "required": ["agents"],
        "$defs": _DEFINITIONS,
    }


def _schema_of(form: Reader, path: tuple[str, ...]) -> _Schema:
    match form:
        case forms.OneOf():
            return {"enum": list(form.choices)}
        case forms.SomeOf():
            return _one_or_several(_schema_of(form.one, path))
        case forms.RuleMode():
            return {"enum": [True, False, *form.named]} if form.named else _PLAIN[flag]
        case forms.ByName():
            each = _schema_of(form.form, path)
            return {"type": "object", "propertyNames": _NAME, "additionalProperties": each}
        case forms.ByKey():
            properties = {
                spelling: _described(inner, (*path, key))
                for key, inner in form.forms.items()
                for spelling in (key, key.replace("_", "-"), key.replace("-", "_"))
            }
            table = {"type": "object", "properties": properties, "additionalProperties": False}
            return {**table, "required": list(form.required)} if form.required else table
    return _PLAIN[form]


def _described(form: Reader, path: tuple[str, ...]) -> _Schema:
    if isinstance(form, forms.RuleMode):
        return _schema_of(form, path)
    return {"description": _MEANINGS[".".join(path)], **_schema_of(form, path)}
