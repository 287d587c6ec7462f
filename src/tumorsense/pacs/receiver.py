"""The C-ECHO and C-STORE services."""

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import cast
from weakref import WeakKeyDictionary, WeakSet

from pydicom import uid
from pynetdicom import AE, _config, evt
from pynetdicom.association import Association
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.pdu_primitives import A_ASSOCIATE, A_RELEASE
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from tumorsense.core.errors import TumorSenseError
from tumorsense.pacs.peers import Caller
from tumorsense.pacs.spool import Spool
from tumorsense.pacs.state import Transfer
from tumorsense.readers.dicom.codecs import SYNTAXES
from tumorsense.readers.dicom.headers import is_own_output

_log = logging.getLogger(__name__)

# DICOM PS3.4, table B.2-1.
SUCCESS = 0x0000
OUT_OF_RESOURCES = 0xA700
CANNOT_UNDERSTAND = 0xC000
_CALLER_NOT_RECOGNISED = (1, 1, 3)  # PS3.8, table 9-21: permanent, by the user, calling title.
IDLE_SECONDS = 60
_MOST_ASSOCIATIONS = 32
_PDU_BYTES = 131_072  # The largest that DCMTK sends; the default of 16 KB is slow.
_DECODABLE = {*uid.UncompressedTransferSyntaxes, *SYNTAXES}
_LOSSLESS = {
    *uid.UncompressedTransferSyntaxes,
    uid.JPEGLossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.RLELossless,
}


class Receiver:
    """Takes images from allowed callers (anyone, if none is listed) and puts them in the spool."""

    def __init__(self, spool: Spool, title: str, callers: Sequence[Caller]) -> None:
        self._spool = spool
        self._callers = callers
        self._in_transfer: WeakKeyDictionary[Association, Transfer] = WeakKeyDictionary()
        self._sent_a_stray: WeakSet[Association] = WeakSet()
        self._lock = threading.Lock()
        self._entity = AE(title)
        self._entity.maximum_associations = _MOST_ASSOCIATIONS
        self._entity.network_timeout = IDLE_SECONDS
        self._entity.maximum_pdu_size = _PDU_BYTES
        self._entity.add_supported_context(Verification)

    def listen(self, host: str, port: int) -> int:
        """Start answering, in other threads, and return the port."""
        # Turning down one private object would make many senders give up on the whole study.
        _config.UNRESTRICTED_STORAGE_SERVICE = True
        handlers: list[evt.EventHandlerType] = [
            (evt.EVT_REQUESTED, self._check_caller),
            (evt.EVT_REQUESTED, _prefer_lossless),
            (evt.EVT_C_STORE, self._store),
            (evt.EVT_ACSE_RECV, self._note_release),
        ]
        try:
            server = self._entity.start_server((host, port), block=False, evt_handlers=handlers)
        except OSError as error:
            reason = error.strerror
            raise TumorSenseError(f"Cannot listen on {host} port {port}: {reason}.") from None
        assert server is not None
        return server.server_address[1]

    def open_transfers(self) -> set[str]:
        """Return the keys of the studies whose callers are still connected."""
        with self._lock:
            return {each.key for caller, each in self._in_transfer.items() if caller.is_alive()}

    def close(self) -> None:
        """Stop answering."""
        self._entity.shutdown()

    def _check_caller(self, event: evt.Event) -> None:
        peer = event.assoc.requestor
        title = getattr(peer.primitive, "calling_ae_title", "")
        if self._callers and not any(c.admits(title, peer.address) for c in self._callers):
            _log.warning("Turned away %r at %s: not an allowed caller.", title, peer.address)
            event.assoc.acse.send_reject(*_CALLER_NOT_RECOGNISED)
            event.assoc.kill()

    def _store(self, event: evt.Event) -> int:
        caller = event.assoc
        try:
            header, request = event.dataset, cast(C_STORE, event.request)
            if is_own_output(header):
                return SUCCESS
            study = str(header.get("StudyInstanceUID") or "")
            series, image = str(header.get("SeriesInstanceUID")), request.AffectedSOPInstanceUID
        except Exception:  # pydicom's parsing errors share no base class.
            study = ""
        if not study:
            self._sent_a_stray.add(caller)
            if caller in self._in_transfer:
                self._spool.lose(self._in_transfer[caller])
            _log.warning("Turned away an object that has no readable Study Instance UID.")
            return CANNOT_UNDERSTAND
        transfer = self._transfer(caller, study)
        try:
            self._spool.add(transfer, series, str(image), event.encoded_dataset())
        except OSError as error:
            if not transfer.lost_an_image:
                _log.error("Study %s: turning images away: %s.", transfer.key, error.strerror)
            self._spool.lose(transfer)
            return OUT_OF_RESOURCES
        return SUCCESS

    def _transfer(self, caller: Association, study_uid: str) -> Transfer:
        """A caller has finished a study when it says goodbye or goes on to another."""
        transfer = self._in_transfer.get(caller)
        if not transfer or transfer.study_uid != study_uid:
            self._finish(caller)
            transfer = self._spool.begin(study_uid)
            transfer.lost_an_image = caller in self._sent_a_stray  # It may have been this study's.
            with self._lock:
                self._in_transfer[caller] = transfer
            _log.info("Study %s: receiving from %r.", transfer.key, caller.requestor.ae_title)
        return transfer

    def _note_release(self, event: evt.Event) -> None:
        # This runs before the reply, so a caller that has left knows that it is on disk.
        if isinstance(event.primitive, A_RELEASE):  # type: ignore[attr-defined]
            self._finish(event.assoc)

    def _finish(self, caller: Association) -> None:
        if transfer := self._in_transfer.get(caller):
            with suppress(OSError):  # After a restart it then counts as cut off, which is safe.
                self._spool.finish(transfer)
            with self._lock:
                del self._in_transfer[caller]


def _prefer_lossless(event: evt.Event) -> None:
    """Put the best of each offer first, which is the one that pynetdicom then accepts.

    An offer with nothing that we can decode is still taken. An image that arrives and cannot be
    read keeps its study from being cleared; one that was never sent would go unnoticed.
    """
    request = cast(A_ASSOCIATE, event.assoc.requestor.primitive)
    for context in request.presentation_context_definition_list:
        context.transfer_syntax = sorted(
            context.transfer_syntax,
            key=lambda syntax: (syntax not in _DECODABLE, syntax not in _LOSSLESS),
        )
