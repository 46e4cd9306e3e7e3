apiVersion: v2
name: cortexgate
description: Puts a cortexgate sidecar in each pod that opts in
type: application
version: 0.2.0
appVersion: 0.2.0
# Native sidecars are on by default from 1.29.
kubeVersion: '>=1.29.0-0'
