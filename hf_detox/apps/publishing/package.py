"""The package itself as a wheel, and inside a Space, since it is not on PyPI."""

import os
import shutil
import subprocess
import sys
from email import message_from_bytes
from pathlib import Path
from zipfile import ZipFile

import hf_detox
from hf_detox.models.cards import read_page
from hf_detox.models.catalogue import DOCS

_SOURCES = ("setup.py", "pyproject.toml", "README.md", "LICENSE")
_FIXED_TIME = "315532800"  # 1980, where zip's dates start: the same sources give the same wheel


def find_checkout() -> Path:
    root = Path(hf_detox.__file__).parents[1]
    if not all((root / name).exists() for name in (*_SOURCES, "pipelines", "metrics", "dataset_scripts", "spaces")):
        raise FileNotFoundError(
            "publish builds the wheel and reads the Hub repos' folders, and an installed copy has neither's sources. "
            "In a clone or an unpacked source archive, run: python -m hf_detox publish"
        )
    return root


def build_wheel(checkout: Path, scratch: Path) -> Path:
    """From a copy, since setuptools would add whatever an earlier build left in the checkout."""
    source = scratch / "source"
    copy_folder(checkout / "hf_detox", source / "hf_detox")
    for page in DOCS.glob("*.md"):
        (source / page.relative_to(checkout)).write_text(read_page(page), encoding="utf-8")
    for name in _SOURCES:
        shutil.copyfile(checkout / name, source / name)
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", str(scratch), str(source)]
    built = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"SOURCE_DATE_EPOCH": _FIXED_TIME})
    if built.returncode:
        raise RuntimeError(f"pip could not build the wheel: {built.stderr.strip()}")
    return next(scratch.glob("*.whl"))


def put_in_space(wheel: Path, space: Path) -> None:
    """A Space installs requirements.txt before it has its other files, so that cannot name a wheel beside it.

    Instead the package lies next to app.py, and the requirements are the package's own. A private Space works too.
    """
    with ZipFile(wheel) as archive:
        names = archive.namelist()
        archive.extractall(space, [name for name in names if name.startswith("hf_detox/")])
        metadata = message_from_bytes(archive.read(next(name for name in names if name.endswith("-info/METADATA"))))
    lines = [line.removesuffix('; extra == "demo"') for line in metadata.get_all("Requires-Dist", [])]
    (space / "requirements.txt").write_text("".join(f"{line}\n" for line in lines if "extra ==" not in line))


def copy_folder(source: Path, target: Path) -> None:
    """Hidden files stay behind: one may be a developer's .env."""
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(".*", "__pycache__", "checkpoints"))
