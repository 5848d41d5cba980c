import shutil

import numpy as np
import pytest

import ruleloop
from ruleloop.files import Folder
from ruleloop_plugins.onnx import Onnx

MINI = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    try:
        return Onnx(MINI, {}, Folder(tmp_path_factory.mktemp("rules"))).encoder({})
    except ruleloop.RuleloopError as error:
        pytest.skip(str(error))


def test_a_vector_does_not_depend_on_its_batch(encoder):
    texts = ["I want my money back", "a refund please", "where is the zoo", "long " * 50_000, "", "\ud800"]
    together = encoder.encode(texts)
    assert np.allclose(together, [encoder.encode([text])[0] for text in texts], atol=1e-4)
    assert np.allclose(np.linalg.norm(together, axis=1), 1)
    assert together[0] @ together[1] > 0.5 > 0.2 > together[0] @ together[2]


def test_knows_what_it_cannot_read(encoder):
    assert [encoder.can_read(text) for text in ("refund 😀😀", "café", "我要退款")] == [True, True, False]


def test_a_folder_gives_what_the_hub_does(encoder, tmp_path):
    from huggingface_hub import hf_hub_download

    (tmp_path / "models/mini").mkdir(parents=True)
    for name in ("onnx/model.onnx", "tokenizer.json"):
        shutil.copy(hf_hub_download(MINI, name, local_files_only=True), tmp_path / "models/mini")
    own = Onnx("models/mini", {}, Folder(tmp_path))
    assert not own.must_download
    assert own.encoder({}).identity == encoder.identity
    (tmp_path / "models/mini/model.onnx_data").write_bytes(b"the same network, trained again")
    assert own.encoder({}).identity != encoder.identity
    (tmp_path / "models/mini/model.onnx").write_bytes(b"not a model")
    with pytest.raises(ruleloop.RuleloopError, match="could not be loaded"):
        own.encoder({})


@pytest.mark.parametrize(
    ("model", "config", "code"),
    [
        ("../elsewhere", {}, "outside-folder"),
        ("linked", {}, "outside-folder"),
        ("models/typo", {}, "file-not-found"),
        ("encoders/typo", {}, "file-not-found"),
        ("x" * 5000, {}, "file-not-found"),
        (MINI, {"file": "../../x.onnx"}, "bad-value"),
        (MINI, {"pooling": "max"}, "bad-value"),
        (MINI, {"poling": "mean"}, "unknown-key"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refuses_at_load(tmp_path, model, config, code):
    for folder in ("rules/encoders", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "rules/linked").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ruleloop.ProblemError) as raised:
        Onnx(model, config, Folder(tmp_path / "rules"))
    assert [problem.code for problem in raised.value.problems] == [code]
