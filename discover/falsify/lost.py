"""Claims that are written in a file, but that pytest never collects."""

import ast
from collections.abc import Callable, Collection, Iterator

import pytest

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def _claim_ids(definition: ast.AST) -> Iterator[str]:
    for node in ast.walk(definition):
        for call in getattr(node, "decorator_list", ()):
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("mark.claim"):
                given = [
                    *call.args[:1],
                    *(word.value for word in call.keywords if word.arg == "id"),
                ]
                yield from (str(id_.value) for id_ in given if isinstance(id_, ast.Constant))


def _lost(body: list[ast.stmt], is_a_test: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    definitions = [statement for statement in body if isinstance(statement, DEFINITIONS)]
    last = {definition.name: definition for definition in definitions}
    for definition in definitions:
        name = definition.name
        if last[name] is not definition:
            why = f"{name} is defined again on line {last[name].lineno}"
            yield from ((claim, why) for claim in _claim_ids(definition))
        elif not is_a_test(name):
            yield from (
                (claim, f"pytest does not take {name} for a test")
                for claim in _claim_ids(definition)
            )
        elif isinstance(definition, ast.ClassDef):
            yield from _lost(definition.body, is_a_test)


def lost_claims(module: pytest.Module, collected: Collection[str]) -> Iterator[str]:
    """A sentence for each."""
    try:
        source = module.path.read_bytes()
        body = ast.parse(source).body if b"mark.claim" in source else []
    except (OSError, SyntaxError, ValueError):  # pytest reports that itself.
        return
    for claim, why in _lost(
        body, lambda name: module.funcnamefilter(name) or module.classnamefilter(name)
    ):
        if claim not in collected:
            yield f"The claim {claim} in {module.nodeid} never ran: {why}."
