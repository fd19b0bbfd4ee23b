apiVersion: holodeck.nvidia.com/v1alpha1
kind: Environment
metadata:
  name: Nightly_GPU
spec:
  provider: aws
  auth:
    keyName: nightly
    privateKey: ~/.ssh/nightly.pem
  cluster:
    region: eu-west-1
    controlPlane:
      count: 3
      os: rocky-9
    workers:
      count: 2
      os: amazon-linux-2023
      rootVolumeSizeGB: 200
      labels:
        tier: 1.10
    highAvailability:
      enabled: true
  nvidiaDriver:
    install: true
    package:
      version: 580.65.06
  containerRuntime:
    install: true
    name: crio
  nvidiaContainerToolkit:
    install: true
    source: latest
    enableCDI: true
  kubernetes:
    install: true
    version: 1.30
    kubeConfig: ./out/kubeconfig
    k8sFeatureGates:
      - InPlacePodVerticalScaling=true
  customTemplates:
    - name: Smoke test
      timeout: 120
      env:
        RETRIES: 010
      inline: |
        #!/usr/bin/env bash
        nvidia-smi || true
        echo "tried $RETRIES times"
sheerleg:
  provider:
    aws: {ttl: 8h}
