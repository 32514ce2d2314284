{{- /* Not in crds/, which Helm never upgrades. */ -}}
{{- if .Values.crd.install }}
{{- $crd := .Files.Get "files/generated/hapax.dev_idempotencypolicies.yaml" | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- toYaml $crd }}
{{- end }}
