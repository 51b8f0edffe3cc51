from hf_detox.apps.demo.app import launch
from hf_detox.apps.demo.models import load_models

launch(load_models())
