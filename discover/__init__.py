"""Falsifiable claims as pytest tests, and audits of role-filler structure in neural networks."""

from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from typing import TYPE_CHECKING, Any

from discover.runs.errors import MissingExtra, needs_the_extra

if TYPE_CHECKING:
    from discover.auditor.audit import audit
    from discover.auditor.hooks import patch, record
    from discover.lm.audit import audit_lm
    from discover.lm.fitting import fit_lm
    from discover.lm.interventions import Interventions
    from discover.lm.saved import load
    from discover.stats.evidence import Evidence
    from discover.stats.rule import weigh
    from discover.tpr.fitter import ConvergenceWarning, Fitter
    from discover.tpr.fitting import fit
    from discover.tpr.learning.learn import learn_roles
    from discover.tpr.model import TPR

__all__ = [
    "TPR",
    "ConvergenceWarning",
    "Evidence",
    "Fitter",
    "Interventions",
    "audit",
    "audit_lm",
    "fit",
    "fit_lm",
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
    "Evidence": "stats.evidence",
    "Fitter": "tpr.fitter",
    "Interventions": "lm.interventions",
    "audit": "auditor.audit",
    "audit_lm": "lm.audit",
    "fit": "tpr.fitting",
    "fit_lm": "lm.fitting",
    "learn_roles": "tpr.learning.learn",
    "load": "lm.saved",
    "patch": "auditor.hooks",
    "record": "auditor.hooks",
    "weigh": "stats.rule",
}
_EXTRAS = {
    "Interventions": "lm",
    "audit_lm": "lm",
    "fit_lm": "lm",
    "patch": "torch",
    "record": "torch",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("discover-tpr")
    if name not in _HOMES:
        raise AttributeError(f"module 'discover' has no attribute {name!r}")
    try:
        with needs_the_extra(_EXTRAS[name]) if name in _EXTRAS else nullcontext():
            return getattr(import_module(f"discover.{_HOMES[name]}"), name)
    except MissingExtra as error:
        return _unavailable(error)


def _unavailable(error: Exception) -> Callable[..., None]:
    """Put the error off until a call, so that `help(discover)` and `import *` still work."""

    def unavailable(*args: Any, **kwargs: Any) -> None:
        raise error

    unavailable.__doc__ = str(error)
    return unavailable


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
