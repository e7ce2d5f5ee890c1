"""The claims' impostors, and the decorator that puts each one through its claim's own test."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from typing import Any

from discover.study.experiments import synthetic_models
from discover.study.networks import synthetic
from discover.study.networks.spec import Spec


@dataclass(frozen=True)
class Impostor:
    name: str
    in_place_of: Callable[[Any], object]  # From the claim's subject
    is_admitted: bool = False
    cases: Mapping[str, tuple[object, ...]] = field(default_factory=dict)  # By default, all

    def admitted(self) -> "Impostor":
        """For a claim whose words say that it passes."""
        return replace(self, is_admitted=True)

    def where(self, **cases: tuple[object, ...]) -> "Impostor":
        """Only in the cases whose parameters have one of these values."""
        return replace(self, cases=cases)

    def is_for(self, parameters: Mapping[str, object]) -> bool:
        return all(parameters[name] in values for name, values in self.cases.items())


def with_impostors(*impostors: Impostor, subject: str = "network") -> Callable[[Any], Any]:
    """Run the test again for each impostor, which takes the place of the argument `subject`."""

    def decorate(test: Callable[..., None]) -> Callable[..., None]:
        @wraps(test)
        def test_with_impostors(**arguments: Any) -> None:
            test(**arguments)
            for impostor in impostors:
                if impostor.is_for(arguments):
                    its_own = arguments["evidence"].impostor(
                        impostor.name, admitted=impostor.is_admitted
                    )
                    stand_in = impostor.in_place_of(arguments[subject])
                    test(**arguments | {"evidence": its_own, subject: stand_in})

        test_with_impostors.impostors = impostors  # type: ignore[attr-defined]
        return test_with_impostors

    return decorate


def _synthetic(
    kind: type[synthetic.TableNetwork], width: int | None, network: Spec | list[Spec]
) -> object:
    """Of several networks the first is the subject, and the others are its controls."""
    if isinstance(network, list):
        return [_synthetic(kind, width, network[0]), *network[1:]]
    return synthetic.synthetic_like(kind, network, width)


def network(name: str, kind: type[synthetic.TableNetwork], width: int | None = None) -> Impostor:
    return Impostor(name, partial(_synthetic, kind, width))


def language_model(name: str, kind: Callable[[], synthetic_models.Binder]) -> Impostor:
    return Impostor(name, lambda _: synthetic_models.as_a_subject(kind))


MEMORISER = network("a memoriser", synthetic.Memoriser)
BAG = network("a network without roles", synthetic.Bag)
TABLE = network("a lookup table", synthetic.TableNetwork)
PLACE_TABLE = network("a lookup table by place", synthetic.PlaceTable)
DECOY = network("a decoy that ignores its TPR", synthetic.Decoy)
