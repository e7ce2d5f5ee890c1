"""The audit's claims. Any file here that has a `CLAIM` is one of them."""

from importlib import import_module
from pkgutil import iter_modules

from discover.auditor.claim import AuditClaim


def every_claim() -> list[AuditClaim]:
    modules = (import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__))
    return sorted((module.CLAIM for module in modules), key=lambda claim: claim.place)
