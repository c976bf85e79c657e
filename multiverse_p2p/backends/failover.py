"""What happens when a GPU fails in mid-race."""

import logging
from collections.abc import Callable

from ..system.errors import BackendError, first_line
from ..system.fixed import Array
from .network import Backend

log = logging.getLogger(__name__)


class Failover:
    """Exact back ends give the same bits, so the spare takes over within a step and the rival never knows."""

    def __init__(self, backend: Backend, make_spare: Callable[[], Backend] | None) -> None:
        self.current, self._make_spare, self.name = backend, make_spare, backend.name
        self.device = getattr(backend, "device", None)  # torch's

    def __call__(self, *inputs: Array) -> Array:
        try:
            return self.current(*inputs)
        except Exception as error:  # each GPU library has errors of its own
            failure = f"the {self.name} back end failed: {first_line(error)}"
            if self._make_spare is None:
                raise BackendError(failure) from error
            self.current, self._make_spare = self._make_spare(), None
            self.name = self.current.name
            log.warning("%s; carrying on with the %s back end", failure, self.name)
            return self(*inputs)
