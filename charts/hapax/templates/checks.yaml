{{- /* Values that make no sense together, which the schema could refuse but not explain. */ -}}
{{- $redis := .Values.redis -}}
{{- if and $redis.url $redis.secrets.url -}}
  {{- fail "set redis.url or redis.secrets.url, not both" -}}
{{- end -}}
{{- if contains "@" $redis.url -}}
  {{- fail "redis.url would show its credentials to all who can read the pod: use redis.secrets.username and redis.secrets.password, or redis.secrets.url" -}}
{{- end -}}
{{- if ne (empty $redis.secrets.cert) (empty $redis.secrets.key) -}}
  {{- fail "set both redis.secrets.cert and redis.secrets.key, or neither" -}}
{{- end -}}
{{- if and (or $redis.secrets.ca $redis.secrets.cert) $redis.url (not (hasPrefix "rediss" $redis.url)) -}}
  {{- fail "redis.secrets.ca and redis.secrets.cert need TLS: start redis.url with rediss" -}}
{{- end -}}
{{- if include "hapax.redis.bundled" . -}}
  {{- range $name, $secret := omit $redis.secrets "password" -}}
    {{- if $secret -}}
      {{- fail (printf "redis.secrets.%s is for your own Redis: set redis.url too" $name) -}}
    {{- end -}}
  {{- end -}}
  {{- if $redis.minReplicas -}}
    {{- fail "the bundled Redis has no replica, so redis.minReplicas would refuse every request: set redis.url too" -}}
  {{- end -}}
{{- end -}}
{{- with .Values.proxy.autoscaling -}}
  {{- if and .enabled (gt (int .minReplicas) (int .maxReplicas)) -}}
    {{- fail "proxy.autoscaling.minReplicas is above maxReplicas" -}}
  {{- end -}}
{{- end -}}
