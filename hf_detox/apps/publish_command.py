"""`hf-detox publish`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from typer import Option

from hf_detox.apps.options import quiet_libraries


def publish(
    namespace: Annotated[str, Option(help="The Hub user or organisation that will own the repos.")],
    antidote: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="A folder from `hf-detox antidote`, to publish too.")
    ] = None,
    private: Annotated[bool, Option("--private", help="Make every repo private.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would go, and upload nothing.")] = False,
) -> None:
    """Push the package, weights, pipelines, metrics and demo to the Hub. Running it again sends only what changed."""
    quiet_libraries()
    from hf_detox.apps.publishing.repos import prepare
    from hf_detox.models.hub import Repo, check_token
    from hf_detox.models.manifest import files_in

    if not dry_run:
        check_token(None)
    with TemporaryDirectory() as scratch:
        uploads = prepare(namespace, antidote, Path(scratch))
        for done, upload in enumerate(uploads):
            sizes = {name: (upload.folder / name).stat().st_size for name in files_in(upload.folder)}
            title = f"{upload.kind} {upload.name}: {len(sizes)} files, {sum(sizes.values()) / 1e6:.1f} MB"
            if dry_run:
                typer.echo("\n  ".join([f"Would push the {title}", *sizes]))
                continue
            try:
                repo = Repo(upload.name, upload.kind, upload.sdk, private=private or None)
                upload.check_place(repo.files(), repo.fetch)
                repo.upload(upload.folder, upload.replaced)
            except OSError as error:
                raise OSError(
                    f"{error} {done} of {len(uploads)} repos are published, and the same command carries on."
                ) from error
            typer.echo(f"Pushed the {title}")
