"""The antidote set's builder. `datasets` no longer runs loading scripts, so it is used directly."""

from hf_detox.antidote.builder import Antidote

__all__ = ["Antidote"]
