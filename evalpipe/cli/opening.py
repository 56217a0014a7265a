"""Opening a config for a command, so that every error has its line and holds no secret."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from evalpipe.cli.exits import fault
from evalpipe.cli.signals import heeding_signals
from evalpipe.config.loading import ConfigError, Loaded, load_config
from evalpipe.errors import EvalpipeError, InputError

if TYPE_CHECKING:
    from evalpipe.options import Options


@contextmanager
def opened(path: Path, overrides: Sequence[str], options: "Options") -> Iterator[Loaded]:
    """The config. Whatever goes wrong in the block is told with its line and without secrets."""
    try:
        loaded = load_config(path, overrides)
    except ConfigError as error:
        raise _with_data_problems(error, options) from None
    with guarding(path, loaded):
        yield loaded


@contextmanager
def guarding(path: Path, loaded: Loaded) -> Iterator[None]:
    """Give any error in the block the config's name and line, and take secrets out of it."""
    try:
        with heeding_signals():
            yield
    except InputError as error:
        raise loaded.locate(error) from None
    except EvalpipeError as error:
        raise type(error)(f"{path}: {loaded.scrub(str(error))}") from None
    except Exception as error:
        raise EvalpipeError(f"{path}: {fault(error, loaded.scrub)}") from None


def _with_data_problems(error: ConfigError, options: "Options") -> InputError:
    """Try the sound part of a faulty config on its models and data, to spare a second attempt."""
    from evalpipe import pipeline

    # What is left need not make sense as a whole, and the faults already found matter more.
    with suppress(Exception), heeding_signals():
        if error.remainder:
            try:
                pipeline.validate(error.remainder, options)
            except InputError as later:
                return error.together_with(error.remainder.locate(later))
    return error
