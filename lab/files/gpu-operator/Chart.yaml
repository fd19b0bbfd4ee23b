apiVersion: v2
name: gpu-operator
version: v26.3.99
description: Stands in for the GPU Operator's chart. It has the ClusterPolicy, and no operator.
