"""Delivering results with C-STORE."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydicom.filereader import read_file_meta_info
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE
from pynetdicom.association import Association
from pynetdicom.status import code_to_category

from tumorsense.pacs.peers import Destination

_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 60


class DeliveryError(Exception):
    """The destination did not take every result."""


class UnreachableError(DeliveryError):
    """The destination takes nothing at present, so other studies need not try."""


def send(
    files: Sequence[Path], title: str, destination: Destination, on_stored: Callable[[Path], None]
) -> None:
    """Send DICOM files, calling `on_stored` for each one that the destination has accepted.

    A file that it turns down does not hold back the others.
    """
    kinds = {path: read_file_meta_info(path).MediaStorageSOPClassUID for path in files}
    association = _associate(title, destination, sorted(set(kinds.values())))
    accepted = {context.abstract_syntax for context in association.accepted_contexts}
    refusals = set()
    try:
        for path, kind in kinds.items():
            if kind not in accepted:
                refusals.add(f"{kind.name} (not supported)")
            elif (status := _store(association, path)) is None:
                raise DeliveryError(f"{destination} stopped answering.")
            elif code_to_category(status) in ("Success", "Warning"):
                on_stored(path)
            else:
                refusals.add(f"{kind.name} (status 0x{status:04X})")
    finally:
        association.release()
    if refusals:
        raise DeliveryError(f"{destination} turned down {', '.join(sorted(refusals))}.")


def _associate(title: str, destination: Destination, kinds: Sequence[str]) -> Association:
    entity = AE(title)
    entity.connection_timeout = _CONNECT_SECONDS
    entity.dimse_timeout = _ANSWER_SECONDS
    for kind in kinds:
        entity.add_requested_context(kind, [ExplicitVRLittleEndian, ImplicitVRLittleEndian])
    try:
        association = entity.associate(
            destination.host, destination.port, ae_title=destination.title
        )
    except OSError, UnicodeError:
        raise UnreachableError(f"{destination} cannot be found.") from None
    if association.is_rejected:
        raise UnreachableError(f"{destination} rejects calls from {title}. Check both AE titles.")
    if not association.is_established and not association.rejected_contexts:
        raise UnreachableError(f"{destination} does not answer.")
    return association


def _store(association: Association, path: Path) -> int | None:
    """Return the destination's status, or None if the connection is lost."""
    try:
        status: int | None = association.send_c_store(path).get("Status")
    except RuntimeError:  # The association has ended.
        return None
    return status
