"""The entry file for `pipeline(model=..., trust_remote_code=True)`. It needs hf_detox: see README.md."""

from hf_detox.repair.generic import SavedConfig, SavedPlace, SavedTask

__all__ = ["SavedConfig", "SavedPlace", "SavedTask"]
