apiVersion: v2
name: berth-hub
description: Berth's hub, which holds every queue and quota of a fleet of Kubernetes clusters.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
