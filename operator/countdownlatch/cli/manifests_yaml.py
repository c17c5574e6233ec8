"""Changing one list in a stream of YAML or JSON, and no other value.

Nothing is loaded into Python values, whose rules for `on`, `0755` and `1.10` are not those of Kubernetes.
libyaml gives nodes with their places in the text, and only the list's own text is replaced. Where an anchor
shares the list or a mapping above it, that would change the other users too. Then the mappings on the way
are copied and libyaml writes the document anew, each scalar as it was spelled.
"""

import copy
import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from countdownlatch.core.errors import InvalidArgument

Path = tuple[str | int, ...]

MAX_DEPTH = 200

_UNTAGGED = "?"
_NULLS = ("", "~", "null", "Null", "NULL")
_SPACE = re.compile(r"\s*")
_COMMA = re.compile(r"\s*,\s*")
_REST_OF_LINE = re.compile(r".*\n?")
_RARE_LINE_BREAK = re.compile(r"\r(?!\n)|[\x85\u2028\u2029]")
# JSON allows these in a string and YAML does not: half of a surrogate pair, and some control characters.
_ONLY_JSON = re.compile(r"(?<=\\u)[dD]|[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


class _Uninterpreted:
    def resolve(self, kind: object, value: object, implicit: object) -> str:
        return _UNTAGGED


class _Loader(_Uninterpreted, yaml.CBaseLoader):
    """It counts the depth, since PyYAML's C code would recurse until the process crashes."""

    _depth = 0

    def descend_resolver(self, current_node: object, current_index: object) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise InvalidArgument(f"the manifests are nested more than {MAX_DEPTH} levels deep")

    def ascend_resolver(self) -> None:
        self._depth -= 1


class _Dumper(_Uninterpreted, yaml.CBaseDumper):
    pass


class Edit(NamedTuple):
    """Sets `key` in the mapping at `path` to `[{name: NAME}, ...]`."""

    path: Path
    key: str
    names: Sequence[str]

    @property
    def items(self) -> list[dict[str, str]]:
        return [{"name": name} for name in self.names]


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


def split_stream(text: str) -> Iterator[tuple[str, Iterator[Node]]]:
    """The pieces of the text, each with its documents. A YAML stream is one piece, and so is a JSON value."""
    pieces, start = [], 0
    try:
        while start < len(text):
            _, end = json.JSONDecoder().raw_decode(text, _end_of(_SPACE, text, start))
            pieces.append(text[start : (start := _end_of(_SPACE, text, end))])
    except (ValueError, RecursionError):
        yield text, _documents(text)
    else:
        yield from ((piece, _documents(_ONLY_JSON.sub("0", piece))) for piece in pieces)


def _documents(text: str) -> Iterator[Node]:
    try:
        yield from yaml.compose_all(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise InvalidArgument(f"the manifests are not valid YAML{line}: {cause}") from None
    except yaml.YAMLError as error:
        raise InvalidArgument(f"the manifests are not valid YAML: {error}") from None


def find(node: Node | None, *path: str | int) -> Node | None:
    """Follows merge keys. Of two entries with one key the later wins, as in kubectl. Null is None."""
    for step in path:
        node = node.value[step] if node and isinstance(step, int) else _value(node, step, set())
    is_null = isinstance(node, ScalarNode) and not node.style and node.value in _NULLS
    return None if is_null else node


def text_at(node: Node | None, *path: str) -> str:
    found = find(node, *path)
    return found.value if isinstance(found, ScalarNode) else ""


def _value(mapping: Node | None, name: object, seen: set[Node]) -> Node | None:
    if not isinstance(mapping, MappingNode) or mapping in seen:
        return None
    seen.add(mapping)
    entries: list[tuple[Node, Node]] = mapping.value
    for key, value in reversed(entries):
        if key.value == name:
            return value
        if key.value == "<<":
            for merged in value.value if isinstance(value, SequenceNode) else [value]:
                if found := _value(merged, name, seen):
                    return found
    return None


def edited(text: str, edits: Sequence[tuple[Node, Sequence[Edit]]]) -> str:
    """The text, with these edits to these of its documents."""
    newline = "\r\n" if "\r\n" in text else "\n"
    splices = []
    for root, its_edits in edits:
        shared = _shared(root)
        rare_breaks = bool(_RARE_LINE_BREAK.search(text, root.start_mark.index, root.end_mark.index))
        in_place = [
            splice for edit in its_edits if (splice := _in_place(text, root, edit, shared, rare_breaks))
        ]
        splices += in_place if len(in_place) == len(its_edits) else [_rewritten(root, its_edits)]
    parts, done = [], 0
    for start, end, new in sorted(splices):
        parts += [text[done:start], new.replace("\n", newline)]
        done = end
    return "".join([*parts, text[done:]])


def _in_place(text: str, root: Node, edit: Edit, shared: set[Node], rare_breaks: bool) -> _Splice | None:
    """None if that would reach further than the one mapping, or its layout is too unusual."""
    mapping = find(root, *edit.path)
    assert isinstance(mapping, MappingNode)
    keys = [key.value for key, _ in mapping.value]
    exists = edit.key in keys
    key, value = mapping.value[keys.index(edit.key) if exists else 0]
    touched = [mapping, key, *(_walk(value) if exists else ())]
    if not shared.isdisjoint(touched) or "<<" in keys or keys.count(edit.key) > 1:
        return None

    start = key.start_mark.index
    end = start + len(text[start : _last(value).end_mark.index].rstrip()) if exists else start
    if mapping.flow_style:
        if not edit.names and (comma := _COMMA.match(text, end)):
            return _Splice(start, comma.end(), "")
        return _Splice(start, end, json.dumps({edit.key: edit.items})[1:-1] + ("" if exists else ", "))

    indent = text[start - key.start_mark.column : start]
    if indent.strip() or rare_breaks:
        return None
    if not edit.names:
        return _Splice(start - len(indent), _end_of(_REST_OF_LINE, text, end), "")
    # A plain name would be safe only with a slash in it: someone else's gate may be called `y`.
    names = [name if re.fullmatch(r"[\w.-]+/[\w.-]+", name) else json.dumps(name) for name in edit.names]
    entry = f"\n{indent}".join([f"{edit.key}:", *(f"  - name: {name}" for name in names)])
    if exists:
        return _Splice(start, end, entry)
    above = _above_comments(text, start - len(indent))
    return _Splice(above, above, f"{indent}{entry}\n")


def _above_comments(text: str, line_start: int) -> int:
    """So that a comment stays with the key below it."""
    while text[(previous := text.rfind("\n", 0, line_start - 1) + 1) : line_start].lstrip().startswith("#"):
        line_start = previous
    return line_start


def _rewritten(root: Node, edits: Sequence[Edit]) -> _Splice:
    new_root, own = copy.copy(root), set[Node]()
    new_root.value = list(root.value)
    for edit in edits:
        node = new_root
        for step in edit.path:
            child = find(node, step)
            assert child is not None
            if child not in own:
                child = copy.copy(child)
                child.value = list(child.value)
                own.add(child)
                _put(node, step, child)
            node = child
        _put(node, edit.key, next(_documents(json.dumps(edit.items))))
    for node in _walk(new_root):
        if isinstance(node, ScalarNode) and (node.tag, node.value, node.style) == (_UNTAGGED, "", ""):
            node.value = "null"  # Inside braces, libyaml would write it as an empty string.
    text = yaml.serialize(new_root, Dumper=_Dumper, allow_unicode=True, width=-1)
    start, end = root.start_mark, root.end_mark
    return _Splice(start.index, end.index, f"\n{text}" if start.column else text)


def _put(parent: Node, step: str | int, child: Node) -> None:
    if isinstance(step, int):
        parent.value[step] = child
        return
    # In kubectl a merge key overrides the entries before it, so ours must come after the last.
    keys = [key.value for key, _ in parent.value]
    at = keys.index(step) if step in keys and "<<" not in keys else len(keys)
    parent.value = [entry for entry in parent.value if entry[0].value != step]
    parent.value.insert(at, (ScalarNode(_UNTAGGED, step), child))


def _children(node: Node) -> list[Node]:
    if isinstance(node, MappingNode):
        return list(chain.from_iterable(node.value))
    return node.value if isinstance(node, SequenceNode) else []


def _walk(*roots: Node) -> set[Node]:
    """Each node is visited once, however many aliases name it."""
    seen, pending = set(), list(roots)
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += _children(node)
    return seen


def _shared(root: Node) -> set[Node]:
    """The nodes that an alias names, and all that is in them."""
    seen, repeated, pending = set(), [], [root]
    while pending:
        if (node := pending.pop()) in seen:
            repeated.append(node)
        else:
            seen.add(node)
            if not isinstance(node, ScalarNode):  # Most are, and a List has millions.
                pending += _children(node)
    return _walk(*repeated)


def _last(node: Node) -> Node:
    # The end mark of a block lies beyond the comments that follow it.
    while not isinstance(node, ScalarNode) and not getattr(node, "flow_style", True):
        node = _children(node)[-1]
    return node


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start
