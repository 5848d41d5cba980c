"""The `onnx` provider: a sentence encoder that runs in this process, from the Hugging Face hub or from a folder."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ruleloop

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_KEYS = ("file", "pooling", "revision")
_TOKENIZER = "tokenizer.json"
# A large network keeps its weights beside it, under its own name and one of these endings.
_WEIGHTS = ("_data", ".data")
# The hub has no owner called "models", so that usual folder is never looked for there.
_HUB_NAME = re.compile(r"(?!models/)\w[\w.-]*/\w[\w.-]*", re.ASCII)
_INNER_PATH = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*", re.ASCII)
_LETTERS = re.compile(r"[^\W\d_]+")

_TOKENS = 256
_CHARACTERS = 20 * _TOKENS
_TOKENS_A_RUN = 1024
_UNKNOWN_SHARE = 0.25


class Onnx:
    name = "onnx"
    remote = False

    def __init__(self, model: str, config: Mapping[str, Any], files: ruleloop.Files) -> None:
        if problems := list(_problems(config)):
            raise ruleloop.ProblemError(*problems)
        self._model, self._config, self._root = model, config, Path(os.path.realpath(files.folder))
        self._from_hub = bool(_HUB_NAME.fullmatch(model)) and not (self._root / model).parent.is_dir()
        if not self._from_hub:
            self._in_folder()

    @property
    def must_download(self) -> bool:
        return self._from_hub and self._downloaded() is None

    @property
    def paths(self) -> dict[str, Path]:
        """The model's own files by their paths in the ruleset's folder, to be published with it."""
        if self._from_hub:
            return {}
        network, vocabulary = self._names()
        weights = [network + ending for ending in _WEIGHTS if os.path.lexists(self._root / (network + ending))]
        return {name: self._inside(name) for name in (network, vocabulary, *weights)}

    def encoder(self, config: Mapping[str, Any]) -> ruleloop.Encoder:
        try:
            with ruleloop.needs_extra("embeddings"):
                network, vocabulary = (self._downloaded() or self._download()) if self._from_hub else self._in_folder()
                return OnnxEncoder(network, vocabulary, self._config.get("pooling", "mean"))
        except ruleloop.RuleloopError:
            raise
        except Exception as error:  # The three libraries' errors share no other class.
            reason = str(error).strip().partition("\n")[0]
            raise ruleloop.RuleloopError(f'The model "{self._model}" could not be loaded: {reason}') from error

    def _in_folder(self) -> list[Path]:
        return [self._inside(name) for name in self._names()]

    def _names(self) -> list[str]:
        usual = "model.onnx" if os.path.lexists(self._root / self._model / "model.onnx") else "onnx/model.onnx"
        return [f"{self._model}/{name}" for name in (self._config.get("file", usual), _TOKENIZER)]

    def _inside(self, path: str) -> Path:
        real = Path(os.path.realpath(self._root / path.replace("\0", "")))
        if not real.is_relative_to(self._root):
            hint = "Copy the model into the ruleset's folder. A link to it is not enough."
            message = f'"{path}" is outside the ruleset\'s folder.'
            raise ruleloop.ProblemError(ruleloop.Problem("outside-folder", message, hint))
        if not os.path.isfile(real):  # noqa: PTH113 (pathlib raises on a name that is too long)
            hint = f"Name a model on the hub, as OWNER/NAME, or a folder that holds model.onnx and {_TOKENIZER}."
            raise ruleloop.ProblemError(ruleloop.Problem("file-not-found", f'There is no file called "{path}".', hint))
        return real

    def _downloaded(self) -> list[Path] | None:
        try:
            return self._download(local_files_only=True)
        except FileNotFoundError:
            return None

    def _download(self, *, local_files_only: bool = False) -> list[Path]:
        """With no token: a ruleset must not be able to spend the credentials of whoever runs it."""
        with ruleloop.needs_extra("embeddings"):
            from huggingface_hub import hf_hub_download

        revision = self._config.get("revision")
        return [
            Path(hf_hub_download(self._model, name, revision=revision, token=False, local_files_only=local_files_only))
            for name in (self._config.get("file", "onnx/model.onnx"), _TOKENIZER)
        ]


class OnnxEncoder:
    def __init__(self, network: Path, vocabulary: Path, pooling: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(vocabulary)
        tokenizer.padding, tokenizer.truncation = None, Truncation(_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._unknown = {self._tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")}
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Threads that spin between messages would take the processor from the turns.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._pooling = pooling
        weights = filter(Path.is_file, (Path(f"{network}{ending}") for ending in _WEIGHTS))
        self.identity = " ".join(["onnx", *map(_digest, (network, vocabulary, *weights)), pooling])

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        import numpy as np

        tokens = [self._tokenizer.encode(_clean(text)).ids for text in texts]
        rows = {row: vector for run in _runs(tokens) for row, vector in zip(run, self._run(tokens, run), strict=True)}
        return np.array([rows[row] for row in range(len(texts))], np.float32)

    def can_read(self, text: str) -> bool:
        letters = " ".join(_LETTERS.findall(text[:_CHARACTERS]))
        tokens = self._tokenizer.encode(letters, add_special_tokens=False).ids
        return sum(token in self._unknown for token in tokens) <= _UNKNOWN_SHARE * len(tokens)

    def _run(self, tokens: Sequence[list[int]], rows: Sequence[int]) -> NDArray[np.float32]:
        import numpy as np

        ids, mask, types = np.zeros((3, len(rows), len(tokens[rows[-1]])), np.int64)
        for place, row in enumerate(rows):
            ids[place, : len(tokens[row])], mask[place, : len(tokens[row])] = tokens[row], 1
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        vectors = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        if vectors.ndim == 3:
            vectors = vectors[:, 0] if self._pooling == "first" else (mask[:, None].astype(np.float32) @ vectors)[:, 0]
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9))


def _runs(tokens: Sequence[list[int]]) -> Iterator[list[int]]:
    """Texts of like length go together, shortest first, so that little time is spent on padding."""
    run: list[int] = []
    for row in sorted(range(len(tokens)), key=lambda row: len(tokens[row])):
        length = len(tokens[row])
        if run and (length * (len(run) + 1) > _TOKENS_A_RUN or length > 1.3 * len(tokens[run[0]])):
            yield run
            run = []
        run.append(row)
    if run:
        yield run


def _clean(text: str) -> str:
    """The tokenizer refuses a lone surrogate."""
    return text[:_CHARACTERS].encode(errors="replace").decode()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _problems(config: Mapping[str, Any]) -> Iterator[ruleloop.Problem]:
    for key, value in config.items():
        if key not in _KEYS:
            hint = ruleloop.did_you_mean(key, _KEYS, f"Its settings are {', '.join(_KEYS)}.")
            yield ruleloop.Problem("unknown-key", f'An "onnx" model has no setting "{key}".', hint, path=(key,))
        elif key == "pooling" and value not in ("mean", "first"):
            hint = "The model's own page says which: first is also called CLS."
            yield ruleloop.Problem("bad-value", '"pooling" must be mean or first.', hint, path=(key,))
        elif not isinstance(value, str) or not _INNER_PATH.fullmatch(value):
            hint = "Write a file such as onnx/model_quantized.onnx, or a revision such as main."
            yield ruleloop.Problem("bad-value", f'"{key}" must be a plain name or path.', hint, path=(key,))


@ruleloop.hookimpl
def ruleloop_models() -> list[ruleloop.ModelProvider]:
    return [Onnx]
