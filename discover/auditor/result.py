"""What an audit found."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from discover.auditor.network import AuditedNetwork
from discover.auditor.text import binding_of
from discover.report.folder import SAVED_TPRS, write_report
from discover.stats.results import Results
from discover.stats.storage import as_data
from discover.tpr import storage
from discover.tpr.model import TPR

MOST_NUMBERS_SAVED = 2**26  # At one site


class AuditResult(dict[str, Any]):
    """The data of `verdicts.json`. A copy or a pickle of it is a plain dict."""

    scheme: str  # The roles that the claims are about
    r2: float | None  # The TPR's, on the test rows, in the states' own units
    binding: float | None  # The binding share, unless too few rows could be scored
    tpr: TPR

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # The TPR may hold a role function, which cannot be pickled.

    def _reduce_with_attributes(self) -> tuple[Any, ...]:
        """`over_seeds` keeps results with cloudpickle, which can hold that function."""
        return type(self), (dict(self),), vars(self)


@dataclass(frozen=True)
class Audit:
    results: Results
    networks: Sequence[AuditedNetwork]
    completed: Callable[[TPR], TPR] = lambda tpr: tpr  # It adds a language model's sites.

    def typed(self) -> AuditResult:
        (data,) = self.networks
        found, binding = AuditResult(as_data(self.results)), binding_of(self.networks)
        found.scheme, found.r2, found.tpr = str(data.tpr.scheme), data.r2, self._tpr(data)
        found.binding = binding.effect if binding else None
        return found

    def write(self, folder: Path) -> Path:
        """Write the report, with each network's TPR beside it, and return the page's path."""
        tprs = list(map(self._tpr, self.networks))
        suffixes = [""] if len(tprs) == 1 else [f"-{number + 1}" for number in range(len(tprs))]
        saved = {
            SAVED_TPRS.replace("*", suffix): storage.as_bytes(tpr)
            for suffix, tpr in zip(suffixes, tprs, strict=True)
            if _can_be_saved(tpr)
        }
        return write_report(self.results, folder, beside=saved)

    def _tpr(self, data: AuditedNetwork) -> TPR:
        return self.completed(data.as_given.fitted(data.tpr).tpr)


def _can_be_saved(tpr: TPR) -> bool:
    try:
        json.dumps(tpr.roles)
    except TypeError:  # A role function may give any hashable value.
        return False
    return tpr.n_parameters <= MOST_NUMBERS_SAVED
