"""Holds the public Rust API to that of the release.

    public_api.py check RELEASED.txt RUSTDOC.json…    exits with 1 if a released fact no longer holds
    public_api.py list RUSTDOC.json…                  prints the facts, in the form of RELEASED.txt

A line is a public path and the facts about it that a program can rely on, between bars. Facts may be added,
and none may go. So what an addition would break is a fact of its own: all the variants of an exhaustive
enum, all the fields of a struct that a program can build, and the methods that a trait requires.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

Node = dict[str, Any]
Facts = dict[str, set[str]]

SEPARATOR = " | "
# The compiler implements these too, and no stable program can name them.
UNSTABLE_TRAITS = {"Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin"}


def tagged(node: Node | str) -> tuple[str, Any]:
    """The variant and the content of one of rustdoc's enums."""
    if isinstance(node, str):
        return node, None
    return next(iter(node.items()))


class Crate:
    """One crate's rustdoc JSON, with the paths by which a program reaches each item."""

    def __init__(self, file: Path, released: Facts) -> None:
        document = json.loads(file.read_text())
        self.items: dict[int, Node] = {int(key): item for key, item in document["index"].items()}
        self.definitions: dict[int, list[str]] = {int(key): item["path"] for key, item in document["paths"].items()}
        self.paths: dict[int, list[str]] = defaultdict(list)
        self.foreign: Facts = defaultdict(set)
        root = self.items[document["root"]]
        self.enter(root, root["name"])
        # An item keeps its released name in signatures, wherever else it is exported later.
        for paths in self.paths.values():
            paths.sort(key=lambda path: (path not in released, path))

    def enter(self, module: Node, prefix: str) -> None:
        for member in module["inner"]["module"]["items"]:
            item = self.items[member]
            name = item["name"]
            if use := item["inner"].get("use"):
                name = use["name"]
                if use["id"] not in self.items:
                    self.foreign[f"{prefix}::{name}"].add(f"use {use['source']}")
                    continue
                item = self.items[use["id"]]
                if use["is_glob"]:
                    self.enter(item, prefix)
                    continue
            self.paths[item["id"]].append(f"{prefix}::{name}")
            if "module" in item["inner"]:
                self.enter(item, f"{prefix}::{name}")

    def name(self, path: Node) -> str:
        if path["id"] in self.paths:
            name = self.paths[path["id"]][0].partition("::")[2]
        else:
            # Another crate may move its items between private modules, and std into core.
            definition = self.definitions.get(path["id"], [path["path"]])
            is_standard = definition[0] in ("core", "alloc", "std")
            name = definition[-1] if is_standard else f"{definition[0]}::{definition[-1]}"
        return name + self.arguments(path.get("args"))

    def arguments(self, arguments: Node | None) -> str:
        if arguments is None:
            return ""
        kind, inner = tagged(arguments)
        if kind == "parenthesized":
            return self.call(inner["inputs"], inner["output"])
        parts = []
        for argument in inner["args"]:
            kind, value = tagged(argument)
            parts.append(self.type(value) if kind == "type" else value["expr"] if kind == "const" else value)
        for constraint in inner["constraints"]:
            kind, value = tagged(constraint["binding"])
            bound = f" = {self.type(value['type'])}" if kind == "equality" else f": {self.bounds(value)}"
            parts.append(constraint["name"] + bound)
        return f"<{', '.join(parts)}>" if parts else ""

    def call(self, inputs: list[Node], output: Node | None) -> str:
        return f"({', '.join(map(self.type, inputs))})" + (f" -> {self.type(output)}" if output else "")

    def signature(self, function: Node) -> str:
        abi, _ = tagged(function["header"]["abi"])
        qualifiers = "unsafe " * function["header"]["is_unsafe"] + f'extern "{abi}" ' * (abi != "Rust")
        inputs = [kind for _name, kind in function["sig"]["inputs"]]
        return f"{qualifiers}fn{self.call(inputs, function['sig']['output'])}"

    def bounds(self, bounds: list[Node]) -> str:
        parts = []
        for kind, inner in map(tagged, bounds):
            if kind == "trait_bound":
                parts.append("?" * (inner["modifier"] == "maybe") + self.name(inner["trait"]))
            elif kind == "outlives":
                parts.append(inner)
            else:
                parts.append(f"use<{', '.join(tagged(captured)[1] for captured in inner)}>")
        return " + ".join(parts)

    def type(self, node: Node) -> str:
        kind, inner = tagged(node)
        match kind:
            case "primitive" | "generic":
                return str(inner)
            case "resolved_path":
                return self.name(inner)
            case "tuple":
                return self.call(inner, None)
            case "slice":
                return f"[{self.type(inner)}]"
            case "array":
                return f"[{self.type(inner['type'])}; {inner['len']}]"
            case "borrowed_ref":
                lifetime = f"{inner['lifetime']} " if inner["lifetime"] else ""
                return f"&{lifetime}{'mut ' * inner['is_mutable']}{self.type(inner['type'])}"
            case "raw_pointer":
                return f"*{'mut' if inner['is_mutable'] else 'const'} {self.type(inner['type'])}"
            case "impl_trait":
                return f"impl {self.bounds(inner)}"
            case "dyn_trait":
                return "dyn " + " + ".join(self.name(bound["trait"]) for bound in inner["traits"])
            case "function_pointer":
                return self.signature(inner)
            case "qualified_path":
                return f"{self.type(inner['self_type'])}::{inner['name']}"
        raise ValueError(f"rustdoc has a new kind of type, {kind}: teach it to {__file__}")

    def generics(self, generics: Node) -> str:
        """The parameters and their bounds, to follow a declaration."""
        parts = []
        for parameter in generics["params"]:
            kind, inner = tagged(parameter["kind"])
            if kind == "const":
                parts.append(f"const {parameter['name']}: {self.type(inner['type'])}")
            elif kind == "lifetime" or not inner["bounds"]:
                parts.append(parameter["name"])
            elif not inner["is_synthetic"]:
                parts.append(f"{parameter['name']}: {self.bounds(inner['bounds'])}")
        for kind, inner in map(tagged, generics["where_predicates"]):
            if kind == "bound_predicate":
                parts.append(f"{self.type(inner['type'])}: {self.bounds(inner['bounds'])}")
        return f" for <{', '.join(parts)}>" if parts else ""


class Api:
    """Collects the facts."""

    def __init__(self, crate: Crate, facts: Facts) -> None:
        self.crate, self.facts = crate, facts

    def add(self, path: str, item: Node) -> None:
        crate, facts = self.crate, self.facts[path]
        kind, inner = tagged(item["inner"])
        generics = crate.generics(inner["generics"]) if "generics" in inner else ""
        for attribute, value in map(tagged, item["attrs"]):
            if attribute == "repr":
                facts.add(f"repr({value['int'] or value['kind']})")
        match kind:
            case "module" | "macro":
                facts.add(kind)
            case "function":
                facts.add(crate.signature(inner) + generics)
                if inner["header"]["is_const"]:
                    facts.add("const")
            case "constant" | "assoc_const" | "static":
                facts.add(f"const {crate.type(inner['type'])}")
            case "type_alias" | "assoc_type":
                meaning = f" = {crate.type(inner['type'])}" if inner["type"] else f": {crate.bounds(inner['bounds'])}"
                facts.add(f"type{meaning}{generics}")
            case "struct":
                facts.add(kind + generics)
                self.add_fields(path, item)
            case "union":
                facts.add(kind + generics)
                facts.update(self.field(field) for field in inner["fields"])
            case "variant":
                facts.add(kind)
                self.add_fields(path, item)
            case "enum":
                facts.add(kind + generics)
                self.add_variants(path, item)
            case "trait":
                facts.add(f"trait: {crate.bounds(inner['bounds'])}".removesuffix(": ") + generics)
                self.add_trait(path, inner)
            case _:
                raise ValueError(f"rustdoc has a new kind of item, {kind}: teach it to {__file__}")
        if kind in ("struct", "enum", "union"):
            for block in inner["impls"]:
                self.add_impl(path, crate.items[block]["inner"]["impl"])

    def field(self, field_id: int) -> str:
        field = self.crate.items[field_id]
        return f".{field['name']}: {self.crate.type(field['inner']['struct_field'])}"

    def add_fields(self, path: str, item: Node) -> None:
        form, inner = tagged(tagged(item["inner"])[1]["kind"])
        if isinstance(inner, dict):
            fields, has_private = inner["fields"], inner["has_stripped_fields"]
        else:
            fields = [field for field in inner or [] if field is not None]
            has_private = None in (inner or [])
        self.facts[path].update(map(self.field, fields))
        if not has_private and "non_exhaustive" not in item["attrs"]:
            self.facts[path].add(f"exactly {len(fields)} {'tuple ' * (form == 'tuple')}fields")
        if "repr(c)" in self.facts[path]:
            self.facts[path].add("in the order " + " ".join(self.crate.items[field]["name"] for field in fields))

    def add_variants(self, path: str, item: Node) -> None:
        variants = [self.crate.items[variant] for variant in item["inner"]["enum"]["variants"]]
        if "non_exhaustive" not in item["attrs"]:
            self.facts[path].add(f"exactly {len(variants)} variants")
        can_be_cast = all(variant["inner"]["variant"]["kind"] == "plain" for variant in variants)
        number = -1
        for variant in variants:
            self.add(f"{path}::{variant['name']}", variant)
            stated = variant["inner"]["variant"]["discriminant"]
            number = int(stated["value"]) if stated else number + 1
            if can_be_cast:
                self.facts[f"{path}::{variant['name']}"].add(f"= {number}")

    def add_trait(self, path: str, trait: Node) -> None:
        required = []
        for member in (self.crate.items[member] for member in trait["items"]):
            self.add(f"{path}::{member['name']}", member)
            kind, inner = tagged(member["inner"])
            if not inner[{"function": "has_body", "assoc_const": "value", "assoc_type": "type"}[kind]]:
                required.append(member["name"])
        self.facts[path].add(f"requires exactly ({', '.join(sorted(required))})")
        if trait["is_dyn_compatible"]:
            self.facts[path].add("dyn compatible")
        for block in (self.crate.items[block]["inner"]["impl"] for block in trait["implementations"]):
            if block["blanket_impl"] is None:
                self.facts[path].add(f"implemented by {self.crate.type(block['for'])}")

    def add_impl(self, path: str, block: Node) -> None:
        crate = self.crate
        members = [crate.items[member] for member in block["items"] if member in crate.items]
        if block["trait"] is None:
            for member in members:
                self.add(f"{path}::{member['name']}", member)
                self.facts[f"{path}::{member['name']}"].update(self.conditions(block))
            return
        trait = crate.name(block["trait"])
        if block["blanket_impl"] or block["is_negative"] or trait in UNSTABLE_TRAITS:
            return
        self.facts[path].add(f"impl {trait}")
        for member in members:
            if associated := member["inner"].get("assoc_type"):
                self.facts[path].add(f"{trait}::{member['name']} = {crate.type(associated['type'])}")

    def conditions(self, block: Node) -> list[str]:
        """The bounds of a method's `impl`, if it has any."""
        generics = self.crate.generics(block["generics"])
        return [f"in an impl{generics}"] if ":" in generics else []


def facts_of(files: list[str], released: Facts) -> Facts:
    facts: Facts = defaultdict(set)
    for file in files:
        crate = Crate(Path(file), released)
        facts.update(crate.foreign)
        for item, paths in crate.paths.items():
            for path in paths:
                Api(crate, facts).add(path, crate.items[item])
    return facts


def check(released_file: str, files: list[str]) -> None:
    released: Facts = {}
    for line in Path(released_file).read_text().splitlines():
        path, *facts = line.split(SEPARATOR)
        released[path] = set(facts)
    current = facts_of(files, released)
    breaks = []
    for path, promised in released.items():
        if path not in current:
            breaks.append(f"{path} is gone")
        elif lost := promised - current[path]:
            breaks.append(f"{path} has changed\n  released: {sorted(lost)}\n  now: {sorted(current[path] - promised)}")
    if breaks:
        sys.exit("\n".join([*breaks, "Keep what was released: deprecate it, and add the new form beside it."]))
    print(f"all {len(released)} released paths hold, and {len(current) - len(released)} are new")


def main() -> None:
    match sys.argv[1:]:
        case ["check", released_file, *files]:
            check(released_file, files)
        case ["list", *files]:
            for path, facts in sorted(facts_of(files, {}).items()):
                print(path, *sorted(facts), sep=SEPARATOR)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
