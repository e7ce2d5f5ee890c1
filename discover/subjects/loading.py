"""Load a Hugging Face model as it was saved, or refuse. The hub is asked for files alone."""

from dataclasses import dataclass
from typing import Any

import torch

WEIGHTS = ("model.safetensors", "model.safetensors.index.json")


@dataclass(frozen=True)
class Loaded:
    model: Any
    tokenizer: Any
    missing: list[str]  # Weights that the file lacks


def load(name: str, dtype: str, to_answer: bool) -> Loaded:
    try:
        import transformers
    except ImportError:
        raise ValueError("language models need the extra `lm`: pip install '.[lm]'") from None
    try:
        return _load(transformers, name, dtype, to_answer)
    except Exception as error:  # Each family, file format and version raises its own kinds.
        cause = " ".join(str(error).split())[:400] or type(error).__name__
        raise ValueError(f"cannot load the model {name!r}: {cause}") from None


def tokenizer_of(model: Any, given: Any) -> Any:
    """Give a loaded model's: the caller's, or else the one that was saved with it."""
    if given is not None:
        return given
    try:
        import transformers

        return _tokenizer(transformers, model.name_or_path)
    except Exception as error:  # As in `load`
        raise ValueError(f"give tokenizer=, as none was found beside the model ({error})") from None


def _has(transformers: Any, name: str, file: str) -> bool:
    found = transformers.utils.cached_file(
        name,
        file,
        _raise_exceptions_for_missing_entries=False,
        _raise_exceptions_for_connection_errors=False,
    )
    return found is not None


def _tokenizer(transformers: Any, name: str) -> Any:
    if not name:
        raise ValueError("it was never saved")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    # With no files, transformers makes up a tokenizer that knows no words.
    files = list(tokenizer.vocab_files_names.values())
    files = ["tokenizer.json", *files] if files else ["tokenizer_config.json"]
    if not any(_has(transformers, name, file) for file in files):
        raise ValueError("it has no tokenizer: save that into the same folder")
    return tokenizer


def _load(transformers: Any, name: str, dtype: str, to_answer: bool) -> Loaded:
    if not transformers.utils.is_torch_available():
        raise ValueError(
            f"transformers {transformers.__version__} needs a newer torch than {torch.__version__}"
        )
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    # Asked first: given other weights alone, transformers would have the hub convert them.
    if not any(_has(transformers, name, file) for file in WEIGHTS):
        raise ValueError("it has no safetensors weights, and pickled ones are never loaded")
    tokenizer = _tokenizer(transformers, name)
    has_a_head = (
        type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING and not config.is_encoder_decoder
    )
    kind = transformers.AutoModelForCausalLM if to_answer and has_a_head else transformers.AutoModel
    if to_answer and getattr(config, "activation_function", None) == "gelu_new":
        config.activation_function = "gelu_pytorch_tanh"  # The same, in a quarter the time
    model, report = kind.from_pretrained(
        name,
        config=config,
        dtype=getattr(torch, dtype),
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    # transformers fills these at random. Some do not matter, such as a pooler's, and NaN shows
    # which do: it reaches every state that depends on one.
    missing = sorted(report["missing_keys"])
    weights = model.state_dict(keep_vars=True)
    for weight in (weights[key] for key in missing if key in weights):
        if weight.is_floating_point():
            weight.data.fill_(torch.nan)
    return Loaded(model, tokenizer, missing)
