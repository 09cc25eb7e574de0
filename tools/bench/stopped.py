"""A process that answers requests in JSON, and is stopped between them."""

import json
import os
import signal
import subprocess
from typing import Any


class PeerError(Exception):
    """An engine cannot do what it was asked."""


class StoppedProcess:
    """Keeps its state between turns, but its threads cannot spin while another engine is timed."""

    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            text=True,
        )
        try:
            self.report = self.receive()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self.process:
            self.process.kill()

    def receive(self) -> dict[str, Any]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise PeerError(f"it ended with status {self.process.wait()}")
        answer: dict[str, Any] = json.loads(line)
        if "error" in answer:
            raise PeerError(answer["error"])
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return answer

    def ask(self, **request: object) -> dict[str, Any]:
        self.process.send_signal(signal.SIGCONT)
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return self.receive()
