"""The `serve` command."""

import os
from functools import partial
from pathlib import Path

import click

from irisfuse.cli import gallery_options, options
from irisfuse.cli.output import say, say_json, warn
from irisfuse.core.errors import InputError, NoGalleryError
from irisfuse.gallery import Gallery
from irisfuse.gallery.gallery import LOST_KEY
from irisfuse.service.limits import Limits
from irisfuse.service.listening import Endpoint
from irisfuse.service.tokens import VARIABLES, new_tokens, tokens_from

_option = partial(click.option, show_default=True)
_count = partial(_option, type=click.IntRange(min=0), metavar="N")
_size = partial(_option, type=click.IntRange(min=1), metavar="N")
_file = partial(click.option, type=options.PATH, metavar="FILE")


@click.command()
@_option("--host", default=Endpoint.host, help="The IP address. Beyond loopback, TLS is needed.")
@_option("--port", type=click.IntRange(0, 65535), default=Endpoint.port, help="0 is any free one.")
@_file("--tls-cert", help="Serve HTTPS with this PEM certificate.")
@_file("--tls-key", help="The certificate's key, if it is in a file of its own.")
@click.option("--behind-proxy", is_flag=True, help="State that a proxy in front provides TLS.")
@_count(
    "--max-failures",
    default=Limits.failures,
    help="Failed verifications in a row for one id before a wait. 0 is no limit.",
)
@_count(
    "--max-failed-searches",
    default=Limits.failed_searches,
    help="Failed searches for each token in an hour. 0 is no limit.",
)
@_size("--max-upload", default=Limits.upload_megabytes, help="Megabytes in one request.")
@_size("--max-requests", default=Limits.requests, help="Requests in hand. Further ones get 503.")
@partial(gallery_options.gallery, cache=True)
@options.as_json
def serve(
    host: str,
    port: int,
    tls_cert: Path | None,
    tls_key: Path | None,
    behind_proxy: bool,
    max_failures: int,
    max_failed_searches: int,
    max_upload: int,
    max_requests: int,
    gallery: Gallery,
    as_json: bool,
) -> None:
    """Serve the gallery to doors and kiosks over HTTP. Makes the gallery if new.

    The tokens come from IRISFUSE_ADMIN_TOKEN and IRISFUSE_DOOR_TOKEN. If neither is set, two are
    made and printed once.
    """
    try:
        from irisfuse.service.server import Server
    except ModuleNotFoundError as error:
        raise InputError(
            f"`serve` needs {error.name}. Install it with: pip install 'irisfuse[service]'"
        ) from error
    given = tokens_from(os.environ)
    tokens = given or new_tokens()
    made = {} if given else {token.role: token.secret for token in tokens}
    endpoint = Endpoint(host, port, tls_cert, tls_key, behind_proxy)
    limits = Limits(max_failures, max_failed_searches, max_upload, max_requests)
    server = Server(gallery, tokens, endpoint, limits)
    _load_or_make(gallery)
    for warning in server.warnings:
        warn(warning)
    if as_json:
        say_json({"url": server.url, "tokens": made})
    else:
        for role, secret in made.items():
            say(f"{VARIABLES[role]}={secret}")
        say(f"Serving {gallery.path} at {server.url}")
    if made:
        warn("These tokens are shown only now, and end with this process. Set them to keep them.")
    server.run()


def _load_or_make(gallery: Gallery) -> None:
    """Loads the model, so that a wrong key or a missing plugin stops the service at its start."""
    try:
        gallery.model.threshold(gallery.rules.fmr)
    except NoGalleryError:
        given = {option: gallery_options.given(option) for option in ("key_file", "actor")}
        Gallery.create(gallery.path, **given)
        warn(f"Made a new gallery at {gallery.path}. If you meant an existing one, check the path.")
        if gallery.encrypted:
            warn(f"It is encrypted. {LOST_KEY}")
