"""What has been changed inside the libraries that this process has loaded."""

import gc
import sys
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

from discover.execution.libraries import is_installed

# The classes whose objects patch things, and how to list what one of them is patching now
PATCHERS: dict[tuple[str, str], Callable[[Any], list[Any]]] = {
    ("pytest", "MonkeyPatch"): lambda patcher: patcher._setattr,
    ("unittest.mock", "_patch"): lambda patcher: (
        [(patcher.target, patcher.attribute)] if hasattr(patcher, "is_local") else []
    ),
}


def _torch_mode(torch: Any) -> object:
    """One product shows the default type and device, autocast, and whether gradients are on."""
    one = torch.ones(1, 1, requires_grad=True)
    product = one @ one
    return str(product.dtype), str(product.device), product.requires_grad


# By library: how to read its settings, and what they are at first
SETTINGS: dict[str, tuple[Callable[[Any], object], object]] = {
    "torch": (_torch_mode, ("torch.float32", "cpu", True)),
    "numpy": (lambda numpy: list(numpy.geterr().values()), ["warn", "warn", "ignore", "warn"]),
    "jax": (lambda jax: jax.config.jax_enable_x64, False),
    "decimal": (lambda decimal: decimal.getcontext().prec, 28),
}


def alterations() -> dict[str, object]:
    """Give each patch and each changed setting, by name. There are usually none."""
    found = {
        f"{_name(owner)}.{name}": getattr(owner, name, None)
        for owner, name in (*_patched_by_tools(), *_holding_own_code())
    }
    for library, (read, default) in SETTINGS.items():
        if (module := sys.modules.get(library)) and (setting := read(module)) != default:
            found[f"the settings of {library}"] = setting
    return dict(sorted(found.items()))


def _name(owner: Any) -> str:
    return f"{owner.__module__}.{owner.__qualname__}" if isinstance(owner, type) else owner.__name__


def _is_a_library(module: object) -> bool:
    """Built-in modules have no file. pytest patches itself, which changes no result."""
    if not issubclass(type(module), ModuleType):
        return False
    names = ModuleType.__getattribute__(module, "__dict__")  # A lazy module stays unloaded.
    if str(names.get("__name__")).startswith(("_pytest", "__main__")):
        return False
    file = names.get("__file__")
    return is_installed(file) if file else names.get("__name__") in sys.builtin_module_names


def _patched_by_tools() -> Iterator[tuple[object, str]]:
    """Find the patchers among all objects, since any fixture or helper may have made one."""
    kinds = {
        getattr(sys.modules[module], name): patches
        for (module, name), patches in PATCHERS.items()
        if module in sys.modules
    }
    for patcher in gc.get_referrers(*kinds):
        for owner, name, *_ in kinds[type(patcher)](patcher) if type(patcher) in kinds else ():
            if _is_a_library(
                sys.modules.get(owner.__module__) if isinstance(owner, type) else owner
            ):
                yield owner, name


def _holding_own_code() -> Iterator[tuple[object, str]]:
    """Find a function of the user's that was assigned to a library's module or class."""
    for module in filter(_is_a_library, list(sys.modules.values())):
        names = dict(ModuleType.__getattribute__(module, "__dict__"))
        classes = [
            value
            for value in names.values()
            if issubclass(type(value), type) and value.__module__ == names["__name__"]
        ]
        for owner, members in ((module, names), *((kind, vars(kind)) for kind in classes)):
            for name, value in members.items():
                file = type(value) is FunctionType and value.__globals__.get("__file__")
                if file and not is_installed(file):
                    yield owner, name
