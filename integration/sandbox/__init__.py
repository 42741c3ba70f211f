"""Real control planes and Berth's programs on loopback. Only the kubelet is simulated."""
