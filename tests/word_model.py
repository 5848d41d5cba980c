"""An encoder that knows a few topics, as a provider for rulesets, and keeps what it was asked."""

from types import SimpleNamespace
from zlib import crc32

import numpy as np

import ruleloop

TOPICS = ("refund reimburse money repay", "parcel package shipment delivery", "holiday vacation leave")


class WordModel:
    """Words of one topic share a direction. `fault` is called before each encoding."""

    name = "words"
    identity = "words"

    def __init__(self, *, remote=False):
        self.remote = remote
        self.batches = []
        self.fault = lambda: None
        self.plugin = SimpleNamespace(ruleloop_models=ruleloop.hookimpl(lambda: [self]))

    def __call__(self, model, config, files):
        return self

    def encoder(self, config):
        return self

    def can_read(self, text):
        return text.isascii()

    def encode(self, texts):
        self.batches.append(list(texts))
        self.fault()
        vectors = np.full((len(texts), 256), 1e-6, np.float32)
        for row, text in enumerate(texts):
            for word in text.lower().replace(".", " ").split():
                topic = next((number for number, topic in enumerate(TOPICS) if word in topic.split()), None)
                vectors[row, 3 + crc32(word.encode()) % 253] += 1
                if topic is not None:
                    vectors[row, topic] += 5
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
