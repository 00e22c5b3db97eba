{{- include "herdless.check" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "herdless.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "herdless.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "herdless.selector" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      # Otherwise a Service named herdless-http would set HERDLESS_HTTP_PORT to its own address.
      enableServiceLinks: false
      automountServiceAccountToken: false
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          {{- $repository := required "Set image.repository to where you pushed deploy/Dockerfile's image" .Values.image.repository }}
          image: "{{ $repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [worker, --http-port, "6066"]
          env:
            {{- range $name, $value := .Values.settings }}
            - name: HERDLESS_{{ upper $name }}
              {{- /* Go would print a million as 1e+06. */}}
              value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
            {{- end }}
            {{- range $name, $key := .Values.secret.keys }}
            - name: HERDLESS_{{ upper $name }}
              valueFrom:
                secretKeyRef:
                  name: {{ required "secret.keys needs secret.name" $.Values.secret.name | quote }}
                  key: {{ quote $key }}
            {{- end }}
            {{- range $server, $_ := .Values.authorities }}
            - name: HERDLESS_{{ upper $server }}_CA_FILE
              value: /etc/herdless/{{ $server }}/ca.pem
            {{- end }}
            {{- range $server, $_ := .Values.certificates }}
            - name: HERDLESS_{{ upper $server }}_CERT_FILE
              value: /etc/herdless/{{ $server }}-client/tls.crt
            - name: HERDLESS_{{ upper $server }}_KEY_FILE
              value: /etc/herdless/{{ $server }}-client/tls.key
            {{- end }}
          ports:
            - {name: http, containerPort: 6066}
          startupProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- range $server, $_ := .Values.authorities }}
            - {name: {{ $server }}-ca, mountPath: /etc/herdless/{{ $server }}, readOnly: true}
            {{- end }}
            {{- range $server, $_ := .Values.certificates }}
            - {name: {{ $server }}-client, mountPath: /etc/herdless/{{ $server }}-client, readOnly: true}
            {{- end }}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
        {{- range $server, $name := .Values.certificates }}
        - {name: {{ $server }}-client, secret: {secretName: {{ quote $name }}}}
        {{- end }}
        {{- range $server, $source := .Values.authorities }}
        - name: {{ $server }}-ca
          secret:
            secretName: {{ quote $source.name }}
            items:
              - {key: {{ quote $source.key }}, path: ca.pem}
        {{- end }}
