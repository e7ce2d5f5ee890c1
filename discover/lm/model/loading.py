"""Load a Hugging Face model as it was saved, or refuse. The hub is asked for files alone."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from discover.runs.errors import needs_the_extra, raise_if_out_of_memory
from discover.runs.keys import short_digest

WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
ADAPTER = "adapter_config.json"  # peft saves a named one in a subfolder.
GENERIC = ("PreTrainedTokenizerFast", "TokenizersBackend")
LOAD_IT_YOURSELF = "load it yourself, and give the model to discover.audit_lm"
# Older releases of transformers saved these beside the weights. None is learnt.
CONSTANTS = re.compile(
    r"(masked_bias|causal_mask|(attn|attention)\.bias|position_ids|inv_freq|version)$"
)
HEADS = re.compile(r"pooler|cls|.*head")  # They read the last states, and change none.


@dataclass(frozen=True)
class Loaded:
    model: Any
    tokenizer: Any
    missing: list[str]  # Weights that the file lacks
    origin: dict[str, str]  # For the page


def load(name: str, dtype: str, to_answer: bool) -> Loaded:
    with needs_the_extra("lm"):
        import transformers
    try:
        return _load(transformers, name, dtype, to_answer)
    except Exception as error:  # Each family, file format and version raises its own kinds.
        raise_if_out_of_memory(error)
        cause = " ".join(str(error).split())[:400] or type(error).__name__
        raise ValueError(f"cannot load the model {name!r}: {cause}") from None


def as_given(model: Any, tokenizer: Any) -> Loaded:
    """Describe a model that the caller has loaded. Its tokenizer may be the one saved with it."""
    model = getattr(model, "_orig_mod", model)  # Inside torch.compile
    if any(config.is_prompt_learning for config in getattr(model, "peft_config", {}).values()):
        raise ValueError("its adapter adds tokens of its own, so its states are not the text's")
    if hasattr(model, "get_base_model"):  # peft's wrapper. The adapters are in the model itself.
        model = model.get_base_model()
    commit = getattr(model.config, "_commit_hash", None)
    origin = {
        "Class": type(model).__name__,
        "Revision": "as the caller loaded it" + (f", from {commit}" if commit else ""),
        "Adapter": _adapters_in_use(model) or "none",
    }
    if tokenizer is None:
        with needs_the_extra("lm"):
            import transformers
        try:
            tokenizer = _tokenizer(transformers, model.name_or_path)
        except Exception as error:  # As in `load`
            message = f"give tokenizer=, as none was found beside the model ({error})"
            raise ValueError(message) from None
    return Loaded(model, tokenizer, [], origin)


def _adapters_in_use(model: Any) -> str:
    """Ask peft's layers, which lie in modules such as peft.tuners.lora.layer."""
    layers = [layer for layer in model.modules() if hasattr(layer, "merged_adapters")]
    named = {
        f"{name} ({type(layer).__module__.split('.')[-2]})"
        for layer in layers
        for name in layer.active_adapters
        if not layer.disable_adapters
    }
    return ", ".join(sorted(named))


def _file(transformers: Any, name: str, file: str) -> str | None:
    found: str | None = transformers.utils.cached_file(
        name,
        file,
        _raise_exceptions_for_missing_entries=False,
        _raise_exceptions_for_connection_errors=False,
    )
    return found


def _tokenizer(transformers: Any, name: str) -> Any:
    if not name:
        raise ValueError("it was never saved")
    file = _file(transformers, name, "tokenizer_config.json")
    settings = json.loads(Path(file).read_bytes()) if file else {"tokenizer_class": GENERIC[0]}
    if settings.get("auto_map"):
        raise ValueError(
            f"its tokenizer has code of its own, which we never run: {LOAD_IT_YOURSELF}"
        )
    # AutoTokenizer would rebuild somebody's own tokenizer in the manner of the model's family.
    is_generic = settings.get("tokenizer_class") in GENERIC
    is_whole = is_generic and _file(transformers, name, "tokenizer.json")
    kind = transformers.PreTrainedTokenizerFast if is_whole else transformers.AutoTokenizer
    tokenizer = kind.from_pretrained(name, trust_remote_code=False)
    # With no files, transformers makes up a tokenizer that knows no words.
    files = list(tokenizer.vocab_files_names.values())
    files = ["tokenizer.json", *files] if files else ["tokenizer_config.json"]
    if not any(_file(transformers, name, file) for file in files):
        raise ValueError("it has no tokenizer: save that into the same folder")
    return tokenizer


def _load(transformers: Any, name: str, dtype: str, to_answer: bool) -> Loaded:
    if not transformers.utils.is_torch_available():
        raise ValueError(
            f"transformers {transformers.__version__} needs a newer torch than {torch.__version__}"
        )
    name = os.path.expanduser(name)  # noqa: PTH111
    if name.startswith((".", "/", "~")) and not Path(name).is_dir():
        raise ValueError("there is no such folder")
    if all(Path(name, file).is_file() for file in WEIGHTS):
        raise ValueError(f"it has two sets of weights, {' and '.join(WEIGHTS)}: remove the older")
    named = (str(file.relative_to(name)) for file in Path(name).glob(f"*/{ADAPTER}"))
    if adapter := ADAPTER if _file(transformers, name, ADAPTER) else min(named, default=""):
        raise ValueError(
            f"it has an adapter ({adapter}), which would be left out. With peft, save its "
            f"merge_and_unload() into a new folder, or {LOAD_IT_YOURSELF}"
        )
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    kind = saved_as = _saved_class(transformers, config)
    # Asked first: given other weights alone, transformers would have the hub convert them.
    files = filter(None, (getattr(config, "transformers_weights", None), *WEIGHTS))
    weights = next(filter(None, (_file(transformers, name, file) for file in files)), None)
    if weights is None:
        raise ValueError("it has no safetensors weights, and pickled ones are never loaded")
    tokenizer = _tokenizer(transformers, name)
    has_a_head = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    is_bare = saved_as is transformers.AutoModel or "For" not in saved_as.__name__
    if to_answer and has_a_head and is_bare and not config.is_encoder_decoder:
        kind = transformers.AutoModelForCausalLM
    if to_answer and getattr(config, "activation_function", None) == "gelu_new":
        config.activation_function = "gelu_pytorch_tanh"  # The same, in a quarter the time
    model, report = kind.from_pretrained(
        name,
        config=config,
        dtype=getattr(torch, dtype),
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # To name one
    )
    for key in sorted(report["mismatched_keys"], key=str):
        raise ValueError(f"a weight does not have the shape that its config.json gives: {key}")
    _refuse_unused(model, sorted(report["unexpected_keys"]), type(model) is saved_as)
    missing = sorted(report["missing_keys"])
    _poison(model, missing)
    origin = {
        "Class": type(model).__name__,
        "Revision": _revision(name, weights),
        "Adapter": "none",
    }
    return Loaded(model, tokenizer, missing, origin)


def _saved_class(transformers: Any, config: Any) -> Any:
    """A stock class could load the weights of another, and compute something else with them."""
    if getattr(config, "auto_map", None):
        raise ValueError(
            f"it has code of its own (auto_map), which we never run: {LOAD_IT_YOURSELF}"
        )
    for name in (config.architectures or ())[:1]:
        if not hasattr(transformers, name):
            raise ValueError(f"it is a {name}, which transformers lacks: {LOAD_IT_YOURSELF}")
        if getattr(transformers, name).config_class is type(config):
            return getattr(transformers, name)
    return transformers.AutoModel


def _refuse_unused(model: Any, unused: list[str], is_as_saved: bool) -> None:
    """Refuse weights that would go unused. In another class, only the layers' own count."""
    parts = {part for part, _ in model.base_model.named_children()}
    modules, head = dict(model.named_modules()), model.get_output_embeddings()
    for key in unused:
        part = key.removeprefix(f"{model.base_model_prefix}.").partition(".")[0]
        is_in_the_head = head is not None and modules.get(key.rpartition(".")[0]) is head
        is_harmless = (HEADS.fullmatch(part) and not is_in_the_head) or CONSTANTS.search(key)
        if (is_as_saved or part in parts) and not is_harmless:
            raise ValueError(
                f"its file has weights that {type(model).__name__} would leave unused, such as "
                f"{key}. Its config.json may be another model's"
            )


def _poison(model: Any, missing: list[str]) -> None:
    """transformers fills missing weights at random. NaN reaches every state that needs one."""
    weights = model.state_dict(keep_vars=True)
    for weight in (weights[key] for key in missing if key in weights):
        if weight.is_floating_point():
            weight.data.fill_(torch.nan)


def _revision(name: str, weights: str) -> str:
    if not Path(name).is_dir():
        return Path(weights).parent.name  # The hub's cache has a folder for each commit.
    files = [Path(weights)]
    if weights.endswith(".index.json"):
        shards = json.loads(Path(weights).read_bytes())["weight_map"].values()
        files = [Path(name, shard) for shard in sorted(set(shards))]
    return f"weights with SHA-256 {short_digest(*files)}"
