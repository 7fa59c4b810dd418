"""A pipeline's HTTP endpoints."""

import json
import re
import shutil
import subprocess
import urllib.error
import urllib.request

from harness.system import HOST, cache, free_port

_http = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def promtool(*arguments, text=None):
    program = shutil.which("promtool") or cache() / "prometheus/usr/bin/promtool"
    result = subprocess.run([program, *arguments], input=text, text=True, capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr


class Site:
    """Gives the pipeline's next process a port of its own."""

    def __init__(self, pipeline):
        self.port = free_port()
        self.url = f"http://{HOST}:{self.port}"
        pipeline.configure(http={"listen": f"{HOST}:{self.port}"})

    def get(self, path, method="GET"):
        """The status and the body; 0 while nothing listens."""
        try:
            with _http.open(urllib.request.Request(self.url + path, method=method), timeout=30) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except urllib.error.URLError:
            return 0, ""

    def wait_for_readiness(self, daemon, code, word="", timeout_s=40):
        def answer():
            status, text = self.get("/readyz")
            return status == code and word in text and text

        return daemon.wait_until(answer, f"/readyz to give {code} {word}", timeout_s, interval_s=0.1)

    def status(self):
        return json.loads(self.get("/status")[1])

    def metrics(self):
        """Values by name and labels, without the pipeline's label."""
        lines = (line.rpartition(" ") for line in self.get("/metrics")[1].splitlines() if line[0] != "#")
        return {re.sub(r'pipeline="[^"]*",?', "", name).removesuffix("{}"): float(v) for name, _, v in lines}
