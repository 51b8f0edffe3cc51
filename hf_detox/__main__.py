"""`python -m hf_detox`, which is also what `accelerate launch -m hf_detox` runs."""

from hf_detox.apps.cli import main

if __name__ == "__main__":
    main()
