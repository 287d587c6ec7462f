"""`tumorsense pacs`: the DICOM node."""

import logging
import signal
import time
import warnings
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tumorsense.cli.shared import IdentifyOption, ModelOption, needs_extra, note
from tumorsense.core.wording import DISCLAIMER


def pacs(
    send_to: Annotated[
        str, typer.Option(metavar="TITLE@HOST:PORT", help="The archive that gets the results.")
    ],
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs --allow.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 11112,
    title: Annotated[str, typer.Option(help="This node's AE title.")] = "TUMORSENSE",
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="TITLE[@ADDRESS]", help="An allowed caller. Repeat it for each."),
    ] = None,
    spool: Annotated[
        Path, typer.Option(metavar="DIR", help="Where received studies are kept.")
    ] = Path("~/.tumorsense/pacs"),
    quiet_seconds: Annotated[
        float, typer.Option(min=0, help="The wait after a study's last image.")
    ] = 30,
    keep_days: Annotated[
        float, typer.Option(min=0, help="How long a study is kept after delivery or failure.")
    ] = 7,
    model: ModelOption = None,
    identify: IdentifyOption = False,
) -> None:
    """Receive studies over DICOM, and send their results to an archive."""
    with needs_extra("pacs"):
        import highdicom  # noqa: F401  # The analysis process needs it, but much later.

        from tumorsense.pacs.analyst import analyse
        from tumorsense.pacs.node import Node, Rules
        from tumorsense.pacs.peers import Caller, Destination, ae_title, listening_address
        from tumorsense.pacs.receiver import Receiver
        from tumorsense.pacs.spool import Spool
        from tumorsense.workers.pool import WorkerPool

    rules = Rules(ae_title(title), Destination.parse(send_to), quiet_seconds, keep_days * 86_400)
    callers = [Caller.parse(caller) for caller in allow or ()]
    address = listening_address(host, callers)
    _log_to_terminal()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        closing(Spool(spool.expanduser())) as studies,
        WorkerPool(model) as pool,
        closing(Receiver(studies, rules.title, callers)) as receiver,
    ):
        identity = pool.load().identity
        port = receiver.listen(address, port)
        note(DISCLAIMER)
        note(f"Model {identity}. Results go to {rules.destination}.")
        note(f"Studies are kept in {spool} for {keep_days:g} days after delivery or failure.")
        note(f"{rules.title} is listening on {address} port {port}. Stop it with Ctrl-C.")
        Node(studies, rules, partial(analyse, pool, identify), receiver.open_transfers).run()


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # A closed terminal must not stop the work.
            note(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {record.getMessage()}")


def _log_to_terminal() -> None:
    # pydicom's warnings quote tag values, which logs must not.
    warnings.simplefilter("ignore")
    warnings.filterwarnings("default", module=r"tumorsense\.models")
    log = logging.getLogger("tumorsense.pacs")
    log.setLevel(logging.INFO)
    log.addHandler(_Notes())
