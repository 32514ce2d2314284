# Hapax with the chart's defaults and no hooks. Name your image in an overlay: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hapax-system
resources:
  - namespace.yaml
  - ../crd
  - ../rbac
  - workloads.yaml
