"""Semantic search and text generation give what Hugging Face's own code does."""

import sys

import pytest
import torch
from programs import DEMO, EXAMPLES, java, output_of, run
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
LINES = [
    "The kitten chased a ball of wool across the floor.",
    "",
    "Interest rates rose again in the third quarter.",
    "A naïve café owner feeds the stray cats 🐈 at dawn.",
    "Dogs need a walk twice a day, whatever the weather. " * 40,
    "   ",
    *(f"Invoice {number} is overdue." for number in range(40)),
    "My pet sleeps all afternoon.",
]
QUERY = "a cat at play"


@pytest.fixture(scope="module", params=["java", "python"])
def search(request, tmp_path_factory):
    command = [sys.executable, "-X", "utf8", EXAMPLES / "search.py"]
    if request.param == "java":
        command = java(EXAMPLES / "Search.java", tmp_path_factory.mktemp("classes"))
        command[1:1] = ["-Dfile.encoding=UTF-8"]
    return [*command, DEMO / "minilm.pt2"]


@pytest.fixture(scope="module")
def ranking():
    texts = [QUERY, *LINES]
    tokenize = AutoTokenizer.from_pretrained(MINILM)
    tokens = tokenize(texts, padding=True, truncation=True, max_length=256, return_tensors="pt")
    with torch.no_grad():
        states = AutoModel.from_pretrained(MINILM)(**tokens).last_hidden_state
    means = (states * tokens["attention_mask"][..., None]).sum(1)
    scores = torch.cosine_similarity(means[:1], means).tolist()
    return sorted(((scores[i], i) for i in range(1, len(texts)) if texts[i].strip()), reverse=True)


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_search_ranks_as_hugging_face_does(search, ranking, encoding, end, tmp_path):
    (tmp_path / "lines.txt").write_bytes((end.join(LINES) + end).encode(encoding))
    found = output_of(*search, tmp_path / "lines.txt", QUERY, encoding="utf-8").splitlines()
    for line, (score, number) in zip(found, ranking[:5], strict=True):
        printed, text = line.split("  ", 1)
        assert text == f"{number}: {LINES[number - 1].strip()}"
        assert float(printed) == pytest.approx(score, abs=1e-4)


def test_search_takes_an_empty_file_and_names_a_bad_one(search, tmp_path):
    file = tmp_path / "lines.txt"
    for content, code in (None, 1), ("café".encode("utf-16"), 1), (b"", 0):
        if content is not None:
            file.write_bytes(content)
        result = run(*search, file, QUERY)
        assert (result.returncode, result.stdout) == (code, "")
        assert [str(file) in line for line in result.stderr.splitlines()] == [True] * code


def test_generate_continues_as_hugging_face_does():
    name, prompt = "distilbert/distilgpt2", "The best way to learn a language is"
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokens = tokenizer(prompt, return_tensors="pt")
    ids = AutoModelForCausalLM.from_pretrained(name).generate(
        **tokens, max_new_tokens=12, do_sample=False
    )
    words = EXAMPLES / "generate.py", DEMO / "distilgpt2.pt2", prompt, "--tokens", "12"
    assert output_of(sys.executable, *words) == tokenizer.decode(ids[0]) + "\n"
