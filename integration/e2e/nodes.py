"""One test's own GPU nodes, on the clusters that all tests share."""

from ..sandbox.waiting import until

GPU = "nvidia.com/gpu"
BLOCK, RACK = "example.com/block", "example.com/rack"


def gpus(job, each):
    """The job, with that many GPUs for each pod."""
    job["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {GPU: str(each)}
    return job


class Nodes:
    """Each has 8 GPUs, and a label that `selector` picks."""

    def __init__(self, name):
        self.labels, self.selector = {"set": name}, f"set={name}"
        self._name, self._made, self._occupants = name, [], []

    def add(self, cluster, count=1, used=0, at=None):
        """`at` is BLOCK/RACK. With `used`, a pod that is not Berth's takes so many GPUs of each."""
        place = dict(zip((BLOCK, RACK), at.split("/"))) if at else {}
        for _ in range(count):
            name = f"{self._name}-{len(self._made)}"
            room = {"cpu": "64", GPU: "8", "pods": "110"}
            cluster.kubelet.add_node(name, room, {**self.labels, **place})
            self._made.append((cluster, f"/api/v1/nodes/{name}"))
            if used:
                self._occupy(cluster, name, used)

    def _occupy(self, cluster, node, count):
        container = {"name": "main", "image": "busybox:1.37", "command": ["sleep", "infinity"]}
        container["resources"] = {"limits": {GPU: str(count)}}
        pod = {"metadata": {"name": node}, "spec": {"nodeName": node, "containers": [container]}}
        cluster.api.call("POST", "/api/v1/namespaces/default/pods", pod)
        self._occupants.append((cluster, f"/api/v1/namespaces/default/pods/{node}"))

    def places(self, cluster, pods):
        """BLOCK/RACK of each pod's node, sorted."""
        paths = [f"/api/v1/nodes/{pod['spec']['nodeName']}" for pod in pods]
        labels = [cluster.api.call("GET", path)["metadata"]["labels"] for path in paths]
        return sorted(f"{one[BLOCK]}/{one[RACK]}" for one in labels)

    def close(self):
        for cluster, path in self._occupants + self._made:
            cluster.api.send("DELETE", path + "?gracePeriodSeconds=0")
            until(f"{path} to go", lambda: not cluster.api.find(path))
