"""Holds requests and replies to botocore's service models."""

import gzip
import json
import re
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

Shape = dict[str, Any]
Params = dict[str, str]

# By the name that a signature gives the service.
DIRECTORIES = {
    "ec2": "ec2/2016-11-15",
    "elasticloadbalancing": "elbv2/2015-12-01",
    "servicequotas": "service-quotas/2019-06-24",
    "ssm": "ssm/2014-11-06",
    "sts": "sts/2011-06-15",
}
DATA = Path(sysconfig.get_path("purelib")) / "botocore/data"


class Model:
    def __init__(self, service: str) -> None:
        directory = DATA / DIRECTORIES[service]
        model = json.loads(gzip.decompress((directory / "service-2.json.gz").read_bytes()))
        self.metadata: Shape = model["metadata"]
        self.operations: dict[str, Shape] = model["operations"]
        self.shapes: dict[str, Shape] = model["shapes"]
        self.paginators: dict[str, Shape] = json.loads((directory / "paginators-1.json").read_text())["pagination"]
        self.protocol: str = self.metadata["protocol"]

    def shape(self, reference: Shape) -> Shape:
        return self.shapes[reference["shape"]]

    def request_name(self, name: str, member: Shape) -> str:
        if self.protocol != "ec2":
            return name
        spelt: str = member.get("queryName") or member.get("locationName", name)
        return spelt[0].upper() + spelt[1:]

    def complaints(self, action: str, params: Params) -> list[str]:
        if action not in self.operations:
            return ["there is no such operation"]
        request, left = self.operations[action]["input"], dict(params)
        found = list(self.check(request, "", left))
        members = self.shape(request)["members"]
        manual = members.get("Filters", members.get("Filter", {})).get("documentation", "")
        for name in (value for key, value in params.items() if re.fullmatch(r"Filter\.\d+\.Name", key)):
            if f"<code>{name.split(':')[0]}" not in manual:
                found.append(f"there is no filter {name}")
        return found + [f"there is no parameter {name}" for name in left]

    def check(self, reference: Shape, path: str, left: Params) -> Iterator[str]:
        """Takes what it understands out of `left`."""
        shape = self.shape(reference)

        def is_given(name: str) -> bool:
            return any(key == name or key.startswith(name + ".") for key in left)

        if shape["type"] == "structure":
            for name, member in shape["members"].items():
                inner = f"{path}.{self.request_name(name, member)}".lstrip(".")
                if is_given(inner):
                    yield from self.check(member, inner, left)
                elif name in shape.get("required", []):
                    yield f"{inner} is required"
        elif shape["type"] == "list":
            stem, number = path if self.protocol == "ec2" else f"{path}.member", 1
            while is_given(f"{stem}.{number}"):
                yield from self.check(shape["member"], f"{stem}.{number}", left)
                number += 1
        elif path in left:
            value = left.pop(path)
            if not is_valid(shape, value):
                yield f"{path} cannot be {value}"

    def children(self, reference: Shape) -> dict[str, Shape]:
        """What an element of a reply may hold, by name."""
        shape = self.shape(reference)
        if shape["type"] == "list":
            return {shape["member"].get("locationName", "member"): shape["member"]}
        return {member.get("locationName", name): member for name, member in shape.get("members", {}).items()}

    def prune(self, element: Element, reference: Shape) -> None:
        """Removes what AWS would never send, so that nothing can come to depend on it."""
        known = self.children(reference)
        for child in list(element):
            if child.tag in known:
                self.prune(child, known[child.tag])
            else:
                element.remove(child)

    def has_path(self, reference: Shape, path: list[str], depth: int = 6) -> bool:
        """Whether the path starts here or further down."""

        def starts(at: Shape, rest: list[str]) -> bool:
            return not rest or (rest[0] in self.children(at) and starts(self.children(at)[rest[0]], rest[1:]))

        below = self.children(reference).values() if depth else []
        return starts(reference, path) or any(self.has_path(child, path, depth - 1) for child in below)


def is_valid(shape: Shape, value: str) -> bool:
    if shape["type"] == "boolean":
        return value in ("true", "false")
    is_number = shape["type"] in ("integer", "long")
    if is_number and not re.fullmatch(r"-?\d+", value):
        return False
    size = int(value) if is_number else len(value)
    return bool(shape.get("min", size) <= size <= shape.get("max", size)) and value in shape.get("enum", [value])


@cache
def model(service: str) -> Model:
    return Model(service)
