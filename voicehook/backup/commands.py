"""`voicehook backup` and `voicehook restore`."""

import contextlib
import gc
from collections.abc import Iterator
from pathlib import Path

import click
import django
from django.conf import settings


@contextlib.contextmanager
def _unmigrated_database(path: Path) -> Iterator[None]:
    gc.set_threshold(50_000)  # at the default, collecting is a quarter of the time that building the tables takes
    django.setup()
    from voicehook.health import check_database

    check_database()
    try:
        yield
    except OSError as error:
        raise click.ClickException(f"Cannot use {path}: {error.strerror}. Nothing was changed.") from None


@click.command(short_help="Save all data and the secret key, while calls go on.")
@click.argument("file", type=click.Path(), default=".")
def backup(file: str) -> None:
    """Save all data and the secret key to FILE, or to a dated file in a folder. Calls go on meanwhile."""
    path = Path(file).expanduser()
    if file.endswith("/") and not path.is_dir():  # or each night's backup would replace a file of that name
        raise click.ClickException(f"There is no folder {file}. Make it first.")
    with _unmigrated_database(path):
        from voicehook.backup.taking import take_backup
        from voicehook.cluster import runs_under_another_key

        taken = take_backup(path)
    click.echo(taken.path)
    size = taken.path.stat().st_size
    written = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"
    click.echo(f"{taken.rows:,} rows, {written}. It holds everyone's words and the secret key.", err=True)
    advice = "If the server has VOICEHOOK_SECRET_KEY, set it here too and run this again."
    if runs_under_another_key(settings.SECRET_KEY):
        raise click.ClickException(f"That key is not the running server's. {advice}")
    if count := taken.unreadable_secrets:
        click.echo(f"That key does not open {count} of the bot tokens and providers' keys. {advice}", err=True)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Replace existing data, after saving it in the data folder.")
@click.option("--keep-key", is_flag=True, help="Keep this installation's secret key, and encrypt secrets again.")
@click.option("--fit", is_flag=True, help="Alter the texts that PostgreSQL cannot hold.")
def restore(file: Path, replace: bool, keep_key: bool, fit: bool) -> None:
    """Load a backup, from either database and any earlier release. All of it, or nothing."""
    with _unmigrated_database(file):
        from voicehook.backup import restoring

        restored = restoring.restore(file, replace=replace, keep_key=keep_key, fit=fit)
    click.echo(f"Restored {restored.rows:,} rows, as they were on {restored.header.taken_at:%Y-%m-%d at %H:%M} UTC.")
    for column, count in restored.fitted.items():
        click.echo(f"Texts altered in {column}: {count}.")
    if restored.replaced:
        click.echo(f"What was here before is in {restored.replaced}")
    if restored.took_key:
        click.echo(
            f"The backup's secret key is now in {settings.DATA_FOLDER / 'secret_key'}. "
            "A server with another data folder needs it as VOICEHOOK_SECRET_KEY."
        )
