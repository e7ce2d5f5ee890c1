"""Hugging Face models with random weights, and rows for any model."""

from itertools import permutations

import numpy as np
import pytest
import torch

from discover.lm.contexts import locators_of, prompts_of
from discover.lm.model.language_model import LanguageModel
from discover.readers.sentences import sentences_of
from discover.readers.text import Reading
from discover.study.experiments import synthetic_models as synthetic
from discover.study.experiments.language_tasks import CITIES, NAMES
from discover.study.experiments.synthetic_models import (
    DIM,
    FIRST_NAME,
    SIGNS,
    Binder,
    RoleTableModel,
)

SWAP = "swap city1 and city2"
WORDS = ["cat", "dog", "fox", "hen", "owl", "catfish", "foxfishes"]  # Of 1, 2 and 3 tokens
PIECES = ["?", "<s>", "</s>", "In", "Out", ":", *WORDS[:5], "##fish", "##es"]
MOVE = "move a.tag to b.tag"  # Of `tagged` rows
SIZES = {
    "vocab_size": len(PIECES),
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "initializer_range": 0.3,
}
LLAMA_LIKE = {"intermediate_size": 16, "num_key_value_heads": 1, "head_dim": 16}
FAMILIES = {
    "gpt2": {},
    "llama": LLAMA_LIKE,
    "qwen2": LLAMA_LIKE,
    "qwen3": LLAMA_LIKE,
    "gpt_neox": {"intermediate_size": 16},
    "opt": {"ffn_dim": 16, "word_embed_proj_dim": 32, "init_std": 0.3},
    "gemma": LLAMA_LIKE,
    "gemma2": LLAMA_LIKE | {"sliding_window": 4},
    "gemma3_text": LLAMA_LIKE | {"sliding_window": 4},
}


def tokenizer():
    transformers = pytest.importorskip("transformers", reason="needs the extra `lm`")
    import tokenizers

    vocabulary = {piece: number for number, piece in enumerate(PIECES)}
    made = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="?"))
    made.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    made.post_processor = tokenizers.processors.TemplateProcessing(
        "<s> $A </s>", special_tokens=[("<s>", 1), ("</s>", 2)]
    )
    return transformers.PreTrainedTokenizerFast(tokenizer_object=made)


def tiny(family, **options):
    transformers = pytest.importorskip("transformers", reason="needs the extra `lm`")
    config = transformers.AutoConfig.for_model(family, **SIZES, **FAMILIES.get(family, options))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return LanguageModel(transformers.AutoModelForCausalLM.from_config(config), tokenizer())


def lists(words=WORDS):
    """Rows in the form that has one answer, and no questions."""
    return [
        {
            "sentence": f"In: cat Out: cat In: {a} {b} {c} Out:",
            "roles": {"a": a, "b": b, "c": c},
            "answer": f" {a} {b} {c}",
        }
        for a, b, c in permutations(words, 3)
    ]


def ask(roles):
    return [{"question": " Out:", "answer": " " + " ".join(roles.values())}]


def row(**roles):
    """A tag is a phrase with an unlabelled token of its own, after its word."""
    roles = {role.replace("_", "."): word for role, word in roles.items()}
    words = [f": {word}" if "." in role else word for role, word in roles.items()]
    return {"sentence": f"In: {' '.join(words)}", "roles": roles, "questions": ask(roles)}


def tagged(words=WORDS[:5]):
    triples = list(permutations(words, 3))
    first = [row(a=a, a_tag=tag, b=b) for a, tag, b in triples]
    return first + [row(a=a, b=b, b_tag=tag) for a, tag, b in triples]


def homes(count, words=8):
    rng, rows = np.random.default_rng(1000), {}
    while len(rows) < count:
        (a, b), (x, y) = (rng.choice(pool[:words], 2, False).tolist() for pool in (NAMES, CITIES))
        rows[a, b, x, y] = {
            "sentence": f"Facts: {a} lives in {x}. {b} lives in {y}.",
            "roles": {"name1": a, "city1": x, "name2": b, "city2": y},
            "questions": [
                {"question": f" {name} lives in", "answer": f" {city}"}
                for name, city in ((a, x), (b, y))
            ],
        }
    return list(rows.values())


def one_question(rows, roles=lambda row, asked: row["roles"]):
    return [
        {
            "sentence": row["sentence"] + asked["question"],
            "roles": roles(row, number % 2),
            "answer": asked["answer"],
        }
        for number, row in enumerate(rows)
        for asked in [row["questions"][number % 2]]
    ]


def read(rows, reading=None):
    return sentences_of(dict(enumerate(rows, start=1)), "rows", reading or Reading())


def prompts(rows):
    sentences = read(rows)
    return prompts_of(sentences, locators_of(sentences))


class LastCity(synthetic.Binder):
    """It says the latest city, whatever is asked. So a table can write its answer in."""

    def recall(self, hidden):
        own = hidden[..., : synthetic.DIM]
        cities = synthetic.EMBEDDINGS[synthetic.FIRST_CITY : synthetic.FIRST_THING]
        is_a_city = (own @ cities.T).amax(2) > 0.9
        at = (is_a_city * torch.arange(own.shape[1])).cummax(1)[1]
        return hidden.gather(1, at[..., None].expand_as(hidden))


class MemorisingModel(Binder):
    """It looks its answer up: a pair is stored under a random code for all the words so far."""

    def encoded(self, ids, pair):
        words = ids * (ids >= FIRST_NAME)
        code = SIGNS[(words * (37 * torch.arange(ids.shape[1]) + 1) ** 2).cumsum(1) % len(SIGNS)]
        return pair * code, code * pair.any(2, keepdim=True)

    def decoded(self, hidden):
        return super().decoded(hidden) * hidden[..., 4 * DIM :].sign()


class PlaceTableModel(RoleTableModel):
    """A word's stored vector owes nothing to its vector at another place either."""

    def encoded(self, ids, pair):
        return pair * SIGNS[: ids.shape[1]], 0 * pair

    def decoded(self, hidden):
        return super().decoded(hidden) * SIGNS[: hidden.shape[1]]
