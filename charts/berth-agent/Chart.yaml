apiVersion: v2
name: berth-agent
description: Makes this cluster a worker of a Berth hub.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
