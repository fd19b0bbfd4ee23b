"""Puts a lab host behind each of moto's instances, and a forwarder behind each load balancer.

Runs inside the lab. Prints moto's URL, and ends with its standard input.
Usage: hypervisor.py SETTINGS_JSON
"""

import ipaddress
import json
import logging
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import boto3
from botocore.exceptions import ClientError
from moto.server import ThreadedMotoServer

SETTINGS = json.loads(sys.argv[1])
CALLER = ipaddress.ip_address(SETTINGS["caller"])
CHAIN = "SHEERLEG-CLOUD"
BALANCER_ADDRESS = "198.19.0.2"
FIRST_BOOT = """
until systemctl is-system-running | grep -qE 'running|degraded'; do sleep 0.2; done
usermod --login "$1" --home "/home/$1" --move-home sheerleg
echo "$1 ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/sheerleg
# The name belongs to the container's own namespace, and an instance may change it.
mount --bind /proc/sys/kernel/hostname /proc/sys/kernel/hostname
mount -o remount,bind,rw /proc/sys/kernel/hostname
"""


def run(*words: str) -> None:
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{words[:3]}: {done.stdout}{done.stderr}")


def copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


class Hypervisor:
    def __init__(self, url: str) -> None:
        login = {"aws_access_key_id": "lab", "aws_secret_access_key": "lab", "region_name": SETTINGS["region"]}
        self.ec2 = boto3.client("ec2", endpoint_url=url, **login)
        self.elb = boto3.client("elbv2", endpoint_url=url, **login)
        self.machines: set[str] = set()
        self.networks: set[str] = set()
        self.done: set[tuple[str, ...]] = set()
        self.targets: dict[int, list[str]] = {}
        run("iptables", "-t", "nat", "-N", CHAIN)
        run("iptables", "-t", "nat", "-A", "OUTPUT", "-j", CHAIN)
        run("ip", "address", "add", BALANCER_ADDRESS, "dev", "lo")

    def once(self, *words: str) -> None:
        if words not in self.done:
            run(*words)
            self.done.add(words)

    def follow(self) -> None:
        reservations = self.ec2.describe_instances()["Reservations"]
        instances = [instance for reservation in reservations for instance in reservation["Instances"]]
        running = {each["InstanceId"]: each for each in instances if each["State"]["Name"] == "running"}
        for gone in self.machines - running.keys():
            self.power_off(gone)
        for name in running.keys() - self.machines:
            self.power_on(running[name])
        self.follow_balancers(running)
        for instance in running.values():
            if not self.is_held(instance):
                self.publish(instance)

    def is_held(self, instance: dict) -> bool:
        """An instance of the slow type answers only once the file that the settings name exists."""
        return instance["InstanceType"] == SETTINGS["slow"]["type"] and not Path(SETTINGS["slow"]["until"]).exists()

    def power_on(self, instance: dict) -> None:
        name, subnet = instance["InstanceId"], instance["SubnetId"]
        if subnet not in self.networks:
            cidr = self.ec2.describe_subnets(SubnetIds=[subnet])["Subnets"][0]["CidrBlock"]
            run("podman", "network", "create", f"--subnet={cidr}", subnet)
            self.networks.add(subnet)
        title = self.ec2.describe_images(ImageIds=[instance["ImageId"]])["Images"][0]["Name"]
        image = next(image for image in SETTINGS["images"] if title.startswith(image["prefix"]))
        pair = self.ec2.describe_key_pairs(KeyNames=[instance["KeyName"]], IncludePublicKey=True)["KeyPairs"][0]
        self.machines.add(name)
        run(
            *["podman", "run", "--detach", "--privileged", "--cgroupns=private", "--stop-signal=SIGRTMIN+3"],
            *["--tmpfs=/run", "--tmpfs=/tmp:exec,mode=1777", "--volume=/var", f"--name={name}"],
            *[f"--network={subnet}", f"--ip={instance['PrivateIpAddress']}", "--entrypoint=/bin/sh"],
            *[f"--env=SHEERLEG_AUTHORIZED_KEY={pair['PublicKey']}", image["image"], "-c", SETTINGS["entrypoint"]],
        )
        run("podman", "exec", name, "timeout", "300", "sh", "-ec", FIRST_BOOT, "sh", image["user"])
        if instance["InstanceType"].startswith("g"):
            run("podman", "exec", name, "sh", "-ec", SETTINGS["giveGpu"])

    def power_off(self, name: str) -> None:
        run("podman", "rm", "--force", "--ignore", "--volumes", "--time=0", name)
        self.machines.remove(name)
        while self.networks and not self.machines:
            run("podman", "network", "rm", self.networks.pop())

    def publish(self, instance: dict) -> None:
        """The public address leads only to the ports that the instance's groups open to the caller."""
        public, ids = instance.get("PublicIpAddress"), [group["GroupId"] for group in instance["SecurityGroups"]]
        if not public:
            return
        rules = [rule for group in self.ec2.describe_security_groups(GroupIds=ids)["SecurityGroups"] for rule in group["IpPermissions"]]
        for rule in rules:
            if rule["IpProtocol"] == "tcp" and any(CALLER in ipaddress.ip_network(r["CidrIp"]) for r in rule["IpRanges"]):
                ports = f"{rule['FromPort']}:{rule['ToPort']}"
                self.once(
                    *["iptables", "-t", "nat", "-A", CHAIN, "-d", public, "-p", "tcp", "--dport", ports],
                    *["-j", "DNAT", "--to", instance["PrivateIpAddress"]],
                )
                self.once("ip", "route", "replace", public, "dev", "lo", "src", str(CALLER))

    def follow_balancers(self, running: dict[str, dict]) -> None:
        for balancer in self.elb.describe_load_balancers()["LoadBalancers"]:
            for name in running:
                line = f"{BALANCER_ADDRESS} {balancer['DNSName']}"
                self.once("podman", "exec", name, "sh", "-c", 'echo "$1" >>/etc/hosts', "sh", line)
            for listener in self.elb.describe_listeners(LoadBalancerArn=balancer["LoadBalancerArn"])["Listeners"]:
                group, port = listener["DefaultActions"][0]["TargetGroupArn"], listener["Port"]
                targets = self.elb.describe_target_health(TargetGroupArn=group)["TargetHealthDescriptions"]
                if port not in self.targets:
                    server = socket.create_server((BALANCER_ADDRESS, port))
                    threading.Thread(target=self.forward, args=(server, port), daemon=True).start()
                ids = [target["Target"]["Id"] for target in targets]
                self.targets[port] = [running[each]["PrivateIpAddress"] if each in running else each for each in ids]

    def forward(self, server: socket.socket, port: int) -> None:
        while True:
            client, _ = server.accept()
            for address in self.targets.get(port, []):
                with suppress(OSError):
                    target = socket.create_connection((address, port), timeout=1)
                    target.settimeout(None)
                    for pair in (client, target), (target, client):
                        threading.Thread(target=copy, args=pair, daemon=True).start()
                    break
            else:
                client.close()

    def close(self) -> None:
        for name in set(self.machines):
            self.power_off(name)
        run("iptables", "-t", "nat", "-D", "OUTPUT", "-j", CHAIN)
        run("iptables", "-t", "nat", "-F", CHAIN)
        run("iptables", "-t", "nat", "-X", CHAIN)
        run("ip", "address", "del", f"{BALANCER_ADDRESS}/32", "dev", "lo")
        run("ip", "route", "flush", "dev", "lo")


def main() -> None:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    hypervisor, ended = Hypervisor(url), threading.Event()

    def await_end() -> None:
        sys.stdin.read()
        ended.set()

    threading.Thread(target=await_end, daemon=True).start()
    print(url, flush=True)
    try:
        while not ended.wait(1):
            # A resource may go between two calls; the next round sees that.
            with suppress(ClientError):
                hypervisor.follow()
    finally:
        hypervisor.close()


main()
