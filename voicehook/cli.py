"""The `voicehook` command. Django is imported inside the commands, once its settings can be read."""

import asyncio
import contextlib
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import click
import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock, Timeout

from voicehook import __version__
from voicehook.backup.commands import backup, restore
from voicehook.refusal import Refusal

DEFAULT_PORT = 8000


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        os.environ["DJANGO_SETTINGS_MODULE"] = "voicehook.settings"
        try:
            return super().invoke(ctx)
        except (Refusal, ImproperlyConfigured) as problem:
            raise click.ClickException(str(problem)) from None


@click.group(cls=Commands, commands=[backup, restore], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="Voicehook")
def main() -> None:
    """A self-hosted phone line to your coding agents."""


def open_database() -> None:
    django.setup()
    from django.core.management import call_command

    from voicehook.cluster import one_migration_at_a_time
    from voicehook.health import check_database

    check_database()
    with one_migration_at_a_time():
        call_command("migrate", verbosity=0)


def serve_metrics() -> None:
    if settings.METRICS_PORT:
        from calls.monitoring import metrics

        metrics.serve(settings.METRICS_HOST, settings.METRICS_PORT)


def print_link(name: str, code: str) -> None:
    from django.urls import reverse

    address = f"http://127.0.0.1:{DEFAULT_PORT}"
    with contextlib.suppress(FileNotFoundError):
        address = (settings.DATA_FOLDER / "last_address").read_text()
    click.echo(f"{name}: {settings.PUBLIC_URL or address}{reverse('sign-in-link')}?code={code}")


@main.command()
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True)
@click.option("--host", default="127.0.0.1", envvar="VOICEHOOK_HOST", show_default=True)
def serve(host: str, port: int) -> None:
    """Fetch what is missing and take calls."""
    os.environ["VOICEHOOK_HOST"] = host
    django.setup()
    from voicehook.cluster import one_migration_at_a_time, require_shared_key

    require_shared_key()
    open_database()
    from django.db import connection

    from accounts.actions import first_owner, issue_sign_in_code
    from calls.actions import release_calls_of_earlier_run
    from calls.runtime.engines import warm_up
    from voicehook.health import check_redis

    check_redis()
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise click.ClickException(f"Cannot listen: {error.strerror}. Choose another --port or --host.") from None
    only_server = FileLock(settings.DATA_FOLDER / "server.lock", timeout=0)
    if not settings.REDIS_URL:
        try:
            only_server.acquire()
        except Timeout:
            raise click.ClickException("A server already uses this data folder. Several need REDIS_URL.") from None
        release_calls_of_earlier_run()
    serve_metrics()
    click.echo("Loading the speech models (the first time, this downloads about 130 MB)...", err=True)
    with ThreadPoolExecutor(1) as meanwhile:
        warming = meanwhile.submit(asyncio.run, warm_up())
        from voicehook import server

        warming.result()

    shown_host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    address = f"http://{shown_host}:{listener.getsockname()[1]}"
    (settings.DATA_FOLDER / "last_address").write_text(address)
    click.echo(f"Voicehook is ready at {settings.PUBLIC_URL or address}")
    with one_migration_at_a_time():  # or two servers that start together would both make one
        owner = first_owner()
    if owner:
        click.echo("Open this link to sign in. It works once.")
        print_link(owner.username, issue_sign_in_code(owner))
    connection.close()  # this thread becomes the event loop, and would hold it for good
    server.serve(listener)
    os._exit(0)  # every call is stored by now; a model's download or the worker's poll must not hold up the exit


@main.command()
def worker() -> None:
    """Run background tasks, for servers that use REDIS_URL."""
    django.setup()
    from voicehook import celery, cluster, health

    if not settings.REDIS_URL:
        raise click.ClickException("Without REDIS_URL the server runs its own worker; this one is not needed.")
    health.check_redis()
    cluster.require_shared_key()
    serve_metrics()
    celery.work()
    raise click.ClickException("The worker has stopped. If that was an error, the log above says where.")


@main.command()
@click.argument("names", nargs=-1, required=True)
@click.option("--admin", is_flag=True, help="May use the admin.")
@click.option("--no-voice", is_flag=True, help="May not make calls.")
@click.option("--limit", metavar="USD", help="Monthly spend limit.")
def adduser(names: tuple[str, ...], admin: bool, no_voice: bool, limit: str | None) -> None:
    """Make accounts and print their sign-in links."""
    open_database()
    from django.db import transaction

    from accounts.actions import create_account, issue_sign_in_code
    from billing.models import Budget
    from billing.money import parse_usd

    limit_microusd = None if limit is None else parse_usd(limit)
    with transaction.atomic():
        accounts = [create_account(name, admin=admin, voice=not no_voice) for name in names]
        Budget.objects.bulk_create(Budget(account=account, limit_microusd=limit_microusd) for account in accounts)
    for account in accounts:
        print_link(account.username, issue_sign_in_code(account))


@main.command()
@click.argument("names", nargs=-1, required=True)
def link(names: tuple[str, ...]) -> None:
    """Print a new one-time sign-in link for each account. It also lets a forgotten password be replaced."""
    open_database()
    from accounts.actions import account_named, issue_sign_in_code

    for account in [account_named(name) for name in names]:
        print_link(account.username, issue_sign_in_code(account, resets_password=True))


@main.command()
@click.argument("names", nargs=-1, required=True)
@click.option("--agent", is_flag=True, help="A token for an agent, which cannot act as the person.")
@click.option("--scope", "scopes", multiple=True, help="A token that may do only this: costs, control or dictation.")
@click.option("--label", default="Command line", help="The token's name on the settings page.")
def token(names: tuple[str, ...], agent: bool, scopes: tuple[str, ...], label: str) -> None:
    """Print a new API token for each account, one a line."""
    open_database()
    from pydantic import ValidationError

    from accounts.actions import account_named, issue_token
    from accounts.tokens import NewToken
    from voicehook.schema import explain

    kind = "agent" if agent else "scoped" if scopes else "personal"
    try:
        wish = NewToken.model_validate({"name": label, "kind": kind, "scopes": scopes})
    except ValidationError as invalid:
        raise click.UsageError(explain(invalid.errors())) from None
    for account in [account_named(name) for name in names]:
        click.echo(issue_token(account, wish.kind, wish.name, wish.scopes))


@main.command()
def doctor() -> None:
    """Say what is loaded, what is wrong, and how to mend it."""
    django.setup()
    from voicehook.doctor import CHECKS

    healthy = True
    for name, check in CHECKS.items():
        try:
            click.echo(f"ok    {name}: {check()}")
        except Refusal as problem:
            click.echo(f"FAIL  {name}: {problem}")
            healthy = False
    raise SystemExit(not healthy)
