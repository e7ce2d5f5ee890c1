"""The same networks from stock torch modules: the reference for tests, the baseline for speed."""

from itertools import islice

import torch
from torch import nn

from discover.study.networks.architectures import architecture
from discover.study.networks.architectures.blocks import EXPANSION, HEADS, LAYERS
from discover.study.networks.architectures.mlp import EMBEDDING
from discover.study.networks.architectures.mlp import EXPANSION as MLP_EXPANSION
from discover.study.networks.tasks import BOS, PAD, padded, splits, targets
from discover.study.networks.training import batch_rows, optimiser_for


class StockMLP(nn.Module):
    def __init__(self, vocabulary, width, max_length):
        super().__init__()
        self.max_length, hidden = max_length, MLP_EXPANSION * width
        self.embedding = nn.Embedding(vocabulary, EMBEDDING)
        up, down = nn.Linear(max_length * EMBEDDING, hidden), nn.Linear(hidden, width)
        self.encoder = nn.ModuleDict({"up": up, "down": down})
        self.decoder = nn.ModuleDict({"up": nn.Linear(width, hidden)})
        self.head = nn.Linear(hidden, vocabulary * (max_length + 1))

    def forward(self, inputs, fed):
        inputs = nn.functional.pad(inputs, (0, self.max_length - inputs.shape[1]), value=PAD)
        state = self.encoder.down(self.encoder.up(self.embedding(inputs).flatten(1)).relu())
        logits = self.head(self.decoder.up(state).relu())
        return logits.unflatten(1, (-1, self.max_length + 1)).mT[:, : fed.shape[1]]

    def views(self, of=lambda parameter: parameter.data):
        """Our name for each weight → its place in the stock modules."""
        return {name: of(parameter) for name, parameter in self.named_parameters()}


class StockGRU(nn.Module):
    def __init__(self, vocabulary, width, embedding=None):
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, embedding or width)
        self.encoder = nn.GRU(embedding or width, width, batch_first=True)
        self.decoder = nn.GRU(embedding or width, width, batch_first=True)
        self.head = nn.Linear(width, vocabulary)

    def forward(self, inputs, fed):
        # Padding and picking the last state is quicker on a CPU than packing.
        states, _ = self.encoder(self.embedding(inputs))
        state = states[torch.arange(len(inputs)), (inputs != PAD).sum(1) - 1]
        return self.head(self.decoder(self.embedding(fed), state[None])[0])

    def views(self, of=lambda parameter: parameter.data):
        """Our name for each weight → its place in the stock modules."""
        return {name: of(parameter) for name, parameter in self.named_parameters()}


class StockTransformer(nn.Module):
    def __init__(self, vocabulary, width, positions, embedding=None):
        super().__init__()
        options = {"dropout": 0.0, "batch_first": True, "norm_first": True}
        sizes = (width, HEADS, EXPANSION * width)
        self.embedding = nn.Embedding(vocabulary, embedding or width)
        self.widen = nn.Linear(embedding, width) if embedding else nn.Identity()
        self.positions = nn.Parameter(torch.zeros(2, positions, width))
        self.encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(*sizes, **options),
            LAYERS,
            nn.LayerNorm(width),
            enable_nested_tensor=False,
        )
        self.decoder = nn.TransformerDecoder(
            nn.TransformerDecoderLayer(*sizes, **options), LAYERS, nn.LayerNorm(width)
        )
        self.head = nn.Linear(width, vocabulary)

    def forward(self, inputs, fed):
        return self.decode(self.encode(nn.functional.pad(inputs, (1, 0), value=BOS))[:, :1], fed)

    def encode(self, inputs):
        x = self.widen(self.embedding(inputs)) + self.positions[0, : inputs.shape[1]]
        return self.encoder(x, src_key_padding_mask=inputs == PAD)

    def decode(self, states, fed, **masks):
        y = self.widen(self.embedding(fed)) + self.positions[1, : fed.shape[1]]
        mask = nn.Transformer.generate_square_subsequent_mask(fed.shape[1], dtype=y.dtype)
        return self.head(self.decoder(y, states, tgt_mask=mask, tgt_is_causal=True, **masks))

    def views(self, of=lambda parameter: parameter.data):
        """Our name for each weight → its place in the stock modules."""
        views = {"embedding.weight": of(self.embedding.weight)}
        modules = {"head": self.head}
        if isinstance(self.widen, nn.Linear):
            modules["widen"] = self.widen
        for side, (half, stack) in enumerate(
            {"encoder": self.encoder, "decoder": self.decoder}.items()
        ):
            views[f"{half}.positions"] = of(self.positions)[side]
            modules[f"{half}.norm"] = stack.norm
            for i, layer in enumerate(stack.layers):
                parts = {"attention_norm": layer.norm1, "out": layer.self_attn.out_proj}
                parts |= {"up": layer.linear1, "down": layer.linear2, "feed_norm": layer.norm2}
                for kind in ("weight", "bias"):
                    views[f"{half}.{i}.qkv.{kind}"] = of(
                        getattr(layer.self_attn, f"in_proj_{kind}")
                    )
                    if half == "decoder":
                        cross = of(getattr(layer.multihead_attn, f"in_proj_{kind}"))
                        views[f"{half}.{i}.state_value.{kind}"] = cross.chunk(3)[2]
                if half == "decoder":
                    parts |= {"feed_norm": layer.norm3, "state_out": layer.multihead_attn.out_proj}
                modules |= {f"{half}.{i}.{name}": part for name, part in parts.items()}
        for name, module in modules.items():
            views |= {f"{name}.weight": of(module.weight), f"{name}.bias": of(module.bias)}
        return views


class StockTokenTransformer(StockTransformer):
    def forward(self, inputs, fed):
        return self.decode(self.encode(inputs), fed, memory_key_padding_mask=inputs == PAD)

    def views(self, of=lambda parameter: parameter.data):
        views = super().views(of)
        for i, layer in enumerate(self.decoder.layers):
            for kind in ("weight", "bias"):
                query, key, _ = of(getattr(layer.multihead_attn, f"in_proj_{kind}")).chunk(3)
                views[f"decoder.{i}.state_query.{kind}"] = query
                views[f"decoder.{i}.state_key.{kind}"] = key
                views[f"decoder.{i}.state_norm.{kind}"] = of(getattr(layer.norm2, kind))
        return views


STOCK = {
    "mlp": StockMLP,
    "gru": StockGRU,
    "transformer": StockTransformer,
    "token-transformer": StockTokenTransformer,
}


def stock_network(spec, weights):
    stock = STOCK[spec.architecture]
    with torch.random.fork_rng():
        network = stock(**vars(architecture(spec)))
    for name, view in network.views().items():
        view.copy_(weights[name])
    return network


def stock_loss(network, inputs, outputs):
    logits = network(inputs, outputs[:, :-1])
    return nn.functional.cross_entropy(
        logits.flatten(0, 1), outputs[:, 1:].flatten(), ignore_index=PAD
    )


def train_stock(spec):
    """One network, from the same initial weights and batches as ours."""
    recipe, generator = spec.recipe, torch.Generator().manual_seed(spec.seed)
    network = stock_network(spec, architecture(spec).initial_weights(generator))
    rows = splits(spec).train
    inputs, outputs = padded(rows), targets(spec, rows)
    optimiser, schedule = optimiser_for(list(network.parameters()), recipe)
    kept = {}
    for step, batch in enumerate(islice(batch_rows(len(rows), recipe, generator), recipe.steps)):
        if step in recipe.checkpoints:
            kept |= {f"{step}/{name}": view.clone() for name, view in network.views().items()}
        optimiser.zero_grad()
        loss = stock_loss(network, inputs[batch], outputs[batch])
        if spec.head_l21:
            loss = loss + spec.head_l21 * network.head.weight.norm(dim=1).sum()
        loss.backward()
        if recipe.max_gradient_norm is not None:
            nn.utils.clip_grad_norm_(network.parameters(), recipe.max_gradient_norm)
        optimiser.step()
        schedule.step()
    return kept | {name: view.clone() for name, view in network.views().items()}
