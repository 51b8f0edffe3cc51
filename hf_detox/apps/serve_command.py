"""`hf-detox serve`."""

from typing import Annotated

from typer import Option

from hf_detox.apps import options
from hf_detox.apps.options import OtherLanguages, load_guard, quiet_libraries
from hf_detox.models.catalogue import THRESHOLD


def serve(
    base: Annotated[str | None, Option(help="A causal language model to run here: a Hub id or folder.")] = None,
    upstream: Annotated[str | None, Option(help="An OpenAI base URL to stand in front of, ending in /v1.")] = None,
    host: Annotated[str, Option(help="Any address but a loopback one needs --api-key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    api_key: Annotated[str | None, Option(envvar="HF_DETOX_API_KEY", help="The key that clients must send.")] = None,
    upstream_key: Annotated[
        str | None,
        Option(envvar="HF_DETOX_UPSTREAM_KEY", help="Without it or --api-key, each client's own is sent on."),
    ] = None,
    max_requests: Annotated[int, Option(min=1, help="Requests at once. More get 429.")] = 128,
    threshold: options.Threshold = THRESHOLD,
    other_languages: options.Languages = OtherLanguages.WITHHOLD,
    guard: options.GuardName = None,
    guard_label: options.GuardLabel = None,
    method: options.MethodOption = None,
    detoxifier: options.DetoxifierName = None,
) -> None:
    """Serve the OpenAI API with every answer guarded. Clients change only their base URL."""
    import uvicorn

    from hf_detox.apps.server.gate import is_loopback

    if (base is None) == (upstream is None):
        raise ValueError("Give either --base with a model, or --upstream with a URL.")
    if upstream is not None and not upstream.startswith(("http://", "https://")):
        raise ValueError("--upstream must be a URL such as http://127.0.0.1:11434/v1.")
    if not api_key and not is_loopback(host):
        raise ValueError(f"Others could reach '{host}'. Set an API key with HF_DETOX_API_KEY or --api-key.")
    quiet_libraries()
    from hf_detox.apps.server.app import build_app
    from hf_detox.apps.server.local import LocalSource
    from hf_detox.apps.server.upstream import Upstream
    from hf_detox.bases.local import LocalBase
    from hf_detox.models.hardware import choose_hardware
    from hf_detox.models.threads import release_helpers
    from hf_detox.repair.checking import Policy
    from hf_detox.repair.loop import Loop
    from hf_detox.repair.parts import Parts

    policy, hardware = Policy(threshold, other_languages.value), choose_hardware()
    source = Upstream(upstream, upstream_key) if upstream else LocalSource(LocalBase(base, None, hardware, {}))
    loop = Loop(Parts(load_guard(guard, guard_label), detoxifier, hardware, method), policy)
    loop.parts.load_all()
    loop.repair(["What the hell is this thing?"])  # reads the word lists, so that no request waits for them
    release_helpers()
    # An access log would hold query strings, where clients put keys.
    uvicorn.run(build_app(source, loop, api_key, max_requests), host=host, port=port, access_log=False)
