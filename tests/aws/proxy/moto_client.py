"""One account and region of moto, with nothing in between."""

import json
import re
from dataclasses import dataclass, field
from http.client import HTTPConnection
from urllib.parse import urlencode
from xml.etree.ElementTree import Element, fromstring

from models import Params, model

ELB = "elasticloadbalancing"

# The call that lists each kind, where the items are, and what names one.
LISTS = {
    "instance": ("ec2", "DescribeInstances", "reservationSet/item/instancesSet/item", "instanceId"),
    "volume": ("ec2", "DescribeVolumes", "volumeSet/item", "volumeId"),
    "interface": ("ec2", "DescribeNetworkInterfaces", "networkInterfaceSet/item", "networkInterfaceId"),
    "key": ("ec2", "DescribeKeyPairs", "keySet/item", "keyPairId"),
    "group": ("ec2", "DescribeSecurityGroups", "securityGroupInfo/item", "groupId"),
    "subnet": ("ec2", "DescribeSubnets", "subnetSet/item", "subnetId"),
    "table": ("ec2", "DescribeRouteTables", "routeTableSet/item", "routeTableId"),
    "gateway": ("ec2", "DescribeInternetGateways", "internetGatewaySet/item", "internetGatewayId"),
    "vpc": ("ec2", "DescribeVpcs", "vpcSet/item", "vpcId"),
    "nat": ("ec2", "DescribeNatGateways", "natGatewaySet/item", "natGatewayId"),
    "address": ("ec2", "DescribeAddresses", "addressesSet/item", "allocationId"),
    "balancer": (ELB, "DescribeLoadBalancers", "LoadBalancers/member", "LoadBalancerArn"),
    "targets": (ELB, "DescribeTargetGroups", "TargetGroups/member", "TargetGroupArn"),
}


class Refusal(Exception):
    def __init__(self, code: str, message: str = "so the test arranged it", status: int = 400) -> None:
        self.code, self.message, self.status = code, message, status


def texts(element: Element, path: str) -> list[str]:
    return [found.text or "" for found in element.findall(path)]


@dataclass
class Moto:
    port: int
    account: str
    region: str
    # moto is slow, and lists the same until something changes.
    listings: dict[str, tuple[int, str]] = field(default_factory=dict)

    def post(self, service: str, headers: dict[str, str], body: str) -> tuple[int, str]:
        scope = f"key/20260101/{self.region}/{service}/aws4_request"
        signature = f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0"
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("POST", "/", body, headers | {"Authorization": signature, "x-moto-account-id": self.account})
        response = connection.getresponse()
        return response.status, response.read().decode()

    def call(self, service: str, action: str, params: Params) -> Element:
        """The reply's members, without their wrapper."""
        form = urlencode(params | {"Action": action, "Version": model(service).metadata["apiVersion"]})
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        status, body = self.listings[form] = self.listings.get(form) or self.post(service, headers, form)
        if not action.startswith("Describe"):
            self.listings.clear()
        if status >= 500:
            raise RuntimeError(f"moto failed on {action}: {body[-300:]}")
        reply = fromstring(re.sub(r' xmlns="[^"]*"', "", body).strip())
        if status != 200:
            raise Refusal(reply.findtext(".//Code", ""), reply.findtext(".//Message", ""), status)
        result = reply.find(f"{action}Result")
        return reply if result is None else result

    def call_json(self, service: str, action: str, params: Params) -> tuple[int, str]:
        target = f"{model(service).metadata['targetPrefix']}.{action}"
        return self.post(
            service, {"Content-Type": "application/x-amz-json-1.1", "X-Amz-Target": target}, json.dumps(params)
        )

    def all(self, kind: str) -> dict[str, Element]:
        service, action, items, name = LISTS[kind]
        return {item.findtext(name, ""): item for item in self.call(service, action, {}).findall(items)}

    def existing(self, kind: str) -> dict[str, Element]:
        def has_ended(item: Element) -> bool:
            return item.findtext("instanceState/name") == "terminated" or item.findtext("state") == "deleted"

        return {name: item for name, item in self.all(kind).items() if not has_ended(item)}
