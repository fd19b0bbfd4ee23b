"""What AWS refuses or delays and moto does not. Delays are counted in calls, so that no test depends on time."""

import json
from copy import deepcopy
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from models import Params, model
from moto_client import ELB, LISTS, Moto, Refusal, texts

POLICY = json.loads((Path(__file__).parents[3] / "docs/aws-policy.json").read_text())["Statement"]

# Where the reply of each call that creates names the new resource.
CREATIONS = {
    "CreateVpc": "vpc/vpcId",
    "CreateInternetGateway": "internetGateway/internetGatewayId",
    "CreateRouteTable": "routeTable/routeTableId",
    "CreateSubnet": "subnet/subnetId",
    "CreateSecurityGroup": "groupId",
    "ImportKeyPair": "keyPairId",
    "RunInstances": "instancesSet/item/instanceId",
    "CreateLoadBalancer": "LoadBalancers/member/LoadBalancerArn",
    "CreateTargetGroup": "TargetGroups/member/TargetGroupArn",
}
NOT_FOUND = {
    "vpc-": "InvalidVpcID.NotFound",
    "igw-": "InvalidInternetGatewayID.NotFound",
    "rtb-": "InvalidRouteTableID.NotFound",
    "subnet-": "InvalidSubnetID.NotFound",
    "sg-": "InvalidGroup.NotFound",
    "i-": "InvalidInstanceID.NotFound",
}


def count_down(counters: dict[str, int], name: str) -> bool:
    """Whether any of its count was left."""
    counters[name] = counters.get(name, 0) - 1
    return counters[name] >= 0


class Region:
    def __init__(self, moto: Moto, settings: dict[str, Any]) -> None:
        self.moto, self.settings = moto, settings
        self.tokens: dict[tuple[str, str], tuple[Params, Element]] = {}
        self.tagged: set[str] = set()
        self.unlisted: dict[str, int] = {}
        self.unknown: dict[str, int] = {}
        self.shutting_down: dict[str, int] = {}
        # By what a removed load balancer's interfaces still hold.
        self.lingering: dict[str, int] = {}

    def authorize(self, service: str, action: str, params: Params) -> None:
        """By the policy in the docs, with its conditions on tags."""
        needs = [(f"{service}:{action}", "aws:ResourceTag/sheerleg:id")]
        if action in CREATIONS or action == "CreateListener":
            needs.append((f"{service}:{'AddTags' if service == ELB else 'CreateTags'}", f"{service}:CreateAction"))
        subjects = [value for key, value in params.items() if key.count(".") < 2 and not key.startswith("Subnets")]
        subjects = [value for value in subjects if value.startswith((*NOT_FOUND, "arn:"))]
        is_own = self.settings.get("administrator") or set(subjects) <= self.tagged
        for needed, key in needs:
            conditions = [statement.get("Condition") for statement in POLICY if needed in statement["Action"]]
            is_met = {"Null": {key: "false"}} in conditions and (is_own or key.endswith("CreateAction"))
            if needed in self.settings.get("deny", []) or not (None in conditions or is_met):
                raise Refusal("UnauthorizedOperation" if service == "ec2" else "AccessDenied", needed, 403)

    def call(self, service: str, action: str, params: Params) -> Element:
        if params.get("DryRun") == "true":
            raise Refusal("DryRunOperation", status=412)
        if action.startswith("Describe"):
            return self.describe(service, action, params)
        for value in params.values():
            for prefix, code in NOT_FOUND.items():
                if value.startswith(prefix) and count_down(self.unknown, value):
                    raise Refusal("InvalidSubnet" if service == ELB else code)
        # A launch's token holds only within its zone.
        token = (params.get("ClientToken", ""), params.get("NetworkInterface.1.SubnetId", ""))
        if token in self.tokens:
            if self.tokens[token][0] != params:
                raise Refusal("IdempotentParameterMismatch")
            return deepcopy(self.tokens[token][1])
        self.refuse_what_aws_would(action, params)
        self.note_endings(action, params)
        reply = self.moto.call(service, action, params)
        if action in CREATIONS:
            name = reply.findtext(CREATIONS[action], "")
            self.tagged.update([name] if "sheerleg:id" in params.values() else [])
            self.unlisted[name] = self.settings.get("lag", 0)
            self.unknown[name] = min(self.unlisted[name], 1)
        if token[0]:
            self.tokens[token] = (params, deepcopy(reply))
        return reply

    def note_endings(self, action: str, params: Params) -> None:
        linger = self.settings.get("linger", 0)
        if action == "TerminateInstances":
            self.shutting_down.setdefault(params["InstanceId.1"], linger)
        if action == "DeleteLoadBalancer":
            balancer = self.moto.all("balancer").get(params["LoadBalancerArn"], Element("gone"))
            self.lingering.update({held: linger for held in self.held_by(balancer)})

    @staticmethod
    def held_by(balancer: Element) -> list[str]:
        paths = ["VpcId", "SecurityGroups/member", "AvailabilityZones/member/SubnetId"]
        return [held for path in paths for held in texts(balancer, path)]

    def is_held(self, name: str) -> bool:
        """By an instance, or by a load balancer's interfaces."""
        for instance, item in self.moto.all("instance").items():
            is_there = item.findtext("instanceState/name") != "terminated" or self.shutting_down.get(instance, 0) > 0
            if is_there and name in texts(item, "vpcId") + texts(item, "subnetId") + texts(item, ".//groupId"):
                return True
        balancers = self.moto.all("balancer").values()
        return any(name in self.held_by(balancer) for balancer in balancers) or count_down(self.lingering, name)

    def refuse_what_aws_would(self, action: str, params: Params) -> None:
        moto, blocked = self.moto, False
        if action == "DeleteSecurityGroup":
            others = [item for name, item in moto.all("group").items() if name != params["GroupId"]]
            blocked = self.is_held(params["GroupId"])
            blocked |= any(params["GroupId"] in texts(other, ".//groups/item/groupId") for other in others)
        elif action == "DeleteSubnet":
            blocked = self.is_held(params["SubnetId"])
        elif action == "DetachInternetGateway":
            blocked = self.is_held(params["VpcId"])
        elif action == "DeleteVpc":
            groups = [group for group in moto.all("group").values() if group.findtext("groupName") != "default"]
            blocked = any(
                params["VpcId"] in texts(item, ".//vpcId") for item in [*groups, *moto.all("gateway").values()]
            )
        elif action == "AssociateRouteTable":
            if any(params["SubnetId"] in texts(table, ".//subnetId") for table in moto.all("table").values()):
                raise Refusal("Resource.AlreadyAssociated")
        elif action == "CreateLoadBalancer":
            if params["Name"] in [found.findtext("LoadBalancerName") for found in moto.all("balancer").values()]:
                raise Refusal("DuplicateLoadBalancerName")
        elif action == "RunInstances":
            self.refuse_launch(params)
        if blocked:
            raise Refusal("DependencyViolation", "it has a dependent object")

    def refuse_launch(self, params: Params) -> None:
        zone = self.moto.all("subnet")[params["NetworkInterface.1.SubnetId"]].findtext("availabilityZone")
        if params["KeyName"] not in [key.findtext("keyName") for key in self.moto.all("key").values()]:
            raise Refusal("InvalidKeyPair.NotFound")
        if zone not in self.settings.get("offerings", {}).get(params["InstanceType"], [zone]):
            raise Refusal("Unsupported")
        if zone in self.settings.get("full", {}).get(params["InstanceType"], []):
            raise Refusal("InsufficientInstanceCapacity", status=500)

    def describe(self, service: str, action: str, params: Params) -> Element:
        paging = model(service).paginators.get(action)
        start = int(params.get(paging["input_token"], 0)) if paging else 0
        asked = {key: value for key, value in params.items() if key not in ("NextToken", "Marker", "MaxResults")}
        reply = self.moto.call(service, action, asked)
        if action == "DescribeInstanceTypeOfferings":
            zones = self.settings.get("offerings", {}).get(params["Filter.1.Value.1"])
            for offerings in reply.findall("instanceTypeOfferingSet"):
                offerings[:] = [item for item in offerings if zones is None or item.findtext("location") in zones]
        for _, call, items, name in LISTS.values():
            for parent in reply.findall(items.rsplit("/", 1)[0]) if call == action else []:
                parent[:] = [item for item in parent if not count_down(self.unlisted, item.findtext(name, ""))]
        for instance in reply.findall(LISTS["instance"][2]):
            if count_down(self.shutting_down, instance.findtext("instanceId", "")):
                for state in instance.findall("instanceState/name"):
                    state.text = "shutting-down"
        if paging and self.settings.get("paged"):
            self.cut_page(reply, service, action, start)
        return reply

    @staticmethod
    def cut_page(reply: Element, service: str, action: str, start: int) -> None:
        """One item a page, after a first page that has none."""
        known = model(service)
        paging, members = known.paginators[action], known.shape(known.operations[action]["output"])["members"]
        items, token = (members[paging[key]].get("locationName", paging[key]) for key in ("result_key", "output_token"))
        for parent in reply.findall(items):
            if start < len(parent):
                reply[:] = [child for child in reply if child.tag != token]
                SubElement(reply, token).text = str(start + 1)
            parent[:] = list(parent)[max(start - 1, 0) : start]
