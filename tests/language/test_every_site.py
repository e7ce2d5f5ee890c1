"""A language model at every token and layer, on tiny models with random weights."""

import json
import tracemalloc
from itertools import permutations

import numpy as np
import pytest
import torch

from discover.cli import main
from discover.language.token_descriptions import EveryToken
from discover.language.wordings import prompts_of
from discover.plumbing import spill
from discover.probes import study as studies
from discover.probes.edits import one_swap
from discover.probes.fit import r2
from discover.probes.study import Sample, Study, sample_of
from discover.readers.sentences import Labelled, read_sentences
from discover.subjects.continuation import Continuation
from discover.subjects.every_site import EverySite
from discover.subjects.language_model import LanguageModel
from discover.subjects.prompts import Prompt, Wording
from discover.subjects.subject import CannotTest
from discover.subjects.token_sites import InWord, TokenSites

transformers = pytest.importorskip("transformers", reason="needs the extra `lm`")

WORDS = ["cat", "dog", "fox", "hen", "owl", "catfish", "foxfishes"]  # Of 1, 2 and 3 tokens
PIECES = ["?", "<s>", "</s>", "In", "Out", ":", *WORDS[:5], "##fish", "##es"]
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
    "gemma": LLAMA_LIKE,
    "gemma2": LLAMA_LIKE | {"sliding_window": 4},
    "gemma3_text": LLAMA_LIKE | {"sliding_window": 4},
}


def tokenizer():
    import tokenizers

    vocabulary = {piece: number for number, piece in enumerate(PIECES)}
    made = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="?"))
    made.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    made.post_processor = tokenizers.processors.TemplateProcessing(
        "<s> $A </s>", special_tokens=[("<s>", 1), ("</s>", 2)]
    )
    return transformers.PreTrainedTokenizerFast(tokenizer_object=made)


def tiny(family, **options):
    config = transformers.AutoConfig.for_model(family, **SIZES, **FAMILIES.get(family, options))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return LanguageModel(transformers.AutoModelForCausalLM.from_config(config), tokenizer())


def prompts():
    wording = Wording.parse("In: cat Out: cat In: {a} {b} {c} Out:")
    answer = Wording.parse(" {a} {b} {c}")
    return [Prompt(words, tuple("abc"), wording, answer) for words in permutations(WORDS, 3)]


@pytest.mark.parametrize("cache_prefix", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_its_own_states_leave_a_models_logits_as_they_were(family, cache_prefix, rng):
    model = tiny(family)
    prefix = [1, 3, 5, 7, 4, 5]
    ids, following = torch.tensor(rng.integers(3, len(PIECES), (4, 7))).split([5, 2], dim=1)
    whole = torch.cat([torch.tensor([prefix] * 4), ids, following], dim=1)
    with torch.no_grad():
        plain = model.model(whole, attention_mask=torch.ones_like(whole), output_hidden_states=True)
    route = Continuation(model, prefix, cache_prefix)
    states = route.states(ids)
    expected = torch.stack(plain.hidden_states[:-1], dim=2)[:, 6:11]
    torch.testing.assert_close(states, expected, atol=1e-4, rtol=1e-4)
    for logits in (
        route.logits(states, following),
        route.patched_logits(
            ids, states, torch.rand(4, 5, 3, generator=torch.Generator()) < 0.5, following
        ),
    ):
        torch.testing.assert_close(logits, plain.logits[:, -3:], atol=1e-4, rtol=1e-4)
    assert not torch.allclose(
        route.logits(states.roll(1, 0), following), plain.logits[:, -3:], atol=0.01
    )


def test_the_prefix_is_run_once_and_a_tpr_of_zeros_lets_nothing_through():
    model = tiny("llama")
    rows = [row for row in prompts() if set(row.symbols) < set(WORDS[:5])]
    subject = EverySite(model, rows)
    fed, said = [], []
    embeddings = model.model.get_input_embeddings()
    with (
        embeddings.register_forward_pre_hook(lambda _, ids: fed.append(ids[0])),
        model.model.lm_head.register_forward_hook(lambda *call: said.append(call[2])),
    ):
        subject.run(np.zeros_like(subject.states(rows)), rows, [rows[0]] * len(rows))
    assert [ids.shape[1] for ids in fed] == [5, 7]
    assert len(fed[1].unique(dim=0)) == 1
    torch.testing.assert_close(said[0], said[0][:1].expand_as(said[0]))


def test_whole_answers_are_those_of_greedy_decoding():
    model = tiny("gpt2")
    rows = prompts()[::7]
    subject = EverySite(model, rows)

    def greedy(row, count):
        ids = [*subject.sites.prefix, *subject.sites.layout(row).ids]
        for _ in range(count):
            ids.append(model.model(torch.tensor([ids])).logits[0, -1].argmax().item())
        return ids[-count:]

    answers = [greedy(row, 1 + number % 3) for number, row in enumerate(rows)]
    for answer in answers[::2]:
        answer[-1] = (answer[-1] + 1) % len(PIECES)
    wanted = [row.with_symbols(["owl"] * 2 + [str(number)]) for number, row in enumerate(rows)]
    for row, answer in zip(wanted, answers, strict=True):
        subject.sites._layouts[row] = type(subject.sites.layout(rows[0]))((), (), tuple(answer))
    assert subject.run(subject.states(rows), rows, wanted).tolist() == [0, 1] * 15


def test_a_model_that_is_not_causal_cannot_be_tested():
    with pytest.raises(CannotTest, match="causal"):
        EverySite(tiny("bert", intermediate_size=16), prompts())


def test_a_family_whose_modules_have_other_names_runs_too():
    subject = EverySite(tiny("opt", ffn_dim=16, word_embed_proj_dim=32, init_std=0.3), prompts())
    assert subject.states(prompts()[:2]).any()


def test_words_of_several_tokens():
    sites = TokenSites(tokenizer(), prompts(), 99)
    assert " ".join(PIECES[token] for token in sites.prefix) == "<s> In : cat Out : cat In :"
    layout = sites.layout(prompts()[0].with_symbols(["foxfishes", "cat", "catfish"]))
    assert layout.places[:6] == (
        *(InWord("a", 0, 2), InWord("a", 0, 1), InWord("a", 0, 0)),
        *(InWord("b", 0, 0), InWord("c", 0, 1), InWord("c", 0, 0)),
    )
    assert (len(layout.ids), len(layout.answer_ids), len(sites.numbers)) == (8, 6, 11)
    with pytest.raises(CannotTest, match="over the model's 12 tokens"):
        TokenSites(tokenizer(), prompts(), 12)


def planted_states(sites, rows, rng, layers=2, width=5):
    """A free vector for each earlier word, its role and the place, summed by a plain loop."""
    vectors = rng.normal(size=(len(sites.numbers), 3, len(WORDS), layers, width))
    states = np.zeros((len(rows), len(sites.numbers), layers, width), dtype=np.float32)
    for state, row in zip(states, rows, strict=True):
        for place in sites.layout(row).places:
            count = "abc".index(place.role) + 1 if isinstance(place, InWord) else 3
            for role, word in enumerate(row.symbols[:count]):
                state[sites.numbers[place]] += vectors[
                    sites.numbers[place], role, WORDS.index(word)
                ]
    return states


def test_the_fit_finds_planted_bindings_and_its_rivals_do_not(rng):
    rows = [prompts()[number] for number in rng.permutation(210)]
    description = EveryToken(TokenSites(tokenizer(), rows, 99))
    whole = Sample(rows, planted_states(description.sites, rows, rng))
    study = Study(None, whole.take(range(190)), whole.take(range(190, 210)), (1000,))
    assert r2(study, description) > 0.999
    assert (
        max(r2(study, description.without_roles()), r2(study, description.own_word_alone())) < 0.9
    )

    # An edit moves later tokens, and must still give the edited prompt's states.
    fitted = study.fitted(description)
    after = [edit.after for edit in one_swap(study.test.rows, rng)]
    edited = study.test.states + fitted.encode(after) - fitted.encode(study.test.rows)
    np.testing.assert_allclose(edited, whole.states[list(map(rows.index, after))], atol=0.01)
    assert fitted.knows([after[0], after[0].with_symbols(["cat", "dog", "Out"])]).tolist() == [1, 0]


def test_states_that_do_not_fit_in_memory_give_the_same_fit_in_less(rng, monkeypatch):
    rows = prompts() * 20
    subject = EverySite(tiny("gpt2"), rows)
    description = EveryToken(subject.sites)

    def fitted_and_scored():
        tracemalloc.start()
        study = Study(subject, sample_of(subject, rows), sample_of(subject, rows), (1000,))
        score = r2(study, description)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return score, peak / study.fit.states.nbytes

    score, peak = fitted_and_scored()
    monkeypatch.setattr(spill, "MAX_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(studies, "NUMBERS_PER_BATCH", 50_000)
    on_disk, smaller_peak = fitted_and_scored()
    assert on_disk == pytest.approx(score)
    assert smaller_peak < peak / 4


def labelled(*rows):
    return [Labelled(line, *row) for line, row in enumerate(rows, start=1)]


def test_wordings_are_found_past_the_examples_and_despite_repeated_words():
    def row(a, b):
        return f"cat ox = ox cat. {a.title()} or {b} =", {"y": b, "x": a}, f" {b} {a}"

    found = prompts_of(
        labelled(row("cat", "ox"), row("cow", "cat"), row("ox", "ox"), row("cod", "or"))
    )
    assert found.answers_follow_from_roles
    edited = {prompt.with_symbols(["hen", "pig"]) for prompt in found.by_number.values()}
    assert [(prompt.text, prompt.answer) for prompt in edited] == [
        ("cat ox = ox cat. Hen or pig =", " pig hen")
    ]


def test_fillers_that_begin_alike_and_lists_of_several_lengths(rng):
    def row(words):
        roles = {f"item {i}": f"the {word}" for i, word in enumerate(words)}
        return f"Last of {', '.join(roles.values())}:", roles, f" the {words[-1]}"

    lists = [rng.choice(WORDS[:3], rng.integers(2, 5)) for _ in range(200)]
    found = prompts_of(labelled(*map(row, lists)))
    assert found.answers_follow_from_roles
    for prompt in found.by_number.values():
        edited = prompt.with_symbols([*prompt.symbols[:-1], "a yak"])
        assert (edited.text[-6:], edited.answer) == ("a yak:", " a yak")


@pytest.mark.parametrize(
    ("text", "roles", "message"),
    [
        ("dog. Saw dogs hen", {"a": "dog", "b": "hen"}, "line 2 does not contain 'dog'"),
        ("dog. Saw red hen", {"a": "red hen", "b": "hen"}, "line 2, the role b has no place"),
    ],
)
def test_a_role_that_cannot_be_edited_is_named(text, roles, message):
    rows = [("dog. Saw cat owl", {"a": "cat", "b": "owl"}, " x"), (text, roles, " x")]
    with pytest.raises(CannotTest, match=message):
        prompts_of(labelled(*rows))


def test_the_bag_counts_mentions_and_copies_of_rows_do_not_count(rng):
    wording = Wording.parse("{a} {b} {a} :")
    rows = [Prompt(words, ("a", "b"), wording, wording) for words in permutations(WORDS[:5], 2)]
    description = EveryToken(TokenSites(tokenizer(), rows, 99))
    _, (last, *_) = list(description.without_roles().by_place(rows).values())[-1]
    assert [word for role, word in last if role == "any"] == ["cat", "dog", "cat"]
    fitted = description.fit(Sample(rows * 3, rng.normal(size=(60, 4, 1, 1))), rng)
    assert fitted.rows_per_binding == 20 / 12  # Ten pairs, a position and an order


@pytest.mark.parametrize("answers", [(" Oslo", " Rome"), (" Italy Norway", " Italy Spain")])
def test_answers_that_no_one_pattern_gives_are_kept_as_they_are(answers):
    rows = [
        (f"{a}, {b}:", {"a": a, "b": b}, answer)
        for (a, b), answer in zip([("Norway", "Italy"), ("Italy", "Spain")], answers, strict=True)
    ]
    found = prompts_of(labelled(*rows))
    assert not found.answers_follow_from_roles
    assert tuple(prompt.answer for prompt in found.by_number.values()) == answers


@pytest.mark.parametrize(
    ("text", "answer", "is_a_role"),
    [
        ('{"sentence": "a b", "roles": {"x": "a"}, "answer": " a"}', " a", False),
        ('{"sentence": "a b", "roles": {"x": "a", "answer": "b"}}', None, True),
        ('{"sentence": "a b", "roles": {"x": "a"}, "answer": null}', None, False),
        ('{"sentence": "a b", "x": "a", "answer": "b"}', None, True),
        ('{"sentence": "c a b", "x": "a", "answer": " a"}', " a", False),
        ("sentence,x,answer\na b,a,b", None, True),
        ("sentence,x,answer\na b,a,c", " c", False),
        ("Sentence,x,Answer\na b,a,c", " c", False),
        ('{"sentence": "a b", "roles": {"x": "a"}, "Answer": " a"}', " a", False),
        ("sentence,x,y,answer\na b,a,b,a b", " a b", False),
    ],
)
def test_an_answer_is_told_from_a_role_of_that_name(tmp_path, text, answer, is_a_role):
    (tmp_path / "rows").write_text(text)
    (row,) = read_sentences(tmp_path / "rows")
    assert (row.answer, "answer" in row.fillers) == (answer, is_a_role)


@pytest.mark.parametrize(
    ("family", "answer_of", "verdict", "reason"),
    [
        ("gpt2", lambda row: row.answer, "void", "able to do the task"),
        ("gpt2", lambda row: " " + " ".join(sorted(row.symbols)), "void", "able to do the task"),
        ("bert", lambda row: row.answer, "not-run", "causal"),
    ],
)
def test_an_audit_of_a_model_that_cannot_answer(tmp_path, family, answer_of, verdict, reason):
    model = tiny(family, intermediate_size=16)
    model.model.save_pretrained(tmp_path)
    model.tokenizer.save_pretrained(tmp_path)
    rows = [{"sentence": p.text, "roles": p.words, "answer": answer_of(p)} for p in prompts()]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    out = tmp_path / "out"
    assert main(["audit-lm", str(tmp_path), str(tmp_path / "rows.jsonl"), "--out", str(out)]) == 0
    causal = json.loads((out / "verdicts.json").read_bytes())["claims"][-2:]
    assert [(claim["id"], claim["verdict"]) for claim in causal] == [
        ("substitution", verdict),
        ("surgery", verdict),
    ]
    assert all(reason in cell["reason"] for claim in causal for cell in claim["cells"])
