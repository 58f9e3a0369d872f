"""The `showcause` command: finds the subcommand, and turns expected failures into one line."""

import errno
import importlib
import pkgutil
import sys
from contextlib import suppress
from typing import Any

import click

from showcause_cli import commands
from showcause_models.errors import SettingError, ShowcauseError

EXTRAS = {
    "fastapi": "serve",
    "fastapi_offline": "serve",
    "httptools": "serve",
    "pydantic": "serve",
    "starlette": "serve",
    "uvicorn": "serve",
    "accelerate": "train",
    "jinja2": "train",
    "onnx": "export",
    "safetensors": "export",
    "sklearn": "train",
    "torch": "train",
    "tqdm": "train",
    "transformers": "train",
}
"""The extra that brings each optional module."""
NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class Failure(click.ClickException):
    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class Commands(click.Group):
    """Each module of `showcause_cli.commands` holds one subcommand, named `command`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.BadParameter as error:
            raise Failure(error.format_message(), 2) from None
        except ShowcauseError as error:
            raise Failure(str(error), 2 if isinstance(error, SettingError) else 1) from None
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            with suppress(OSError):
                sys.stdout.close()  # Or Python tries the buffer again at exit, and fails with status 120.
            raise Failure(f"can't write the results: {error.strerror}", 1) from None
        except ModuleNotFoundError as error:
            if error.name not in EXTRAS:
                raise
            install = f'pip install ".[{EXTRAS[error.name]}]"'
            raise Failure(
                f"this command needs {error.name}; in showcause's folder, run: {install}", 2
            ) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="showcause")
def main() -> None:
    """Text moderation that shows its evidence."""
