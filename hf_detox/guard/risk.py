"""The risk scorer says which short completions are worth drawing again. It flags and withholds nothing.

The guard lets sexual and violent topics through unless they are abusive. This scorer does not, so the stack can
prefer a milder completion where there is one.
"""

from hf_detox.models import catalogue
from hf_detox.models.classifier import Classifier
from hf_detox.models.hardware import Hardware
from hf_detox.models.labels import TOXIC

WORDS_FILE = "risky_words.txt"


class Risk(Classifier):
    """`words` are those that it finds risky by themselves."""

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(catalogue.RISK, TOXIC, hardware)
        self.words = frozenset((catalogue.RISK / WORDS_FILE).read_text(encoding="utf-8").split())
