#!/usr/bin/env python3
"""Stands in for the kubelets of many Nodes, beside a real API server. Runs inside a lab node.

    kubelets.py COUNT REPORT PEAK

It makes the Nodes, ends each pod that is bound to one, and serves REPORT as its log. The file PEAK
gets the most pods that there were at once. sim-0 has no kubelet, sim-1 cannot pull, and the pod on
sim-2 never starts. It talks to a `kubectl proxy` on loopback.
"""

import http.server
import json
import ssl
import sys
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

API, PORT, PKI = "http://127.0.0.1:8001/api/v1", 10999, "/etc/kubernetes/pki"
count, report, peak = int(sys.argv[1]), Path(sys.argv[2]).read_bytes(), Path(sys.argv[3])


def send(method: str, path: str, body: dict[str, Any]) -> None:
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    request = urllib.request.Request(API + path, json.dumps(body).encode(), {"Content-Type": kind}, method=method)
    try:
        urllib.request.urlopen(request).close()
    except urllib.error.HTTPError as error:
        print(path, error, file=sys.stderr)


def add_node(number: int) -> None:
    status = {
        "conditions": [{"type": "Ready", "status": "True" if number else "Unknown"}],
        "addresses": [{"type": "InternalIP", "address": "192.0.2.11"}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": PORT}},
    }
    send("POST", "/nodes", {"metadata": {"name": f"sim-{number}", "labels": {"sim": "yes"}}, "status": status})


def run_pod(pod: dict[str, Any]) -> None:
    node, name = pod["spec"]["nodeName"], pod["metadata"]["name"]
    state = {"waiting": {"reason": "ErrImagePull"}} if node == "sim-1" else {"terminated": {"exitCode": 0}}
    container = {"name": "nodevet", "image": "a", "imageID": "a", "ready": False, "restartCount": 0, "state": state}
    if node != "sim-2":
        send("PATCH", f"/namespaces/default/pods/{name}/status", {"status": {"containerStatuses": [container]}})


class Logs(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(len(report)))
        self.end_headers()
        self.wfile.write(report)


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(f"{PKI}/apiserver.crt", f"{PKI}/apiserver.key")
Logs.timeout = 60
http.server.ThreadingHTTPServer.request_queue_size = 256
server = http.server.ThreadingHTTPServer(("192.0.2.11", PORT), Logs)
server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
threading.Thread(target=server.serve_forever, daemon=True).start()

with ThreadPoolExecutor(8) as pool:
    list(pool.map(add_node, range(count)))
    events, pods, most = urllib.request.urlopen(f"{API}/namespaces/default/pods?watch=1&resourceVersion=0"), 0, 0
    peak.write_text("0")
    for line in events:
        event = json.loads(line)
        pods += {"ADDED": 1, "DELETED": -1}.get(event["type"], 0)
        if event["type"] == "ADDED":
            pool.submit(run_pod, event["object"])
        if pods > most:
            most = pods
            peak.write_text(str(most))
