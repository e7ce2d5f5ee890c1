"""Tell installed libraries from code that somebody is working on, and name their releases."""

import hashlib
import os
import site
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from importlib import metadata, util
from pathlib import Path
from types import ModuleType

OUR_PACKAGE = __name__.partition(".")[0]
NOT_THE_USERS = (OUR_PACKAGE, "__main__", "__mp_main__")  # The last two are pytest's own script.

_distributions_by_package = cache(metadata.packages_distributions)


def is_library(module: str) -> bool:
    """Whether a module is Python's own or installed. This package never counts as one.

    A library that is not loaded yet stays unloaded.
    """
    package = module.partition(".")[0]
    if package == OUR_PACKAGE:
        return False
    if package.startswith(("_cython_", "pybind11_")):  # The types of libraries' compiled functions
        return True
    if loaded := sys.modules.get(package):
        places = [getattr(loaded, "__file__", None), *vars(loaded).get("__path__", ())]
    else:
        spec = util.find_spec(package) if package else None
        places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    files = [place for place in places if place and place not in ("built-in", "frozen")]
    return all(map(is_installed, files)) if files else package in sys.stdlib_module_names


def own_modules() -> list[str]:
    """List the files of the loaded modules that are neither installed nor this package's."""
    files = (
        ModuleType.__getattribute__(module, "__dict__").get("__file__")  # A lazy one stays so.
        for name, module in list(sys.modules.items())
        if issubclass(type(module), ModuleType) and name.partition(".")[0] not in NOT_THE_USERS
    )
    return [file for file in files if file and os.path.isabs(file) and not is_installed(file)]  # noqa: PTH117


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return tuple(f"{Path(folder).resolve()}{os.sep}" for folder in folders)


@cache
def is_installed(place: str) -> bool:
    return f"{Path(place).resolve()}{os.sep}".startswith(_library_folders())


@cache
def release(package: str) -> str:
    """Its version, and a digest of its files: a wheel can be rebuilt under one version."""
    if package in sys.stdlib_module_names:
        return f"Python {sys.version_info.major}.{sys.version_info.minor}"
    releases = []
    for name in sorted(set(_distributions_by_package().get(package, [package]))):
        with suppress(metadata.PackageNotFoundError):
            distribution = metadata.distribution(name)
            record = (distribution.read_text("RECORD") or "").splitlines()
            # Scripts are listed under "..", and name the machine's own Python.
            sources = sorted(line for line in record if ".py," in line and line[:2] != "..")
            digest = hashlib.sha256("\n".join(sources).encode()).hexdigest()[:16]
            releases.append(f"{name} {distribution.version} {digest}")
    return ", ".join(releases)
