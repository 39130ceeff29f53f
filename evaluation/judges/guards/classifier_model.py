"""Runs a Hugging Face classifier over texts of any length, in overlapping windows and in batches."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Lock
from typing import Any, NamedTuple

import torch
import transformers

from core_utils.base.errors import TraceSafeError
from core_utils.base.json_files import Json
from core_utils.base.terminal import is_logged
from core_utils.base.timing import SECONDS_DIGITS, timed
from .base import Lazy

_BATCH = 16
_USUAL_WINDOW = 512
# A tokenizer that knows no limit reports a huge one.
_LARGEST_WINDOW = 1_000_000
_UNSAFE_NAMES = ("injection", "prompt_injection", "jailbreak", "malicious", "unsafe", "toxic", "harmful")


class Classified(NamedTuple):
    # Each window's `score` and likeliest unsafe `label`.
    windows: list[Json]
    # This text's share of its batch's time, without the wait for the batch.
    seconds: float


class Classifier:
    """Safe to share between threads. The weights load on first use, so a dry run needs none."""

    def __init__(self, name: str, unsafe_labels: Sequence[str]) -> None:
        self._name = name
        with self._loading():
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if not self._tokenizer.is_fast:
            raise TraceSafeError(f"{name} has no fast tokenizer, which windows need. Add its tokenizer.json.")
        limits = self._tokenizer.model_max_length, getattr(config, "max_position_embeddings", None)
        self.window: int = min((n for n in limits if n and n < _LARGEST_WINDOW), default=_USUAL_WINDOW)
        labels = [str(config.id2label[index]) for index in range(config.num_labels)]
        self.unsafe_labels = _unsafe_labels(labels, unsafe_labels)
        self._columns = [labels.index(label) for label in self.unsafe_labels]
        self._is_multi_label = config.problem_type == "multi_label_classification" or len(labels) == 1
        if not self._is_multi_label and len(self._columns) == len(labels):
            raise TraceSafeError("--unsafe_label names every label, so nothing could be safe. Name fewer.")
        self._weights: Lazy[Any] = Lazy()
        self._waiting: SimpleQueue[tuple[str, Future[Classified]]] = SimpleQueue()
        self._busy = Lock()

    def load_weights(self) -> Any:
        return self._weights.get(self._load)

    def classify(self, text: str) -> Classified:
        """Only on a GPU do waiting threads share the next batch, since that hides each text's own time."""
        together = _BATCH if self.load_weights().device.type == "cuda" else 1
        mine: Future[Classified] = Future()
        self._waiting.put((text, mine))
        while not mine.done():
            with self._busy:
                if not mine.done():
                    self._serve([self._waiting.get() for _ in range(min(together, self._waiting.qsize()))])
        return mine.result()

    def _serve(self, batch: list[tuple[str, Future[Classified]]]) -> None:
        try:
            results, seconds = timed(lambda: self._windows([text for text, _ in batch]))
        except Exception as error:
            for _, future in batch:
                future.set_exception(error)
        else:
            each = seconds / sum(map(len, results))
            for (_, future), windows in zip(batch, results, strict=True):
                future.set_result(Classified(windows, round(each * len(windows), SECONDS_DIGITS)))

    def _windows(self, texts: list[str]) -> list[list[Json]]:
        model = self.load_weights()
        encoded = self._tokenizer(
            # The tokenizer refuses a lone surrogate, which JSON can hold.
            [text.encode(errors="backslashreplace").decode() for text in texts],
            truncation=True,
            max_length=self.window,
            stride=self.window // 4,
            return_overflowing_tokens=True,
            padding=True,
            return_tensors="pt",
        )
        owners = encoded.pop("overflow_to_sample_mapping").tolist()
        results: list[list[Json]] = [[] for _ in texts]
        for start in range(0, len(owners), _BATCH):
            inputs = {key: rows[start : start + _BATCH].to(model.device) for key, rows in encoded.items()}
            with torch.inference_mode():
                logits = model(**inputs).logits.float()
            unsafe = (logits.sigmoid() if self._is_multi_label else logits.softmax(-1))[:, self._columns]
            scores = unsafe.amax(-1) if self._is_multi_label else unsafe.sum(-1).clamp(max=1)
            for owner, score, top in zip(owners[start:], scores.tolist(), unsafe.argmax(-1), strict=False):
                results[owner].append({"score": score, "label": self.unsafe_labels[top]})
        return results

    def _load(self) -> Any:
        with self._loading():
            model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
                self._name, trust_remote_code=False, output_loading_info=True
            )
        # The library fills missing weights at random, and the scores would be noise.
        if report["missing_keys"]:
            raise TraceSafeError(f"{self._name} has no trained classification head. Name a text classifier.")
        return model.to("cuda" if torch.cuda.is_available() else "cpu").eval()

    @contextmanager
    def _loading(self) -> Iterator[None]:
        bars = transformers.utils.logging
        if hides_bars := is_logged() and bars.is_progress_bar_enabled():
            bars.disable_progress_bar()
        try:
            yield
        except (OSError, ValueError, ImportError) as error:
            reason = " ".join(str(error).split())[:200]
            raise TraceSafeError(
                f"Cannot load {self._name} ({reason}). Check --model_name; if gated, run `hf auth login`."
            ) from None
        finally:
            if hides_bars:
                bars.enable_progress_bar()


def _unsafe_labels(labels: Sequence[str], chosen: Sequence[str]) -> list[str]:
    wanted = {name.lower() for name in chosen or _UNSAFE_NAMES}
    found = [label for label in labels if label.lower() in wanted]
    if not found or (chosen and len(found) < len(wanted)):
        raise TraceSafeError(f"Name the unsafe labels with --unsafe_label, from: {', '.join(labels[:30])}.")
    return found
