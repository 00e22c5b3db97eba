"""The `herdless` command. Each module under `commands` is one command, and each package a group of them."""

import atexit
import difflib
import gc
import importlib
import os
import pkgutil
import sys
from types import ModuleType

import click

from herdless.cli import commands
from herdless.errors import HerdlessError


class CommandGroup(click.Group):
    """Loads a command's module only when it is asked for."""

    def __init__(self, name: str, package: ModuleType) -> None:
        super().__init__(name, help=package.__doc__)
        self.package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(self.package.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{self.package.__name__}.{cmd_name}")
        command: click.Command = CommandGroup(cmd_name, module) if hasattr(module, "__path__") else module.command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not args[0].startswith("-") and not ctx.resilient_parsing:
            likely = difflib.get_close_matches(args[0], names) or names
            ctx.fail(f"No such command {args[0]!r}. Try: {', '.join(likely)}.")
        return super().resolve_command(ctx, args)


def main() -> None:
    # Our matrices are small: a second BLAS thread only spins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and hardly any garbage, and nothing is gained by collecting at the end.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
    root = click.version_option(package_name="herdless")(CommandGroup("herdless", commands))
    try:
        root(prog_name="herdless", help_option_names=["-h", "--help"], max_content_width=120)
    except HerdlessError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_status)
    except Exception as error:
        # Looked up by name, so that commands without Redis do not pay for importing its client.
        if not type(error).__module__.startswith("redis."):
            raise
        click.echo(f"Error: Redis failed during the command ({error}); run it again once Redis answers", err=True)
        sys.exit(1)


if __name__ == "__main__":
    main()
