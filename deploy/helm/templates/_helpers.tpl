{{- define "herdless.name" -}}
{{ ternary .Release.Name (printf "%s-herdless" .Release.Name) (contains "herdless" .Release.Name) | trunc 63 }}
{{- end }}

{{- define "herdless.selector" -}}
app.kubernetes.io/name: herdless
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "herdless.metadata" -}}
name: {{ include "herdless.name" . }}
labels:
  {{- include "herdless.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Refuse at install time what would otherwise be a crashing pod or a leaked secret. */}}
{{- define "herdless.check" -}}
{{- $settings := .Values.settings }}
{{- $_ := required "Set settings.kafka to your brokers, as HOST:PORT" $settings.kafka }}
{{- $_ := required "Set settings.redis to your Redis's URL" $settings.redis }}
{{- range list "http_token" "kafka_password" "redis_password" }}
  {{- if hasKey $settings . }}
    {{- fail (printf "settings.%s would be readable in the pod's description: name it in secret.keys" .) }}
  {{- end }}
{{- end }}
{{- if regexMatch "//[^/]*:[^/]+@" $settings.redis }}
  {{- fail "settings.redis holds a password: name it in secret.keys.redis_password" }}
{{- end }}
{{- if not (or $settings.private_network .Values.secret.keys.http_token) }}
  {{- fail "Name a token in secret.keys.http_token, or set settings.private_network=true" }}
{{- end }}
{{- if and $settings.kafka_sasl (not (and $settings.kafka_username .Values.secret.keys.kafka_password)) }}
  {{- fail "settings.kafka_sasl needs settings.kafka_username and secret.keys.kafka_password" }}
{{- end }}
{{- end }}
