{{- if .Values.autoscaling.enabled }}
{{- $settings := .Values.settings }}
{{- $authority := .Values.authorities.kafka }}
{{- $authenticated := or $settings.kafka_sasl $authority }}
{{- $most := min .Values.autoscaling.maxReplicas $settings.shards }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "herdless.metadata" . | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "herdless.name" . }}
  minReplicaCount: {{ min .Values.autoscaling.minReplicas $most }}
  maxReplicaCount: {{ $most }}
  triggers:
    # With no topic named, KEDA sums the lag of all that the group reads. The internal topics' names change at a rebuild.
    - type: kafka
      metadata:
        bootstrapServers: {{ quote $settings.kafka }}
        consumerGroup: {{ quote $settings.prefix }}
        lagThreshold: {{ int64 .Values.autoscaling.lagPerReplica | quote }}
        offsetResetPolicy: earliest
        tls: {{ if or $settings.kafka_tls $authority }}enable{{ else }}disable{{ end }}
        {{- with $settings.kafka_sasl }}
        sasl: {{ get (dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512") . }}
        {{- end }}
      {{- if $authenticated }}
      authenticationRef:
        name: {{ include "herdless.name" . }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "herdless.metadata" . | nindent 2 }}
spec:
  {{- if $settings.kafka_sasl }}
  env:
    - {parameter: username, name: HERDLESS_KAFKA_USERNAME}
  {{- end }}
  secretTargetRef:
    {{- if $settings.kafka_sasl }}
    - {parameter: password, name: {{ quote .Values.secret.name }}, key: {{ quote .Values.secret.keys.kafka_password }}}
    {{- end }}
    {{- with $authority }}
    - {parameter: ca, name: {{ quote .name }}, key: {{ quote .key }}}
    {{- end }}
      {{- end }}
{{- end }}
