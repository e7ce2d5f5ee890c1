"""The architectures, by the name that a spec gives. A new one is a file here and a line below."""

from collections.abc import Callable

from discover.study.networks.architectures.gru import GRU
from discover.study.networks.architectures.mlp import MLP
from discover.study.networks.architectures.token_transformer import TokenTransformer
from discover.study.networks.architectures.transformer import Transformer
from discover.study.networks.architectures.white_box import WhiteBox
from discover.study.networks.layers import Architecture
from discover.study.networks.spec import Spec

ARCHITECTURES: dict[str, Callable[[Spec], Architecture]] = {
    "mlp": MLP.of,
    "gru": GRU.of,
    "transformer": Transformer.of,
    "token-transformer": TokenTransformer.of,
    "planted-tpr": WhiteBox.tpr,
    "planted-pair-table": WhiteBox.pair_table,
}


def architecture(spec: Spec) -> Architecture:
    if spec.architecture not in ARCHITECTURES:
        raise ValueError(
            f"there is no architecture {spec.architecture!r}; there are {', '.join(ARCHITECTURES)}"
        )
    return ARCHITECTURES[spec.architecture](spec)
