"""What all results share: the command's JSON as typed fields, its text, its page and its tables."""

import json
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Optional, Union, get_args, get_origin, get_type_hints

from ._errors import Error

if TYPE_CHECKING:
    import pandas

# How the JSON spells the numbers that are not finite.
NOT_FINITE = ("inf", "-inf", "nan")
# Under these keys such a word is a user's name for something, even in a record that no class describes.
NAMING_KEYS = ("name", "graph")
PAGE_HEIGHT_PX = 720


class Record:
    """An object of the command's JSON, whose keys are attributes.

    An annotated key that is absent is None, or empty for a list. Keys without an annotation can be read too.
    """

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`. A number that is not finite is "inf", "-inf" or "nan" there."""
        copy: dict[str, Any] = json.loads(json.dumps(self._fields))
        return copy

    # Hidden from type checkers, which would otherwise accept any misspelt field.
    if not TYPE_CHECKING:

        def __getattr__(self, key):
            if key.startswith("_") or not (key in self._fields or key in _annotations(type(self))):
                raise AttributeError(f"{type(self).__name__} has no field {key!r}")
            kind = _annotations(type(self)).get(key, str if key in NAMING_KEYS else Any)
            value = self.__dict__[key] = _typed(self._fields.get(key), kind)
            return value

    def __dir__(self) -> list[str]:
        record: type = type(self)
        return sorted({*super().__dir__(), *self._fields, *_annotations(record)})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self._fields == other._fields

    def __repr__(self) -> str:
        fields = ", ".join(f"{key}={getattr(self, key)!r}" for key in self._fields)
        return f"{type(self).__name__}({fields})"


class Result(Record):
    """A command's answer. It prints as the command's text, and a notebook shows its page.

    It is plain data: it holds on to no array and no file, and can be pickled.
    """

    #: None for an answer that only describes, as a profile's does.
    outcome: Optional[Literal["good", "bad", "unsure"]]
    #: What the evidence does not cover. An answer with any gap is never good.
    gaps: list[str]
    #: The files that the outcome rests on.
    read: list[str]

    # Where the main table may be. The first that has rows counts.
    _TABLES: ClassVar[tuple[str, ...]] = ()

    def __init__(self, fields: dict[str, Any], text: str, page: str, passed: bool) -> None:
        super().__init__(fields)
        self._text = text
        self._page = page
        #: False where the command exits with 1: a check or a goal that was asked for is not met.
        self.passed = passed

    def to_html(self) -> str:
        """The page, which `output="page.html"` writes to a file."""
        return self._page

    def to_pandas(self, table: Optional[str] = None) -> "pandas.DataFrame":
        """The main table, or the list of records at a path in the JSON, such as "unmatched" or "graphs.events".

        The columns are the records' keys, with a dot for those of a nested one: `cycles.median`. It needs pandas.
        """
        import pandas

        for path in [table] if table else self._TABLES:
            try:
                rows = _rows(self, path.split("."))
            except AttributeError:
                if table:
                    raise Error(f"there is no table {table}", "`to_dict()` shows what there is.") from None
                continue
            if rows:
                return pandas.DataFrame(rows)
        return pandas.DataFrame()

    def __str__(self) -> str:
        return self._text.rstrip("\n")

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        import html

        # The frame keeps the page's styles and the notebook's apart, and its script away from the notebook.
        return (
            f'<iframe title="qnnscope" sandbox="allow-scripts" srcdoc="{html.escape(self._page)}" '
            f'style="width: 100%; height: {PAGE_HEIGHT_PX}px; border: 0; resize: vertical"></iframe>'
        )


@cache
def _annotations(record: type) -> dict[str, Any]:
    return {key: kind for key, kind in get_type_hints(record).items() if not key.startswith("_")}


def _typed(value: Any, kind: Any) -> Any:
    if get_origin(kind) is Union:
        return None if value is None else _typed(value, get_args(kind)[0])
    if get_origin(kind) is dict:
        return {key: _typed(item, get_args(kind)[1]) for key, item in (value or {}).items()}
    if get_origin(kind) is list:
        return [_typed(item, get_args(kind)[0]) for item in value or []]
    if isinstance(value, list):
        return [_typed(item, Any) for item in value]
    if isinstance(value, dict):
        return Record(value) if kind is Any else kind(value)
    if kind is not str and value in NOT_FINITE:
        return float(value)
    return value


def _rows(record: Record, path: list[str]) -> list[dict[str, Any]]:
    """A row from a list within a list also names its holder: an operator of `graphs.ops` has a `graph`."""
    if not path:
        return [_flat(record)]
    found = getattr(record, path[0]) if path[0] else record
    if isinstance(found, Record):
        return _rows(found, path[1:])
    rows = []
    for item in found if isinstance(found, list) else []:
        if not isinstance(item, Record):
            rows.append({path[0]: item})
            continue
        holder = {path[0].removesuffix("s"): item._fields["name"]} if path[1:] and "name" in item._fields else {}
        rows.extend({**holder, **row} for row in _rows(item, path[1:]))
    return rows


def _flat(record: Record) -> dict[str, Any]:
    row = {}
    for key in record._fields:
        value = getattr(record, key)
        if isinstance(value, Record):
            row.update({f"{key}.{inner}": item for inner, item in _flat(value).items()})
        else:
            row[key] = value
    return row
