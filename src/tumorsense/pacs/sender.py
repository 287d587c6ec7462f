"""Delivering results with C-STORE, and telling a failure that may pass from one that will not."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pydicom.filereader import read_file_meta_info
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE
from pynetdicom.association import Association
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from tumorsense.pacs.peers import Destination

_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 60
_REJECTED_FOR_NOW = 2  # PS3.8, table 9-21.
# PS3.4, table B.2-1 and PS3.7, annex C: out of resources, processing failure, resource limitation.
_PASSING = frozenset((*range(0xA700, 0xA800), 0x0110, 0x0213))


class UnreachableError(Exception):
    """The destination takes nothing at present, so other studies need not try."""


class Refusal(NamedTuple):
    """Why the destination did not take an object. The cause follows its name in a sentence."""

    cause: str
    permanent: bool


def send(
    files: Sequence[Path], title: str, destination: Destination, on_stored: Callable[[Path], None]
) -> set[Refusal]:
    """Send DICOM files, calling `on_stored` for each one that the destination has accepted.

    Each class of object has its own association, since some archives reject or break off a whole
    association over one class that they do not know.
    """
    classes = defaultdict(list)
    for path in files:
        classes[read_file_meta_info(path).MediaStorageSOPClassUID].append(path)
    refusals: set[Refusal] = set()
    for kind, paths in classes.items():
        association = _associate(title, destination, kind)
        if association.is_established:
            try:
                refusals.update(_store(association, kind, paths, on_stored))
            finally:
                association.release()
        elif association.is_rejected:
            answer = association.acceptor.primitive
            cause = f"rejects calls from {title} ({getattr(answer, 'reason_str', '')})"
            if getattr(answer, "result", None) == _REJECTED_FOR_NOW:
                raise UnreachableError(f"{destination} {cause}.")
            refusals.add(Refusal(cause, permanent=True))
        elif association.rejected_contexts:
            refusals.add(Refusal(f"does not support {kind.name}", permanent=True))
        else:
            raise UnreachableError(f"{destination} does not answer.")
    return refusals


def _associate(title: str, destination: Destination, kind: UID) -> Association:
    entity = AE(title)
    entity.connection_timeout = _CONNECT_SECONDS
    entity.dimse_timeout = _ANSWER_SECONDS
    entity.add_requested_context(kind, [ExplicitVRLittleEndian, ImplicitVRLittleEndian])
    try:
        return entity.associate(destination.host, destination.port, ae_title=destination.title)
    except OSError, UnicodeError:
        raise UnreachableError(f"{destination} cannot be found.") from None


def _store(
    association: Association, kind: UID, paths: Sequence[Path], on_stored: Callable[[Path], None]
) -> Iterator[Refusal]:
    for path in paths:
        try:
            status = association.send_c_store(path).get("Status")
        except RuntimeError:  # The association has ended.
            status = None
        if status is None:
            yield Refusal(f"stopped answering during {kind.name}", permanent=False)
            return
        if code_to_category(status) in ("Success", "Warning"):
            on_stored(path)
        else:
            meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", "Unknown"))[1]
            cause = f"turned down {kind.name} (status 0x{status:04X}, {meaning})"
            yield Refusal(cause, status not in _PASSING)
