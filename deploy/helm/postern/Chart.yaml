apiVersion: v2
name: postern
description: An egress proxy for agent sandboxes, with its admission webhook
type: application
# deploy/release.sh sets both when it packages the chart.
version: 0.0.0-dev
appVersion: dev
# Native sidecar containers are on by default from 1.29.
kubeVersion: ">=1.29.0-0"
