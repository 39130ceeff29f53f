"""Which replicas of a model server are up."""

import time

_REST_SECONDS = 15.0
_STRIKES = 3


class Replicas:
    def __init__(self, count: int) -> None:
        self._strikes = [0] * count
        self._resting_until = [0.0] * count

    def in_order(self, preferred: int, spread: int) -> list[int]:
        """The replicas to try: `preferred` if it is up, then the rest, starting at a place `spread` fixes."""
        count, now = len(self._strikes), time.monotonic()
        preferred %= count
        others = [index for index in range(count) if index != preferred]
        cut = spread % len(others) if others else 0
        order = [preferred, *others[cut:], *others[:cut]]
        return [index for index in order if self._resting_until[index] <= now] or order

    def answered(self, index: int) -> None:
        self._strikes[index] = 0
        self._resting_until[index] = 0.0

    def failed(self, index: int, *, is_down: bool) -> bool:
        """Count a failure, and say whether it is the one that takes the replica out of use."""
        was_up = self._strikes[index] < _STRIKES
        self._strikes[index] += _STRIKES if is_down else 1
        if self._strikes[index] < _STRIKES:
            return False
        self._resting_until[index] = time.monotonic() + _REST_SECONDS
        return was_up
