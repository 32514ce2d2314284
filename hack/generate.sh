#!/usr/bin/env bash
# Usage: hack/generate.sh [--check]
# Writes the generated files. With --check it changes nothing, and fails if one of them is stale.
set -euo pipefail
cd "$(dirname "$0")/.."

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
chart=$out/charts/hapax
mkdir -p "$out/charts" "$out/config/default"
cp -R charts/hapax "$chart"

controller_gen=$(go -C hack/tools tool -n controller-gen)
"$controller_gen" object crd paths=./api/v1alpha1 output:object:dir="$out/api/v1alpha1" output:crd:dir="$out/config/crd/bases"
"$controller_gen" rbac:roleName=hapax-operator,fileName=operator_role.yaml paths=./controllers output:rbac:dir="$out/config/rbac"
"$controller_gen" rbac:roleName=hapax-proxy,fileName=proxy_role.yaml paths=./internal/snapshot output:rbac:dir="$out/config/rbac"

# A chart can read no file outside its folder.
mkdir -p "$chart/files/generated"
cp "$out"/config/crd/bases/*.yaml "$out"/config/rbac/*.yaml "$chart/files/generated"

# The kustomize form is the chart's defaults. It takes the CRD and the roles from config/.
{
  echo "# Code generated from charts/hapax by hack/generate.sh. DO NOT EDIT."
  helm template hapax "$chart" --namespace hapax-system --kube-version 1.34.0 \
    --show-only templates/accounts.yaml --show-only 'templates/operator/*' \
    --show-only 'templates/proxy/*' --show-only 'templates/redis/*' |
    grep -Ev '^(# Source:|$)|app.kubernetes.io/managed-by'
} >"$out/config/default/workloads.yaml"

if [[ ${1:-} != --check ]]; then
  cp -R "$out"/* .
elif ! (cd "$out" && find . -type f) | xargs -I {} diff -u {} "$out/{}"; then
  echo "Generated files are stale: run 'make generate'." >&2
  exit 1
fi
