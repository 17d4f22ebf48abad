"""Threads, progress, and facts of the build."""

import operator
from collections.abc import Callable
from contextlib import closing
from typing import Any

from covary._native import core


def set_num_threads(count: int | None) -> None:
    """Set how many threads each call may use. Results do not depend on it.

    `None` restores the default: `COVARY_NUM_THREADS`, else the CPUs that affinity, the
    container's quota and `OMP_NUM_THREADS` allow.
    """
    if count is not None and operator.index(count) < 1:
        raise ValueError(f"the number of threads must be at least 1, or None; got {count}")
    core.set_num_threads(count or 0)


def get_num_threads() -> int:
    """How many threads each call may use."""
    return core.num_threads()


def build_info() -> dict[str, Any]:
    """The version, the CPU level in use, the compiler, Eigen's version and the threads."""
    return {**core.build_info(), "num_threads": core.num_threads()}


class ProgressBar:
    """Shows the core's iterations on standard error, for `verbose=True`."""

    def __init__(self) -> None:
        from tqdm.auto import tqdm

        self._bar = tqdm()

    def __call__(self, stage: str, step: int, steps: int, objective: float) -> None:
        self._bar.total = steps
        self._bar.set_description(stage, refresh=False)
        self._bar.set_postfix(objective=f"{objective:.8g}", refresh=False)
        self._bar.update(step - self._bar.n)

    def close(self) -> None:
        self._bar.close()


def observed[T](verbose: int, call: Callable[..., T], *arguments: Any) -> T:
    """Calls the core with `arguments` and an observer: a progress bar, or None."""
    if not verbose:
        return call(*arguments, None)
    with closing(ProgressBar()) as bar:
        return call(*arguments, bar)


def _register_with_threadpoolctl() -> None:
    try:
        import threadpoolctl
    except ImportError:
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = "covary"
        internal_api = "covary"
        filename_prefixes = ("_covary_core",)

        def get_num_threads(self) -> int:
            return core.num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            core.set_num_threads(max(1, num_threads))

        def get_version(self) -> str:
            return core.build_info()["version"]

    threadpoolctl.register(Controller)


_register_with_threadpoolctl()
