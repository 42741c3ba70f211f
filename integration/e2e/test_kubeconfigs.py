"""The agent reaching a real API server by kubeconfigs as people have them."""

import base64
import json
import shutil

import pytest

from ..sandbox.waiting import until
from ..sandbox.relay import Relay, answer_connect, answer_socks


def write_kubeconfig(world, user=None, **cluster):
    config = json.loads(world.east.agent_kubeconfig.read_text())
    config["clusters"][0]["cluster"].update(cluster)
    if user:
        config["users"][0]["user"] = user
    file = world.workspace.folder / "kubeconfig"
    file.write_text(json.dumps(config))
    return file


def start_agent(world, *flags, env=None):
    hub = world.start()
    hub.start_agent("east", "--join", hub.token("east"), *flags, env=env)


def runs_a_job(world):
    world.hub.await_ready("east")
    world.submit("train", "sleep 0")
    assert world.ends("train")["status"]["succeeded"] == 1


def test_a_list_of_files_with_relative_paths_and_an_exec_plugin(world):
    folder = world.workspace.folder / "kube"
    (folder / "bin").mkdir(parents=True)
    shutil.copy(world.east.certificate, folder / "ca.crt")
    (folder / "bin/get-token").write_text(
        '#!/bin/sh\nprintf \'{"apiVersion": "client.authentication.k8s.io/v1beta1", '
        '"kind": "ExecCredential", "status": {"token": "%s%s"}}\' "$1" "$REST"\n'
    )
    (folder / "bin/get-token").chmod(0o755)
    (folder / "clusters").write_text(
        f"""
current-context: elsewhere
contexts:
- name: east
  context: {{cluster: east, user: cloud}}
clusters:
- name: east
  cluster:
    server: https://localhost:{world.east.port}/
    certificate-authority: ca.crt
"""
    )
    (folder / "users").write_text(
        f"""
users:
- name: cloud
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: ./bin/get-token
      args: ["{world.east.agent_token[:9]}"]
      env: [{{name: REST, value: "{world.east.agent_token[9:]}"}}]
""",
        newline="\r\n",
    )
    start_agent(world, "--context", "east", env={"KUBECONFIG": f"{folder}/clusters:{folder}/users"})
    runs_a_job(world)


def test_a_token_file_that_goes_bad_and_is_then_replaced(world):
    token = world.workspace.folder / "token"
    token.write_text("revoked\n")
    start_agent(world, "--kubeconfig", write_kubeconfig(world, {"tokenFile": "token"}))
    until("it to say so", lambda: "Unauthorized" in world.readiness(world.east)["message"])
    token.write_text(world.east.agent_token + "\n")
    runs_a_job(world)


@pytest.mark.parametrize("way", ["proxy-url", "HTTPS_PROXY", "socks5"])
def test_a_proxy_and_a_server_name_that_only_the_proxy_knows(world, way):
    cluster = {"server": "https://east.invalid:6443", "tls-server-name": "localhost"}
    socks = way == "socks5"
    with Relay(world.east.port, answer_socks if socks else answer_connect) as proxy:
        url = f"{'socks5' if socks else 'http'}://ada:p%40ss@127.0.0.1:{proxy.port}"
        env = {"HTTPS_PROXY": url, "NO_PROXY": "other.invalid"} if way == "HTTPS_PROXY" else {}
        if not env:
            cluster["proxy-url"] = url
        start_agent(world, "--kubeconfig", write_kubeconfig(world, **cluster), env=env)
        runs_a_job(world)
    if socks:
        assert set(proxy.asked) == {"ada:p@ss@east.invalid:6443"}
    else:
        assert proxy.asked[0].startswith("CONNECT east.invalid:6443 HTTP/1.1\r\n")
        assert f"Basic {base64.b64encode(b'ada:p@ss').decode()}" in proxy.asked[0]


def test_a_credential_without_the_rights_is_not_ready_and_says_which(world):
    admin = json.loads(world.east.kubeconfig.read_text())["users"][0]["user"]
    start_agent(world, "--kubeconfig", write_kubeconfig(world, {**admin, "as": "intern"}))
    until(
        "it to say so", lambda: 'User "intern" cannot get' in world.readiness(world.east)["message"]
    )
    assert world.readiness(world.east)["status"] == "False"


def test_a_broken_kubeconfig_does_not_spend_the_token(world):
    start_agent(world, "--kubeconfig", write_kubeconfig(world, {"tokenFile": "absent"}))
    agent = world.hub.agents["east"]
    assert agent.wait() == 1 and "kubeconfig: line 1: users[0].user.tokenFile" in agent.output()
    assert world.readiness(world.east)["reason"] == "NotJoined"
