"""The audit's claims. Every function here that is marked with `@claim` is run."""

from importlib import import_module
from pkgutil import iter_modules

from discover.auditor.claim import AuditClaim, claims_in


def every_claim() -> list[AuditClaim]:
    return claims_in(*(import_module(f"{__name__}.{one.name}") for one in iter_modules(__path__)))
