"""Shows how far a long run has come."""

import sys
import time

QUIET_SECONDS = 2.0


class Progress:
    """One line that is rewritten in a terminal or a notebook. A log gets a new line now and then."""

    def __init__(self, is_shown: bool) -> None:
        self._started = self._stage_started = time.monotonic()
        self._due = self._started + QUIET_SECONDS if is_shown and sys.stderr else float("inf")
        self._stage, self._done, self._total, self._seconds_each = "Trying the model", 0, 0, 0.0
        self._width = 0

    def show(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage != self._stage or done < self._done:
            self._stage_started = now
        self._stage, self._done, self._total = stage, done, total
        self._seconds_each = (now - self._stage_started) / max(done, 1)
        self.tick()

    def tick(self) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        line = self._stage + (f": {self._done:,} of {self._total:,}" if self._total else "")
        line += f", {_duration(now - self._started)} so far"
        left = self._seconds_each * self._total - (now - self._stage_started)
        line += f", about {_duration(left)} left" if self._done and left > 1 else ""
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            print("\r" + line.ljust(self._width), end="", file=sys.stderr, flush=True)
            self._width, self._due = len(line), now + 0.25
        else:
            print(line, file=sys.stderr, flush=True)
            self._due = now + min(now - self._started, 300)

    def close(self) -> None:
        if self._width:
            print("\r" + " " * self._width + "\r", end="", file=sys.stderr, flush=True)


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
