apiVersion: v2
name: nodevet
description: Tells you whether each node will survive its next restart, reboot or upgrade
type: application
# packaging/build sets both to the program's.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.19.0-0"
