"""A proxy before moto that checks every request and injects faults.

Usage: serve.py MOTO_SERVER. It prints its port, and ends when its input does. An access key is ACCOUNT.PERSON.
"""

import hashlib
import hmac
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl
from xml.etree.ElementTree import Element, tostring
from xml.sax.saxutils import escape

from models import Params, model
from moto_client import LISTS, Moto, Refusal
from strictness import CREATIONS, Region

SECRET = "secret"
AUTHORIZATION = r"AWS4-HMAC-SHA256 Credential=([^/]+)/([^,]+), ?SignedHeaders=([^,]+), ?Signature=(\w+)"


class Account:
    def __init__(self, number: str, port: int) -> None:
        self.number, self.port = number, port
        self.lock = threading.Lock()
        self.settings: dict[str, Any] = {}
        self.regions: dict[str, Region] = {}
        self.calls: list[dict[str, Any]] = []
        self.violations: list[str] = []
        self.struck: set[str] = set()

    def region(self, name: str) -> Region:
        return self.regions.setdefault(name, Region(Moto(self.port, self.number, name), self.settings))

    def fault(self, action: str, params: Params) -> str | None:
        """The setting has a `kind`, and strikes each request once, or the call that is the `nth` of an `action`."""
        fault = self.settings.get("fault") or {}
        kind: str | None = fault.get("kind")
        if kind == "cut" and self.struck:
            return "fail"
        if "action" in fault:
            nth = sum(call["action"] == action for call in self.calls)
            mark = "once" if (action, nth) == (fault["action"], fault["nth"]) else None
        else:
            mark = action + json.dumps({key: value for key, value in params.items() if "Tag" not in key})
        if kind is None or mark is None or mark in self.struck:
            return None
        self.struck.add(mark)
        return kind

    def answer(self, service: str, region: Region, person: str, action: str, params: Params) -> tuple[int, str]:
        known = model(service)
        complaints = known.complaints(action, params)
        if action in CREATIONS and "sheerleg:id" not in params.values():
            complaints.append("it is not tagged at creation")
        if action in CREATIONS and "ClientToken" in known.shape(known.operations[action]["input"])["members"]:
            complaints += [] if {"ClientToken", "DryRun"} & params.keys() else ["it has no client token"]
        if complaints:
            raise ValueError("; ".join(complaints))
        if person in self.settings.get("expired", []):
            raise Refusal("RequestExpired" if service == "ec2" else "ExpiredToken")
        if service == "sts":
            return 200, self.security_token(action, person, params)
        region.authorize(service, action, params)
        if action == "GetServiceQuota" and params["ServiceCode"] == "ec2":
            return 200, json.dumps(
                {"Quota": {"Value": float(self.settings.get("quotas", {}).get(params["QuotaCode"], 512))}}
            )
        if action == "GetParameter" and params["Name"] in self.settings.get("parameters", {}):
            return 200, json.dumps({"Parameter": {"Value": self.settings["parameters"][params["Name"]]}})
        if known.protocol == "json":
            return region.moto.call_json(service, action, params)
        reply = region.call(service, action, params)
        if "output" in known.operations[action]:
            known.prune(reply, known.operations[action]["output"])
        return 200, wrapped(service, action, "".join(tostring(child, "unicode") for child in reply))

    def security_token(self, action: str, person: str, params: Params) -> str:
        if action == "GetCallerIdentity":
            arn = f"arn:aws:sts::{self.number}:assumed-role/{person}/session-{time.time_ns()}"
            return wrapped("sts", action, f"<Account>{self.number}</Account><Arn>{arn}</Arn>")
        key = f"<AccessKeyId>{self.number}.{params['RoleArn'].rsplit('/')[-1]}</AccessKeyId>"
        rest = f"<SecretAccessKey>{SECRET}</SecretAccessKey><SessionToken>token</SessionToken>"
        return wrapped(
            "sts", action, f"<Credentials>{key}{rest}<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>"
        )

    def control(self, order: dict[str, Any]) -> Any:
        moto = self.region(order.get("region", "us-west-2")).moto
        if "set" in order:
            self.settings.update(order["set"])
            self.struck.clear()
            return None
        if "call" in order:
            service, action = order["call"].split(":")
            return as_json(moto.call(service, action, order["params"]))
        if "list" in order:
            return {kind: [as_json(item) for item in moto.existing(kind).values()] for kind in order["list"] or LISTS}
        if "paths" in order:
            calls = [(model(service), action) for service, action in (call.split(":") for call in order["of"])]
            replies = [(known, known.operations[action].get("output")) for known, action in calls]
            return [
                p for p in order["paths"] if not any(at and known.has_path(at, p.split("/")) for known, at in replies)
            ]
        log = {"calls": self.calls, "violations": self.violations, "struck": bool(self.struck)}
        self.calls, self.violations = [], []
        return log


def as_json(element: Element) -> Any:
    if len(element) and element[0].tag in ("item", "member"):
        return [as_json(child) for child in element]
    return {child.tag: as_json(child) for child in element} if len(element) else element.text


def wrapped(service: str, action: str, members: str) -> str:
    inner = members if service == "ec2" else f"<{action}Result>{members}</{action}Result>"
    return f'<{action}Response xmlns="{model(service).metadata["xmlNamespace"]}">{inner}</{action}Response>'


def error_body(service: str, refusal: Refusal) -> str:
    error = f"<Error><Code>{refusal.code}</Code><Message>{escape(refusal.message)}</Message></Error>"
    if model(service).protocol == "json":
        return json.dumps({"__type": f"com.amazonaws#{refusal.code}", "message": refusal.message})
    return (
        f"<Response><Errors>{error}</Errors></Response>"
        if service == "ec2"
        else f"<ErrorResponse>{error}</ErrorResponse>"
    )


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, moto_port: int) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.moto_port = moto_port
        self.accounts: dict[str, Account] = {}

    def account(self, number: str) -> Account:
        return self.accounts.setdefault(number, Account(number, self.moto_port))


class Handler(BaseHTTPRequestHandler):
    server: Server

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def reply(self, status: int, body: str) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self) -> None:
        """/ACCOUNT/PATH has what the setting `pages` says: the address echo, GitHub's API."""
        number, _, path = self.path[1:].partition("/")
        page = self.server.account(number).settings.get("pages", {}).get(path)
        self.reply(*((503, "") if page is None else (200, page)))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.startswith("/control/"):
            account = self.server.account(self.path.rsplit("/")[-1])
            with account.lock:
                try:
                    self.reply(200, json.dumps(account.control(json.loads(body))))
                except Exception:  # noqa: BLE001 - the test is told of it
                    self.reply(500, traceback.format_exc())
            return
        target = self.headers["X-Amz-Target"]
        params: Params = json.loads(body) if target else dict(parse_qsl(body.decode(), keep_blank_values=True))
        signed = re.fullmatch(AUTHORIZATION, self.headers.get("Authorization", ""))
        # Only a web identity comes unsigned.
        number, _, person = (signed[1] if signed else params["RoleArn"].split(":")[4]).partition(".")
        _, region, service, _ = signed[2].split("/") if signed else ("", "us-west-2", "sts", "")
        account, metadata = self.server.account(number), model(service).metadata
        prefix, action = target.split(".") if target else (params.pop("Version"), params.pop("Action"))
        with account.lock:
            call = {"service": service, "action": action, "params": params, "person": person, "region": region}
            account.calls.append(call | {"path": self.path})
            fault = account.fault(action, params)
            try:
                if prefix != metadata.get("targetPrefix", metadata["apiVersion"]):
                    raise ValueError(f"{prefix} is not this API")
                if signed and self.signature(signed[2], signed[3], body) != signed[4]:
                    raise ValueError("the signature is wrong")
                if fault in ("fail", "error", "throttle"):
                    throttling = (
                        Refusal("RequestLimitExceeded", status=503) if service == "ec2" else Refusal("Throttling")
                    )
                    raise {"fail": Refusal("Blocked"), "error": Refusal("InternalError", status=500)}.get(
                        fault, throttling
                    )
                status, answer = account.answer(service, account.region(region), person, action, params)
                if fault == "gone":
                    raise Refusal("InvalidResource.NotFound")
            except Refusal as refusal:
                status, answer = refusal.status, error_body(service, refusal)
            except Exception as error:  # noqa: BLE001 - the test is told of it
                account.violations.append(f"{action}: {error!r}")
                status, answer = 400, error_body(service, Refusal("ValidationError", repr(error)))
        if fault not in ("drop", "cut"):
            self.reply(status, answer)

    def signature(self, scope: str, names: str, body: bytes) -> str:
        headers = "".join(f"{name}:{self.headers[name]}\n" for name in names.split(";"))
        request = "\n".join(["POST", self.path, "", headers, names, hashlib.sha256(body).hexdigest()])
        lines = ["AWS4-HMAC-SHA256", self.headers["X-Amz-Date"], scope, hashlib.sha256(request.encode()).hexdigest()]
        key = f"AWS4{SECRET}".encode()
        for part in [*scope.split("/"), "\n".join(lines)]:
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex()


def main() -> None:
    environment = {"MOTO_AMIS_PATH": str(Path(__file__).with_name("images.json")), "AWS_EC2_METADATA_DISABLED": "true"}
    with tempfile.NamedTemporaryFile("r") as log, open(log.name, "w") as output:
        command = [sys.argv[1], "--host", "127.0.0.1", "--port", "0"]
        moto = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            while not (listening := re.search(r"Running on http://127.0.0.1:(\d+)\D", Path(log.name).read_text())):
                if moto.poll() is not None:
                    sys.exit(log.read())
                time.sleep(0.05)
            server = Server(int(listening[1]))
            threading.Thread(target=server.serve_forever, daemon=True).start()
            os.write(1, f"{server.server_port}\n".encode())
            sys.stdin.read()
        finally:
            moto.kill()


if __name__ == "__main__":
    main()
