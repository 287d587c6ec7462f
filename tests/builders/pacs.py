"""A node process and a real Orthanc, for tests to call over loopback."""

import json
import re
import socket
import subprocess

import httpx
from pynetdicom import AE, AllStoragePresentationContexts, evt

from tests.builders.programs import program
from tests.builders.terminal import COMMAND, wait_until

LOOPBACK = "127.0.0.1"


def free_port():
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


class _Process:
    def __init__(self, command, log):
        self._log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file)

    @property
    def log(self):
        return self._log.read_text()

    def wait_for(self, condition):
        def check():
            assert self.process.poll() is None, self.log
            return condition()

        return wait_until(check)

    def wait_for_line(self, pattern, times=1):
        return self.wait_for(lambda: re.findall(pattern, self.log)[times - 1 :])[0]

    def close(self):
        self.process.kill()
        self.process.wait()


class NodeProcess(_Process):
    """`tumorsense pacs`, with its spool and log in a folder. `close` is kill -9."""

    def __init__(self, folder, destination_port, *options):
        command = [*COMMAND, "pacs", "--port", 0, "--spool", folder / "spool", *options]
        command += ["--send-to", f"ORTHANC@{LOOPBACK}:{destination_port}"]
        super().__init__(command, folder / "node.log")

    @property
    def port(self):
        return int(self.wait_for_line(rf"listening on {LOOPBACK} port (\d+)\."))


class Archive:
    """A storage service in this process, which keeps each object's bytes by its UID."""

    def __init__(self):
        self.objects, self._entity = {}, AE()
        self._entity.supported_contexts = AllStoragePresentationContexts
        handlers = [(evt.EVT_C_STORE, self._store)]
        server = self._entity.start_server((LOOPBACK, 0), block=False, evt_handlers=handlers)
        self.port = server.server_address[1]

    def _store(self, event):
        self.objects[str(event.request.AffectedSOPInstanceUID)] = event.encoded_dataset()
        return 0

    def close(self):
        self._entity.shutdown()


def store(port, images):
    """Send datasets to a node in one association."""
    caller = AE()
    caller.add_requested_context(images[0].SOPClassUID, images[0].file_meta.TransferSyntaxUID)
    association = caller.associate(LOOPBACK, port)
    assert {association.send_c_store(image).Status for image in images} == {0}
    association.release()


class Orthanc(_Process):
    """Orthanc cannot bind to one address, so it is told to turn away all but loopback."""

    def __init__(self, folder, port):
        self.port, http = port, free_port()
        settings = {
            "StorageDirectory": str(folder / "orthanc"),
            "IndexDirectory": str(folder / "orthanc"),
            "HttpPort": http,
            "RemoteAccessAllowed": False,
            "DicomPort": port,
            "DicomAlwaysAllowEcho": False,
            "DicomAlwaysAllowStore": False,
            "DicomCheckModalityHost": True,
            "DicomModalities": {"node": ["TUMORSENSE", LOOPBACK, port]},
        }
        (folder / "orthanc.json").write_text(json.dumps(settings))
        self.api = httpx.Client(base_url=f"http://{LOOPBACK}:{http}", timeout=300, trust_env=False)
        super().__init__([program("Orthanc"), folder / "orthanc.json"], folder / "orthanc.log")

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def wait_until_ready(self):
        self.wait_for_line("Orthanc has started")

    def send_all(self, node_port):
        """Send every study to the node, with whatever results it has by now."""
        self.api.put("/modalities/node", json=["TUMORSENSE", LOOPBACK, node_port])
        self.api.post("/modalities/node/store", json=self.get("/studies")).raise_for_status()

    def close(self):
        self.api.close()
        super().close()
