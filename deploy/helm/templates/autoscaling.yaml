{{- if .Values.autoscaling.enabled }}
{{- $settings := .Values.settings }}
{{- $secret := .Values.secret }}
{{- $authority := .Values.authorities.kafka }}
{{- $certificate := .Values.certificates.kafka }}
{{- $iam := eq (toString $settings.kafka_sasl) "AWS_MSK_IAM" }}
{{- $authenticated := or $settings.kafka_sasl $authority $certificate }}
{{- if $settings.kafka_token_file }}
  {{- fail "KEDA cannot read settings.kafka_token_file: use settings.kafka_token_url, or turn autoscaling off" }}
{{- end }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "herdless.metadata" . | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "herdless.name" . }}
  minReplicaCount: {{ min .Values.autoscaling.minReplicas .Values.autoscaling.maxReplicas }}
  maxReplicaCount: {{ .Values.autoscaling.maxReplicas }}
  triggers:
    # With no topic named, KEDA sums the lag of all that the group reads. The internal topics' names change at a rebuild.
    - type: kafka
      metadata:
        bootstrapServers: {{ quote $settings.kafka }}
        consumerGroup: {{ quote $settings.prefix }}
        lagThreshold: {{ int64 .Values.autoscaling.lagPerReplica | quote }}
        offsetResetPolicy: earliest
        tls: {{ if or $settings.kafka_tls $authority $certificate $iam }}enable{{ else }}disable{{ end }}
        {{- with $settings.kafka_sasl }}
        sasl: {{ get (dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512") . | default "oauthbearer" }}
        {{- end }}
        {{- if $iam }}
        saslTokenProvider: aws_msk_iam
        awsRegion: {{ quote $settings.kafka_aws_region }}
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
  {{- if $iam }}
  podIdentity: {provider: aws, identityOwner: workload}
  {{- end }}
  env:
    {{- $parameters := dict "username" "username" "token_url" "oauthTokenEndpointUri" "scope" "scopes" "sasl_extensions" "oauthExtensions" }}
    {{- range $setting, $parameter := $parameters }}
    {{- if get $settings (print "kafka_" $setting) }}
    - {parameter: {{ $parameter }}, name: HERDLESS_KAFKA_{{ upper $setting }}}
    {{- end }}
    {{- end }}
  secretTargetRef:
    {{- with $secret.keys.kafka_password }}
    - {parameter: password, name: {{ quote $secret.name }}, key: {{ quote . }}}
    {{- end }}
    {{- with $authority }}
    - {parameter: ca, name: {{ quote .name }}, key: {{ quote .key }}}
    {{- end }}
    {{- with $certificate }}
    - {parameter: cert, name: {{ quote . }}, key: tls.crt}
    - {parameter: key, name: {{ quote . }}, key: tls.key}
    {{- end }}
    {{- with $secret.keys.kafka_key_password }}
    - {parameter: keyPassword, name: {{ quote $secret.name }}, key: {{ quote . }}}
    {{- end }}
      {{- end }}
{{- end }}
