"""Tell installed libraries from code that somebody is working on, and name their releases."""

import hashlib
import site
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from importlib import metadata, util
from pathlib import Path

OUR_PACKAGE = __name__.partition(".")[0]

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
    return all(map(_is_installed, files)) if files else package in sys.stdlib_module_names


@cache
def _is_installed(place: str) -> bool:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(Path(place).resolve().is_relative_to(Path(folder).resolve()) for folder in folders)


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
