apiVersion: v2
name: hapax
description: Makes a retried request run at most once, and gives the retry the first answer
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [idempotency, envoy, istio, envoy-gateway, redis]
