"""What happens when a GPU fails in mid-race."""

import logging
import threading
from collections.abc import Callable

from ..system.errors import BackendError, first_line
from ..system.fixed import Array
from .network import Backend

log = logging.getLogger(__name__)


class Failover:
    """Exact back ends give the same bits, so the spare takes over within a step and the rival never knows."""

    def __init__(self, backend: Backend, make_spare: Callable[[], Backend] | None) -> None:
        self.current = backend
        self.name = backend.name
        self.device = getattr(backend, "device", None)  # torch's
        self._make_spare = make_spare
        self._replacing = threading.Lock()

    def __call__(self, *inputs: Array) -> Array:
        while True:
            backend = self.current
            try:
                return backend(*inputs)
            except Exception as error:  # each GPU library has errors of its own
                self._replace(backend, error)

    def _replace(self, failed: Backend, error: Exception) -> None:
        """Each thread that was calling the GPU sees it fail. The first makes the spare, and the others wait for it."""
        with self._replacing:
            if self.current is not failed:
                return
            failure = f"the {failed.name} back end failed: {first_line(error)}"
            if self._make_spare is None:
                raise BackendError(failure) from error
            self.current = self._make_spare()
            self.name = self.current.name
            self._make_spare = None
            log.warning("%s; carrying on with the %s back end", failure, self.name)
