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
{{- range list "http_token" "kafka_password" "kafka_key_password" "redis_password" "redis_sentinel_password" }}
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
{{- $sasl := toString $settings.kafka_sasl }}
{{- if eq $sasl "AWS_MSK_IAM" }}
  {{- $_ := required "AWS_MSK_IAM needs settings.kafka_aws_region" $settings.kafka_aws_region }}
{{- else if and $settings.kafka_sasl (not $settings.kafka_token_file) }}
  {{- if not (and $settings.kafka_username .Values.secret.keys.kafka_password) }}
    {{- fail "settings.kafka_sasl needs settings.kafka_username and secret.keys.kafka_password" }}
  {{- end }}
  {{- if eq $sasl "OAUTHBEARER" }}
    {{- $_ := required "OAUTHBEARER needs settings.kafka_token_url" $settings.kafka_token_url }}
  {{- end }}
{{- end }}
{{- end }}
