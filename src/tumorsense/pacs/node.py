"""The loop that takes each study in the spool from its last image to its deletion."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tumorsense.core.errors import ModelError, TumorSenseError
from tumorsense.pacs.analyst import Results
from tumorsense.pacs.peers import Destination
from tumorsense.pacs.receiver import IDLE_SECONDS
from tumorsense.pacs.sender import UnreachableError, send
from tumorsense.pacs.spool import Spool
from tumorsense.pacs.state import Entry, History

_log = logging.getLogger(__name__)

_TICK_SECONDS = 0.2
_LONGEST_OUTAGE_PAUSE = 30.0
_LONGEST_STUDY_PAUSE = 900.0  # Studies that keep being turned down must not crowd out the rest.
_PATIENCE_SECONDS = 86_400  # With an archive that is up, and says each time to try later.
_DESTINATION = "destination"


@dataclass(frozen=True)
class Rules:
    """How a node treats its studies.

    Attributes:
        title: Its own AE title.
        destination: Where the results go.
        quiet_seconds: How long after its last image a study is analysed.
        keep_seconds: How long after its delivery or failure a study is deleted.
    """

    title: str
    destination: Destination
    quiet_seconds: float
    keep_seconds: float


class Node:
    """Does one thing at a time, and may be stopped at any point, since the spool holds all state.

    Args:
        spool: What the receiver fills.
        rules: Timings and addresses.
        analyse: Gives the results for a folder of images, whether a transfer of them is
            unfinished, and their study's history.
        open_transfers: Gives the keys of the studies whose callers are still connected.
    """

    def __init__(
        self,
        spool: Spool,
        rules: Rules,
        analyse: Callable[[Path, bool, History], Results],
        open_transfers: Callable[[], set[str]],
    ) -> None:
        self._spool, self._rules = spool, rules
        self._analyse, self._open_transfers = analyse, open_transfers
        self._started = time.time()
        self._pauses = _Pauses()
        self._turned_down: dict[str, float] = {}  # Since when, by study.

    def run(self) -> None:
        """Work until interrupted."""
        self.retry_refused()
        while True:
            self.step()
            time.sleep(_TICK_SECONDS)

    def retry_refused(self) -> None:
        """Offer once more what the destination refused for good, as its settings may be mended."""
        for entry in self._spool.entries("done", "failed"):
            if entry.cause:
                _log.warning("Study %s, from before the start: %s", entry.key, entry.cause)
                if self._spool.outbox(entry.key) and self._pauses.is_over(_DESTINATION):
                    self._attempt(self._deliver, entry)

    def step(self) -> None:
        """Delete what has expired, deliver what is ready, and analyse one study if one is due."""
        for entry in self._spool.entries("done", "failed"):
            if time.time() - entry.changed < self._rules.keep_seconds:
                break
            self._attempt(self._expire, entry)
        for entry in self._spool.entries("sending"):
            if self._pauses.is_over(_DESTINATION):
                self._attempt(self._deliver, entry)
        waiting = self._spool.entries("waiting")
        connected = self._open_transfers()
        for entry in waiting:
            # A caller that a restart cut off needs time to come back, and a slow one to go on.
            quiet = time.time() - max(entry.changed, self._started)
            grace = IDLE_SECONDS if entry.key in connected else 0
            if quiet >= self._rules.quiet_seconds + grace and self._attempt(self._prepare, entry):
                break

    def _attempt(self, action: Callable[[Entry], None], entry: Entry) -> bool:
        if not self._pauses.is_over(entry.key):
            return False
        try:
            self._run_or_fail(action, entry)
        except OSError as error:
            self._pauses.lengthen(entry.key)
            _log.error("Study %s: cannot use the spool: %s. Retrying.", entry.key, error.strerror)
        except ModelError as error:
            self._pauses.lengthen(entry.key)
            _log.error("Study %s: %s Retrying.", entry.key, error)
        return True

    def _run_or_fail(self, action: Callable[[Entry], None], entry: Entry) -> None:
        try:
            return action(entry)
        except OSError, ModelError:
            raise  # No fault of the study.
        except TumorSenseError as error:
            cause = str(error)
        except Exception as error:  # A study that stopped the node would do so at every restart.
            cause = f"Unexpected {type(error).__name__} at the {entry.stage} stage."
        if action == self._prepare:  # Whatever waits there describes fewer images than we have.
            self._spool.fill_outbox(entry.key, {}, self._spool.history(entry.key))
        self._fail(entry, cause)

    def _fail(self, entry: Entry, cause: str) -> None:
        if self._spool.advance(entry, "failed", cause):
            _log.error("Study %s failed, and is kept until it expires: %s", entry.key, cause)

    def _prepare(self, entry: Entry) -> None:
        images, history = self._spool.images(entry.key), self._spool.history(entry.key)
        results = self._analyse(images, bool(entry.unfinished), history)
        self._spool.fill_outbox(entry.key, results.files, results.history)
        if self._spool.advance(entry, "sending"):
            _log.info("Study %s: analysed.", entry.key)

    def _deliver(self, entry: Entry) -> None:
        files, destination = self._spool.outbox(entry.key), self._rules.destination
        try:
            refusals = send(files, self._rules.title, destination, self._spool.mark_sent)
        except UnreachableError as error:
            return self._retry(entry, _DESTINATION, str(error))
        self._pauses.end(_DESTINATION)
        causes = " and ".join(sorted(refusal.cause for refusal in refusals))
        cause = f"{destination} {causes}." if refusals else None
        if cause and not all(refusal.permanent for refusal in refusals):
            since = self._turned_down.setdefault(entry.key, time.time())
            if time.time() - since < max(_PATIENCE_SECONDS, self._rules.keep_seconds):
                return self._retry(entry, entry.key, cause)
        self._pauses.end(entry.key)
        self._turned_down.pop(entry.key, None)
        sent = len(files) - len(self._spool.outbox(entry.key))
        if cause and not self._spool.has_sent(entry.key):
            self._fail(entry, cause)
        elif self._spool.advance(entry, "done", cause):
            rest = f" Not the rest: {cause}" if cause else ""
            _log.info("Study %s: done, %d new objects sent.%s", entry.key, sent, rest)

    def _retry(self, entry: Entry, pause: str, cause: str) -> None:
        self._pauses.lengthen(pause)
        # A study that is already on its way out stays so, or each restart would prolong its life.
        is_news = entry.stage == "sending" and cause != entry.cause
        if is_news and self._spool.advance(entry, "sending", cause):
            _log.warning("Study %s: %s Retrying.", entry.key, cause)

    def _expire(self, entry: Entry) -> None:
        if self._spool.remove(entry):
            _log.info("Study %s: deleted after its retention time.", entry.key)


class _Pauses:
    """Waits that double with each failure in a row."""

    def __init__(self) -> None:
        self._waits: dict[str, tuple[float, float]] = {}

    def is_over(self, key: str) -> bool:
        return key not in self._waits or time.monotonic() >= self._waits[key][1]

    def lengthen(self, key: str) -> None:
        longest = _LONGEST_OUTAGE_PAUSE if key == _DESTINATION else _LONGEST_STUDY_PAUSE
        seconds = min(2 * self._waits[key][0], longest) if key in self._waits else 1.0
        self._waits[key] = seconds, time.monotonic() + seconds

    def end(self, key: str) -> None:
        self._waits.pop(key, None)
