"""Checks that the library's imports point one way: down its layers, and round no circle of files."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

SOURCES = Path(__file__).parent.parent / "analysis/src"

BASE = {"bytes", "error", "lists", "text", "workspace"}
ANALYSES = {"accuracy", "audit", "changes", "convert", "loading", "log", "speed"}
# What each top-level module may import beside itself. docs/architecture.md draws the same.
MAY_IMPORT = {
    **{name: BASE for name in BASE},
    "model": BASE,
    "finding": BASE | {"model"},
    "load": BASE | {"model"},
    **{name: BASE | ANALYSES | {"model", "finding"} for name in ANALYSES},
    "experiment": BASE | ANALYSES | {"model", "finding", "load"},
    "report": BASE | ANALYSES | {"model", "finding", "experiment"},
    "question": BASE | ANALYSES | {"model", "finding", "experiment", "load", "report"},
}

RustPath = tuple[str, ...]

COMMENT_OR_STRING = re.compile(r'''//[^\n]*|r(#+)".*?"\1|'\\?"'|"(?:[^"\\]|\\.)*"''', re.DOTALL)
USE = re.compile(r"\b(pub(?:\([^)]*\))? )?use ([^;<]+);")
PATH = re.compile(r"(?<![\w:])[a-z_]\w*(?:::\w+)+")


@dataclass
class Module:
    file: Path
    # The names that `use` brings in, with the path as written.
    names: dict[str, RustPath] = field(default_factory=dict)
    # Every path that it mentions. A re-export is no import: whoever uses it is charged instead.
    mentions: list[RustPath] = field(default_factory=list)


def leaves(tree: str) -> Iterator[tuple[str, RustPath]]:
    """Each name that a `use` tree brings in, with its path."""
    open_groups: list[list[str]] = [[]]
    path: list[str] = []
    alias = ""
    for token in re.findall(r"as \w+|\w+|[{},*]", tree + ","):
        if token == "{":
            open_groups.append(open_groups[-1] + path)
            path = []
        elif token in ",}":
            if path:
                whole = open_groups[-1] + ([] if path == ["self"] else path)
                yield alias or whole[-1], tuple(whole)
            if token == "}":
                open_groups.pop()
            path, alias = [], ""
        elif token.startswith("as "):
            alias = token.removeprefix("as ")
        else:
            path.append(token)


def read(file: Path) -> Module:
    # A test may reach anywhere.
    code = re.split(r"#\[cfg\(test\)\]\nmod \w+ \{", file.read_text())[0]
    code = COMMENT_OR_STRING.sub("", code)
    code = re.sub(r"pub\(in [^)]*\)", "pub", code)
    module = Module(file)
    for is_public, tree in USE.findall(code):
        for name, path in leaves(tree):
            module.names[name] = path
            if not is_public:
                module.mentions.append(path)
    module.mentions += [tuple(path.split("::")) for path in PATH.findall(USE.sub("", code))]
    return module


def read_all(sources: Path) -> dict[RustPath, Module]:
    modules = {}
    for file in sorted(sources.rglob("*.rs")):
        parts = file.relative_to(sources).with_suffix("").parts
        if "tests" not in parts:
            modules[parts[:-1] if parts[-1] in ("mod", "lib") else parts] = read(file)
    return modules


def follow(modules: dict[RustPath, Module], start: RustPath, path: RustPath) -> tuple[RustPath, bool] | None:
    """The module that defines what `path` names in `start`, and whether that is an item in it.

    `None` for a path into another crate.
    """
    here = start
    for depth, name in enumerate(path):
        if name == "crate":
            here = ()
        elif name == "super":
            here = here[:-1]
        elif name == "self":
            continue
        elif (*here, name) in modules:
            here = (*here, name)
        elif name in modules[here].names and modules[here].names[name][0] != name:
            return follow(modules, here, modules[here].names[name] + path[depth + 1 :])
        elif depth == 0:
            return None
        else:
            return here, True
    return here, False


def imports_of(modules: dict[RustPath, Module], module: RustPath) -> set[RustPath]:
    found = set()
    for path in modules[module].mentions:
        target = follow(modules, module, path)
        if target is None:
            continue
        definer, is_item = target
        if is_item and definer != module:
            found.add(definer)
    return found


def circle(imports: dict[RustPath, set[RustPath]]) -> list[RustPath]:
    """One circle, in the direction of its imports; empty if there is none."""
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def faults(sources: Path) -> Iterator[str]:
    modules = read_all(sources)
    # These two only list what other crates may use.
    imports = {name: imports_of(modules, name) for name in modules if name not in [(), ("internal",)]}
    between_layers: dict[RustPath, set[RustPath]] = {}
    for name, imported in imports.items():
        layer = name[0]
        if layer not in MAY_IMPORT:
            yield f"{modules[name].file}: give {layer} a place in MAY_IMPORT"
            continue
        for other in sorted(imported):
            if other[0] == layer:
                continue
            between_layers.setdefault(name[:1], set()).add(other[:1])
            if other[0] not in MAY_IMPORT[layer]:
                yield f"{modules[name].file}: {layer} may not import {'::'.join(other)}"
    for graph in (imports, between_layers):
        while found := circle(graph):
            yield "a circle of imports: " + " → ".join("::".join(name) for name in found)
            graph[found[0]].remove(found[1])


def main() -> None:
    found = list(faults(Path(sys.argv[1]) if len(sys.argv) > 1 else SOURCES))
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
