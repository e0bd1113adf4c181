"""Reads from a statement of SQL which rows of each table can bear on its result.

SQLite itself works the result out, so a condition that is not understood here only costs more rows. Only those
conditions count that must hold for every row: comparisons with a value or a column, joined by AND.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_TOKEN = re.compile(
    r"""\s+ | --[^\n]* | /\*.*?\*/
    | '(?P<text>(?:[^']|'')*)' | (?P<number>\d+)(?![\w.]) | (?P<parameter>\?)(?!\d)
    | (?:(?P<owner>[^\W\d]\w*|"\w+")\.)?(?P<name>[^\W\d]\w*|"\w+")
    | (?P<sign><=|>=|<>|!=|\S)""",
    re.DOTALL | re.VERBOSE,
)
_CLAUSES = frozenset("DELETE FROM GROUP HAVING LIMIT ORDER RETURNING SELECT SET UPDATE WHERE WINDOW".split())
_COMPOUNDS = frozenset(["EXCEPT", "INTERSECT", "UNION"])
_JOIN_KINDS = frozenset(["CROSS", "INNER", "LEFT", "OUTER"])
_UNREADABLE = frozenset('FULL INSERT NATURAL REPLACE RIGHT USING WITH " ` [ ? : @ $ ;'.split())
_OTHER_KEYWORDS = frozenset("ALL AND AS ASC BETWEEN BY CASE DESC DISTINCT EXISTS IN JOIN NOT OFFSET ON OR".split())
_KEYWORDS = _CLAUSES | _COMPOUNDS | _JOIN_KINDS | _UNREADABLE | _OTHER_KEYWORDS
_MIRRORED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

# A token is a keyword or a sign as text, a Name, a Value, or the tuple of the tokens between two parentheses.
_Tokens = Sequence[Any]


@dataclass(frozen=True)
class Name:
    owner: str | None
    name: str


@dataclass(frozen=True)
class Value:
    """A literal, or the position of a parameter."""

    literal: Any = None
    position: int | None = None

    def given(self, parameters: Sequence[Any]) -> Any:
        value = self.literal if self.position is None else parameters[self.position]
        return getattr(value, "value", value)


@dataclass(eq=False)
class Use:
    """One mention of a table, with the conditions that its rows must meet."""

    table: str
    comparisons: list[tuple[str, str, list[Value]]] = field(default_factory=list)
    # Each says that a column equals a column of another Use.
    joins: list[tuple[str, Use, str]] = field(default_factory=list)


class Page(NamedTuple):
    """The end of a statement that wants only the first rows of its one table, in the order of one column."""

    column: str
    is_descending: bool
    limit: Value
    offset: Value


class _Unreadable(Exception):
    pass


def read(sql: str, tables: Collection[str]) -> tuple[list[Use], Page | None]:
    """Give the uses of the tables that SQLite has said a valid statement reads."""
    try:
        flat = list(_tokens(sql.rstrip().rstrip(";")))
        tokens, reader = _nested(iter(flat)), _Reader()
        reader.query(tokens, {})
    except _Unreadable:
        return [Use(table) for table in tables], None
    uses = reader.uses
    for table in tables:
        if sum(use.table == table for use in uses) < max(flat.count(Name(None, table)), 1):
            uses.append(Use(table))
    if any(use.table not in tables for use in uses):
        return [Use(table) for table in tables], None
    return uses, _page(tokens) if len(uses) == 1 and flat.count("SELECT") == 1 else None


def _tokens(sql: str) -> Iterator[Any]:
    position = 0
    for match in _TOKEN.finditer(sql):
        word = (match["sign"] or match["name"] or "").upper()
        if word in _UNREADABLE and not match["owner"]:
            raise _Unreadable
        if match["parameter"]:
            yield Value(position=position)
            position += 1
        elif match["number"] or match["text"] is not None:
            yield Value(int(match["number"]) if match["number"] else match["text"].replace("''", "'"))
        elif match["sign"] or (word in _KEYWORDS and not match["owner"]):
            yield word
        elif word:
            yield Name(match["owner"] and match["owner"].strip('"').lower(), word.strip('"').lower())


def _nested(tokens: Iterator[Any]) -> tuple[Any, ...]:
    group = []
    for token in tokens:
        if token == ")":
            break
        group.append(_nested(tokens) if token == "(" else token)
    return tuple(group)


def _split(tokens: _Tokens, separators: Collection[str]) -> list[tuple[str, list[Any]]]:
    """Give each part with the separator before it."""
    parts: list[tuple[str, list[Any]]] = [("", [])]
    for token in tokens:
        if isinstance(token, str) and token in separators:
            parts.append((token, []))
        else:
            parts[-1][1].append(token)
    return parts


def _clauses(tokens: _Tokens) -> dict[str, list[Any]]:
    parts = _split(tokens, _CLAUSES)[1:]
    if len(dict(parts)) < len(parts):
        raise _Unreadable
    return dict(parts)


def _shape(tokens: _Tokens) -> str:
    """Spell tokens for comparison, such as "name IN ()"."""
    kinds = {Name: "name", Value: "value", tuple: "()"}
    return " ".join(kinds.get(type(token)) or token for token in tokens)


def _is_query(token: Any) -> bool:
    return isinstance(token, tuple) and token[:1] == ("SELECT",)


def _is_plain(tokens: _Tokens, allowed: Collection[str]) -> bool:
    """Say whether a query gives one row for each row that meets its conditions."""
    clauses = _split(tokens, _CLAUSES | _COMPOUNDS)[1:]
    selected = clauses[0][1]
    has_functions = any(isinstance(token, tuple) for token in selected)
    return all(name in allowed for name, _ in clauses) and not has_functions and "DISTINCT" not in selected


def _page(tokens: _Tokens) -> Page | None:
    if not _is_plain(tokens, ("SELECT", "FROM", "WHERE", "ORDER", "LIMIT")):
        return None
    clauses = _clauses(tokens)
    order, limit = clauses.get("ORDER", []), clauses.get("LIMIT", [])
    if not re.fullmatch("BY name( ASC| DESC)?", _shape(order)) or _shape(limit) not in ("value", "value OFFSET value"):
        return None
    if order[1].owner is None and "AS" in clauses["SELECT"]:  # The name may be that of another column.
        return None
    return Page(order[1].name, "DESC" in order, limit[0], limit[2] if limit[1:] else Value(0))


def _conjuncts(tokens: _Tokens) -> Iterator[list[Any]]:
    if "OR" in tokens or "CASE" in tokens:
        yield list(tokens)
        return
    parts = iter(_split(tokens, ["AND"]))
    for _, part in parts:
        for _ in range(part.count("BETWEEN")):
            part += ["AND", *next(parts)[1]]
        if _shape(part) == "()" and not _is_query(part[0]):
            yield from _conjuncts(part[0])
        else:
            yield part


# It gives the Use for each name of a table. A subquery has None, and the key None is for columns with no table's name.
_Scope = dict[Any, Any]


class _Reader:
    def __init__(self) -> None:
        self.uses: list[Use] = []

    def query(self, tokens: _Tokens, outer: _Scope, dependants: Sequence[Use] = ()) -> None:
        """dependants are uses in the outer query, whose rows count only if this query has a row for them."""
        for _, part in _split(tokens, _COMPOUNDS):
            clauses = _clauses(part)
            if "UPDATE" in clauses and "FROM" in clauses:
                raise _Unreadable
            scope, uses = self._sources(clauses.pop("UPDATE" if "UPDATE" in clauses else "FROM", []), outer)
            self._conditions(clauses.pop("WHERE", []), scope, [*uses, *dependants])
            self._subqueries([token for clause in clauses.values() for token in clause], scope)

    def _sources(self, tokens: _Tokens, outer: _Scope) -> tuple[_Scope, list[Use]]:
        scope = dict(outer)
        uses = []
        joins = []
        is_optional = False
        items = [item for _, item in _split(tokens, [",", "JOIN"])] if tokens else []
        for item in items:
            words = [token for token in item if not (isinstance(token, str) and token in _JOIN_KINDS)]
            (_, source), *conditions = _split(words, ["ON"])
            use = self._source(source, outer)
            uses += [use] if use else []
            if isinstance(source[-1], Name):
                scope[source[-1].name] = use
            joins += [(condition, [use] if is_optional else uses) for _, condition in conditions]
            is_optional = "LEFT" in item  # The words before a JOIN are at the end of the item before it.
        scope[None] = uses[0] if len(uses) == len(items) == 1 else None
        for condition, narrowed in joins:
            self._conditions(condition, scope, narrowed)
        return scope, uses

    def _source(self, source: _Tokens, outer: _Scope) -> Use | None:
        if not re.fullmatch(r"(name|\(\))(( AS)? name)?", _shape(source)):
            raise _Unreadable
        if _is_query(source[0]):
            self.query(source[0], outer)
            return None
        if not isinstance(source[0], Name) or source[0].owner:
            raise _Unreadable
        self.uses.append(Use(source[0].name))
        return self.uses[-1]

    def _conditions(self, tokens: _Tokens, scope: _Scope, narrowed: Sequence[Any]) -> None:
        for part in _conjuncts(tokens):
            if _shape(part) == "EXISTS ()" and _is_query(part[1]) and _is_plain(part[1], ("SELECT", "FROM", "WHERE")):
                self.query(part[1], scope, narrowed)
                continue
            self._subqueries(part, scope)
            for column, sign, others in _comparisons(part):
                use = scope.get(column.owner)
                if use is None or use not in narrowed:
                    continue
                if all(isinstance(other, Value) for other in others):
                    use.comparisons.append((column.name, sign, others))
                elif sign == "=" and scope.get(others[0].owner):
                    use.joins.append((column.name, scope[others[0].owner], others[0].name))

    def _subqueries(self, tokens: _Tokens, scope: _Scope) -> None:
        for token in tokens:
            if _is_query(token):
                self.query(token, scope)
            elif isinstance(token, tuple):
                self._subqueries(token, scope)


def _comparisons(part: _Tokens) -> Iterator[tuple[Name, str, list[Any]]]:
    """Give what a condition says of each column in it. IN is "=" with several values."""
    shape = _shape(part)
    if shape == "name IN ()" and re.fullmatch("value( , value)*", _shape(part[2])):
        yield part[0], "=", list(part[2][::2])
    elif shape == "name IN ()" and _shape(part[2]).endswith("WHERE value != value") and _is_nothing(part[2]):
        yield part[0], "=", []
    elif shape == "name BETWEEN value AND value":
        yield from ((part[0], ">=", [part[2]]), (part[0], "<=", [part[4]]))
    elif re.fullmatch("(name|value) [<=>]=? (name|value)", shape) and part[1] in _MIRRORED:
        for column, sign, other in ((part[0], part[1], part[2]), (part[2], _MIRRORED[part[1]], part[0])):
            if isinstance(column, Name):
                yield column, sign, [other]


def _is_nothing(query: _Tokens) -> bool:
    """SQLAlchemy writes an empty list as a query that ends in WHERE 1!=1."""
    return bool(query[-1] == query[-3]) and _is_plain(query, ("SELECT", "FROM", "WHERE"))
