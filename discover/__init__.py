"""Falsifiable claims as pytest tests, and audits of role-filler structure in neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from discover.auditing.audit import audit
    from discover.language.audit import audit_lm
    from discover.language.interventions import Interventions
    from discover.language.saved import load
    from discover.subjects.hooks import patch, record
    from discover.tpr.fitter import ConvergenceWarning, Fitter
    from discover.tpr.fitting import fit
    from discover.tpr.learning.learn import learn_roles
    from discover.tpr.model import TPR
    from discover.verdicts.evidence import Evidence
    from discover.verdicts.rule import weigh

__all__ = [
    "TPR",
    "ConvergenceWarning",
    "Evidence",
    "Fitter",
    "Interventions",
    "audit",
    "audit_lm",
    "fit",
    "learn_roles",
    "load",
    "patch",
    "record",
    "weigh",
]

# Every pytest run of the environment imports this package, so each name loads on first use.
_HOMES = {
    "TPR": "tpr.model",
    "ConvergenceWarning": "tpr.fitter",
    "Evidence": "verdicts.evidence",
    "Fitter": "tpr.fitter",
    "Interventions": "language.interventions",
    "audit": "auditing.audit",
    "audit_lm": "language.audit",
    "fit": "tpr.fitting",
    "learn_roles": "tpr.learning.learn",
    "load": "language.saved",
    "patch": "subjects.hooks",
    "record": "subjects.hooks",
    "weigh": "verdicts.rule",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("discover-tpr")
    if name not in _HOMES:
        raise AttributeError(f"module 'discover' has no attribute {name!r}")
    return getattr(import_module(f"discover.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
