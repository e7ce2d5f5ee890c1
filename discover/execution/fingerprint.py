"""A digest of values and of all the code that they can reach, to key a cache with.

It follows a function's bytecode, defaults, closure, globals and imports as they are in memory.
So an edited helper changes it, and a comment or an unrelated function does not. It stops at
installed libraries, which count by their release. What a walk cannot see is left to reads.py
and alterations.py.
"""

import copyreg
import gc
import hashlib
import re
import sys
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from enum import Enum
from functools import cache, cached_property, partial
from itertools import takewhile
from operator import is_not
from pathlib import PurePath
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

from discover.execution.libraries import is_library, release
from discover.execution.references import Library, Opaque, constants_used, members, references

SIMPLE = {type(None), bool, int, float, complex, str, bytes, range, type(Ellipsis)}
# What Python keeps in a class for its own use. Some of it fills in as the program runs.
BOOKKEEPING = {
    *("__dict__", "__weakref__", "__doc__", "__module__", "__slotnames__", "__firstlineno__"),
    *("__annotations__", "__annotate_func__", "__annotations_cache__", "__dataclass_fields__"),
    *("__dataclass_params__", "__orig_bases__", "__parameters__", "__protocol_attrs__"),
    *("__non_callable_proto_members__", "_abc_impl", "_value2member_map_"),
    *("__pydantic_core_schema__", "__pydantic_validator__", "__pydantic_serializer__"),
    *("__pydantic_parent_namespace__", "pytestmark"),
}
CACHED: type = type(cache(print))
FILE_NAME = re.compile(r"[^\n\0]{1,250}\.\w{1,12}")
_THIS_PROCESS = uuid.uuid4().hex
_opaque: dict[int, object] = {}  # Held, so that no other object can take the id of one


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    # The kinds of what it could not look into. With any, the digest is for this process alone.
    opaque: frozenset[str]
    # What it met on its way, and what the digest does not cover
    paths: frozenset[str] = frozenset()  # Texts that may name a file
    caches: tuple[Any, ...] = field(default=(), compare=False)  # The user's cached functions


def examine(*values: object, leave_out: Iterable[object] = ()) -> Fingerprint:
    """`leave_out` is for a registry of which the caller gives the one entry that is used."""
    # Code that takes fingerprints would else reach the mark of this process, and never match.
    walk = _Walk([*leave_out, examine, *_global_generators()])
    try:
        digest = walk.digest((release("sys"), _default_float_type(), *values))
    except RecursionError:
        return Fingerprint(uuid.uuid4().hex, frozenset(["structure that is nested very deeply"]))
    return Fingerprint(digest, frozenset(walk.opaque), frozenset(walk.paths), tuple(walk.caches))


def fingerprint(*values: object, leave_out: Iterable[object] = ()) -> str:
    return examine(*values, leave_out=leave_out).digest


def held_in(caches: Iterable[Any]) -> set[str]:
    """Give the digest of each value that these cached functions hold, and that could be changed."""
    values: list[object] = []
    for function in caches:
        # Only the garbage collector is told. It lists a bounded cache's values beside its table.
        held = [one for one in gc.get_referents(function) if one is not vars(function)]
        table = [one for one in held if type(one) is dict][-1]
        is_bounded = function.cache_parameters()["maxsize"] is not None
        beside = takewhile(partial(is_not, function.__wrapped__), held)
        values += beside if is_bounded else table.values()
    return {fingerprint(value) for value in values if type(value) not in (*SIMPLE, type)}


def _global_generators() -> list[object]:
    """Libraries' functions hold them, and their state is new in every process."""
    homes = {"random": "_inst", "numpy.random.mtrand": "_rand"}
    return [getattr(sys.modules.get(module), name, None) for module, name in homes.items()]


def _default_float_type() -> str:
    torch = sys.modules.get("torch")
    return str(torch.get_default_dtype()) if torch else "torch.float32"


class _Walk:
    def __init__(self, leave_out: Iterable[object] = ()) -> None:
        # By id. Each object is held too, or a later one could take its id.
        self._seen = {id(value): (value, "<left out>") for value in leave_out}
        self._depth = 0
        self.opaque: set[str] = set()
        self.paths: set[str] = set()
        self.caches: list[object] = []

    def digest(self, value: object) -> str:
        if isinstance(value, str | PurePath) and FILE_NAME.fullmatch(str(value)):
            self.paths.add(str(value))
        if type(value) in SIMPLE:
            return hex(value) if type(value) is int else repr(value)  # repr limits an int's size.
        if type(value) is Opaque:
            _opaque[id(value.value)] = value.value
            self.opaque.add(value.what)
            return f"<{id(value.value)} in {_THIS_PROCESS}>"
        if id(value) not in self._seen:
            # Stands for the value wherever it is reached again from inside itself.
            self._seen[id(value)] = value, f"<cycle to depth {self._depth}>"
            if type(value) is CACHED and not is_library(value.__module__ or ""):
                self.caches.append(value)
            self._depth += 1
            digests = list(map(self.digest, _pieces_or_opaque(value)))
            self._depth -= 1
            if type(value) in (set, frozenset):  # Their order differs from one process to the next.
                digests.sort()
            self._seen[id(value)] = value, hashlib.sha256("\0".join(digests).encode()).hexdigest()
        return self._seen[id(value)][1]


def _pieces_or_opaque(value: object) -> list[object]:
    try:
        return list(_pieces(value))
    except RecursionError:
        raise
    except Exception:  # Pickling, or reading a tensor that has no data, can raise anything.
        return [Opaque(value, type(value).__name__)]


def _pieces(value: Any) -> Iterator[object]:
    """The values that make this one what it is."""
    kind = type(value)
    yield kind.__name__
    if kind in (list, tuple, set, frozenset):
        yield from value
    elif kind in (dict, MappingProxyType):
        yield from (piece for item in list(value.items()) for piece in item)
    elif kind is CodeType:
        yield from _code(value)
    elif kind is FunctionType:
        yield from _function(value)
    elif kind is MethodType:
        yield from (value.__func__, value.__self__)
    elif kind is Library:
        yield _library(value.module)
    elif isinstance(value, ModuleType):
        yield from _module(value)
    elif isinstance(value, type):
        yield from _class(value)
    else:
        yield kind
        yield from _instance(value)


def _library(module: str) -> str:
    return f"{module} of {release(module.partition('.')[0])}"


def _code(code: CodeType) -> Iterator[object]:
    """All but its docstring, and where it stands in its file."""
    constants = [code.co_consts[place] for place in constants_used(code)]
    yield from (code.co_code, constants, code.co_names, code.co_varnames, code.co_freevars)
    yield from (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags)
    yield getattr(code, "co_exceptiontable", None)


def _function(function: FunctionType) -> Iterator[object]:
    # Not `__module__`, which a decorator copies from the function that it wraps.
    home = function.__globals__.get("__name__") or ""
    yield function.__qualname__
    if is_library(home):
        yield from (_library(home), function.__code__)
        if not function.__closure__:  # With one, it may be a wrapper around somebody's own.
            return
    else:
        yield from (function.__code__, references(function), vars(function))
    yield from (function.__defaults__, function.__kwdefaults__)
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # A variable that has no value yet
            yield None


def _module(module: ModuleType) -> Iterator[object]:
    if is_library(module.__name__):
        yield _library(module.__name__)
    else:  # By dir, since a module may load its members on first use.
        yield members({name: getattr(module, name, None) for name in dir(module)})


def _class(kind: type) -> Iterator[object]:
    yield kind.__qualname__
    was_made_by_a_call = is_dataclass(kind) and kind.__module__ == "types"
    if is_library(kind.__module__) and not was_made_by_a_call:
        yield _library(kind.__module__)
        return
    yield from (type(kind), kind.__bases__)
    for name, member in sorted(vars(kind).items()):
        if name not in BOOKKEEPING:
            yield from (name, member)
    for one in fields(kind) if is_dataclass(kind) else ():
        yield from (one.name, repr(one.type), one.metadata)


def _instance(value: Any) -> Iterator[object]:
    numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor) and value.layout == torch.strided:
        yield from (str(value.dtype), tuple(value.shape), str(value.device), value.requires_grad)
        flat = value.detach().cpu().resolve_conj().flatten()
        flat = flat.clone(memory_format=torch.contiguous_format)
        yield hashlib.sha256(flat.view(torch.uint8).numpy()).hexdigest()
    elif numpy and type(value) in (numpy.ndarray, numpy.memmap) and not value.dtype.hasobject:
        yield from (str(value.dtype), value.shape)
        flat = numpy.ascontiguousarray(value).reshape(-1)
        yield hashlib.sha256(flat.view(numpy.uint8)).hexdigest()
    elif isinstance(value, property):
        yield from (value.fget, value.fset, value.fdel)
    elif isinstance(value, cached_property):
        yield value.func
    elif isinstance(value, staticmethod | classmethod):
        yield value.__func__
    elif isinstance(value, Enum):
        yield from (value.name, value.value)
    else:
        yield from _as_pickle_sees_it(value)


def _as_pickle_sees_it(value: Any) -> Iterator[object]:
    reducer = copyreg.dispatch_table.get(type(value))
    recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(recipe, str):  # The name of a global, such as a function behind lru_cache
        home = getattr(value, "__module__", None) or type(value).__module__
        yield from (recipe, _library(home) if is_library(home) else None)
        yield getattr(value, "__wrapped__", None)
    else:
        yield from (list(piece) if isinstance(piece, Iterator) else piece for piece in recipe)
